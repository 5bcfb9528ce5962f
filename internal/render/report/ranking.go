package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

// ranking is the table of several arms. It ranks them only if the judge did.
func (f Folder) ranking() section {
	c := f.Certificate
	unit, baseline := unitOfLoad(c), c.Arms[0].Name
	s := section{
		source: "certificate.json: ranking, arms[].knee, comparisons",
		head: []string{
			"rank", "arm", "best", unit, "against " + baseline, "limited by",
			"tokens/s", "tokens/s an answer", "$ a million tokens", "kWh a million tokens",
		},
	}
	intervals := "There are no intervals, which take three rounds."
	if slices.ContainsFunc(c.Comparisons, func(r rows.Comparison) bool { return r.Lo != nil }) {
		intervals = fmt.Sprintf("Each has its own %s. Those against %s are widened to hold all at once, at that confidence.", f.interval(), baseline)
	} else if len(c.Comparisons) == 0 {
		intervals = "The arms are not compared."
	}
	s.prose = []string{fmt.Sprintf("Loads are in %s%s. %s", unit, atScale(c), intervals)}
	for i, a := range ranked(c) {
		rank, best, load, margin, limit := unknownWord, unknownWord, unknownWord, unknownWord, unknownWord
		if r := c.Ranking; r != nil {
			if rank, best = fmt.Sprint(i+1), "no"; r.Best != nil && *r.Best == a.Name {
				best = "yes"
			} else if slices.Contains(r.MayBeBest, a.Name) {
				best = "may be"
			}
		}
		if r, ok := ratioOf(c, a.Name); ok {
			margin = withSpan(r.asMargin())
		} else if a.Name == baseline {
			margin = "baseline"
		}
		k := cmp.Or(a.Knee, &rows.ArmKnee{})
		if knee, ok := kneeOf(a); ok {
			load, limit = withSpan(knee.asLoad(unit)), shortLimit(*k)
		}
		if warning := lasting(*k); warning != "" {
			s.bullets = append(s.bullets, a.Name+":"+warning)
		}
		s.cells = append(s.cells, []string{
			rank, a.Name, best, load, margin, limit,
			known(k.OutputTokensPerS), known(k.UserTokensPerS), known(k.USDPerMillionTokens), known(k.KWhPerMillionTokens),
		})
	}
	return s.without(unknownWord)
}

// shortLimit is limitOf for a table.
func shortLimit(k rows.ArmKnee) string {
	slo := cmp.Or(map[string]string{"ttft": "first token", "tpot": "time per token", "e2e": "whole answer", "stall": "stalls", "failures": "failures"}[k.Limit], "SLO")
	return cmp.Or(map[string]string{rows.LimitedBySLO: slo, rows.LimitedBySaturation: "top rate", rows.LimitedByBoth: slo + ", top rate"}[k.LimitedBy], unknownWord)
}
