package judge

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A short point begins with an empty queue and ends before a slow one has built up, so its knee can
// read high. Each arm's last boot therefore offers a little less than its knee for several times as long.
const (
	// mostBias is how much too high, as a log, a knee may read. mostModelBias leaves room for the pilot's own error.
	mostBias, mostModelBias = 0.05, 0.04
	// A long point of fewer requests, or of fewer times the others' length, shows too little to clear a knee.
	leastLongRequests, leastLongRepeats = 600, 2
	// FirstLongSchedule is the draw of the first long point, unless the pilot chose one. It lies apart from the pairs'.
	FirstLongSchedule = 1 << 20
)

// LongEnough reports whether a point this many times as long as the others can clear a knee.
func LongEnough(repeats, pointRequests int) bool {
	return repeats >= leastLongRepeats && repeats*pointRequests >= leastLongRequests
}

// ReadsHigh reports whether a model found points too short for a knee. bias is how much too high it reads one on them.
func ReadsHigh(bias float64) bool { return bias > mostModelBias }

// queueBias is the share by which knees read high for want of time, as a queue near its top rate
// shows it with no model of the engine. It is the mean over the points that the knees rest on.
//
// At full load the wait wanders like the square root of time, so a point of D seconds whose TTFT
// reaches w has a variance of w²/D a second. A queue with that variance keeps all but 5% of its waits
// under a limit t, for good, only if it has 1.5 w² / (t D) of its time to spare.
func queueBias(slo prereg.SLO, knees []knee) (mean float64) {
	_, quantile := SLOQuantile(slo)
	var biases []float64
	for _, k := range knees {
		if p := cmp.Or(k.pass, k.fail); k.state == rows.KneeFound && p != nil && quantile(p.TTFTMs) != nil && p.DurationS > 0 {
			limit := slo.TTFT.Seconds()
			reached := min(*quantile(p.TTFTMs)/1000, limit)
			if k.limitedBy != rows.LimitedBySaturation && slo.TPOT+slo.E2E == 0 {
				reached = limit
			}
			biases = append(biases, 1.5*reached*reached/(limit*p.DurationS))
		}
	}
	if len(biases) == 0 {
		return 0
	}
	return stat.Mean(biases, nil)
}

// heldBias is the share by which knees read high for the work that the engine still holds when a point ends.
// Answers that are under way hide a backlog from TTFT, and from a model of one queue. A knee with room in its SLO has less of it.
func heldBias(knees []knee) float64 {
	// The least part of the median latency over a point's duration by which a knee read high, in the tuning table.
	const share = 0.6
	var sum, n float64
	for _, k := range knees {
		p := cmp.Or(k.pass, k.fail)
		if k.state != rows.KneeFound || p == nil || p.E2EMs.P50 == nil || p.SLORatio == nil || p.DurationS == 0 {
			continue
		}
		reached := 1.0
		if k.limitedBy == rows.LimitedBySaturation {
			reached = min(*p.SLORatio, 1)
		}
		sum, n = sum+share*reached*reached**p.E2EMs.P50/1000/p.DurationS, n+1
	}
	return sum / max(n, 1)
}

// modelBias is the share by which models of the queue read these knees high, on the arm where that is most.
func modelBias(p *prereg.Protocol, typical bool, knees [][]knee) float64 {
	bias := worstOf(knees, func(k []knee) float64 { return queueBias(p.SLO, k) })
	if t := p.Sweep.Typical; typical { // the pilot's model knows the requests' own costs
		bias = t.Bias
	} else if t != nil {
		bias = max(bias, t.Bias)
	}
	return max(bias, worstOf(knees, heldBias))
}

// worstOf returns the largest of the arms' biases.
func worstOf(knees [][]knee, bias func([]knee) float64) (worst float64) {
	for _, arm := range knees {
		worst = max(worst, bias(arm))
	}
	return worst
}

