package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/render/wording"
	"github.com/pairsweep/pairsweep/rows"
)

// estimate is a figure with its interval, if it has one.
type estimate struct {
	value  float64
	lo, hi *float64
}

func (e estimate) bounded() bool { return e.lo != nil && e.hi != nil }

// rounded writes the figure and its ends. The ends are rounded outward, so that a printed interval holds the real one.
func (e estimate) rounded(decimals int) (value, lo, hi string) {
	const noise = 1e-9
	unit := math.Pow10(decimals)
	write := func(steps float64) string { return fmt.Sprintf("%.*f", decimals, steps/unit+0) } // adding 0 makes -0 plain
	if value = write(math.Round(e.value * unit)); e.bounded() {
		lo, hi = write(math.Floor(*e.lo*unit+noise)), write(math.Ceil(*e.hi*unit-noise))
	}
	return value, lo, hi
}

// asLoad writes a knee to about three digits, and never to less than a tenth of a user.
func (e estimate) asLoad(unit string) (value, span string) {
	decimals := 3
	for limit := 1.0; e.value >= limit && decimals > 0; limit *= 10 {
		decimals--
	}
	if unit == rows.UnitUsers {
		decimals = min(decimals, 1)
	}
	value, lo, hi := e.rounded(decimals)
	if e.bounded() {
		span = lo + " to " + hi
	}
	return value, span
}

// change turns a ratio into the share by which it lies above 1.
func (e estimate) change() estimate {
	if e.bounded() {
		return estimate{e.value - 1, new(*e.lo - 1), new(*e.hi - 1)}
	}
	return estimate{value: e.value - 1}
}

// percents writes a ratio and its ends as percentages above 1, with no sign of their unit.
func (e estimate) percents() (value, lo, hi string) {
	e = e.change()
	if e.value *= 100; e.bounded() {
		e.lo, e.hi = new(100**e.lo), new(100**e.hi)
	}
	if math.Abs(e.value) < 10 || e.bounded() && min(math.Abs(*e.lo), math.Abs(*e.hi)) < 1 {
		return e.rounded(1)
	}
	return e.rounded(0)
}

// asMargin writes a ratio as "+12%", and its interval as "-3% to +29%".
func (e estimate) asMargin() (value, span string) {
	signed := func(percent string) string { return strings.Replace("+"+percent+"%", "+-", "-", 1) }
	value, lo, hi := e.percents()
	if e.bounded() {
		span = signed(lo) + " to " + signed(hi)
	}
	return signed(value), span
}

// withSpan writes "12.3 (11.8 to 12.9)".
func withSpan(value, span string) string {
	if span == "" {
		return value
	}
	return value + " (" + span + ")"
}

// kneeOf is false for an arm with no knee. By the first method a knee has no interval.
func kneeOf(a rows.Arm) (estimate, bool) {
	if k := a.Knee; k != nil {
		return estimate{k.Estimate, k.Lo, k.Hi}, true
	}
	return estimate{value: *cmp.Or(a.KneeQPS, new(0.0))}, a.KneeQPS != nil
}

// ratioOf is an arm's knee over the baseline's. It is false for the baseline, and where the run gives none.
func ratioOf(c rows.Certificate, arm string) (estimate, bool) {
	if r := c.KneeRatio; r != nil && arm == c.Arms[1].Name {
		return estimate{r.Estimate, r.Lo, r.Hi}, true
	}
	for _, r := range c.Comparisons {
		if r.Arm == arm {
			return estimate{r.Estimate, r.Lo, r.Hi}, true
		}
	}
	return estimate{}, false
}

// unitOfLoad is what the run's loads and knees are counted in.
func unitOfLoad(c rows.Certificate) string {
	if c.Workload != nil && c.Workload.Users != nil {
		return rows.UnitUsers
	}
	return rows.UnitRate
}

// atScale says what a load is a load of, wherever a knee is printed.
func atScale(c rows.Certificate) string {
	if w := c.Workload; w != nil && w.TraceBlockTokens != nil && w.BlockTokens != *w.TraceBlockTokens {
		return fmt.Sprintf(" at %d/%d of the trace's lengths", w.BlockTokens, *w.TraceBlockTokens)
	}
	for _, a := range c.Arms {
		if a.Knee != nil && a.Knee.Scale != 1 {
			return fmt.Sprintf(" at %.3g of the trace's lengths", a.Knee.Scale)
		}
	}
	if w := c.Workload; w != nil && len(c.Arms) < 2 && (w.OutputsCapped > 0 || w.AnswerScale > 0 && w.AnswerScale < 1) {
		return " with its answers cut short"
	}
	return ""
}

// shownName adds its engine to an arm that has only a template's name, unless all of several arms have the same.
func shownName(c rows.Certificate, a rows.Arm) string {
	other := func(b rows.Arm) bool { return b.Serveline != nil && b.Serveline.Engine != a.Serveline.Engine }
	if a.Serveline != nil && (a.Name == "engine" && len(c.Arms) == 1 || len(a.Name) == 1 && slices.ContainsFunc(c.Arms, other)) {
		return a.Name + " (" + a.Serveline.Engine + ")"
	}
	return a.Name
}

// styleOf keeps an arm's colour and marker the same on every chart.
func styleOf(c rows.Certificate, arm string) int {
	return slices.IndexFunc(c.Arms, func(a rows.Arm) bool { return a.Name == arm })
}

// ranked returns the arms in the order of the ranking, or as registered if there are two or it has none.
func ranked(c rows.Certificate) []rows.Arm {
	arms := slices.Clone(c.Arms)
	if r := c.Ranking; r != nil && len(arms) > 2 {
		slices.SortStableFunc(arms, func(a, b rows.Arm) int { return slices.Index(r.Order, a.Name) - slices.Index(r.Order, b.Name) })
	}
	return arms
}

// listed joins words as a sentence does: "a, b and c".
func listed(words []string, last string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + last + " " + words[len(words)-1]
}

// counted writes "1 pair" or "6 pairs".
func counted(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func roundName(c rows.Certificate) string { return wording.Round(len(c.Arms)) }
