package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pairsweep/pairsweep/rows"
)

// sameAnswers words the result, with why it is unknown or what it could not confirm.
func sameAnswers(c rows.Certificate) string {
	s := c.SameAnswers
	if s == nil {
		return ""
	}
	result := map[string]string{"same": "yes, on the few questions that were asked", "differ": "no, they differ"}[s.Result]
	return strings.TrimSpace("Same answers: " + cmp.Or(result, unknownWord) + ". " + s.Reason)
}

func answerComparisons(c rows.Certificate) section {
	if c.SameAnswers == nil || len(c.SameAnswers.Comparisons) == 0 {
		return section{}
	}
	s := section{
		title: Label(c.Rehearsal) + "Answers, against the cold ones of " + c.Arms[0].Name, source: "certificate.json: same_answers.comparisons",
		head: []string{"arm", "from", "result", "measure", "distance", "limit", "baseline's own", "compared", "confirmed", "note"},
		prose: []string{"By logprobs a distance is in nats a token. By text it is the share of an answer that follows its first differing word. " +
			"Confirmed counts the answers that the engine showed to be cold, or from its cache."},
	}
	for _, v := range c.SameAnswers.Comparisons {
		s.cells = append(s.cells, []string{
			v.Arm, v.From, v.Result, v.Measure, show("%.5f", v.Distance), show("%.5f", v.Limit), show("%.5f", v.Noise),
			fmt.Sprint(v.Compared), fmt.Sprintf("%d/%d", v.Confirmed, v.Questions), v.Reason,
		})
	}
	return s.without("")
}
