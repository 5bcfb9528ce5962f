package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

// climbAndCap runs a fixed ladder, and then caps its bracket at the saturated rate. That is
// measured only if the ladder came near the engine's limit: a rung failed, or a latency grew.
func (l *lastingSweep) climbAndCap(arm int, v *visit, points []*rows.Point) (knee, Step) {
	sweep := l.protocol.Sweep
	k, next := climb(sweep, slices.DeleteFunc(slices.Clone(points), func(p *rows.Point) bool { return p.Observed.Purpose != "" }))
	if k.state != rows.KneeFound && k.state != rows.KneeAtLeast {
		return k, next
	}
	grew := func(slope *float64) bool { return slope == nil || *slope > sweep.MaxSlope }
	if k.state == rows.KneeFound {
		k.limitedBy = rows.LimitedBySLO
	} else if !grew(k.pass.TTFTSlope) && !grew(k.pass.E2ESlope) {
		return k, Step{}
	}
	top, ends := v.top.qps, k.ends()
	switch k.saturatedQPS = top; {
	case v.top.depth > 0 && v.voids <= sweep.VoidRepeats:
		return l.saturate(v)
	case top == nil:
		k.unsaturated = l.aboveLoops(arm, v, math.Log(*cmp.Or(ends.Hi, ends.Lo)))
	case *top <= *ends.Lo:
		k.state, k.limitedBy, k.bracket = rows.KneeFound, rows.LimitedBySaturation, &rows.Bracket{Lo: top, Hi: top}
	case ends.Hi != nil && *top < *ends.Hi:
		k.bracket = &rows.Bracket{Lo: ends.Lo, Hi: top}
	}
	return k, Step{}
}