// longRun is what an arm's long points showed.
type longRun struct {
	// lasts is nil if none was judged.
	lasts *bool
	// qps is where they put the knee, when it did not last and they tell.
	qps      *float64
	requests int
}

// flaggedAnyway reports whether the earlier pairs show points so short that no long one could clear a knee.
// A lone arm still gets its long points, since the rate that lasts is all that its run is for.
func (l *lastingSweep) flaggedAnyway(pair int) bool {
	const beyondDoubt = 1.2 // the last pair moves the bias a little
	var earlier [][]knee
	for _, knees := range l.progress.knees {
		earlier = append(earlier, knees[:pair-1])
	}
	return len(earlier) > 1 && ReadsHigh(modelBias(l.protocol, l.progress.typical, earlier)/beyondDoubt)
}

// longKnee is where long points put a knee, or the rate to try next. told is set if they show it to about 5%.
//
// A near failure on a steep curve is read with those that follow, which have other schedules, so that one unlucky
// draw does not decide. Any other starts a bracket: no pass below it can show that its own rate would last.
func longKnee(points []*rows.Point, gain float64, steep bool) (logQPS float64, told bool) {
	const reach, stride = farStrain / 2, 2 * mostBias
	pass, fail := bracketOf(points)
	if fail == nil {
		return math.Log(pass.OfferedQPS), true
	}
	var estimates []float64
	for _, p := range points {
		if strain, ok := strainOf(p); steep && ok && strain <= reach {
			estimates = append(estimates, math.Log(p.OfferedQPS)-gain*max(strain, -reach))
		}
	}
	switch {
	case len(estimates) == len(points):
		return mean(estimates), true
	case pass == nil:
		return math.Log(fail.OfferedQPS) - stride*float64(len(points)), false
	}
	return math.Log(pass.OfferedQPS*fail.OfferedQPS) / 2, reaches(pass, math.Log(fail.OfferedQPS)-stride)
}

// confirm returns the long point that a finished visit needs next, or true if it needs none.
func (l *lastingSweep) confirm(pair, arm int, v *visit) (next Step, done bool) {
	sweep := l.protocol.Sweep
	if sweep.Confirm == nil || sweep.Confirm.Repeats == 0 || pair < l.progress.last {
		return Step{}, true
	}
	logKnees := l.logKnees(arm, pair)
	if len(logKnees) < pair {
		return Step{}, true
	}
	if l.flaggedAnyway(pair) {
		return Step{}, true
	}
	scatter := l.scatter(pair)
	if l.progress.typical && pair > 1 { // all schedules are alike, so the later knees will do, and an engine's speed drifts
		scatter, logKnees = max(scatter, stat.StdDev(logKnees, nil)), logKnees[pair/2:]
	}
	// The bias falls as one over a point's length, so the long point has a share of it too.
	// And one boot's point must fall short by more than two visits differ anyway.
	logWanted := stat.Mean(logKnees, nil) - mostBias*(1-1/float64(sweep.Confirm.Repeats)) - math.Sqrt2*scatter

	logNext, told := logWanted, false
	if len(v.long) > 0 {
		logNext, told = longKnee(v.long, l.gain.gain, logWanted >= l.steepFrom(arm, v))
	}
	result := &l.progress.long[arm]
	if result.requests = sweep.Confirm.Repeats * l.pointRequests; len(v.long) > 0 {
		if result.lasts = new(logNext >= logWanted-rateSlack); !*result.lasts && told {
			result.qps = new(math.Exp(logNext))
		}
	}
	if result.lasts != nil && *result.lasts || len(v.long) >= sweep.Confirm.Points || v.voids > sweep.VoidRepeats {
		return Step{}, true
	}
	next = Step{Purpose: rows.PurposeConfirmation, Rung: len(v.long), QPS: math.Exp(logNext), Requests: result.requests, Schedule: FirstLongSchedule + len(v.long)}
	if t := sweep.Typical; t != nil && len(v.long) < len(t.Long) {
		next.Schedule = t.Long[len(v.long)]
	}
	return next, false
}
