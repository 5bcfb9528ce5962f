package judge

import (
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// bucket is a rate limit. Bursts meet it before the mean load does, and the sooner the smaller its own burst is.
type bucket struct{ qps, burst float64 }

// admit appends the requests that it lets through, from full, when their times are divided by a rate.
func (b bucket) admit(list, requests []twin.Request, qps float64) []twin.Request {
	level, last := b.burst, 0.0
	for _, r := range requests {
		at := r.Wait.Seconds() / qps
		if level, last = min(level+float64(b.qps*(at-last)), b.burst), at; level >= 1 {
			level, list = level-1, append(list, r)
		}
	}
	return list
}

// arrival is a request that a limit saw, so long after the one before it.
type arrival struct {
	gapS    float64
	refused bool
}

// wasRefused reports whether a request was told to come back later.
func wasRefused(r *rows.Request) bool {
	return r.Outcome == rows.HTTPStatus && rows.TurnedAway(r.Outcome, r.Status)
}

// arrivals are those of all that the arm was sent before its hold, void points too: a bucket does not refill for a
// new point. There are none unless a repeat was refused too, since until then it may have been an outage.
func (a *arm) arrivals() (all []arrival) {
	var last time.Time
	again := false
	for _, pt := range a.sent {
		if pt.Result == rows.Void && pt.VoidCode.ID != point.TurnedAway {
			continue
		}
		for i := range a.requests[pt.Seq] {
			r := &a.requests[pt.Seq][i]
			at := pt.StartedUTC.Add(fromMs(r.PlannedMs))
			if len(all) == 0 {
				last = at
			}
			all, last = append(all, arrival{max(at.Sub(last).Seconds(), 0), wasRefused(r)}), at
			again = again || pt.Observed.Repeat && wasRefused(r)
		}
	}
	if !again {
		return nil
	}
	return all
}

// leastBucket is the smallest of this rate that lets through all that was served.
func leastBucket(qps float64, arrivals []arrival) bucket {
	const rounding = 0.01
	b, taken := bucket{qps: qps}, 0.0
	for _, r := range arrivals {
		if taken = max(taken-float64(qps*r.gapS), 0); !r.refused {
			taken++
			b.burst = max(b.burst, taken+rounding)
		}
	}
	return b
}

// mistakes counts the arrivals that it would have treated otherwise. Each puts its level right again, since the
// warm-up, or another client, may have drawn on it too.
func (b bucket) mistakes(arrivals []arrival) (n int) {
	level := b.burst
	for _, r := range arrivals {
		switch level = min(level+float64(b.qps*r.gapS), b.burst); {
		case r.refused && level >= 1:
			level, n = 0.5, n+1
		case !r.refused && level < 1:
			level, n = 0, n+1
		case !r.refused:
			level--
		}
	}
	return n
}

// findBuckets returns those that best explain what was served and turned away, the slowest first. There are none
// if that leaves much unexplained.
func findBuckets(arrivals []arrival) (best []bucket) {
	const tolerated, step, steps = 0.3, 1.005, 1100
	refused, spanS := 0, 0.0
	for _, r := range arrivals {
		if spanS += r.gapS; r.refused {
			refused++
		}
	}
	if refused < fewestFailures || refused == len(arrivals) || spanS == 0 {
		return nil
	}
	fewest, servedQPS := int(tolerated*float64(refused)), float64(len(arrivals)-refused)/spanS
	for n, qps := 0, servedQPS/8; n < steps; n, qps = n+1, qps*step {
		b := leastBucket(qps, arrivals)
		mistakes := b.mistakes(arrivals)
		if mistakes < fewest {
			best, fewest = best[:0], mistakes
		}
		if mistakes == fewest {
			best = append(best, b)
		}
	}
	return best
}

// rateLimit is a bucket, and the knee of an engine that nothing else limits. It is zero where there is none.
type rateLimit struct {
	bucket
	knee float64
	// slowest and fastest explain the points as well.
	slowest, fastest bucket
}

// open reports whether the points have yet to settle a limit that may decide a knee like this one.
func (l rateLimit) open(knee float64) bool {
	return l.fastest.qps > 1.05*l.slowest.qps && l.slowest.qps < 1.5*knee
}

// supposeLimit has the long run played behind this bucket.
func (a *arm) supposeLimit(b bucket) {
	if a.limit().knee > 0 {
		a.foundLimit.bucket, a.foundLimit.knee = b, a.kneeBehind(b)
	}
}

// readLimit spans the buckets that the points leave open.
func (r *reading) readLimit() {
	found := r.limit()
	if found.knee == 0 {
		return
	}
	w := widening{flag: "rate_limit_unsettled", inRatio: own}
	for _, r.foundLimit.bucket = range []bucket{found.slowest, found.fastest} {
		r.reach(&w, r.engine)
	}
	*r.foundLimit, r.doubts = found, append(r.doubts, w)
}

// limit finds the one that explains the requests which the arm turned away.
func (a *arm) limit() rateLimit {
	if a.foundLimit == nil {
		a.foundLimit = &rateLimit{}
		if all := findBuckets(a.arrivals()); len(all) > 0 && !a.load.whole() {
			middle := all[len(all)/2]
			*a.foundLimit = rateLimit{middle, a.kneeBehind(middle), all[0], all[len(all)-1]}
		}
	}
	return *a.foundLimit
}

// kneeBehind is the rate at which a bucket turns away all that the SLO may miss.
func (a *arm) kneeBehind(b bucket) float64 {
	var admitted []twin.Request
	long := make([]twin.Request, shortestPart)
	a.schedule(long, 0, firstLongSchedule)
	return twin.Search{Least: b.qps / 1000, Most: 10 * b.qps, Excess: func(qps float64) float64 {
		admitted = b.admit(admitted[:0], long, qps)
		return 1 - float64(len(admitted))/float64(len(long)) - a.slo.Misses
	}}.Knee(b.qps, 0.05)
}
