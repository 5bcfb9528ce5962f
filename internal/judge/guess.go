package judge

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/rows"
)

// logKnee is that of an arm's visit, counted from 0, if it was found.
func (l *lastingSweep) logKnee(arm, visit int) (float64, bool) {
	k := l.progress.knees[arm][visit]
	if k.state != rows.KneeFound {
		return 0, false
	}
	return math.Log(*k.ends().Lo**k.ends().Hi) / 2, true
}

// logKnees are those that were found of an arm's first visits.
func (l *lastingSweep) logKnees(arm, visits int) (logs []float64) {
	for i := range visits {
		if logKnee, ok := l.logKnee(arm, i); ok {
			logs = append(logs, logKnee)
		}
	}
	return logs
}

// gaps are the log ratios of an arm's knee to another's, in the pairs before this one.
func (l *lastingSweep) gaps(pair, arm, against int) (gaps []float64) {
	for i := range pair - 1 {
		own, ok := l.logKnee(arm, i)
		if other, both := l.logKnee(against, i); ok && both {
			gaps = append(gaps, own-other)
		}
	}
	return gaps
}

// scatter is how far one visit's log knee strays from the others of its pair, as the pairs before this one show. It is 0 until two have.
func (l *lastingSweep) scatter(pair int) float64 {
	var variances []float64
	if own := l.logKnees(0, pair-1); len(l.visits) == 1 && len(own) > 1 { // this has its schedules' scatter too, which is taken to be half of the variance
		variances = []float64{stat.Variance(own, nil)}
	}
	for arm := 1; arm < len(l.visits); arm++ {
		if gaps := l.gaps(pair, arm, 0); len(gaps) > 1 {
			variances = append(variances, stat.Variance(gaps, nil))
		}
	}
	if len(variances) == 0 {
		return 0
	}
	return math.Sqrt(mean(variances) / 2)
}

// noise is the part of that scatter which another point on the same visit would not repeat.
// Until probes show it, that is taken to be all of it for a running engine, and none for a booted one.
func (l *lastingSweep) noise(pair int) float64 {
	if l.gain.noise != nil {
		return min(l.scatter(pair), *l.gain.noise)
	} else if takesTurns(l.protocol) {
		return l.scatter(pair)
	}
	return 0
}

// aimedAt is where an arm's knee in a pair was read from, if it was found. The next arm is sent as far
// from its own, since what the line gets wrong then cancels in the ratio.
func (l *lastingSweep) aimedAt(pair, arm int) (at reading, ok bool) {
	if len(l.visits[arm]) < pair {
		return at, false
	}
	if k := l.progress.knees[arm][pair-1]; k.fromLine && k.limitedBy == rows.LimitedBySLO {
		return l.visits[arm][pair-1].line.centre, true
	}
	at.logQPS, ok = l.logKnee(arm, pair-1)
	return at, ok
}

// firstRate is for an arm with no knee yet, whose closed loop has just been run if it can be.
func (l *lastingSweep) firstRate(pair, arm int, v *visit) float64 {
	start, logTop := math.Log(l.protocol.Sweep.StartQPS), math.Log(v.top.atLeast)
	if at, ok := l.aimedAt(pair, l.before); ok {
		if top := l.visits[l.before][pair-1].top; top.known() && v.top.known() && !l.depths.unfillable[l.before] && !l.depths.unfillable[arm] { // as far below its own top as the other was
			return logTop + at.logQPS - math.Log(top.atLeast)
		}
		start = at.logQPS
	}
	if start < logTop+math.Log(0.4) { // start_qps was no guess at this engine
		return logTop + math.Log(0.8)
	}
	return start
}

// guess is the rate for a visit's first point, from the arm's knees so far. It returns false if it has none.
func (l *lastingSweep) guess(pair, arm int) (logQPS float64, ok bool) {
	const recent = 6 // an engine's speed drifts
	own, gaps := l.logKnees(arm, pair-1), l.gaps(pair, arm, l.before)
	if at, ok := l.aimedAt(pair, l.before); ok && len(gaps) > 0 {
		return at.logQPS + stat.Mean(gaps, nil), true
	}
	return stat.Mean(own[max(len(own)-recent, 0):], nil), len(own) > 0
}
