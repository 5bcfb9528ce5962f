package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// reach is how many times higher or lower than a load the points may be that it is read from. Latency bends too sharply for more.
	reach = 1.5
	// neighbourly is how much further off than the nearest point another may be, and be averaged with it.
	neighbourly = 1.05
)

// level is the load of a point of any kind.
func level(p rows.Point) float64 { return cmp.Or(float64(p.Observed.Concurrency), loadOf(p)) }

func apart(a, b float64) float64 { return max(a/b, b/a) }

// ranToItsEnd goes by the scoring under a load of users, where turns may still be open when that ends.
func ranToItsEnd(p rows.Point) bool {
	if p.Conversations != nil {
		return p.Conversations.ScoredS > 0
	}
	return p.Aborted == 0 && p.Sent >= p.Observed.Planned
}

// steadyPoints returns an arm's points whose figures describe their load: they ran to their end, and
// nearly every request completed. A long point is left out, since a queue grows with a point's length, and so is a trial on a few requests.
func steadyPoints(run rows.Run, arm string) []rows.Point {
	return slices.DeleteFunc(slices.Clone(run.Standing().Points), func(p rows.Point) bool {
		return p.Arm != arm || p.Result == rows.Void || p.OK == 0 || !ranToItsEnd(p) || 50*p.Failed > p.Sent ||
			len(p.Observed.Faults) > 0 || p.Observed.Purpose == rows.PurposeConfirmation || judge.IsTrial(p) || level(p) <= 0
	})
}

// reading is an arm's points at one load, or either side of it.
type reading struct {
	load float64
	// above is empty when below is at the load itself.
	below, above []rows.Point
}

// readAt is nil unless there are points at the load, or near it on both sides.
func readAt(points []rows.Point, load float64) *reading {
	side := func(holds func(level float64) bool) []rows.Point {
		near := slices.DeleteFunc(slices.Clone(points), func(p rows.Point) bool { return !holds(level(p)) || apart(level(p), load) > reach })
		nearest := math.Inf(1)
		for _, p := range near {
			nearest = min(nearest, apart(level(p), load))
		}
		return slices.DeleteFunc(near, func(p rows.Point) bool { return apart(level(p), load) > nearest*neighbourly })
	}
	if at := side(func(l float64) bool { return l == load }); len(at) > 0 {
		return &reading{load: load, below: at}
	}
	below, above := side(func(l float64) bool { return l < load }), side(func(l float64) bool { return l > load })
	if len(below) == 0 || len(above) == 0 {
		return nil
	}
	return &reading{load, below, above}
}

// mean is nil if any of the points lacks the figure.
func mean(points []rows.Point, of func(rows.Point) *float64) *float64 {
	sum := 0.0
	for _, p := range points {
		v := of(p)
		if v == nil {
			return nil
		}
		sum += *v
	}
	return new(sum / float64(len(points)))
}

func meanLevel(points []rows.Point) float64 {
	return *mean(points, func(p rows.Point) *float64 { return new(level(p)) })
}

// value is a figure at the reading's load, on the straight line between its two sides.
func (r *reading) value(of func(rows.Point) *float64) *float64 {
	if r == nil {
		return nil
	}
	low := mean(r.below, of)
	if len(r.above) == 0 || low == nil {
		return low
	}
	high := mean(r.above, of)
	if high == nil {
		return nil
	}
	from, to := meanLevel(r.below), meanLevel(r.above)
	return new(*low + (*high-*low)*(r.load-from)/(to-from))
}

// lineup is every arm at one load. An arm with no points there has a nil reading.
type lineup struct {
	load     float64
	closed   bool
	readings []*reading
}

func (l lineup) arms() (n int) {
	for _, r := range l.readings {
		if r != nil {
			n++
		}
	}
	return n
}

// lineups returns the arms at an equal rate or number of users, and with equally many requests open,
// wherever two or more can be read. The one with more arms comes first.
func lineups(c rows.Certificate, run rows.Run) (all []lineup) {
	for _, closed := range []bool{false, true} {
		var byArm [][]rows.Point
		var loads []float64
		wanted := math.Inf(1) // the lowest knee: the most that every arm sustains
		for _, a := range c.Arms {
			points := slices.DeleteFunc(steadyPoints(run, a.Name), func(p rows.Point) bool { return (p.Observed.Concurrency > 0) != closed })
			for _, p := range points {
				loads = append(loads, level(p))
			}
			if knee, ok := kneeOf(a); ok && !closed {
				wanted = min(wanted, knee.value)
			}
			byArm = append(byArm, points)
		}
		if unitOfLoad(c) == rows.UnitUsers {
			wanted = max(math.Floor(wanted), 1)
		}
		slices.Sort(loads)
		slices.Reverse(loads)
		if loads = slices.Compact(loads); !math.IsInf(wanted, 1) {
			loads = append(loads, wanted)
			slices.SortStableFunc(loads, func(a, b float64) int { return cmp.Compare(apart(a, wanted), apart(b, wanted)) })
		}
		if l := fullest(byArm, loads); l.arms() >= min(2, len(c.Arms)) {
			l.closed = closed
			all = append(all, l)
		}
	}
	slices.SortStableFunc(all, func(a, b lineup) int { return b.arms() - a.arms() })
	return all
}

// fullest is the lineup at the first of the loads that has the most arms.
func fullest(byArm [][]rows.Point, loads []float64) (best lineup) {
	const mostTried = 500 // which bounds the work on a stranger's run
	for _, load := range loads[:min(len(loads), mostTried)] {
		l := lineup{load: load}
		for _, points := range byArm {
			l.readings = append(l.readings, readAt(points, load))
		}
		if l.arms() > best.arms() {
			best = l
		}
	}
	return best
}
