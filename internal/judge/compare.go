package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/certify"
	v2 "github.com/pairsweep/pairsweep/internal/archive/v2"
	"github.com/pairsweep/pairsweep/internal/code"
	"github.com/pairsweep/pairsweep/rows"
)

// compare sets each arm against the baseline, and ranks them all.
func compare(c *rows.Certificate, readings []*reading) {
	ratio := func(a, b int) *rows.Ratio {
		return readings[max(a, b)].over(readings[min(a, b)], v2.Confidence(readings[0].protocol, min(a, b) == 0))
	}
	if len(readings) == 2 {
		c.KneeRatio = ratio(0, 1)
	} else {
		c.KneeRatioCode = new(code.New("not_two_arms", "arms", len(readings)))
	}
	if len(readings) == 1 {
		return
	}
	order := []int{0}
	for arm := 1; arm < len(readings); arm++ {
		r := ratio(0, arm)
		order = append(order, arm)
		c.Comparisons = append(c.Comparisons, rows.Comparison{
			Arm: c.Arms[arm].Name, Baseline: c.Arms[0].Name, Estimate: r.Estimate, Lo: r.Lo, Hi: r.Hi,
		})
	}
	const digits = 1e9 // equal knees keep their order on any processor
	rank := func(arm int) float64 { return math.Round(digits * readings[arm].log()) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	c.Ranking = &rows.Ranking{}
	for _, arm := range order {
		c.Ranking.Order = append(c.Ranking.Order, c.Arms[arm].Name)
		if r := ratio(arm, order[0]); arm == order[0] || r.Lo == nil || *r.Lo <= 1 && *r.Hi >= 1 {
			c.Ranking.MayBeBest = append(c.Ranking.MayBeBest, c.Arms[arm].Name)
		}
	}
	if len(c.Ranking.MayBeBest) == 1 {
		c.Ranking.Best = &c.Ranking.MayBeBest[0]
	}
}

// flagSlowerWinner finds an arm that serves more users than another only because it keeps them waiting longer
// for their answers, so that each sends less.
func flagSlowerWinner(f certify.Facts, readings []*reading) {
	const slower = 0.02
	for i, more := range readings {
		for j, fewer := range readings {
			gain := more.log() - fewer.log()
			if !more.load.whole() || gain <= 0 {
				continue
			}
			turns, fewerTurns := *f.Certificate.Arms[i].Knee.RequestsPerS, *f.Certificate.Arms[j].Knee.RequestsPerS
			if lo := more.over(fewer, f.Protocol.Sweep.Confidence).Lo; lo != nil && *lo <= 1 ||
				math.Log(turns/fewerTurns) >= gain/2 {
				continue
			}
			ms := func(r *reading) float64 { return r.tokenMs(r.engine.Faster(r.pace), math.Exp(fewer.log())) }
			if ms(more) > (1+slower)*ms(fewer) {
				raise(f, more.code("slower_serves_more", "other_arm", fewer.name(), "ms", figure(ms(more)),
					"other_ms", figure(ms(fewer)), "turns", figure(turns), "other_turns", figure(fewerTurns)))
				return
			}
		}
	}
}

// hitPrice sets each round's twin, when it is full, against its hit rate. It is nil unless three or more
// arms differ in keep_reuse alone, under a rate.
func hitPrice(f certify.Facts, readings []*reading) *rows.HitPrice {
	if !v2.ComparesReuse(f.Protocol) || readings[0].load.whole() ||
		f.Certificate.Reconciliation == rows.BridgeCollision {
		return nil
	}
	type timed struct{ hitRates, ms []float64 }
	arms, promptTokens := make([]timed, len(readings)), 0.0
	for i, r := range readings {
		if f.Certificate.Arms[i].Cache.HitRate == nil || r.byFailures {
			return nil
		}
		for _, e := range r.twins {
			top := r.top(e, math.Exp(r.log()), 0.02)
			prompt, hit, _ := r.play(e, float64(float32(top)), firstLongSchedule).means()
			arms[i], promptTokens = timed{append(arms[i].hitRates, hit/prompt), append(arms[i].ms, 1000/top)}, prompt
		}
	}
	slices.SortStableFunc(arms,
		func(a, b timed) int { return cmp.Compare(calc.Mean(a.hitRates), calc.Mean(b.hitRates)) })
	var hitRates, ms [][]float64
	for _, a := range arms {
		hitRates, ms = append(hitRates, a.hitRates), append(ms, a.ms)
	}
	return v2.HitPrice(f.Protocol, hitRates, ms, promptTokens)
}
