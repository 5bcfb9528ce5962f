package judge

import (
	"math/rand/v2"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
)

// takesTurns reports whether no arm needs a boot, so that a pair is one turn of each.
func takesTurns(p *prereg.Protocol) bool { return !slices.ContainsFunc(p.Arms, prereg.Arm.Booted) }

// draw returns a seeded number from 0 to 1. Its streams lie apart from the schedules', which use small numbers.
func draw(p *prereg.Protocol, purpose, n int) float64 {
	return float64(rand.NewPCG(p.Seed, uint64(purpose)<<40+uint64(n)).Uint64()>>11) / (1 << 53)
}

// turnOrder is ABBA for booted arms. Arms that take turns go ABBA or BAAB at random, so that nothing periodic can favour one.
func turnOrder(p *prereg.Protocol, pair int) [2]int {
	if takesTurns(p) && pair > 2 && draw(p, 1, (pair+1)/2) < 0.5 {
		return order(pair + 1)
	}
	return order(pair)
}
