package judge

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A boot's saturated rate is what it completes with more requests open than it can serve.
// No higher rate can last, whether the backlog would form before the first token or behind it.

// The requests that a saturation point keeps open.
const (
	leastDepth = 2
	// UsualDepth is where the search for a depth begins.
	UsualDepth = 64
	mostDepth  = 1024
)

// trialRung marks a closed loop over a few requests. It only shows whether its depth fills the engine, and its rate is not used.
const trialRung = -1

// IsTrial reports whether a point is such a loop.
func IsTrial(p rows.Point) bool {
	return p.Observed.Purpose == rows.PurposeSaturation && p.Rung == trialRung
}

// ramp is the requests that a saturation point sends beside its whole passes of the slice.
func ramp(depth int) int { return 2 * depth }

// SaturationStep is a closed loop over whole passes of a slice: enough that each open request is replaced.
func SaturationStep(depth, sliceRequests int) Step {
	passes := (depth + sliceRequests - 1) / sliceRequests
	return Step{Purpose: rows.PurposeSaturation, Concurrency: depth, Requests: ramp(depth) + passes*sliceRequests}
}

func (t *Terms) tooManyFailed(failed, planned int) bool { return failed > t.allowedMisses(planned) }

// saturatedRate is nil if the point was stopped, or too many of its requests failed.
//
// In a closed loop a request leaves as another ends. So from a request to its twin, whole passes
// later, the engine completes exactly those passes, and is full throughout: the ramp and the tail are
// left out. Completions come in waves, so the time is the mean over one depth of such twins.
func saturatedRate(t *Terms, o rows.Observed, requests []rows.Request) *float64 {
	depth := o.Concurrency
	span := o.Planned - ramp(depth)
	if len(requests) != o.Planned || depth < 1 || span < 1 {
		return nil
	}
	good := 0
	for i := range requests {
		if completed(requests[i]) {
			good++
		}
	}
	if t.tooManyFailed(o.Planned-good, o.Planned) {
		return nil
	}
	ms := 0.0
	for i := ramp(depth) - depth; i < ramp(depth); i++ {
		ms += (requests[i+span].PlannedMs - requests[i].PlannedMs) / float64(depth)
	}
	return ratio(1000*float64(span)*float64(good)/float64(o.Planned), ms)
}

// depths chooses how many requests a saturation point keeps open. It never looks
// at the rate that a depth gave, so choosing cannot favour a lucky one.
type depths struct {
	timeoutMs float64
	// deepest is the largest depth that any arm has needed. All use it, so that all are equally full.
	deepest int
	// refused is, for each arm, the smallest depth at which it crashed, or its requests failed twice running.
	refused []int
	// filled is, for each arm, a depth that has kept it full. It is not judged again, which would only ever raise it.
	filled []int
	// served is, for each arm, the largest depth that it has been seen to take.
	served []int
	// unfillable is set for an arm that has never been full, and can be given no deeper loop. It is not asked again.
	unfillable []bool
}

func newDepths(p *prereg.Protocol) *depths {
	arms := len(p.Arms)
	return &depths{
		timeoutMs: p.Sweep.Timeout.Seconds() * 1000, refused: slices.Repeat([]int{math.MaxInt}, arms),
		filled: make([]int, arms), served: make([]int, arms), unfillable: make([]bool, arms),
	}
}

// patienceMs is the latency that a closed loop may reach with its requests still safe from the time-out.
func (d *depths) patienceMs() float64 { return 0.75 * d.timeoutMs }

// meanLatencyMs is that of a closed loop, by Little's law.
func meanLatencyMs(p *rows.Point) float64 {
	return 1000 * float64(p.Observed.Concurrency) / *p.SaturatedQPS
}

// loadShare is the part of a closed loop's latency that its load added.
func loadShare(p *rows.Point, probe rows.Probe) float64 {
	return max(1-probe.IdleRequestMs/meanLatencyMs(p), 0)
}

// deeper returns the depth to try after a loop that did not fill the engine. It is the same if no deeper one is safe from the time-out.
func (d *depths) deeper(p *rows.Point, probe rows.Probe) int {
	depth := p.Observed.Concurrency
	if p.E2EMs.P99 == nil {
		return min(2*depth, mostDepth)
	}
	// Twice the depth doubles what the load has added to a request's time.
	switch growth := 1 + loadShare(p, probe); {
	case *p.E2EMs.P50 < 3*probe.IdleRequestMs && 4**p.E2EMs.P99 <= d.patienceMs(): // one that is hardly slowed yet has far to go
		return min(4*depth, mostDepth)
	case growth**p.E2EMs.P99 <= d.timeoutMs:
		return min(2*depth, mostDepth)
	}
	return depth
}

