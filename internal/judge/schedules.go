package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/prereg"
)

// scheduleOf returns the draw that gives a pair its schedule. Those that a refuted model chose
// are a biased sample, however many there are, so the pairs then draw their own.
func (l *lastingSweep) scheduleOf(pair int) int {
	if l.progress.typical {
		return l.protocol.Sweep.Typical.Schedules[pair-1]
	}
	return pair
}

// refutesModel reports whether the arms' first visits hit their caches otherwise than the pilot's model
// did. It then has the wrong cost for each request. No latency is read, so the choice cannot follow the ratio.
func refutesModel(scale *prereg.Scale, visits ...*visit) bool {
	// Twice what a loaded engine may differ from the oracle by, and enough of the prompts to move a ratio.
	const share, least = 2 * agreeShare, 0.005
	measured := -1.0
	for _, v := range visits {
		for _, p := range v.open {
			if rate := p.Cache.HitRate; rate != nil && p.OK == p.Observed.Planned {
				measured = max(measured, *rate)
			}
		}
	}
	return scale != nil && measured >= 0 && math.Abs(measured-scale.ServedHitRate) > max(share*measured, least)
}
