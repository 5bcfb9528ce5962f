package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/rows"
)

// An engine may grow under load, as behind an autoscaler. What it did before that says only that its knee is higher.

// grown is how far under all of the last rounds an early one's knee must lie, as a log.
const grown = 0.15

// roundsOfGrowth counts the rounds that the engine began with before it had grown, given each one's knee.
// An engine that is booted afresh cannot grow from round to round, a gate excuses no slow start, and
// sweep.precision needs its first stage whole.
func (a *arm) roundsOfGrowth(logs []float64) (n int) {
	if p := a.protocol; p.Arms[a.index].Booted() || candidateOf(p) >= 0 || p.Sweep.Precision > 0 {
		return 0
	}
	last := len(logs) - leastRounds
	for n < last && logs[n] < slices.Min(logs[last:])-grown {
		n++
	}
	return n
}

// grewIn reports whether it grew, by the knees that its certificate gives its rounds.
func (a *arm) grewIn(knees []rows.Knee) bool {
	var logs []float64
	for _, k := range knees {
		if k.State == rows.KneeFound {
			logs = append(logs, math.Log(*k.Lo))
		}
	}
	return a.roundsOfGrowth(logs) > 0
}

// findGrowth marks the rounds in which any arm had yet to grow, and reports whether that is news. All arms keep
// the same rounds, so that those pair.
func findGrowth(readings []*reading) (found bool) {
	n := 0
	for _, r := range readings {
		if r.earlyRounds > 0 {
			return false
		}
		own := r.roundsOfGrowth(r.logs)
		r.grew, n = own > 0, max(n, own)
	}
	for _, r := range readings {
		r.earlyRounds = n
	}
	return n > 0
}

// setAside takes the early rounds from among those that count.
func (r *reading) setAside() {
	n := r.earlyRounds
	r.early, r.logs, r.paces = r.logs[:n], r.logs[n:], r.paces[n:]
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
