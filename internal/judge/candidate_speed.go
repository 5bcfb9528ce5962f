package judge

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// The checks of a candidate that rest on its twin.

// knee is for a candidate that has none. If it has one, the rule reads their ratio.
func (g gate) knee() (string, rows.Code) {
	own, base := g.candidate, g.base
	if own.noKnee == nil {
		return rows.NoWorse, own.code("has_knee")
	} else if g.Protocol.Sweep.OneRate() {
		return rows.NotChecked, *own.noKnee
	}
	ownFault := []string{"idle_breaks_slo", "hold_refuted", "crashed_below_knee", "requests_fail", "outages_repeated"}
	if own.noKnee.ID == "speed_unsteady" && base.noKnee == nil && own.log() < base.log()+math.Log(1-margin) {
		return rows.Worse, *own.noKnee
	}
	// A run that ends on the candidate's scout has had one round of the baseline.
	baselineKeeps := base.noKnee == nil || base.state == rows.KneeAtLeast ||
		own.hopeless() && len(base.rounds) > 0 && !base.probeBreaksSLO()
	bound := g.Certificate.KneeRatioBound
	switch {
	case baselineKeeps && slices.Contains(ownFault, own.noKnee.ID),
		bound != nil && bound.Hi != nil && *bound.Hi < 1-margin:
		return rows.Worse, *own.noKnee
	case own.state == rows.KneeAtLeast, own.state == rows.KneeUnfinished, !baselineKeeps:
		return rows.NotChecked, *own.noKnee
	}
	return rows.NotCheckable, *own.noKnee
}

// topRate compares the most that the twins keep up with under no SLO. A tight SLO can put the knee so far under that
// as to hide a smaller pool or fewer slots. Only the scout is that full, so this only refutes.
func (g gate) topRate() (string, rows.Code) {
	if g.base.noKnee != nil || g.candidate.noKnee != nil || g.base.load.whole() || g.base.byFailures {
		return rows.NotChecked, g.candidate.code("no_top_rate")
	}
	top := func(r *reading, e twin.Engine) float64 {
		return math.Log(r.top(e, math.Exp(r.log()), 0.2))
	}
	base, own := top(g.base, g.base.engine), g.candidate.engine
	// What its sizes alone cost shows on the baseline's twin, with none of the noise of a second fit.
	resized := g.base.engine
	resized.Slots, resized.PoolTokens, resized.CacheTokens = own.Slots, own.PoolTokens, own.CacheTokens
	if resized != g.base.engine && own.Replicas == resized.Replicas {
		loss := base - top(g.base, resized)
		if half := leastError + loss*(g.base.misfit+margin); loss-half > -math.Log(1-margin) {
			return rows.Worse, g.candidate.code("smaller_sizes", "percent", percent(-math.Expm1(-loss)))
		}
	}
	loss := minus(g.base.paces, g.candidate.paces)
	floats.AddConst(base-top(g.candidate, own), loss)
	// Two twins of one engine differ by about 3% in their top rates.
	allowance := math.Hypot(math.Hypot(g.base.misfit, g.candidate.misfit)+leastError, margin)
	result, lo, hi := g.within(loss, allowance, -math.Log(1-margin))
	if result == rows.MayBeWorse && len(loss) >= leastRounds {
		result = rows.NoWorse
	}
	return result, g.candidate.code("top_rates", "lo", figure(math.Exp(-hi)), "hi", figure(math.Exp(-lo)))
}

func (g gate) hold() (string, rows.Code) {
	h, base := g.candidate.hold, g.base.hold
	if g.Protocol.Sweep.OneRate() {
		return rows.NotChecked, *g.candidate.noKnee
	} else if h == nil || h.Knee == nil || base == nil || base.Knee == nil {
		return rows.MayBeWorse, g.candidate.code("no_hold")
	}
	why := g.candidate.code("hold_knees",
		"knee", figure(*h.Knee), "baseline_knee", figure(*base.Knee), "unit", g.base.load.unit())
	if g.candidate.holdGap-min(g.base.holdGap, 0) < -refutingGap && *h.Knee < (1-margin)**base.Knee {
		return rows.Worse, why
	}
	return rows.NoWorse, why
}

// timePerToken plays each round's twins at one load, paced to the times of that round's tokens. The points' own times
// will not do: near the knee a small difference in speed makes a large one there, and their loads may differ.
func (g gate) timePerToken() (string, rows.Code) {
	const ofKnee = 0.6
	switch {
	case !g.base.timesTokens(g.Facts):
		return rows.NotChecked, g.base.code("tokens_untimed")
	case !g.candidate.timesTokens(g.Facts):
		return rows.NotCheckable, g.candidate.code("tokens_untimed")
	case g.Protocol.Sweep.OneRate():
		return g.timePerTokenAtOneRate()
	case g.base.noKnee != nil || g.candidate.noKnee != nil:
		return rows.NotChecked, g.candidate.code("no_common_load")
	}
	load := ofKnee * math.Exp(min(g.base.log(), g.candidate.log()))
	// Like arms ran at the same loads. One twin then serves for both, and its errors cancel.
	sameTwin := math.Abs(g.base.log()-g.candidate.log()) < alike
	everyToken := twin.SLO{TPOT: time.Microsecond, Misses: 0.5} // so tight that no point is far within it
	var logs [2][]float64
	for i, r := range []*reading{g.base, g.candidate} {
		for round, points := range r.rounds {
			e := twin.Engine(r.fit.Without[round])
			if sameTwin {
				e = twin.Engine(g.base.fit.Without[round])
			}
			pace, _ := r.player.Pace(e, everyToken, pointsOf(r.samplesOf(points...))...)
			logs[i] = append(logs[i], math.Log(r.tokenMs(e.Faster(pace), load)))
		}
	}
	baseMs := math.Exp(calc.Mean(logs[0]))
	if baseMs == 0 {
		return rows.NotChecked, g.base.code("tokens_untimed")
	}
	allowance := leastApart * math.Hypot(g.base.misfit, g.candidate.misfit)
	result, lo, hi := g.within(minus(logs[1], logs[0]), allowance, math.Log1p(max(margin, unnoticedMs/baseMs)))
	return result, g.candidate.code("token_times", "lo", figure(math.Exp(lo)), "hi", figure(math.Exp(hi)),
		"baseline_ms", figure(baseMs), "load", figure(load), "unit", g.base.load.unit())
}

func (g gate) timePerTokenAtOneRate() (string, rows.Code) {
	for _, l := range g.Certificate.Latency {
		if d := l.TPOTP50Ms; l.Arm == g.candidate.name() && d != nil && d.Lo != nil {
			base := *d.Baseline
			return against(max(margin*base, unnoticedMs), *d.Lo, *d.Hi), g.candidate.code("token_times",
				"lo", figure(1+*d.Lo/base), "hi", figure(1+*d.Hi/base), "baseline_ms", figure(base),
				"load", figure(l.Load), "unit", l.Unit)
		}
	}
	return rows.NotChecked, g.candidate.code("tokens_untimed")
}

// probeBreaksSLO reports whether the unloaded requests of the warm-up broke any limit.
func (a *arm) probeBreaksSLO() bool {
	slo, probe := a.protocol.SLO, a.probe
	return !point.Within(probe.IdleTTFTMs, slo.TTFT) || !point.Within(probe.IdleTokenMs, slo.TPOT) ||
		!point.Within(probe.IdleTokenMs, slo.Stall) || !point.Within(probe.IdleRequestMs, slo.E2E)
}
