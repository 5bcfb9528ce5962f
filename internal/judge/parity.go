package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// parity compares how many tokens the arms' engines counted in the slice. Each
// point has its own salt, so a tokenizer that splits words gives counts that
// are close and not the same.
func parity(p *prereg.Protocol, points []rows.Point) rows.Parity {
	const tolerance = 0.01
	result := rows.Parity{Arms: armTokens(p, points)}
	if share := divide(result.Arms[1].PromptShare, result.Arms[0].PromptShare); share != nil {
		result.Equal = new(math.Abs(*share-1) <= tolerance)
	}
	return result
}

func armTokens(p *prereg.Protocol, points []rows.Point) (list []rows.ArmTokens) {
	for _, arm := range p.Arms {
		var planned, counted int
		for _, pt := range points {
			if pt.Arm == arm.Name && pt.OK == pt.Observed.Planned && pt.Tokens.Prompt != nil {
				planned, counted = planned+pt.Tokens.PlannedPrompt, counted+*pt.Tokens.Prompt
			}
		}
		list = append(list, rows.ArmTokens{Arm: arm.Name, PromptShare: ratio(float64(counted), float64(planned))})
	}
	return list
}
