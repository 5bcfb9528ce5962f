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

// roundOrder returns the arms in the order that they run in a pair. Every second order mirrors the one
// before, which cancels a steady drift: ABBA for two arms. From one such couple to the next, three or more
// booted arms move up a place. Arms that take turns move at random, so that nothing periodic can favour one.
func roundOrder(p *prereg.Protocol, pair int) []int {
	n, couple, shift := len(p.Arms), (pair+1)/2, 0
	if takesTurns(p) && couple > 1 {
		shift = n - 1 - int(draw(p, 1, couple)*float64(n))
	} else if n > 2 {
		shift = couple - 1
	}
	arms := make([]int, n)
	for i := range arms {
		arms[i] = (i + shift) % n
	}
	if pair%2 == 0 {
		slices.Reverse(arms)
	}
	return arms
}
