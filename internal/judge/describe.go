package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/certify"
	v2 "github.com/pairsweep/pairsweep/internal/archive/v2"
	"github.com/pairsweep/pairsweep/rows"
)

// describe gives an arm its twin, its hold, and its knee with the work that is done there.
func (r *reading) describe(f certify.Facts, arm *rows.Arm, forReaders bool) {
	arm.NoKnee, arm.Hold = r.noKnee, r.hold
	if r.play != nil {
		arm.Twin = &rows.ArmTwin{Twin: rows.Twin(r.engine.Faster(r.pace)), PausedShare: r.pausedShare()}
	}
	if len(r.logs) > 0 {
		arm.Twin.Error = &r.misfit
	}
	if r.load.whole() {
		arm.KneeQPS = nil
		v2.SetCliff(f, arm)
	}
	if r.noKnee != nil {
		if r.hold != nil {
			r.hold.Knee = nil
		}
		return
	}
	in := r.interval()
	if arm.KneeQPS != nil && len(r.early) > 0 {
		arm.KneeQPS = &in.Estimate
	}
	k := &rows.ArmKnee{Estimate: in.Estimate, Lo: in.Lo, Hi: in.Hi, Unit: r.load.unit(), LimitedBy: rows.LimitedBySLO}
	if r.hold != nil {
		k.Lasts = &r.hold.AsPredicted
	}
	// The curve is drawn on one part of the long run. Its loads are scaled to put that part's knee on the estimate.
	e, stretch := r.engine.Faster(r.pace), 1.0
	if !r.byFailures && !r.load.whole() {
		stretch = r.knee(e, r.kept, firstLongSchedule, k.Estimate, 0.02) / k.Estimate
	}
	at := func(load float64) played { return r.play(e, float64(float32(load*stretch)), firstLongSchedule) }
	if k.Limit = at(max(1.03*k.Estimate, r.nextAbove(k.Estimate))).limit(r.kept); r.byFailures {
		k.Limit = "failures"
	} else if k.Limit == "" {
		k.LimitedBy = rows.LimitedBySaturation
	}
	for i := range arm.Knees {
		arm.Knees[i].LimitedBy = k.LimitedBy
	}
	p := at(k.Estimate)
	arm.Twin.Time = new(r.player.Time())
	prompt, hit, output := p.means()
	rate := r.requestsPerS(k.Estimate, p)
	k.RequestsPerS, k.PromptTokensPerS, k.OutputTokensPerS = &rate, new(rate*prompt), new(rate*output)
	k.UserTokensPerS = calc.Divide(new(1000.0), p.latencies(r.slo, 0).TPOTMs.P50)
	if v2.SetScaleAndCost(f, arm.Name, k); r.withdrawn(f, rows.WithdrawsCost) != nil {
		k.USDPerMillionTokens, k.KWhPerMillionTokens = nil, nil
	}
	if share, short := r.answerShare(); short && r.fullAnswers { // the energy was measured on the short ones
		k.KWhPerMillionTokens = nil
	} else if short {
		k.AnswerShare = share
	}
	arm.Knee, arm.Twin.HitRate = k, calc.Ratio(hit, prompt)
	if forReaders {
		arm.Curve = r.curve(k.Estimate, at)
		r.addPredictions(arm)
	}
}

// nextAbove is the least load over this one that can be offered.
func (r *reading) nextAbove(load float64) float64 {
	if r.load.whole() {
		return math.Floor(load) + 1
	}
	return load
}

func (r *reading) requestsPerS(load float64, p played) float64 {
	if !r.load.whole() {
		return load
	}
	return float64(len(p.timings)) / max(p.span.Seconds(), 1e-9) * load / math.Round(load)
}

// curve ends at the knee where the engine does not keep up beyond it, since latency then has no long-run value.
func (r *reading) curve(knee float64, at func(load float64) played) (curve []rows.CurvePoint) {
	for _, share := range []float64{0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.2} {
		load := share * knee
		if r.load.whole() {
			load = max(math.Floor(load), 1)
		}
		if n := len(curve); n > 0 && load == curve[n-1].Load {
			continue
		}
		p := at(load)
		if share > 1 && (r.byFailures || p.backlog > fallsBehind) || len(p.timings) == 0 {
			break
		}
		_, _, output := p.means()
		rate := r.requestsPerS(load, p)
		curve = append(curve, rows.CurvePoint{
			Load: load, Latencies: p.latencies(r.slo, r.slo.Misses-r.kept.Misses),
			RequestsPerS: rate, OutputTokensPerS: rate * output,
		})
	}
	return curve
}
