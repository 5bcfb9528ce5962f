package judge

import (
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Hope returns a function that sees the requests of a point as they end, and
// reports whether the point can still meet its SLO.
func (t Terms) Hope(planned int) func(rows.Request) bool {
	left := t.allowedMisses(planned)
	return func(r rows.Request) bool {
		if t.missed(r, planned) {
			left--
		}
		return left >= 0
	}
}

// StopsEarly reports whether a protocol's points end as soon as Hope is gone.
// A hit rate needs the whole slice, so those of a hit-rate run never do.
func StopsEarly(p *prereg.Protocol) bool { return p.Sweep.StopEarly && p.Bench == prereg.BenchSweep }
