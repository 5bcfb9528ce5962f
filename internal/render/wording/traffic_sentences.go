package wording

// trafficSentences are those about chat, recorded messages, gateways and users.
func trafficSentences() table {
	return table{
		"flag.stream_buffered":              "The answers of {{.arms}} came in lumps, as they do behind a proxy that buffers. First tokens read late, and speed and stalls are unknown. Turn buffering off: for nginx, proxy_buffering off.",
		"flag.answers_short":                "{{.arms}} gave only {{.percent}}% of the planned output tokens, because it cannot be held to a length. It did less work than the trace asks for.",
		"flag.counts_unknown":               "The replies of {{.arms}} count no tokens. Their times stand, but nothing shows that prompts arrived whole or that answers had their length.",
		"flag.tokens_hidden":                "Most answers of {{.arms}} began with tokens that never showed, so its first tokens read late and its speed reads high.",
		"flag.several_servers":              "Several servers answer at the URL of {{.arms}}, so no counters were read. List them under fleet to have each one read.",
		"flag.cached_count_false":           "{{.arms}} reports even a fresh prompt as cached, as a decode server does with what its prefill server sent. Its hit rate is unknown.",
		"flag.speculation_on_made_up_words": "{{.arms}} decodes speculatively, and the prompts are made-up words. A draft guesses those far better or worse than real text, so the speed is not that of your traffic. Use recorded messages.",
		"flag.history_rewritten":            "{{.arms}} hit {{.percent}}% of its prompt tokens, where the text allows about {{.ceiling}}%. Sent one after the other, a turn found only {{.kept}}% of the one before it cached: the chat template rewrites history, as some do with reasoning.",
		"flag.work_differs":                 "The arms did different work, because the model chose the answers: {{.shares}}. Part of any difference comes from that.",

		"point.stream_buffered":              "Answers came in lumps, as they do behind a proxy that buffers. First tokens read late, and speed and stalls are unknown.",
		"point.answers_short":                "Answers were shorter than planned: the server cannot be held to a length.",
		"point.counts_unknown":               "The replies count no tokens, so speed is unknown, and nothing shows that prompts arrived whole.",
		"point.tokens_hidden":                "Most answers began with tokens that never showed, so first tokens read late and speed reads high.",
		"point.several_servers":              "Several servers answer at this URL, so no counters were read. In a protocol, list them under fleet.",
		"point.cached_count_false":           "The engine reports even a fresh prompt as cached, so its hit rate is unknown.",
		"point.speculation_on_made_up_words": "The engine decodes speculatively, and a draft guesses made-up words far better or worse than real text.",
		"point.history_rewritten":            "Hits are far under the ceiling, because the chat template rewrites history.",

		"void.speed_unknown": "the SLO limits speed or stalls, and those are unknown: {{if .buffered}}the answers came in lumps{{else}}the replies count no tokens{{end}}",

		"cache.fresh_reads_cached": "the engine's count is not one of hits: it reported {{.tokens}} tokens of a fresh prompt as cached",

		"caveat.recorded_traffic": "The result on other traffic: it is one slice of {{.requests}} recorded requests. Their ceiling is an estimate from the text.",
		"caveat.turns_left_out":   "The result for the longest conversations: {{.turns}} turns were left out, since their conversations had passed {{.tokens}} tokens.",
		"caveat.natural_answers":  "The result at the recorded answer lengths: the model ended each answer itself, within {{.tokens}} tokens.",
		"caveat.thinks_drawn":     "The result for your users' own pace: the trace gives no length for {{if eq .drawn .waits}}its waits{{else}}{{.drawn}} of its {{.waits}} waits{{end}}, so those were drawn at random, with a mean of {{.mean}}.",
		"caveat.thinks_capped":    "The result for the real think times: {{.capped}} of {{.waits}} waits were capped at {{.limit}}, which packs the cache differently.",
		"caveat.live_history":     "That the arms did the same work: later turns carried each engine's own replies, cut to leave room for any recorded tool calls.",
		"caveat.users_traffic":    "The result on other traffic: users played {{.conversations}} conversations again and again. One whose turn failed left that conversation, and began another.",
	}
}
