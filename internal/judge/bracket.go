package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A knee can be read from one point only where a queue makes latency rise steeply. TPOT, a stall or a whole request's time
// can lie just under its limit over a wide range of rates, and so can a TTFT that is mostly the prompt's own. A point there
// says only on which side of the knee it lay, so the knee is bracketed.
const (
	// mostIdleShare is the share of the TTFT limit that long prompts may take with no load, for a queue to decide the rest.
	mostIdleShare = 0.5
	// leastSteepLoad is the share of the saturated rate under which a queue is too short for that.
	leastSteepLoad = 0.6
	// fewestFlatRequests is the shortest point that reads a knee under that share to within 5%. On fewer, a few unlucky requests decide it.
	fewestFlatRequests = 2000
)

// AlwaysBracketed reports whether an SLO has a limit that can be flat at any load.
func AlwaysBracketed(slo prereg.SLO) bool { return slo.TPOT+slo.E2E+slo.Stall > 0 }

// steepFrom is the log rate from which a visit's knee may be read from strain. It is infinite if there is none.
func (l *lastingSweep) steepFrom(arm int, v *visit) float64 {
	slo, logTops := l.protocol.SLO, l.logTops(arm)
	if v.top.known() {
		logTops = append(logTops, math.Log(v.top.atLeast))
	}
	if AlwaysBracketed(slo) || l.boots[arm].Probe.IdleTTFTMs > mostIdleShare*1000*slo.TTFT.Seconds() || len(logTops) == 0 {
		return math.Inf(1)
	}
	return mean(logTops) + math.Log(leastSteepLoad)
}

// TooShortAtLoad reports whether points are too short for a knee that lies at this share of the saturated rate.
func TooShortAtLoad(load float64, pointRequests int) bool {
	return load < leastSteepLoad && pointRequests < fewestFlatRequests
}

// flatLoad is the lowest share of its saturated rate at which an arm has its knee, if the points are too short for that, and otherwise 0.
func (l *lastingSweep) flatLoad() float64 {
	lowest := 1.0
	for arm, visits := range l.visits {
		if logKnees, logTops := l.logKnees(arm, len(visits)), l.logTops(arm); len(logKnees) > 0 && len(logTops) > 0 {
			lowest = min(lowest, math.Exp(mean(logKnees)-mean(logTops)))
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
