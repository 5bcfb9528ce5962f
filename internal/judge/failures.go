package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/rows"
)

// A twin knows only speed. Requests that fail use up the SLO's allowance, and where more fail than it allows, as
// behind a rate limit, the knee is the load of which all but that allowance would be served.

const (
	// fewestFailures show how much load is served.
	fewestFailures = 4
	// failureDoubt is how far from that a knee may lie, since slow requests and failed ones use the same allowance.
	failureDoubt = 0.06
)

// servedBetween is the load that a point had served from its first failure to its last, given their places.
// A limit lets a burst through at first, which would make the whole point's share look better.
func (a *arm) servedBetween(row *rows.Point, requests []rows.Request, failed []int) float64 {
	n := len(failed)
	if n < fewestFailures {
		return 0
	}
	first, last := failed[0], failed[n-1]
	served, spanS := float64(last-first-(n-1)), (requests[last].PlannedMs-requests[first].PlannedMs)/1000
	if 5*(last-first) < row.Sent || spanS <= 0 { // one burst, or an outage
		return *ladder.Load(row) * max(1-float64(n)/float64(row.Sent), 0.1)
	} else if a.load.whole() {
		return float64(row.Users) * max(served/float64(last-first), 0.1)
	}
	return max(served/spanS, row.OfferedQPS/10)
}

// failureLimit is the knee that failed requests allow, by the last two points on which too many did.
// It is false if there are none, or if a higher load has since been served whole.
func (a *arm) failureLimit(samples []sample) (float64, bool) {
	var logs []float64
	for i, s := range samples {
		higher := 1.3 * *ladder.Load(s.row)
		outgrew := func(later sample) bool { return later.failed == 0 && *ladder.Load(later.row) > higher }
		if s.failed > a.slo.Misses && !slices.ContainsFunc(samples[i:], outgrew) {
			logs = append(logs, math.Log(a.servedLimit(s)))
		}
	}
	return math.Exp(calc.Mean(logs[max(len(logs)-2, 0):])), len(logs) > 0
}

// servedLimit is the knee that one point's failures allow.
func (a *arm) servedLimit(s sample) float64 {
	if qps := a.limit().knee; qps > 0 && s.failed-s.turnedAway <= a.slo.Misses {
		return qps
	}
	return cmp.Or(s.served, *ladder.Load(s.row)*max(1-s.failed, 0.1)) / (1 - a.slo.Misses)
}

// failsAtAnyLoad returns the least share that failed, if too many did on every point.
func (a *arm) failsAtAnyLoad(samples []sample) (share float64, always bool) {
	share = 1
	for _, s := range samples {
		share = min(share, s.failed)
	}
	return share, share > a.slo.Misses
}

// background is the share of the requests that fail at loads that the failures allow. The long run has a rate limit's.
func (a *arm) background(samples []sample) float64 {
	var failed, sent float64
	for _, s := range samples {
		if a.limit().knee > 0 {
			s.failed -= s.turnedAway
		}
		if s.failed <= a.slo.Misses {
			failed, sent = failed+float64(s.failed*float64(s.row.Sent)), sent+float64(s.row.Sent)
		}
	}
	return failed / max(sent, 1)
}
