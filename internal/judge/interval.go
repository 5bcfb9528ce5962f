package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The constants of the second method's interval, which come from the tuning table of test/bench/statistics.
const (
	// pairSkew is the skewness that is allowed for in the pairs, on schedules that no pilot chose. A rare one moves a ratio far.
	pairSkew = 1.5
	// mostForSkew is the factor that three or four gamma draws of that skewness need. The series asks for more there.
	mostForSkew = 1.4
	// typicalShare is the most by which typical schedules' mean is taken to miss that of all, as
	// a standard error over the scatter that they leave. They miss the rare ones, which move a mean.
	typicalShare = 0.3
	// effectShare is their further standard error, as a share of the log ratio itself. It shows when the pairs hardly scatter.
	effectShare = 0.01
	// leastScatter keeps a few pairs that happen to agree from claiming that there is none.
	leastScatter = 0.005
	// leastBlocked is the fewest turns that are grouped into blocks.
	leastBlocked = 16
)

// blocksOf is how many stretches of time an interval is taken over. Turns that are neighbours
// share the engine's slow swings, so many of them are grouped. A boot is a stretch by itself.
func blocksOf(p *prereg.Protocol) int {
	const most = 16
	if n := p.Sweep.Pairs; takesTurns(p) && n >= leastBlocked {
		return min(n/2, most)
	}
	return p.Sweep.Pairs
}

// doubts are what an interval allows for beside its pairs' scatter.
type doubts struct {
	// gain is the standard error of the log of the gain, as far as the knees rest on it.
	gain float64
	// bySchedule is set if a knee depends on its schedule, and typical if the pilot chose those.
	bySchedule, typical bool
	// effect is the log of the ratio.
	effect float64
	// alone is set for one arm's knee, of which the pilot's error says nothing.
	alone bool
}

// halfWidth is half of the interval, as a log, for blocks whose mean log ratios scatter by sd.
//
// Knees that are read from strain scatter in proportion to the gain, so an error in it is one in sd, and takes
// degrees of freedom (Satterthwaite). Skew widens it by the first term of the Edgeworth series for a two-sided t.
// The error of typical schedules is shared by all pairs, so it is added whole.
func (d doubts) halfWidth(p *prereg.Protocol, sd float64) float64 {
	pairs, blocks, tail := float64(p.Sweep.Pairs), float64(blocksOf(p)), (1+p.Sweep.Confidence)/2
	t, z := distuv.StudentsT{Sigma: 1, Nu: 1 / (1/(blocks-1) + 2*d.gain*d.gain)}, distuv.UnitNormal.Quantile(tail)
	half := t.Quantile(tail) * sd / math.Sqrt(blocks)
	switch {
	case !d.bySchedule:
		return half
	case d.typical:
		missed := typicalShare * sd * math.Sqrt(pairs/blocks)
		if !d.alone {
			missed = math.Hypot(min(missed, p.Sweep.Typical.Error), effectShare*d.effect)
		}
		return math.Hypot(half, z*missed)
	}
	z = min(z, distuv.UnitNormal.Quantile(0.975)) // further out in the tail, one term of the series says nothing
	return half * min(1+pairSkew*pairSkew*max(z*z*z*z+2*z*z-3, 0)/(18*pairs), mostForSkew)
}

// schedulesDiffer reports whether the pairs get different send times.
func schedulesDiffer(p *prereg.Protocol) bool {
	return p.Workload.Arrivals == "poisson" || p.Workload.Arrivals == "gamma"
}

// lastingInterval is Student's t interval on the log ratios, over blocks of pairs, with its doubts.
// A fixed ladder has brackets and no estimates, and keeps the first method's interval.
func lastingInterval(p *prereg.Protocol, s progress, pairs []rows.PairRatio) *rows.Ratio {
	r := rungInterval(p, s, pairs)
	if len(p.Sweep.Ladder) > 0 || r.Lo == nil {
		return r
	}
	n, blocks := len(pairs), blocksOf(p)
	d, rounding := doubts{typical: s.typical, effect: math.Log(r.Estimate), alone: len(s.knees) == 1}, 0.0
	knees := slices.Concat(s.knees...)
	for _, k := range knees {
		if rounding += k.rounding / float64(n); k.limitedBy == rows.LimitedBySLO {
			if d.bySchedule = schedulesDiffer(p); k.fromLine {
				d.gain += s.gainError / float64(len(knees))
			}
		}
	}
	means := make([]float64, blocks)
	for b := range means {
		block := pairs[b*n/blocks : (b+1)*n/blocks]
		for _, pair := range block {
			means[b] += math.Log(*pair.Ratio) / float64(len(block))
		}
	}
	if blocks < n {
		r.Blocks = blocks
	}
	// Blocks are there to widen the interval. A few that agree by luck must not make it narrower than the pairs do.
	floor := max(math.Sqrt(rounding), leastScatter, *r.LogSD) * math.Sqrt(float64(blocks)/float64(n))
	half := d.halfWidth(p, max(stat.StdDev(means, nil), floor))
	// No number of pairs averages this away, so one end moves out by all of it.
	low := s.readsLow[len(s.knees)-1]
	if !d.alone {
		low -= s.readsLow[0]
	}
	r.Lo, r.Hi = new(r.Estimate*math.Exp(min(low, 0)-half)), new(r.Estimate*math.Exp(max(low, 0)+half))
	return r
}

// ExpectedHalfWidth is half of a protocol's interval, as a log, if its pairs' log ratios scatter by sd.
func ExpectedHalfWidth(p *prereg.Protocol, sd float64) float64 {
	if p.Method == version.Method1 {
		return Anchoring * HalfWidth(max(sd, RoundingSD(p.Sweep.Step)), p.Sweep.Pairs, p.Sweep.Confidence)
	}
	d := doubts{gain: probeSpread / math.Sqrt(float64(max(probesBy(p.Sweep.Pairs), 1))), bySchedule: schedulesDiffer(p), typical: p.Sweep.Typical != nil}
	return d.halfWidth(p, max(sd, leastScatter)*math.Sqrt(float64(blocksOf(p))/float64(p.Sweep.Pairs)))
}
