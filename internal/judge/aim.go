package judge

import (
	"math"
	"time"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// aim estimates how far a point lies from its knee, so that the search can go
// straight there. It only picks rungs: a knee is still a pass under a fail, so
// a bad aim costs time and nothing else.
//
// Near a knee, log(rate / knee) is about gain × log(latency / limit). The gain
// is fitted on the run's earlier boots. A point that stopped early has only a
// lower bound for its latency, so passes and fails have a gain each.
type aim struct {
	slo        prereg.SLO
	maxSlope   float64
	pass, fail fit
}

// farthest bounds an estimate, as a log. Nothing is known of an engine at twice the rate.
const farthest = math.Ln2

// fit is a weighted least-squares line through the origin.
type fit struct{ xy, xx float64 }

// add favours the points nearest to the limit, where the line holds.
func (f *fit) add(x, y float64) {
	const near = 0.2
	weight := 1 / (1 + x*x/(near*near))
	f.xy, f.xx = f.xy+weight*x*y, f.xx+weight*x*x
}

// gain starts from that of the simulated engine, which weighs less than one point.
func (f *fit) gain() float64 {
	const usual, weight = 0.3, 0.01
	return (f.xy + weight*usual) / (f.xx + weight)
}

func (a *aim) fitOf(p *rows.Point) *fit {
	if p.Result == rows.Pass {
		return &a.pass
	}
	return &a.fail
}

// strain is the log of a point's latency over its tightest limit. It tells
// nothing far from that limit, or when something else decided the point.
func (a *aim) strain(p *rows.Point) (strain float64, tells bool) {
	const far = 1.5
	strain = math.Inf(-1)
	_, nearest := SLOQuantile(a.slo)
	against := func(limit time.Duration, q rows.Quantiles) {
		if ms := nearest(q); limit > 0 && ms != nil && *ms > 0 {
			strain = max(strain, math.Log(*ms/1000/limit.Seconds()))
		}
	}
	against(a.slo.TTFT, p.TTFTMs)
	against(a.slo.TPOT, p.TPOTMs)
	against(a.slo.E2E, p.E2EMs)
	return strain, math.Abs(strain) < far && (strain > 0) == (p.Result == rows.Fail)
}

// learn takes in a boot whose knee was found.
func (a *aim) learn(k knee, points []*rows.Point) {
	if k.state != rows.KneeFound {
		return
	}
	logKnee, _ := k.logRate()
	for _, p := range points {
		if strain, tells := a.strain(p); tells && p.Result != rows.Void {
			a.fitOf(p).add(strain, math.Log(p.OfferedQPS)-logKnee)
		}
	}
}

// overloaded reports whether a point's queue grew. Its slope is then about load / capacity - 1.
func (a *aim) overloaded(p *rows.Point) bool { return p.TTFTSlope != nil && *p.TTFTSlope > a.maxSlope }

// distance estimates the log of a point's rate over its knee, if the point tells.
func (a *aim) distance(p *rows.Point) (distance float64, tells bool) {
	strain, tells := a.strain(p)
	if tells {
		distance = a.fitOf(p).gain() * strain
	}
	if a.overloaded(p) {
		distance, tells = max(distance, math.Log1p(*p.TTFTSlope)-math.Log1p(a.maxSlope)), true
	}
	return min(max(distance, -farthest), farthest), tells
}

// logKnee is where the ends of an unfinished bracket put the knee, if they tell.
func (a *aim) logKnee(k knee) (logQPS float64, tells bool) {
	if k.fail == nil {
		under, tells := a.distance(k.pass)
		return math.Log(k.pass.OfferedQPS) - under, tells
	}
	over, tells := a.distance(k.fail)
	if k.pass == nil || a.overloaded(k.fail) {
		return math.Log(k.fail.OfferedQPS) - over, tells
	}
	under, both := a.distance(k.pass)
	width := math.Log(k.fail.OfferedQPS / k.pass.OfferedQPS)
	return math.Log(k.fail.OfferedQPS) - width*over/(over-under), tells && both && over > under
}
