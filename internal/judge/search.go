package judge

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// order returns the arms of a pair in the order that they run: AB, then BA.
func order(pair int) [2]int { return [2]int{1 - pair%2, pair % 2} }

// followRungs replays a search on rungs, or a fixed ladder.
func followRungs(p *prereg.Protocol, run rows.Run) progress {
	byBoot := pointsByBoot(p, run)
	s := newProgress(p)
	a := &aim{slo: p.SLO, maxSlope: p.Sweep.MaxSlope}
	for pair := 1; pair <= p.Sweep.Pairs; pair++ {
		s.first = append(s.first, order(pair)[0])
		for _, arm := range order(pair) {
			points := byBoot[[2]int{pair, arm}]
			var k knee
			if len(p.Sweep.Ladder) > 0 {
				k, s.next = climb(p.Sweep, points)
			} else {
				k, s.next = search(p.Sweep, newRungs(p, pair), s.expect(p.Sweep, pair, arm), a, points)
				a.learn(k, points)
			}
			s.knees[arm] = append(s.knees[arm], k)
			if k.state == rows.KneeUnfinished {
				s.next.Pair, s.next.Arm, s.next.Schedule = pair, arm, pair
				return s
			}
		}
	}
	s.next, s.done = Step{}, true
	return s
}

// rungs is a pair's geometric ladder. Each pair shifts it by its own fraction
// of a step, so that rounding to a rung is noise and not bias.
type rungs struct {
	logStart, logStep, shift float64
	lowest, highest          int
}

func newRungs(p *prereg.Protocol, pair int) rungs {
	const stream = 1 << 32 // apart from the schedules, which use the pair's number
	r := rungs{logStart: math.Log(p.Sweep.StartQPS), logStep: math.Log1p(p.Sweep.Step)}
	r.shift = float64(rand.NewPCG(p.Seed, stream+uint64(pair)).Uint64()>>11) / (1 << 53)
	r.lowest, r.highest = int(math.Ceil(r.place(math.Log(p.Sweep.MinQPS)))), int(math.Floor(r.place(math.Log(p.Sweep.MaxQPS))))
	return r
}

func (r rungs) place(logQPS float64) float64 { return (logQPS-r.logStart)/r.logStep - r.shift }

func (r rungs) step(rung int) Step {
	rung = min(max(rung, r.lowest), r.highest)
	return Step{Rung: rung, QPS: math.Exp(r.logStart + (float64(rung)+r.shift)*r.logStep)}
}

// guess is where a knee is expected, and how far off that may be, both as logs.
type guess struct{ logQPS, spread float64 }

// expect guesses an arm's knee from those found so far. The two arms of a pair
// share a schedule, so the second is best guessed from the first.
func (s *progress) expect(sweep prereg.Sweep, pair, arm int) guess {
	// How far off the pilot's rate, the other arm's knee and an earlier pair's knee tend to be.
	const fromPilot, fromOtherArm, fromEarlierPair = 0.15, 0.06, 0.04
	var own, gaps []float64
	for i := range pair - 1 {
		mine, ok := s.knees[arm][i].logRate()
		if ok {
			own = append(own, mine)
		}
		if other, both := s.knees[1-arm][i].logRate(); ok && both {
			gaps = append(gaps, mine-other)
		}
	}
	pooled := func(values []float64) guess {
		if len(values) == 1 {
			return guess{values[0], fromEarlierPair}
		}
		mean, sd := stat.MeanStdDev(values, nil)
		return guess{mean, sd}
	}
	if len(s.knees[1-arm]) == pair {
		if other, ok := s.knees[1-arm][pair-1].logRate(); ok && len(gaps) > 0 {
			g := pooled(gaps)
			// A search on a noisy engine ends near its start, which would hide that noise from the
			// interval. So it starts high, by three times the pairs' scatter. The second arm alternates,
			// so this cancels in the mean, and shows in the scatter just as far as it sticks.
			return guess{other + g.logQPS + min(3*g.spread, farthest), g.spread}
		} else if ok {
			return guess{other, fromOtherArm}
		}
	}
	if len(own) > 0 {
		return pooled(own)
	}
	return guess{math.Log(sweep.StartQPS), fromPilot}
}

