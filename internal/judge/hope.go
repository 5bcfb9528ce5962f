package judge

import (
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Hope returns a function that sees the requests of a point as they end, and
// reports whether the point can still meet its SLO.
func (t Terms) Hope(planned int) func(rows.Request) bool {
	left := t.allowedMisses(planned)
	return func(r rows.Request) bool {
		if t.missed(&r, planned) {
			left--
		}
		return left >= 0
	}
}

// HopeEnds takes a point that ran to its end, and returns the time in it at
// which Hope would first have said no. It returns false if it never would.
func (t Terms) HopeEnds(requests []rows.Request) (ms float64, ends bool) {
	var misses []float64
	for i := range requests {
		if r := &requests[i]; t.missed(r, len(requests)) {
			misses = append(misses, r.PlannedMs+r.EndMs)
		}
	}
	allowed := t.allowedMisses(len(requests))
	if len(misses) <= allowed {
		return 0, false
	}
	slices.Sort(misses)
	return misses[allowed], true
}

// StopsEarly reports whether a protocol's points end as soon as Hope is gone.
// A hit rate needs the whole slice, so those of a hit-rate run never do.
func StopsEarly(p *prereg.Protocol) bool { return p.Sweep.StopEarly && p.Bench == prereg.BenchSweep }
