package judge

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// minPairs is the fewest pairs that get an interval.
const minPairs = 3

func rate(p *rows.Point) *float64 {
	if p == nil {
		return nil
	}
	return &p.OfferedQPS
}

func divide(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return ratio(*a, *b)
}

// pairRatios returns the pairs in which both arms have finished.
func pairRatios(p *prereg.Protocol, s progress) []rows.PairRatio {
	pairs := []rows.PairRatio{}
	for i := range min(len(s.knees[0]), len(s.knees[1])) {
		a, b := s.knees[0][i], s.knees[1][i]
		if a.state == rows.KneeUnfinished || b.state == rows.KneeUnfinished {
			break
		}
		pair := rows.PairRatio{Pair: i + 1, First: p.Arms[order(i + 1)[0]].Name}
		pair.Lo, pair.Hi = divide(rate(b.pass), rate(a.fail)), divide(rate(b.fail), rate(a.pass))
		if a.state == rows.KneeFound && b.state == rows.KneeFound {
			pair.Ratio = new(math.Sqrt(*pair.Lo * *pair.Hi))
		}
		pairs = append(pairs, pair)
	}
	return pairs
}

// interval is Student's t interval on the pairs' log ratios:
//
//	mean ± Anchoring × t(n-1) × sqrt(max(variance, step²/6) / n)
//
// It assumes that pairs are independent, but for Anchoring. Rounding each of two knees to a
// shifted rung adds step²/12 of variance, and the floor keeps a few pairs that
// happen to round alike from claiming none. A fixed ladder has no shifts to
// average its rounding away, so each end of the interval comes from that end of
// the pairs' brackets.
func interval(sweep prereg.Sweep, pairs []rows.PairRatio) *rows.Ratio {
	var lows, middles, highs []float64
	for _, p := range pairs {
		lows, middles, highs = append(lows, math.Log(*p.Lo)), append(middles, math.Log(*p.Ratio)), append(highs, math.Log(*p.Hi))
	}
	n := len(pairs)
	r := &rows.Ratio{Estimate: math.Exp(stat.Mean(middles, nil)), Confidence: sweep.Confidence, Pairs: n}
	if n > 1 {
		r.LogSD = new(stat.StdDev(middles, nil))
	}
	if n < minPairs {
		return r
	}
	floor, widen := 0.0, 1.0
	if len(sweep.Ladder) == 0 {
		lows, highs, floor, widen = middles, middles, RoundingSD(sweep.Step), Anchoring
	}
	end := func(logs []float64, side float64) *float64 {
		mean, sd := stat.MeanStdDev(logs, nil)
		return new(math.Exp(mean + side*widen*HalfWidth(max(sd, floor), n, sweep.Confidence)))
	}
	r.Lo, r.Hi = end(lows, -1), end(highs, +1)
	return r
}

// Anchoring widens the interval of a search. Each search starts from the knees
// before it, and when an engine's speed wanders from point to point it ends nearer
// its start than it should, so the pairs scatter less than their mean errs.
// The figure comes from the "point noise" settings of test/bench/statistics.
const Anchoring = 1.15

// RoundingSD is the scatter that rungs a step apart add to a pair's log ratio.
func RoundingSD(step float64) float64 { return math.Log1p(step) / math.Sqrt(6) }

// HalfWidth is half of the interval, as a log, for pairs whose log ratios scatter by sd.
func HalfWidth(sd float64, pairs int, confidence float64) float64 {
	t := distuv.StudentsT{Sigma: 1, Nu: float64(pairs - 1)}
	return t.Quantile((1+confidence)/2) * sd / math.Sqrt(float64(pairs))
}

// bound is the range that holds every pair's ratio. It is no confidence interval.
func bound(pairs []rows.PairRatio) *rows.Bracket {
	b := pairs[0].Bracket
	widen := func(end, other *float64, pick func(a, b float64) float64) *float64 {
		if end == nil || other == nil {
			return nil
		}
		return new(pick(*end, *other))
	}
	for _, p := range pairs[1:] {
		b.Lo, b.Hi = widen(b.Lo, p.Lo, math.Min), widen(b.Hi, p.Hi, math.Max)
	}
	if b.Lo == nil && b.Hi == nil {
		return nil
	}
	return &b
}

// setRatio gives a certificate its ratio, or the reason that it has none.
//
// A pair whose knee is off the ladder is never dropped: the pairs that are left
// would be those with the smaller effects. Nor is a ratio given early.
func setRatio(p *prereg.Protocol, s progress, c *rows.Certificate) {
	refuse := func(format string, args ...any) { c.KneeRatioReason = new(fmt.Sprintf(format, args...)) }
	a, b := c.Arms[0], c.Arms[1]
	switch {
	case p.Bench == prereg.BenchHitRate:
		refuse("a hit-rate run does not look for a knee")
		return
	case c.Halted != nil || c.Refused != nil:
		refuse("the run did not finish: it has %d of the %d registered pairs", len(c.Pairs), p.Sweep.Pairs)
		return
	case !s.done:
		refuse("%s", needsNewRun)
		return
	case a.OutputShare != nil && b.OutputShare != nil && math.Abs(*a.OutputShare-*b.OutputShare) > p.Sweep.WorkTolerance:
		refuse("the arms did different work: %s delivered %.1f%% of the planned output tokens and %s %.1f%%",
			a.Name, 100**a.OutputShare, b.Name, 100**b.OutputShare)
		return
	}
	for _, arm := range c.Arms {
		for _, k := range arm.Knees {
			if k.State != rows.KneeFound {
				refuse("in pair %d the knee of %s %s", k.Pair, arm.Name, describe(k))
				c.KneeRatioBound = bound(c.Pairs)
				return
			}
		}
	}
	c.KneeRatio = interval(p.Sweep, c.Pairs)
}

func describe(k rows.Knee) string {
	switch k.State {
	case rows.KneeAtLeast:
		return fmt.Sprintf("is off the ladder: nothing failed up to %.4g requests/s", *k.Lo)
	case rows.KneeBelow:
		return fmt.Sprintf("is off the ladder: nothing passed down to %.4g requests/s", *k.Hi)
	}
	return "is unresolved: a point stayed void, or passes and fails gave no bracket"
}