// search starts at a guess, and ends with a pass and a fail on neighbouring rungs.
func search(sweep prereg.Sweep, r rungs, g guess, a *aim, points []*rows.Point) (knee, Step) {
	k := knee{state: rows.KneeUnfinished}
	decided, voids := 0, 0
	for _, p := range points {
		switch p.Result {
		case rows.Void:
			voids++
			continue
		case rows.Pass:
			if k.pass == nil || p.Rung > k.pass.Rung {
				k.pass = p
			}
		default:
			if k.fail == nil || p.Rung < k.fail.Rung {
				k.fail = p
			}
		}
		decided, voids = decided+1, 0
	}
	switch {
	case voids > sweep.VoidRepeats,
		k.pass != nil && k.fail != nil && k.pass.Rung >= k.fail.Rung: // only points judged again under other limits can cross
		k.state = rows.KneeUnresolved
	case decided == 0:
		return k, r.step(inRungs(r.place(g.logQPS)))
	case k.fail == nil && k.pass.Rung >= r.highest:
		k.state = rows.KneeAtLeast
	case k.pass == nil && k.fail.Rung <= r.lowest:
		k.state = rows.KneeBelow
	case k.pass != nil && k.fail != nil && k.fail.Rung-k.pass.Rung == 1:
		k.state = rows.KneeFound
	default:
		return k, r.step(nextRung(r, g, a, k, decided))
	}
	return k, Step{}
}

// nextRung follows the aim where there is one, and otherwise gallops or bisects.
// It also does so once a few aims have missed, which bounds what they can cost.
func nextRung(r rungs, g guess, a *aim, k knee, decided int) int {
	const patience = 3 // aims, each way
	logKnee, aimed := a.logKnee(k)
	doubled := func(times int) int { return 1 << min(max(times, 0), 20) }
	if k.pass != nil && k.fail != nil {
		if aimed && decided < 2*patience {
			return min(max(inRungs(r.place(logKnee)), k.pass.Rung+1), k.fail.Rung-1)
		}
		return k.pass.Rung + (k.fail.Rung-k.pass.Rung+1)/2
	}
	from, way := k.pass, 1
	if from == nil {
		from, way = k.fail, -1
	}
	if aimed {
		return from.Rung + way*max(way*(inRungs(r.place(logKnee))-from.Rung), doubled(decided-patience))
	}
	return from.Rung + way*max(1, inRungs(g.spread/r.logStep))*doubled(decided-1)
}

// inRungs rounds to a number of rungs. It keeps off exact halves, where two processors could differ.
func inRungs(rungs float64) int {
	const irrational = 0.4142
	return int(math.Floor(rungs + irrational))
}

// climb runs every rung of a fixed ladder, from the lowest. Its bracket runs
// from the last pass before any fail to the first fail after every pass.
func climb(sweep prereg.Sweep, points []*rows.Point) (knee, Step) {
	var k knee
	failed, unresolved := false, false
	for rung, qps := range sweep.Ladder {
		var decided *rows.Point
		voids := 0
		for _, p := range points {
			if p.Rung == rung && usesRepeat(p) {
				voids++
			} else if p.Rung == rung && p.Result != rows.Void {
				decided = p
			}
		}
		switch {
		case decided == nil && voids <= sweep.VoidRepeats:
			return knee{state: rows.KneeUnfinished}, Step{Rung: rung, QPS: qps}
		case decided == nil:
			unresolved = true
		case decided.Result == rows.Fail && k.fail == nil:
			k.fail, failed = decided, true
		case decided.Result == rows.Pass && failed:
			k.fail, k.ragged = nil, true
		case decided.Result == rows.Pass:
			k.pass = decided
		}
	}
	switch {
	case unresolved || k.ragged && (k.pass == nil || k.fail == nil):
		k.state = rows.KneeUnresolved
	case k.fail == nil:
		k.state = rows.KneeAtLeast
	case k.pass == nil:
		k.state = rows.KneeBelow
	default:
		k.state = rows.KneeFound
	}
	return k, Step{}
}
