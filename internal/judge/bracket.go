package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A knee can be read from one point only where a queue makes latency rise steeply. TPOT, a stall or a whole request's time
// can lie just under its limit over a wide range of rates, and so can TTFT on an engine that is far from full. A point there
// says only on which side of the knee it lay, so the knee is bracketed.
const (
	// leastSteepLoad is the share of the saturated rate under which a queue is too short for that.
	leastSteepLoad = 0.5
	// Under lightLoad of that rate a few unlucky requests decide a knee, and it takes fewestLightRequests to read it to within 5%.
	lightLoad, fewestLightRequests = 0.6, 2000
)

// Bracketed reports whether a knee at this share of the saturated rate is bracketed.
func Bracketed(slo prereg.SLO, load float64) bool {
	return slo.TPOT+slo.E2E+slo.Stall > 0 || load < leastSteepLoad
}

// likelyTop is the mean log of the saturated rates that these visits found or pointed to. It returns false if none had a closed loop.
func likelyTop(visits []*visit) (logQPS float64, ok bool) {
	var logs []float64
	for _, v := range visits {
		if v.top.known() {
			logs = append(logs, math.Log(v.top.likely))
		}
	}
	return mean(logs), len(logs) > 0
}

// steepFrom is the log rate from which a visit's knee may be read from strain. It is infinite if there is none.
func (l *lastingSweep) steepFrom(arm int, v *visit) float64 {
	if logTop, ok := likelyTop(append(slices.Clip(l.visits[arm]), v)); ok && !Bracketed(l.protocol.SLO, 1) {
		return logTop + math.Log(leastSteepLoad)
	}
	return math.Inf(1)
}

// TooShortAtLoad reports whether points are too short for a knee that lies at this share of the saturated rate.
func TooShortAtLoad(load float64, pointRequests int) bool {
	return load < lightLoad && pointRequests < fewestLightRequests
}

// flatLoad is the lowest share of its saturated rate at which an arm has its knee, if the points are too short for that, and otherwise 0.
func (l *lastingSweep) flatLoad() float64 {
	lowest := 1.0
	for arm, visits := range l.visits {
		logKnees := l.logKnees(arm, len(visits))
		if logTop, ok := likelyTop(visits); ok && len(logKnees) > 0 {
			lowest = min(lowest, math.Exp(mean(logKnees)-logTop))
		}
	}
	if len(l.protocol.Sweep.Ladder) > 0 || !TooShortAtLoad(lowest, l.pointRequests) {
		return 0
	}
	return lowest
}

// bracketing is how wide a search's first stride is, and its last bracket, as logs.
type bracketing struct{ stride, width float64 }

// bracketingFor takes strides well beyond the knees' scatter. On a noisy engine a search
// with shorter ones ends where it began, and the pairs agree more than they should.
func bracketingFor(step, scatter float64) bracketing {
	width := max(math.Log1p(step), scatter)
	if scatter == 0 { // not known yet
		return bracketing{8 * width, width}
	}
	return bracketing{4 * width, width}
}

// next doubles its stride until it has a pass and a fail, and then halves their bracket.
func (b bracketing) next(pass, fail *rows.Point, taken int) (logQPS float64) {
	stride := b.stride * math.Exp2(float64(max(taken-2, 0)))
	switch {
	case fail == nil:
		return math.Log(pass.OfferedQPS) + stride
	case pass == nil:
		return math.Log(fail.OfferedQPS) - stride
	}
	return math.Log(pass.OfferedQPS*fail.OfferedQPS) / 2
}
