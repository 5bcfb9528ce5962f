package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// baselineShare is the part of the allowed error that goes to the comparisons with the baseline. The rest
// goes to those among the other arms, which the ranking needs. Each part is split evenly (Bonferroni).
const baselineShare = 2.0 / 3

// confidenceOf is that at which two arms are compared, so that all comparisons hold together.
func confidenceOf(p *prereg.Protocol, withBaseline bool) float64 {
	others, allowed := float64(len(p.Arms)-1), 1-p.Sweep.Confidence
	switch {
	case others <= 1:
		return p.Sweep.Confidence
	case withBaseline:
		return 1 - allowed*baselineShare/others
	}
	return 1 - allowed*(1-baselineShare)/(others*(others-1)/2)
}

// estimate pools one arm's knees, or the second's over the first's of two. All of them must have been found.
func (s progress) estimate(p *prereg.Protocol, arms ...int) *rows.Ratio {
	own, part := *p, s
	part.knees, part.readsLow = nil, nil
	for _, arm := range arms {
		part.knees, part.readsLow = append(part.knees, s.knees[arm]), append(part.readsLow, s.readsLow[arm])
	}
	if len(arms) == 2 {
		own.Sweep.Confidence = confidenceOf(p, arms[0] == 0)
	}
	pairs := pairRatios(p, part)
	own.Sweep.Pairs = len(pairs)
	r := methodOf(p).interval(&own, part, pairs)
	if promised, ok := s.stage.halfWidth(arms, len(pairs)); ok && r.Lo != nil {
		r.Lo, r.Hi = new(min(*r.Lo, r.Estimate*math.Exp(-promised))), new(max(*r.Hi, r.Estimate*math.Exp(promised)))
	}
	return r
}

// compareArms sets each arm against the baseline, and ranks them all.
func compareArms(p *prereg.Protocol, s progress, c *rows.Certificate) {
	order := []int{0}
	for arm := 1; arm < len(c.Arms); arm++ {
		r := s.estimate(p, 0, arm)
		order = append(order, arm)
		c.Comparisons = append(c.Comparisons, rows.Comparison{Arm: c.Arms[arm].Name, Baseline: c.Arms[0].Name, Estimate: r.Estimate, Lo: r.Lo, Hi: r.Hi})
	}
	const noise = 1e9 // equal knees keep their order on any processor
	rank := func(arm int) float64 { return math.Round(noise * math.Log(c.Arms[arm].Knee.Estimate)) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	c.Ranking = &rows.Ranking{}
	for _, arm := range order {
		if c.Ranking.Order = append(c.Ranking.Order, c.Arms[arm].Name); arm == order[0] || !s.apart(p, arm, order[0]) {
			c.Ranking.MayBeBest = append(c.Ranking.MayBeBest, c.Arms[arm].Name)
		}
	}
	if len(c.Ranking.MayBeBest) == 1 {
		c.Ranking.Best = &c.Ranking.MayBeBest[0]
	}
}

// apart reports whether the interval of two arms' ratio leaves out 1.
func (s progress) apart(p *prereg.Protocol, a, b int) bool {
	r := s.estimate(p, min(a, b), max(a, b))
	return r.Lo != nil && (*r.Lo > 1 || *r.Hi < 1)
}

// Provisional returns the first arm's knee over the pairs so far, or nil while it has none. It is no result.
func Provisional(p *prereg.Protocol, run rows.Run) *float64 {
	if logs := foundLogs(methodOf(p).follow(p, run).knees[0]); len(logs) > 0 {
		return new(math.Exp(mean(logs)))
	}
	return nil
}
