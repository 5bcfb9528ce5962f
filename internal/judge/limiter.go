package judge

import (
	"cmp"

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

// findBucket returns the one, of a rate near this, that lets through all that an arm served and was empty for the most
// of what it turned away. It is false if that leaves many unexplained.
func (a *arm) findBucket(nearQPS float64) (best bucket, ok bool) {
	const enough, step, steps, rounding = 0.7, 1.005, 280, 0.01
	most, takenAtFailures := 0, []float64{}
	for n, qps := 0, float64(float32(nearQPS))/1.5; n < steps; n, qps = n+1, qps*step {
		b := bucket{qps: qps}
		takenAtFailures = takenAtFailures[:0]
		for _, pt := range a.fitted() {
			taken, lastMs := 0.0, 0.0
			for i := range a.requests[pt.Seq] {
				r := &a.requests[pt.Seq][i]
				taken, lastMs = max(taken-qps*(r.PlannedMs-lastMs)/1000, 0), r.PlannedMs
				if r.Outcome != rows.HTTPStatus {
					taken++
					b.burst = max(b.burst, taken+rounding)
				} else {
					takenAtFailures = append(takenAtFailures, taken)
				}
			}
		}
		explained := 0
		for _, taken := range takenAtFailures {
			if b.burst-taken < 1 {
				explained++
			}
		}
		if explained > most {
			best, most = b, explained
		}
	}
	return best, float64(most) > enough*float64(len(takenAtFailures))
}

// rateLimit is a bucket, and the knee of an engine that nothing else limits. It is zero where there is none.
type rateLimit struct {
	bucket
	knee float64
}

// limit finds the one that explains the requests which the arm turned away.
func (a *arm) limit() rateLimit {
	if a.foundLimit == nil {
		a.foundLimit = &rateLimit{}
		near := 0.0
		for _, s := range a.samplesOf(a.fitted()...) {
			near = cmp.Or(s.served, near)
		}
		if near == 0 || a.load.whole() {
			return rateLimit{}
		} else if b, ok := a.findBucket(near); ok {
			*a.foundLimit = rateLimit{b, a.kneeBehind(b)}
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
