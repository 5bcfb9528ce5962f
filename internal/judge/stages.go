package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A run that stopped when its interval first looked narrow would be wrong too often. Under sweep.precision the
// scatter of a first stage alone fixes the number of pairs, and the least width of the interval (Stein's two stages).

// stage is what the first stage showed.
type stage struct {
	pairs int
	// halves are its half-widths as logs, by arm: against the baseline, or of the knee if there is one arm.
	halves map[int]float64
}

// firstStage is its length. Neighbouring turns are grouped into blocks, so there must be more of them.
func firstStage(p *prereg.Protocol) int {
	if takesTurns(p) && p.Workload.Load != prereg.LoadUsers {
		return leastBlocked
	}
	return 6
}

// halfWidth is the least that the interval of these arms may have after so many pairs.
func (st stage) halfWidth(arms []int, pairs int) (float64, bool) {
	half, ok := st.halves[arms[len(arms)-1]]
	return half * math.Sqrt(float64(st.pairs)/float64(pairs)), ok && arms[0] == 0
}

// fixLength is called after each pair. At the end of the first stage it brings the last pair forward, as far as the precision
// allows. Two more always follow: they keep the order balanced, and the last holds the long points.
func (s *progress) fixLength(p *prereg.Protocol, pair int) {
	unfound := func(k knee) bool { return k.state != rows.KneeFound }
	if p.Sweep.Precision == 0 || pair != firstStage(p) || s.last <= pair+2 || slices.ContainsFunc(slices.Concat(s.knees...), unfound) {
		return
	}
	st, widest := stage{pair, map[int]float64{}}, 0.0
	for arm := min(1, len(p.Arms)-1); arm < len(p.Arms); arm++ {
		r := s.estimate(p, slices.Compact([]int{0, arm})...)
		st.halves[arm] = math.Log(*r.Hi / *r.Lo) / 2
		widest = max(widest, st.halves[arm])
	}
	needed := min(float64(pair)*math.Pow(widest/math.Log1p(p.Sweep.Precision), 2), float64(s.last))
	s.stage, s.last = st, min(max(2*int(math.Ceil(needed/2)), pair+2), s.last)
}
