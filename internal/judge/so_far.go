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
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// poorTwin is the misfit beyond which a twin is trusted only near the load that was measured.
	poorTwin = 0.08
	// roughTwin is that beyond which another form is sought halfway.
	roughTwin = 0.03
	// hopelessExcess on the idle engine ends a run on its scout, whose twin may be a tenth off.
	hopelessExcess = 0.2
)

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
	// limitOpen is set until a rate limit has been pushed hard enough to show its rate.
	limitOpen bool
	// outgrown is how many of the first points show a smaller engine than this, and are not fitted.
	outgrown int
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
	shorter := 1
	if len(a.rounds) < a.lastRound {
		shorter = 4                       // only the hold needs a close aim
		a.supposeLimit(a.limit().fastest) // rounds under a slower one would never show that it is wrong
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
	now.limitOpen = a.limit().open(now.knee)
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
