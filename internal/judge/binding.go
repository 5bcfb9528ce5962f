package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/rows"
)

// Which of its two rates a visit must measure. A pair's choice goes by earlier pairs alone.
const (
	// nearTop is the share of the saturated rate above which a knee may be that rate, and farTop that below which it is clearly not.
	nearTop, farTop = 0.97, 0.9
	// strainSpread is how far the strain at a saturated rate is taken to stray between schedules, until several show it.
	// typicalSpread is that between typical ones.
	strainSpread, typicalSpread = 0.45, 0.15
	// Arms that take turns may share their machine, and one reading says little. Both rates are
	// measured in their first learningTurns, and the saturated one again after each refreshTurns.
	learningTurns, refreshTurns = 2, 12
)

// overTop returns the log of an arm's SLO rate over its saturated rate, for each visit before a pair that measured both.
// Where the SLO held at the saturated rate, its own is read from the strain there.
func (l *lastingSweep) overTop(pair, arm int) (logs []float64) {
	for i, v := range l.visits[arm][:pair-1] {
		logKnee, found := l.logKnee(arm, i)
		if !found || !v.top.known() || len(v.open) == 0 {
			continue
		}
		if last, ok := heldReading(v.open[len(v.open)-1]); ok && l.progress.knees[arm][i].limitedBy == rows.LimitedBySaturation {
			logKnee = max(logKnee, last.logKnee(l.gain.gain))
		}
		logs = append(logs, logKnee-math.Log(v.top.atLeast))
	}
	return logs
}

// measuredAlike returns overTop of the arms that must be measured as this one is. The lower of two noisy figures reads
// lower than one does, so an arm that was measured both ways more often than another would seem slower. That is all
// arms, unless they are booted and clearly differ: some are far under their saturated rates, and some are not.
func (l *lastingSweep) measuredAlike(pair, arm int) (alike [][]float64) {
	far := func(logs []float64) bool { return len(logs) == 0 || mean(logs) < math.Log(farTop) }
	own := l.overTop(pair, arm)
	for other := range l.visits {
		if logs := l.overTop(pair, other); takesTurns(l.protocol) || far(logs) == far(own) {
			alike = append(alike, logs)
		}
	}
	return alike
}

// readsLow is how much too low, as a log, an arm's mean knee is for being the lower of two noisy readings in each visit.
// That is how far it lies under the lower of its two mean rates, as far as noise and not the schedules made them cross.
func (l *lastingSweep) readsLow(arm, pairs int) float64 {
	logs, noise := l.overTop(pairs+1, arm), l.noise(pairs+1)
	if Bracketed(l.protocol.SLO, 1) { // no probe tells noise from the rest of the scatter
		noise = l.scatter(pairs + 1)
	}
	var above, below float64
	for _, over := range logs {
		above, below = above+max(over, 0), below+max(-over, 0)
	}
	if above == 0 || below == 0 {
		return 0
	}
	return min(above, below) / float64(pairs) * min(2*noise*noise/stat.Variance(logs, nil), 1)
}

// sloHasRoom reports whether the saturated rate alone will do. The SLO must hold at that rate by two standard deviations.
func (l *lastingSweep) sloHasRoom(pair, arm int) bool {
	turns := takesTurns(l.protocol)
	if pair == 1 || turns && pair <= learningTurns {
		return false
	}
	spread := l.gain.gain * strainSpread
	if l.progress.typical && !turns {
		spread = l.gain.gain * typicalSpread
	}
	return !slices.ContainsFunc(l.measuredAlike(pair, arm), func(logs []float64) bool {
		if len(logs) == 0 {
			return true
		}
		room, variance := stat.PopMeanVariance(logs, nil)
		return room < 2*math.Sqrt(max(variance, 0)+spread*spread/float64(len(logs)))
	})
}

// topMatters reports whether a visit begins with the saturated rate. A booted arm whose knees have
// been under that rate begins with the SLO's, and gets a closed loop only if its knee then reads as high.
func (l *lastingSweep) topMatters(pair, arm int) bool {
	reaches := func(share float64) func([]float64) bool {
		return func(logs []float64) bool { return len(logs) > 0 && mean(logs) >= math.Log(share) }
	}
	alike := l.measuredAlike(pair, arm)
	if takesTurns(l.protocol) {
		return pair <= learningTurns || pair%refreshTurns == 0 || slices.ContainsFunc(alike, reaches(nearTop))
	}
	return reaches(nearTop)(l.overTop(pair, arm)) && slices.ContainsFunc(alike, reaches(1))
}

// logTops are the rates of an arm's closed loops on its earlier visits.
func (l *lastingSweep) logTops(arm int) (logs []float64) {
	for _, earlier := range l.visits[arm] {
		if earlier.top.known() {
			logs = append(logs, math.Log(earlier.top.atLeast))
		}
	}
	return logs
}

// aboveLoops reports whether a rate is above all that an arm's closed loops have completed.
func (l *lastingSweep) aboveLoops(arm int, v *visit, logQPS float64) bool {
	return logQPS > slices.Max(append(l.logTops(arm), math.Log(v.top.atLeast)))
}

// mayBeTop reports whether a visit needs a closed loop, or a deeper one, before a rate can be taken to last.
func (l *lastingSweep) mayBeTop(arm int, v *visit, logQPS float64) bool {
	if len(v.closed) > 0 {
		return logQPS >= math.Log(nearTop*v.top.atLeast)
	}
	logTops := l.logTops(arm)
	// A running engine whose knee reads high was quick for a moment, and so was its top rate.
	return len(logTops) == 0 || !takesTurns(l.protocol) && logQPS >= stat.Mean(logTops, nil)
}
