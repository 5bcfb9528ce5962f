package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pairsweep/pairsweep/rows"
)

// headline is the result in one technical sentence, with the rules' verdicts and the ids of its flags.
func headline(c rows.Certificate) string {
	text := finding(c)
	if finished(c) {
		for _, v := range c.Verdicts {
			text += "; " + v.ID + " " + v.Word()
		}
	}
	if len(c.Flags) > 0 {
		text += "; flagged " + flagIDs(c.Flags)
	}
	return labelled(c, text+".")
}

// labelled opens a result with what it is not: real, or registered.
func labelled(c rows.Certificate, text string) string {
	if c.Exploratory && !c.Rehearsal {
		return "Exploratory, with no seal: " + text
	}
	return Label(c.Rehearsal) + text
}

func finding(c rows.Certificate) string {
	switch {
	case c.Refused != nil:
		return "The run was refused: " + strings.TrimSuffix(string(*c.Refused), ".")
	case c.Halted != nil:
		return "The run stopped early, and has no ratio or verdict: " + strings.TrimSuffix(string(*c.Halted), ".")
	}
	return viewOf(c).answer(c)
}

func (kneeView) answer(c rows.Certificate) string {
	switch len(c.Arms) {
	case 1:
		return kneeAnswer(c)
	case 2:
		return ratioAnswer(c)
	}
	return rankingAnswer(c)
}

func kneeAnswer(c rows.Certificate) string {
	a := c.Arms[0]
	if a.Knee == nil {
		return "No knee: " + whyNoAnswer(c)
	}
	return fmt.Sprintf("Knee of %s: %.3f %s (%s, %s)%s", a.Name, a.Knee.Estimate, a.Knee.Unit, exactSpan(a.Knee.Lo, a.Knee.Hi), counted(len(a.Knees), "round"), atScale(c))
}

func ratioAnswer(c rows.Certificate) string {
	a, b := c.Arms[0].Name, c.Arms[1].Name
	switch r := c.KneeRatio; {
	case r == nil && c.KneeRatioBound != nil:
		return fmt.Sprintf("No knee ratio: %s; in every pair, %s over %s lay %s", whyNoAnswer(c), b, a, within(*c.KneeRatioBound))
	case r == nil:
		return "No knee ratio: " + whyNoAnswer(c)
	case r.Lo == nil:
		return fmt.Sprintf("Knee ratio, %s over %s: %.3f, with no interval (%d of the 3 pairs that one needs)", b, a, r.Estimate, r.Pairs)
	default:
		return fmt.Sprintf("Knee ratio, %s over %s: %.3f (%.4g%% %s, %d pairs)", b, a, r.Estimate, 100*r.Confidence, exactSpan(r.Lo, r.Hi), r.Pairs)
	}
}

func rankingAnswer(c rows.Certificate) string {
	r := c.Ranking
	if r == nil {
		return "No ranking: " + whyNoAnswer(c)
	}
	text := "No winner, and the best may be " + listed(r.MayBeBest, "or")
	if r.Best != nil {
		text = "Best: " + *r.Best
	}
	var ratios []string
	for _, v := range c.Comparisons {
		ratios = append(ratios, fmt.Sprintf("%s %.3f (%s)", v.Arm, v.Estimate, exactSpan(v.Lo, v.Hi)))
	}
	if len(ratios) > 0 {
		text += fmt.Sprintf("; knee ratios over %s: %s", c.Arms[0].Name, strings.Join(ratios, ", "))
	}
	return text + "; " + counted(len(c.Arms[0].Knees), "round")
}

func whyNoAnswer(c rows.Certificate) string {
	return *cmp.Or(c.KneeRatioReason, new("a knee was not found in every round"))
}

// exactSpan writes an interval as the receipt rounds it.
func exactSpan(lo, hi *float64) string {
	if lo == nil || hi == nil {
		return "no interval"
	}
	return "interval " + strings.Replace(rows.Bracket{Lo: lo, Hi: hi}.Span(), "..", " to ", 1)
}

func within(b rows.Bracket) string {
	lo, hi, _ := strings.Cut(b.Span(), "..")
	switch {
	case hi == "":
		return "above " + lo
	case lo == "":
		return "below " + hi
	}
	return "between " + lo + " and " + hi
}

// cautions must go wherever the result goes.
func cautions(c rows.Certificate) (list []string) {
	for _, f := range c.Flags {
		list = append(list, "Flag "+f.ID+": "+f.Text)
	}
	if c.Writeup != nil {
		for _, condition := range c.Writeup.Conditions {
			list = append(list, conditionLine(condition))
		}
	}
	return list
}
