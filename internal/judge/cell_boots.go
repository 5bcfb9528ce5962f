package judge

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// overBoots sums up a cell's runs, which are given by pair. Steadiness is asked of each
// boot by itself: how far boots lie apart is what the interval shows.
func overBoots(p *prereg.Protocol, byPair map[int][]float64) rows.Runs {
	all, steady := rows.Runs{Values: []float64{}}, len(byPair) > 0
	var medians []float64
	for _, pair := range slices.Sorted(maps.Keys(byPair)) {
		boot := overRuns(byPair[pair], p.Cells.MaxSpread)
		all.Values, medians = append(all.Values, boot.Values...), append(medians, rangeOf(boot.Values).Median)
		if steady = steady && boot.Median != nil; boot.Spread != nil && (all.Spread == nil || *boot.Spread > *all.Spread) {
			all.Spread = boot.Spread
		}
	}
	if steady {
		all.Median, all.Boots = &rangeOf(all.Values).Median, bootInterval(medians, p.Sweep.Confidence)
	}
	return all
}

// bootInterval is Student's t interval on the logs of the boots' medians. The runs of one boot
// share its luck, so a boot counts once:
//
//	exp(mean ± t(boots-1) × sd / sqrt(boots))
func bootInterval(medians []float64, confidence float64) *rows.BootInterval {
	if len(medians) < 2 || slices.Min(medians) <= 0 {
		return nil
	}
	n, logs := float64(len(medians)), make([]float64, len(medians))
	for i, m := range medians {
		logs[i] = math.Log(m)
	}
	mean, sd := stat.MeanStdDev(logs, nil)
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile((1+confidence)/2) * sd / math.Sqrt(n)
	if mean+half > math.Log(math.MaxFloat64) { // two boots far apart, at a confidence close to 1
		return nil
	}
	return &rows.BootInterval{Medians: medians, Estimate: math.Exp(mean), Lo: math.Exp(mean - half), Hi: math.Exp(mean + half), Confidence: confidence}
}
