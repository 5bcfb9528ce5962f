package judge

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"time"

	"gonum.org/v1/gonum/mathext"

	"github.com/pairsweep/pairsweep/internal/code"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// byRate offers requests on a schedule, whether or not the engine keeps up.
type byRate struct{}

func (byRate) unit() string                             { return rows.UnitRate }
func (byRate) whole() bool                              { return false }
func (byRate) start(s prereg.Sweep) float64             { return s.StartQPS }
func (byRate) bounds(s prereg.Sweep) (float64, float64) { return s.MinQPS, s.MaxQPS }
func (byRate) most() float64                            { return 1e6 }
func (byRate) from(request int) int                     { return request }
func (byRate) sameLength() bool                         { return true }
func (byRate) idle(a *arm) float64                      { return 0.005 / a.idleRequest().Seconds() }

func (byRate) offer(step Step, qps float64) Step {
	if qps > 0 {
		digits := math.Pow(10, 3-math.Floor(math.Log10(qps)))
		step.QPS = cmp.Or(step.QPS, math.Round(qps*digits)/digits)
	}
	return step
}

// fastestScout is the highest rate of a scout. On a fast engine it still opens most of its requests at once.
const fastestScout = 500

// scout is a burst, which takes the engine through every size of batch, and ends by itself however slow that is.
func (l byRate) scout(a *arm, step Step, within time.Duration) Step {
	if step.Requests == 0 {
		each := max(serviceTime(a.line, a.probe).Seconds(), 1/cmp.Or(step.QPS, math.Inf(1)))
		step.Requests = min(max(int((within-2*a.idleRequest()).Seconds()/each), 2*fewestReplayed), scoutRequests)
	}
	return l.offer(step, a.bounded(min(float64(step.Requests)/a.idleRequest().Seconds(), fastestScout)))
}

func (byRate) length(a *arm, e twin.Engine, step Step, within time.Duration) int {
	most := mostRequests(step)
	b := a.stretch(a.lengthsIn(a.fitted()...), step.From, min(most, int(step.QPS*within.Seconds())+1))
	all := b.Requests
	b.Rate = step.QPS
	return sort.Search(len(all), func(n int) bool {
		b.Requests = all[:n+1]
		a.schedule(b.Requests, step.From, step.Schedule)
		return lastEnd(a.player.Play(e, b.Load)) > within
	})
}

func lastEnd(timings []twin.Timing) (end time.Duration) {
	for _, t := range timings {
		end = max(end, t.End)
	}
	return end
}

func (byRate) place(a *arm, pt *rows.Point, r *rows.Request) int {
	return max(pt.Observed.From+r.Index, 0) % len(a.traffic.Requests)
}

func (l byRate) request(a *arm, b *builder, pt *rows.Point, r *rows.Request) twin.Request {
	return b.request(l.place(a, pt, r), max(pt.Observed.From+r.Index, 0)/len(a.traffic.Requests))
}

// stretch returns so many of the traffic's requests. Each pass over the trace has its own salt.
func (a *arm) stretch(l lengths, from, requests int) *builder {
	b, n := a.builder(l), len(a.traffic.Requests)
	b.Requests = make([]twin.Request, requests)
	for i := range b.Requests {
		if (from+i)%n == 0 {
			b.endScope()
		}
		b.Requests[i] = b.request((from+i)%n, (from+i)/n)
	}
	return b
}

// schedule gives a stretch its times at exactly one request a second.
func (a *arm) schedule(requests []twin.Request, from, schedule int) {
	random, total, n := rand.NewPCG(a.protocol.Seed, uint64(schedule)), time.Duration(0), len(a.traffic.Requests)
	if a.gaps == nil {
		a.gaps = gapsOf(a.protocol.Workload, a.traffic)
	}
	for i := range requests {
		requests[i].Wait = total
		if a.protocol.Workload.Arrivals == "trace" {
			total += a.gaps[(from+i)%n]
		} else {
			total += a.gaps[random.Uint64()>>(64-gapBits)]
		}
	}
	for i := range requests {
		share := float64(requests[i].Wait) / float64(max(total, 1))
		requests[i].Wait = time.Duration(share * float64(len(requests)) * 1e9)
	}
}

// gapBits picks one of the gaps that stand for a random process.
const gapBits = 10

// gapsOf returns the wait after each of a trace's requests or, where arrivals are drawn, the quantiles of a wait.
// They are rounded, so that they are the same on every processor.
func gapsOf(w prereg.Workload, traffic *rows.Traffic) (gaps []time.Duration) {
	if w.Arrivals == "trace" {
		all := traffic.Requests
		for i := range all[1:] {
			gaps = append(gaps, fromMs(all[i+1].AtMs-all[i].AtMs)/1000)
		}
		return append(gaps, fromMs(all[len(all)-1].AtMs-all[0].AtMs)/1000/time.Duration(max(len(gaps), 1)))
	}
	for i := range 1 << gapBits {
		share, gap := (float64(i)+0.5)/(1<<gapBits), 1.0
		switch w.Arrivals {
		case "poisson":
			gap = -math.Log(share)
		case "gamma":
			gap = mathext.GammaIncRegInv(w.GammaShape, share)
		}
		gaps = append(gaps, time.Duration(gap*1e5))
	}
	return gaps
}

// longRun scores whole passes over the trace, after a tenth as many requests that fill the queue and the cache.
func (byRate) longRun(a *arm, l lengths, requests int) longRun {
	n := len(a.traffic.Requests)
	scored := (requests + n/2) / n * n
	scored = max(scored, n)
	lead, trail, drawn := scored/10, scored/50, -1
	from := n - lead%n
	b := a.stretch(l, from, lead+scored+trail)
	offered := b.Requests
	var admitted []twin.Request
	return func(e twin.Engine, qps float64, schedule int) played {
		if schedule != drawn {
			a.schedule(offered, from, schedule)
		}
		b.Rate, b.Pauses, drawn = qps, a.pauses, schedule
		lead, scored := lead, scored
		if limit := a.limit(); limit.knee > 0 {
			admitted = limit.admit(admitted[:0], offered, qps)
			b.Requests, lead, scored = admitted, lead*len(admitted)/len(offered), scored*len(admitted)/len(offered)
		}
		if scored < 4 {
			return played{}
		}
		timings := a.player.Play(e, b.Load)[lead : lead+scored]
		p := played{requests: b.Requests[lead : lead+scored], timings: timings}
		p.refused = 1 - float64(len(b.Requests))/float64(len(offered))
		p.span = timings[scored-1].At - timings[0].At
		var early, late float64
		for i, t := range timings[:scored/4] {
			last := timings[scored-1-i]
			early, late = early+float64(t.End-t.At), late+float64(last.End-last.At)
		}
		p.backlog = (late - early) / float64(scored/4) / (0.75 * float64(max(p.span, 1)))
		return p
	}
}

func (byRate) outside(arm string, above bool, qps float64) rows.Code {
	id := map[bool]string{true: "nothing_failed", false: "nothing_passed"}[above]
	return code.New(id, "arm", arm, "qps", fmt.Sprintf("%.4g", qps))
}
