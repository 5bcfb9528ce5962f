package judge

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// leastRounds get an interval, and enoughRounds one with no caveat.
	leastRounds, enoughRounds = 3, 4
	// leastScatter is the least that rounds are believed to scatter by, as a log.
	leastScatter = 0.003
	// unlike is the log ratio from which two arms share nothing of what their twins get wrong.
	unlike = 0.5
	// leastApart is the part of that which even equal arms do not share, since each has its own fit.
	leastApart = 0.35
	// longRunError is what a twin can get wrong of a knee, however well it replays short points: they hardly tell some
	// costs apart. leastError is the same for what is read near the points themselves.
	longRunError, leastError = 0.03, 0.01
	// wide is the upper end over the estimate from which an interval may reach past the engine's top rate.
	wide = 1.1
)

// scatterWidth is half of Student's t interval for the mean of the rounds' logs.
func scatterWidth(logs []float64, confidence float64) float64 {
	if len(logs) < 2 {
		return math.Inf(1)
	}
	return calc.HalfWidth(max(stat.StdDev(logs, nil), leastScatter), len(logs), confidence)
}

func minus(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// allowance is for what the twin gets wrong in every round alike, which no scatter shows.
func (r *reading) allowance() float64 {
	if r.byFailures {
		return math.Hypot(r.misfit, failureDoubt)
	}
	return r.misfit
}

// doubt is what widens an interval beyond the scatter of its rounds. All are logs.
type doubt struct {
	allowance float64
	// parts are those of the long run. below and above move one end each.
	parts        []float64
	below, above float64
	// holdGap is a distance from the estimate that the interval must hold too.
	holdGap float64
}

func interval(p *prereg.Protocol, logs []float64, d doubt, confidence float64) *rows.Ratio {
	mean := calc.Mean(logs)
	r := &rows.Ratio{Estimate: math.Exp(mean), Confidence: confidence, Pairs: len(logs)}
	if len(logs) > 1 {
		r.LogSD = new(stat.StdDev(logs, nil))
	}
	if len(logs) >= leastRounds {
		half := max(scatterWidth(logs, confidence), leastWidth(p, logs, confidence))
		half = math.Hypot(half, math.Hypot(2*luckOf(d.parts), d.allowance))
		r.Lo = new(math.Exp(mean - half - d.below + min(d.holdGap, 0)))
		r.Hi = new(math.Exp(mean + half + d.above + max(d.holdGap, 0)))
	}
	return r
}

// interval is an arm's own, taken by itself.
func (r *reading) interval() *rows.Ratio {
	d := doubt{allowance: math.Hypot(r.allowance(), longRunError), parts: r.parts, holdGap: r.holdGap}
	d.below, d.above = r.widened(cancels, shared, own)
	in := interval(r.protocol, r.logs, d, r.protocol.Sweep.Confidence)
	if in.Hi != nil && *in.Hi > wide*in.Estimate && !r.load.whole() {
		*in.Hi = min(*in.Hi, max(r.topRate(d), wide*in.Estimate))
	}
	return in
}

// topRate is the most that the engine can be taken to keep up with, under no SLO. No knee lies above it.
func (r *reading) topRate(d doubt) float64 {
	top := r.top(r.engine.Faster(r.pace), math.Exp(r.log()), 0.1)
	half := math.Hypot(scatterWidth(r.paces, r.protocol.Sweep.Confidence), d.allowance)
	return top * math.Exp(half+d.above+max(d.holdGap, 0))
}

// over is an arm's knee over another's. What like arms share of their doubts cancels.
func (r *reading) over(base *reading, confidence float64) *rows.Ratio {
	unlikeness := math.Abs(r.log()-base.log()) / unlike
	// unshared is the part of a that b does not share.
	unshared := func(a, b, apart float64) float64 { return a - (1-min(apart, 1))*min(a, b) }
	// Equal arms have the same sizes, whatever those are.
	sizes := func(a, b float64) float64 { return unshared(a, b, unlikeness) }
	errs := func(a, b *reading) float64 { return unshared(a.allowance(), b.allowance(), leastApart+unlikeness) }
	below, above := r.widened(shared)
	baseBelow, baseAbove := base.widened(shared)
	ownBelow, ownAbove := r.widened(own)
	baseOwnBelow, baseOwnAbove := base.widened(own)
	longRuns := min(unlikeness, math.Sqrt2) * longRunError // at most, two that are independent
	logs := minus(r.logs, base.logs)
	in := interval(r.protocol, logs, doubt{
		allowance: math.Hypot(math.Hypot(errs(r, base), errs(base, r)), longRuns),
		parts:     minus(r.parts, base.parts), holdGap: r.holdGap - base.holdGap,
		below: sizes(below, baseBelow) + sizes(baseAbove, above) + math.Hypot(ownBelow, baseOwnAbove),
		above: sizes(above, baseAbove) + sizes(baseBelow, below) + math.Hypot(ownAbove, baseOwnBelow),
	}, confidence)
	if in.Lo != nil {
		half := scatterWidth(logs, confidence)
		for _, log := range r.throughOneTwin(base) {
			*in.Lo, *in.Hi = min(*in.Lo, math.Exp(log-half)), max(*in.Hi, math.Exp(log+half))
		}
	}
	return in
}