// fills reports whether a point kept the engine full, and not merely busy.
//
// Throughput is depth over latency, so at 25 times the unloaded latency an engine whose steps
// lengthen in line with its batch is within 4% of its limit. One that has reached a limit on
// its batch or its pool makes the rest wait for their first token.
func fills(p *rows.Point, probe rows.Probe) bool {
	if p.TTFTMs.P50 == nil || p.E2EMs.P50 == nil {
		return false
	}
	first, whole := *p.TTFTMs.P50, *p.E2EMs.P50
	return meanLatencyMs(p) >= 25*probe.IdleRequestMs || first >= whole/4 && first >= 3*probe.IdleTTFTMs
}

// topRate is where a boot's search for its saturated rate stands.
type topRate struct {
	// qps is set once it is measured, and depth while another point is needed. With neither it cannot be measured.
	qps   *float64
	depth int
	// doubtful is set if that depth is shallow only for fear of the time-out, and may be far from filling the engine.
	doubtful bool
	// atLeast is the rate of its last closed loop, or 0. One that did not fill the engine still shows that this much lasts.
	atLeast float64
	// likely is qps, or else where that loop's rate would end if each further request slowed the rest as these did.
	likely float64
}

// known reports whether atLeast is the top rate, or a bound on it that was enough.
func (t topRate) known() bool { return t.atLeast > 0 }

// firstDepth is where an arm's search begins. An engine that serves one request at a time must not
// time out, and one that has a few slots is full with a few times as many requests, which saves most of the ramp.
func (d *depths) firstDepth(boot rows.Boot) int {
	const forEachSlot = 8
	most := min(d.patienceMs()/max(boot.Probe.IdleRequestMs, 1), UsualDepth)
	if line := boot.Serveline; line.Slots != nil && line.Servers <= 1 {
		most = min(most, float64(forEachSlot**line.Slots))
	}
	return 1 << (bits.Len(uint(max(most, leastDepth))) - 1)
}

// follow reads a boot's saturation points, none of which is void.
//
// Only a loop that filled the engine gives its top rate. One that cannot be deepened, for the time-out
// or because requests fail, may have left the engine almost idle, and its rate is only a bound.
func (d *depths) follow(arm int, boot rows.Boot, points []*rows.Point) (top topRate) {
	if d.unfillable[arm] {
		return top
	}
	slots, depth := boot.Serveline.Slots, max(d.deepest, d.served[arm])
	doubtful := depth == 0
	if slots != nil || depth == 0 {
		depth = max(depth, d.firstDepth(boot))
	}
	measured, failed := leastDepth-1, 0 // the depth of the last loop that gave a rate, and that of the last of all if it failed
	for _, p := range points {
		if depth = p.Observed.Concurrency; p.Result != rows.Pass {
			if depth == failed || crashed(p.Observed) {
				d.refused[arm], doubtful = min(d.refused[arm], depth), false
			}
			failed = depth
			continue
		}
		d.served[arm], failed = max(d.served[arm], depth), 0
		full := depth == d.filled[arm] || fills(p, boot.Probe)
		if p.Rung != trialRung {
			const leastLoad = 0.05
			top.atLeast, measured = *p.SaturatedQPS, depth
			if top.likely = top.atLeast / max(loadShare(p, boot.Probe), leastLoad); full {
				d.deepest, d.filled[arm], top.qps, top.likely = max(d.deepest, depth), depth, p.SaturatedQPS, top.atLeast
				return top
			}
		} else if !full && d.deeper(p, boot.Probe) > depth {
			depth = d.deeper(p, boot.Probe)
			continue
		}
		if doubtful = false; !full {
			depth = d.deeper(p, boot.Probe)
		}
	}
	if depth = min(depth, d.refused[arm]/2); depth <= measured {
		d.unfillable[arm] = d.filled[arm] == 0
		return top
	}
	top.depth, top.doubtful = depth, doubtful && depth < UsualDepth && (slots == nil || depth <= *slots)
	return top
}
