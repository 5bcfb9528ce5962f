package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// holdLoad is the hold's load over the knee.
	holdLoad = 0.95
	// alike arms, whose knees differ by less than this log, get the same load in a round.
	alike = 0.12
	// poorTwin is the misfit beyond which a twin is trusted only near the load that was measured.
	poorTwin = 0.08
	// roughTwin is that beyond which another form is sought halfway.
	roughTwin = 0.03
	// hopelessExcess on the idle engine ends a run on its scout, whose twin may be a tenth off.
	hopelessExcess = 0.2
)

// pushes are the rounds' loads over the knee, in turn. A short point starts empty, so most must be pushed to reach
// the queue, the batch and the pool that decide the long run.
func pushes(a *aim) []float64 {
	if a.rose && a.beyond {
		return []float64{1.6}
	} else if a.grew { // it would shrink again under less
		return []float64{1.25}
	} else if a.poor {
		return []float64{1, 1.05, 0.92}
	}
	return []float64{1.1, 1.25, 0.9, 1.15, 1.3, 1.05}
}

// aim is what an arm's points show so far.
type aim struct {
	// latest is the number of the last of them.
	latest int
	// fitted is nil if they give no twin. paced is that twin at the speed of the latest rounds.
	fitted *twin.Engine
	paced  twin.Engine
	knee   float64
	// logs are those of the knee after each round, and misfits the twin's on that round.
	logs, misfits []float64
	// poor is set when the twin misses much, or requests fail. hopeless is set when no load would keep the SLO.
	poor, hopeless bool
	// rose is set when the knee has just risen far, as behind an autoscaler, and beyond if to over the latest load.
	// grew stays set once it has risen from one round to the next.
	rose, beyond, grew bool
	// outgrown is how many of the first points show a smaller engine than this, and are not fitted.
	outgrown int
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

// aim fits a twin to the arm's points so far, and reads its knee roughly.
func (a *arm) aim() *aim {
	points, before := a.fitted(), cmp.Or(a.aims[a.index], &aim{latest: -1})
	now := &aim{knee: a.bounded(cmp.Or(a.load.start(a.protocol.Sweep), 1/a.idleRequest().Seconds()))}
	if a.protocol.Sweep.OneRate() { // there is nothing to aim
		return now
	} else if len(points) > 0 {
		now.latest = points[len(points)-1].Seq
	}
	if now.latest == before.latest {
		return before
	}
	a.aims[a.index] = now
	samples := a.samplesOf(points...)
	rounds := samples[len(samples)-len(slices.Concat(a.rounds...)):]
	if now.outgrown = before.outgrown; before.grew && before.rose && before.poor && len(a.protocol.Sweep.Ladder) == 0 {
		now.outgrown = len(samples) - 2
	}
	if now.outgrown < len(samples) && len(pointsOf(samples[now.outgrown:])) > 0 {
		samples = samples[now.outgrown:]
	}
	if len(pointsOf(samples)) == 0 {
		now.knee = a.bounded(now.knee / math.Pow(2, float64(len(a.rounds))))
		return now
	}
	if before.fitted != nil {
		a.findPauses(*before.fitted)
	}
	if n := len(a.rounds); before.fitted == nil || before.poor || n <= 1 || n == a.lastRound ||
		n == 3 && calc.Mean(before.misfits) > roughTwin {
		now.fitted = new(a.player.Fit(a.known(), pointsOf(samples), before.fitted))
	} else { // to aim by, its costs are enough
		now.fitted = new(a.player.Refit(a.known(), *before.fitted, pointsOf(samples)))
	}
	if a.findPauses(*now.fitted) {
		now.fitted = new(a.player.Refit(a.known(), *now.fitted, pointsOf(samples)))
	}
	if !a.caches() {
		now.fitted.CacheTokens = 0
	}
	if now.paced = *now.fitted; len(a.rounds) == 0 && now.paced.HitShare > 0 {
		now.paced.HitShare = 1 // in a burst, a turn may come before the one that it would hit
	}
	misfit := 0.0
	if recent := pointsOf(rounds[max(len(rounds)-min(3, len(samples)), 0):]); len(recent) > 0 {
		if pace, ok := a.player.Pace(now.paced, a.slo, recent...); ok {
			now.paced = now.paced.Faster(pace)
		}
		misfit = a.player.Misfit(now.paced, recent[len(recent)-1])
		now.poor = misfit > poorTwin
	}
	shorter := 4 // only the hold needs a close aim
	if len(a.rounds) == a.lastRound {
		shorter = 1
	}
	r := a.reader(a.lengthsIn(points...), pointsOf(samples), shorter)
	slo := a.slo
	idle := r.idle(now.paced)
	if excess := idle.excess(slo); excess > -0.05 { // then measure where it is at its best
		now.hopeless, slo = excess > hopelessExcess && a.probeStrain(idle) > 1, loosened(slo, math.Exp(excess+0.2))
	}
	guess, doubt := now.knee, 0.5
	if before.fitted != nil {
		guess, doubt = before.knee, 0.024
	}
	now.knee = r.knee(now.paced, slo, firstLongSchedule, guess, doubt)
	if limit, fails := a.failureLimit(rounds); fails {
		now.knee, now.poor = min(now.knee, limit), true
	}
	if n := len(a.rounds); n > 0 {
		now.rose = before.fitted != nil && now.knee > 1.15*before.knee && (now.poor || now.knee > 1.3*before.knee)
		if now.grew = before.grew || now.rose && n > 1 && now.knee > 1.3*before.knee; now.grew && n < a.lastRound {
			now.knee = max(now.knee, before.knee) // a round in which it grows reads low
		}
		now.beyond = now.knee > *ladder.Load(points[len(points)-1])
		earlier := min(len(before.logs), n-1)
		now.logs = append(slices.Clone(before.logs[:earlier]), math.Log(now.knee))
		now.misfits = append(slices.Clone(before.misfits[:earlier]), misfit)
	}
	return now
}

// probeStrain is what the unloaded requests of the warm-up took, over the limit that a twin breaks when idle.
// It is at least 1 for a limit of which they say little.
func (a *arm) probeStrain(idle played) float64 {
	over := func(ms float64, limit time.Duration) float64 { return cmp.Or(ms/point.Ms(limit), 1) }
	switch idle.limit(a.slo) {
	case "ttft":
		return over(a.probe.IdleTTFTMs, a.slo.TTFT)
	case "tpot":
		return over(a.probe.IdleTokenMs, a.slo.TPOT)
	case "stall":
		return max(over(a.probe.IdleTokenMs, a.slo.Stall), 1)
	case "e2e":
		return max(over(a.probe.IdleRequestMs, a.slo.E2E), 1)
	}
	return 1
}

func loosened(slo twin.SLO, by float64) twin.SLO {
	for _, limit := range []*time.Duration{&slo.TTFT, &slo.TPOT, &slo.E2E, &slo.Stall} {
		*limit = time.Duration(float64(*limit) * by)
	}
	return slo
}

// fitAll returns the twin of all of an arm's points, and for each round one that has not seen that round.
func (a *arm) fitAll() *rows.Fit {
	fit := &rows.Fit{Arm: a.name(), Twin: (*rows.Twin)(a.aim().fitted), Without: []rows.Twin{}}
	if fit.Twin == nil {
		return fit
	}
	a.findPauses(*a.aim().fitted)
	all := a.samplesOf(a.fitted()[a.aim().outgrown:]...)
	for _, round := range a.rounds {
		e := *a.aim().fitted
		inRound := func(s sample) bool { return slices.Contains(round, s.row) }
		if others := pointsOf(slices.DeleteFunc(slices.Clone(all), inRound)); len(others) > 0 {
			e = a.player.Refit(a.known(), e, others)
		}
		fit.Without = append(fit.Without, rows.Twin(e))
	}
	return fit
}

// Provisional returns the first arm's knee as it was last aimed at, or nil until a round has given one. It is no
// result. Its range starts from the scatter that a first round may have, which each further round waters down.
func (e *Evidence) Provisional() *rows.Ratio {
	const firstScatter = 0.1
	a := e.aims[0]
	if a == nil || len(a.logs) == 0 || a.hopeless {
		return nil
	}
	scatter := firstScatter
	for _, log := range a.logs {
		scatter = math.Hypot(scatter, log-math.Log(a.knee))
	}
	factor := math.Exp(math.Hypot(2*scatter/float64(len(a.logs)), math.Hypot(calc.Mean(a.misfits), longRunError)))
	return &rows.Ratio{Estimate: a.knee, Lo: new(a.knee / factor), Hi: new(a.knee * factor), Pairs: len(a.logs)}
}
