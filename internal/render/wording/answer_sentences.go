package wording

import "github.com/pairsweep/pairsweep/rows"

// answerSentences are those about same_answers.
func answerSentences() table {
	return table{
		"flag.answers_differ": `The answers of {{.arms}} {{if eq .from "cache"}}from the cache {{end}}differ from the cold answers of {{.baseline}}: ` +
			`{{if eq .measure "text"}}the texts lie {{.distance}} apart on a scale from 0 to 1{{else}}their log-probabilities lie {{.distance}} nats a token apart{{end}}, and the limit is {{.limit}}. ` +
			`Check {{if eq .from "cache"}}the prefix cache and its KV type{{else}}the weights, the precision and the chat template{{end}} before trusting the speed.`,

		"answers.never_asked":         "{{.arm}} was not asked the questions before the run ended. Run again with --resume.",
		"answers.nothing_to_compare":  "The only arm does not use its cache, so there is nothing to set its answers against.",
		"answers.question_failed":     "A question to {{.arm}} failed ({{if .status}}status {{.status}}{{else}}{{.outcome}}{{end}}). The run's log in private/ has the error.",
		"answers.questions_timed_out": "{{.arm}} did not answer the questions within {{.timeout}}. Raise same_answers.timeout.",
		"answers.questions_too_long":  "The questions do not fit the {{.tokens}} tokens that {{.arm}} takes. Raise its context, or lower same_answers.passages.",
		"answers.routes_differ":       "{{.arm}} and {{.baseline}} were asked on different routes, so their prompts were not the same. Set workload.route.",
		"answers.too_short":           "The answers of {{.arm}} were empty or under four words to half of the questions or more, which is too little to compare. A chat model may need workload.route: chat.",
		"answers.constant":            "{{.arm}} gave much the same answer to every question, or one word over and over, so agreeing with it shows nothing. Check that it serves a real model.",
		"answers.cut_short":           "{{.arm}} and {{.baseline}} began alike, but several answers of one stopped under half way. Check their stop tokens and limits.",
		"answers.baseline_noisy":      "{{.baseline}} answered so differently when asked twice that a real difference could hide in that. Check that it samples greedily and has no other clients.",
		"answers.parted_early":        "The answers of {{.arm}} parted from the baseline's so early that only {{.tokens}} tokens could be compared.",
		"answers.hits_unconfirmed":    "An arm reported no cache hit for most repeats, so its answers from the cache may not have been tried. Have it report cached tokens or, if its cache has large blocks, raise same_answers.passages.",
		"answers.cold_unconfirmed":    "Not every cold answer is known to have been cold: an engine reported a hit, or reports no cached tokens.",
	}
}

func walkAnswers(v visitor, s *rows.SameAnswers) {
	if s == nil {
		return
	}
	v.one("answers", &s.Reason, &s.ReasonCode)
	for i := range s.Comparisons {
		v.one("answers", &s.Comparisons[i].Reason, &s.Comparisons[i].ReasonCode)
	}
}
