package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/slowdown"
	"github.com/pairsweep/pairsweep/rows"
)

// slowedTolerance is the share of slowed samples, and the difference in it, that passes unflagged.
// A hardware slowdown halves the clocks or worse, so this much can move a knee by 1%.
const slowedTolerance = 0.02

// concludeCards adds what the cards mean for a result that is otherwise complete.
func concludeCards(f facts) {
	if !slowdown.Recorded(f.protocol.Method) { // the first method says nothing of cards
		return
	}
	c := f.certificate
	var counts []int
	var shares []float64
	var countOf, shareOf, moved []string
	for i := range c.Arms {
		arm := &c.Arms[i]
		switch seen := cardCounts(arm.Name, f.standing); {
		case len(seen) == 1 && seen[0] > 0:
			arm.Cards = seen[0]
			counts, countOf = append(counts, arm.Cards), append(countOf, fmt.Sprintf("%s %d", arm.Name, arm.Cards))
		case len(seen) > 1:
			moved = append(moved, arm.Name)
		}
		if arm.SlowedShare = slowedShare(arm.Name, f.standing); arm.SlowedShare != nil {
			shares, shareOf = append(shares, *arm.SlowedShare), append(shareOf, fmt.Sprintf("%s %.1f%%", arm.Name, 100**arm.SlowedShare))
		}
	}
	addFlag(&c.Flags, len(slices.Compact(counts)) > 1, "cards_differ", "cards", strings.Join(countOf, ", "))
	addFlag(&c.Flags, moved != nil, "cards_changed", "arms", strings.Join(moved, ", "))
	if shares != nil {
		most := slices.Max(shares)
		uneven := most-slices.Min(shares) > slowedTolerance
		addFlag(&c.Flags, uneven, "slowdown_differs", "shares", strings.Join(shareOf, ", "))
		addFlag(&c.Flags, !uneven && most > slowedTolerance, "card_slowed", "shares", strings.Join(shareOf, ", "))
	}
	for i, r := range c.Comparisons {
		c.PerCard = append(c.PerCard, perCard(c.Arms[0], c.Arms[i+1], r.Estimate, r.Lo, r.Hi)...)
	}
}

// cardCounts returns the different numbers of cards that an arm's boots had. Zero is unknown.
func cardCounts(arm string, standing rows.Run) (counts []int) {
	for _, b := range standing.Boots() {
		if b.Arm == arm && !slices.Contains(counts, b.Cards) {
			counts = append(counts, b.Cards)
		}
	}
	return counts
}

// slowedShare is over the arm's points that count and whose cards reported slowdowns.
func slowedShare(arm string, standing rows.Run) *float64 {
	var slowed, samples float64
	for _, p := range standing.Points {
		if b := p.Observed.Board; p.Arm == arm && p.Result != rows.Void && b != nil && b.SlowedShare != nil {
			slowed, samples = slowed+float64(*b.SlowedShare*float64(b.Samples)), samples+float64(b.Samples)
		}
	}
	return ratio(slowed, samples)
}

// perCard scales one comparison by its arms' cards. It is empty unless both numbers are known, and differ.
func perCard(baseline, arm rows.Arm, estimate float64, lo, hi *float64) []rows.CardRatio {
	if baseline.Cards == 0 || arm.Cards == 0 || arm.Cards == baseline.Cards {
		return nil
	}
	times := new(float64(arm.Cards) / float64(baseline.Cards))
	return []rows.CardRatio{{
		Arm: arm.Name, Baseline: baseline.Name, Cards: arm.Cards, BaselineCards: baseline.Cards,
		Estimate: estimate / *times, Lo: divide(lo, times), Hi: divide(hi, times),
	}}
}
