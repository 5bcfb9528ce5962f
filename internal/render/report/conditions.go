package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/writeup"
	"github.com/pairsweep/pairsweep/rows"
)

func conditionLine(c rows.Condition) string {
	var parts []string
	if c.Text != "" {
		parts = append(parts, c.Text)
	}
	if c.Beside != "" {
		parts = append(parts, "quote it only beside "+c.Beside)
	}
	return "Condition on " + c.Figure + ": " + strings.Join(parts, "; ")
}

// conditionNeeds is what a page must have wherever it quotes the condition's figure.
func conditionNeeds(c *rows.Certificate, condition rows.Condition) (needs []writeup.Need) {
	if condition.Text != "" {
		needs = append(needs, writeup.Need{Label: "Condition", Text: condition.Text})
	}
	if condition.Beside == "" {
		return needs
	}
	other := writeup.Need{Label: "Figure " + condition.Beside, Quotes: true, Unit: unitOf(condition.Beside)}
	other.Value, other.Text = math.Inf(1), "this run does not have it, so neither may be quoted" // no number is infinite
	if value := judge.Figure(c, condition.Beside); value != nil {
		other.Value, other.Text = *value, strconv.FormatFloat(math.Round(*value*1e4)/1e4, 'f', -1, 64)
	}
	return append(needs, other)
}
