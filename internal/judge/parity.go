package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// parity compares how many tokens the arms' engines counted in the slice. Each
// point has its own salt, so a tokenizer that splits words gives counts that
// are close and not the same.
func parity(p *prereg.Protocol, run rows.Run) rows.Parity {
	const tolerance = 0.01
	result := rows.Parity{Arms: armTokens(p, run.Points)}
	counts := make([]*float64, len(p.Arms))
	for i, arm := range result.Arms {
		counts[i] = arm.PromptShare
	}
	for _, b := range run.Boots() { // users send each arm other turns, so the count of one request is compared instead
		if r := b.Probe.Recorded; r != nil && r.LongestTokens > 0 && p.Workload.Load == prereg.LoadUsers {
			counts[slices.IndexFunc(p.Arms, func(a prereg.Arm) bool { return a.Name == b.Arm })] = number(&r.LongestTokens)
		}
	}
	if counts[0] != nil && *counts[0] > 0 && !slices.Contains(counts, nil) {
		result.Equal = new(!slices.ContainsFunc(counts, func(n *float64) bool { return math.Abs(*n / *counts[0] - 1) > tolerance }))
	}
	return result
}

func armTokens(p *prereg.Protocol, points []rows.Point) (list []rows.ArmTokens) {
	for _, arm := range p.Arms {
		var planned, counted int
		for _, pt := range points {
			if pt.Arm == arm.Name && allCompleted(&pt) && pt.Tokens.Prompt != nil {
				planned, counted = planned+pt.Tokens.PlannedPrompt, counted+*pt.Tokens.Prompt
			}
		}
		list = append(list, rows.ArmTokens{Arm: arm.Name, PromptShare: ratio(float64(counted), float64(planned))})
	}
	return list
}
