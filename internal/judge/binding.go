package judge

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/rows"
)

// Which of its two rates a visit must measure. A pair's choice goes by earlier pairs alone.
const (
	// nearTop is the share of the saturated rate above which a knee may be that rate, and farTop that below which it is clearly not.
	nearTop, farTop = 0.97, 0.9
	// strainSpread is how far the strain at a saturated rate is taken to stray between schedules, until several show it.
	strainSpread = 0.45
	// Arms that take turns may share their machine, and one reading says little. Both rates are
	// measured in their first learningTurns, and again after each refreshTurns.
	learningTurns, refreshTurns = 2, 12
)

// sloHasRoom reports whether the saturated rate alone will do. It holds for all arms or for none, so that
// equal arms are measured alike. Each must keep its SLO at that rate by two standard deviations.
func (l *lastingSweep) sloHasRoom(pair int) bool {
	if pair == 1 || takesTurns(l.protocol) && pair <= learningTurns {
		return false
	}
	for arm, visits := range l.visits {
		var strains []float64
		for i, v := range visits[:pair-1] {
			if len(v.open) == 0 {
				continue
			}
			strain, ok := strainOf(v.open[len(v.open)-1])
			if !ok || l.progress.knees[arm][i].limitedBy != rows.LimitedBySaturation {
				strain = farStrain
			}
			strains = append(strains, strain)
		}
		if len(strains) == 0 {
			return false
		}
		mean, variance := stat.PopMeanVariance(strains, nil)
		if mean+2*math.Sqrt(max(variance, 0)+strainSpread*strainSpread/float64(len(strains))) > 0 {
			return false
		}
	}
	return true
}

// underTop is the mean log of an arm's knee over the same visit's saturated rate, before a pair. It is minus infinity if there is none.
func (l *lastingSweep) underTop(pair, arm int) float64 {
	var logs []float64
	for i, v := range l.visits[arm][:pair-1] {
		if logKnee, ok := l.logKnee(arm, i); ok && v.top.known() {
			logs = append(logs, logKnee-math.Log(v.top.atLeast))
		}
	}
	if len(logs) == 0 {
		return math.Inf(-1)
	}
	return stat.Mean(logs, nil)
}

// topMatters reports whether a visit begins with the saturated rate. The lower of two noisy figures reads lower than
// one does, so an arm that was measured both ways more often than the other would seem slower. It therefore holds for
// all arms or for none, unless they are booted and clearly differ.
func (l *lastingSweep) topMatters(pair, arm int) bool {
	own, turns := l.underTop(pair, arm), takesTurns(l.protocol)
	if turns && (pair <= learningTurns || pair%refreshTurns == 0) {
		return true
	}
	nearest := own
	for other := range l.visits {
		nearest = max(nearest, l.underTop(pair, other))
	}
	return nearest >= math.Log(nearTop) && (turns || own >= math.Log(farTop))
}

// mayBeTop reports whether a visit needs a closed loop, or a deeper one, before a rate can be taken to last.
func (l *lastingSweep) mayBeTop(arm int, v *visit, logQPS float64) bool {
	if len(v.closed) > 0 {
		return logQPS >= math.Log(nearTop*v.top.atLeast)
	}
	var logTops []float64
	for _, earlier := range l.visits[arm] {
		if earlier.top.known() {
			logTops = append(logTops, math.Log(earlier.top.atLeast))
		}
	}
	// A running engine whose knee reads high was quick for a moment, and so was its top rate.
	return len(logTops) == 0 || !takesTurns(l.protocol) && logQPS >= stat.Mean(logTops, nil)
}
