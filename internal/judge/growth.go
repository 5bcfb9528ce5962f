package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/rows"
)

// An engine may grow under load, as behind an autoscaler. What it did before that says only that its knee is higher.

// grown is how far under all of the last rounds an early one's knee must lie, as a log.
const grown = 0.1

// roundsOfGrowth counts the rounds that an engine began with before it had grown, given each one's knee.
func roundsOfGrowth(logs []float64) (n int) {
	last := len(logs) - leastRounds
	for n < last && logs[n] < slices.Min(logs[last:])-grown {
		n++
	}
	return n
}

// grewIn reports whether an arm with these knees in its rounds grew.
func grewIn(knees []rows.Knee) bool {
	var logs []float64
	for _, k := range knees {
		if k.State == rows.KneeFound {
			logs = append(logs, math.Log(*k.Lo))
		}
	}
	return roundsOfGrowth(logs) > 0
}

// setGrowthAside leaves out the rounds in which any arm had yet to grow. All arms keep the same, so that they pair.
func setGrowthAside(readings []*reading) {
	n := 0
	for _, r := range readings {
		if own := roundsOfGrowth(r.logs); own > 0 {
			r.grew, n = true, max(n, own)
		}
	}
	for _, r := range readings {
		r.setAside(n)
	}
}

func (r *reading) setAside(rounds int) {
	r.early, r.logs, r.paces = r.logs[:rounds], r.logs[rounds:], r.paces[rounds:]
}

// readGrowth allows for an engine that had not stopped growing: its best point may be its real knee.
func (r *reading) readGrowth() {
	if !r.grew {
		return
	}
	best := slices.Max(r.logs)
	if r.hold != nil && r.hold.Knee != nil {
		best = max(best, math.Log(*r.hold.Knee))
	}
	r.doubts = append(r.doubts, widening{
		above: best - r.log(), inRatio: own, flag: "engine_grew", always: true,
		values: []any{"rounds", len(r.early), "knee", figure(math.Exp(calc.Mean(r.early))), "unit", r.load.unit()},
	})
}
