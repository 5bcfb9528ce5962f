package judge

import (
	"time"

	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// load is the part of a sweep that depends on how its load is offered. Each kind has a file load_*.go.
type load interface {
	unit() string
	// whole reports whether a load is a whole number.
	whole() bool
	// start is the load that the protocol begins with, and bounds those that it stays within. 0 is none.
	start(prereg.Sweep) float64
	bounds(prereg.Sweep) (least, most float64)
	// most is the highest load that can be offered.
	most() float64
	// from is where a point starts whose stretch of the trace begins at this request.
	from(request int) int
	// offer gives a step its load.
	offer(step Step, load float64) Step
	// scout gives a load and a length, where they are not fixed, to a point on an engine that has only been probed.
	scout(a *arm, step Step, within time.Duration) Step
	// length is that of a point which lasts about so long.
	length(a *arm, e twin.Engine, step Step, within time.Duration) int
	// sameLength reports whether the arms of a round get points of one length.
	sameLength() bool
	// place is that of a point's request in the traffic.
	place(a *arm, pt *rows.Point, r *rows.Request) int
	// request returns what was planned for a request of a point.
	request(a *arm, b *builder, pt *rows.Point, r *rows.Request) twin.Request
	// longRun returns a part of the long run, of about so many requests.
	longRun(a *arm, l lengths, requests int) longRun
	// idle is a load at which the requests hardly meet.
	idle(a *arm) float64
	// outside is why an arm has no knee when that lies above, or else below, every load that was measured.
	outside(arm string, above bool, load float64) rows.Code
}

func loadOf(p *prereg.Protocol) load {
	if p.Workload.Load == prereg.LoadUsers {
		return byUsers{}
	}
	return byRate{}
}

// longRun plays the whole trace on a twin, at a load and on one of the seeded schedules.
type longRun func(e twin.Engine, load float64, schedule int) played

// played is the scored requests of a replay. They last until the next.
type played struct {
	requests []twin.Request
	timings  []twin.Timing
	// span is how long they took to arrive.
	span time.Duration
	// backlog is the seconds that each second added to a request's time, under a load that does not slow down.
	backlog float64
	// refused is the share of others, that a rate limit turned away.
	refused float64
	// cycle is the mean time from one turn of a user to the next, or 0 under a rate.
	cycle func(twin.SLO) time.Duration
}

// fallsBehind is the backlog beyond which an engine does not keep up.
const fallsBehind = 0.004

// strains returns one for each request. A user who waits past the SLO sends nothing, so each turn
// that is lost meanwhile counts as one more miss.
func (p played) strains(slo twin.SLO) []float64 {
	strains, cycle := make([]float64, len(p.timings)), time.Duration(0)
	if p.cycle != nil {
		cycle = p.cycle(slo)
	}
	for i, t := range p.timings {
		if strains[i] = slo.Strain(t, p.requests[i].Output); cycle > 0 && strains[i] > 1 {
			for range min(slo.Overdue(t, p.requests[i].Output)/cycle, 20) {
				strains = append(strains, strains[i])
			}
		}
	}
	return strains
}

// excess is above 0 if the SLO is broken, or the engine does not keep up.
func (p played) excess(slo twin.SLO) float64 {
	if len(p.timings) == 0 {
		return 1
	}
	slo.Misses = (slo.Misses - p.refused) / max(1-p.refused, 0.5)
	excess := slo.Excess(p.strains(slo))
	if p.refused > 0 {
		excess = max(excess, -20*slo.Misses)
	}
	if p.backlog > fallsBehind/4 { // a smaller one is noise, and would hide how far off the SLO is
		excess = max(excess, 20*(p.backlog-fallsBehind))
	}
	return excess
}
