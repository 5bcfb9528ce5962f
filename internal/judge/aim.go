package judge

import (
	"cmp"
	"math"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// holdLoad is the hold's load over the knee.
	holdLoad = 0.95
	// alike arms, whose knees differ by less than this log, get the same load in a round.
	alike = 0.12
)

// pushes are the rounds' loads over the knee, in turn. A short point starts empty, so most must be pushed to reach
// the queue, the batch and the pool that decide the long run.
func pushes(a *aim) []float64 {
	switch {
	case a.rose && a.beyond, a.limitOpen:
		return []float64{1.6}
	case a.grew: // it would shrink again under less
		return []float64{1.25}
	case a.poor:
		return []float64{1, 1.05, 0.92}
	}
	return []float64{1.1, 1.25, 0.9, 1.15, 1.3, 1.05}
}

// Aim gives a step that is Aimed its load, its length and its time limit. If it returns an event
// instead, that is to be written, and Next asked again. It does so for every step that Fits.
// It reads the clock once the twins have been fitted.
func Aim(p *prereg.Protocol, run rows.Run, e *Evidence, step Step, clock func() time.Time) (Step, *rows.Event) {
	s := follow(p, run)
	arms := make([]*arm, len(p.Arms))
	for i := range arms {
		arms[i] = e.arm(p, run, s, i)
		arms[i].aim()
	}
	a := arms[step.Arm]
	own := a.aim()
	switch {
	case step.Fits:
		return step, &rows.Event{Fit: a.fitAll()}
	case own.hopeless && len(a.rounds) == 0 && a.scout != nil:
		return step, &rows.Event{Fit: &rows.Fit{Arm: a.name(), Twin: (*rows.Twin)(own.fitted), Without: []rows.Twin{}}}
	case mayShorten(p, run, step):
		return step, &rows.Event{Shortened: &rows.Shortened{Pairs: roundsNeeded(p, arms)}}
	}
	within := time.Duration(0)
	if p.Sweep.Budget > 0 {
		within = time.Duration(shareOf(p, step) * float64(s.timeForShare(p, run, clock())))
	}
	if step.Purpose == rows.PurposeScout {
		step.Limit = 2 * within
		return a.load.scout(a, step, within), nil
	}
	earlier := firstOfRound(run, step)
	step = a.load.offer(step, loadFor(arms, step, earlier))
	if step.Requests > 0 {
		return step, nil
	}
	if !step.Repeat {
		within = time.Duration(float64(within) * shareBeforeRepeats(run, step))
	}
	step.Limit = within * 3 / 2
	switch {
	case p.Sweep.OneRate():
		step.Requests, step.Limit = a.sizeAtOneRate(step, earlier, within)
	case step.Purpose == rows.PurposeHold:
		step.Requests, step.Limit = a.lengthOf(step, within*19/20), within
	case !a.load.sameLength():
		step.Requests = a.lengthOf(step, within)
	case earlier != nil:
		if step.Requests = earlier.Observed.Planned; step.Pair > 1 || len(p.Sweep.Ladder) > 0 {
			step.Limit *= time.Duration(len(arms) * max(len(p.Sweep.Ladder), 1))
		} // the first round's length was chosen before this arm was known
	default:
		step.Requests = roundLength(arms, step, within)
		step.Limit *= time.Duration(len(arms) * max(len(p.Sweep.Ladder), 1))
	}
	return step, nil
}

// firstOfRound returns the first point of a step's round that counts, or nil.
func firstOfRound(run rows.Run, step Step) *rows.Point {
	points := run.Standing().Points
	for i := range points {
		if pt := &points[i]; pt.Pair == step.Pair && pt.Observed.Purpose == "" && !point.Abandoned(pt.Observed) {
			return pt
		}
	}
	return nil
}

// loadFor is the load of an arm's point. Like arms get the same, so that they meet the very same arrivals.
func loadFor(arms []*arm, step Step, earlier *rows.Point) float64 {
	a := arms[step.Arm]
	own := a.aim()
	if step.Purpose == rows.PurposeHold {
		if a.load.whole() {
			return a.bounded(math.Floor(holdLoad * own.knee))
		}
		return a.bounded(holdLoad * own.knee)
	}
	isAlike := func(other *arm) bool {
		return other.aim().fitted != nil && math.Abs(math.Log(other.aim().knee/own.knee)) < alike
	}
	if earlier != nil && isAlike(arms[point.ArmIndex(a.protocol, earlier.Arm)]) {
		return *ladder.Load(earlier)
	}
	logs, n := math.Log(own.knee), 1.0
	for _, other := range arms {
		if other != a && isAlike(other) {
			logs, n = logs+math.Log(other.aim().knee), n+1
		}
	}
	knee, push := math.Exp(logs/n), pushes(own)[(step.Pair-1)%len(pushes(own))]
	if a.load.whole() && push > 1 {
		return a.bounded(math.Ceil(push * knee))
	}
	return a.bounded(push * knee)
}

// bounded keeps a load within the protocol's bounds.
func (a *arm) bounded(load float64) float64 {
	least, most := a.load.bounds(a.protocol.Sweep)
	return min(max(load, least, 1e-4), cmp.Or(most, 1e6))
}

// lengthOf is the length of an arm's point that lasts about so long.
func (a *arm) lengthOf(step Step, within time.Duration) int {
	n := step.Users + int(step.QPS*(within-2*a.idleRequest()).Seconds())
	if own := a.aim(); own.fitted != nil {
		n = a.load.length(a, own.paced, step, within)
	}
	return min(max(n, fewestRequests), mostRequests(step))
}

// roundLength is the one length at which all the points of a round take, on average, so long.
func roundLength(arms []*arm, step Step, within time.Duration) int {
	var inverses, points float64
	for i, a := range arms {
		if a.scout == nil && len(a.protocol.Sweep.Ladder) == 0 { // nothing is known of it yet
			continue
		}
		rates := a.protocol.Sweep.Ladder
		if step.Arm = i; rates == nil {
			rates = []float64{loadFor(arms, step, nil)}
		}
		for _, step.QPS = range rates {
			inverses, points = inverses+1/float64(a.lengthOf(step, within)), points+1
		}
	}
	return int(math.Round(points / inverses))
}
