package wording

import (
	"maps"
	"strings"
)

// current is this build's sentence for each code. Any of them may be reworded, and no stored run minds.
func current() table { return forArms(2) }

// Round is what one boot of every arm is called.
func Round(arms int) string {
	if arms == 2 {
		return "pair"
	}
	return "round"
}

// forArms is current as a run of this many arms says it.
func forArms(arms int) table {
	t, ratioToo := runSentences(), " The ratio may be off too."
	for _, more := range []table{trafficSentences(), answerSentences(), fleetSentences()} {
		maps.Copy(t, more)
	}
	if arms == 1 {
		maps.Copy(t, oneArmSentences())
		ratioToo = ""
	}
	for key, text := range t {
		t[key] = strings.ReplaceAll(strings.ReplaceAll(text, "{round}", Round(arms)), "{ratio too}", ratioToo)
	}
	return t
}

// oneArmSentences stand in for those that speak of a comparison.
func oneArmSentences() table {
	return table{
		"caveat.no_interval":       "How far the knee may be off: under {{.least}} rounds there is no interval.",
		"caveat.few_pairs":         "The knee to within a few percent: {{.pairs}} rounds give a wide interval, which assumes that their scatter is normal.",
		"caveat.other_slo":         "The load under another SLO: a knee depends on its limits.",
		"caveat.these_processes":   "That another start of this engine would read the same: the interval speaks only of the process that was running.",
		"caveat.typical_schedules": "The knee on an unusual schedule: the rounds ran on schedules that the pilot's model found typical, and the interval allows for that model's error.",
		"caveat.live_history":      "The result on the recorded replies: later turns carried the engine's own.",
		"flag.scale_changes_reuse": "The trace was shrunk or cut to fit the budget, and that changed its hit rate: {{.served_percent}}% as served, and {{.full_percent}}% at full length. A larger budget shrinks it less.",
	}
}

func runSentences() table {
	return table{
		"flag.bridge_collision":           "Cache hits were above what the prompts allow, so the result is not evidence about this workload. Look for something on the way that adds to the prompts or caches the answers.",
		"flag.control_failed":             "An arm that should reuse nothing showed cache hits. Check that its cache is really off.",
		"flag.engine_crashed":             "An engine crashed, restarted or hung under load. That point failed, and the run went on with a new boot. A booted engine's log is in private/.",
		"flag.pairs_redone":               "{{if .for_voids}}A {round} was done again because its points were void ({{.for_voids}} in all).{{else}}The run was resumed.{{end}} {{.points}} points of {round}s that were cut short are in the rows and do not count.",
		"flag.models_differ":              "The arms name different models ({{.models}}), so a difference may come from the models and not from the engines.",
		"flag.voids_one_sided":            "{{.voids}} of the {{.of}} void points were those of {{.arm}}. If that arm caused them, the points that were kept flatter it.",
		"flag.traffic_unchecked":          "No token totals could be read from {{.arms}}, so nothing shows that it had no other clients, or that its replies count truly.",
		"flag.engine_changed":             "{{.arm}} was not the same engine throughout: {{.changes}}.",
		"flag.stopped_without_knee":       "The run stopped after {{.pairs}} of {{.registered}} {round}s, because a knee lay outside the search and more {round}s could give no answer. Change {{if .users}}sweep.max_users{{else}}sweep.max_qps, sweep.min_qps{{end}} or the SLO, which takes a new seal.",
		"flag.fleet_resized":              "A fleet did not have the same number of servers throughout, so its knees are not all of one fleet.",
		"flag.precision_differs":          "The arms differ in {{with .weights}}weight quantisation ({{.}}){{end}}{{if and .weights .kv_type}} and {{end}}{{with .kv_type}}KV type ({{.}}){{end}}.",
		"flag.parity_failed":              "The arms did not take the same prompts alike, so no comparison of them stands: {{.findings}}.",
		"flag.first_tokens_unscored":      "First tokens are not scored: rule {{.rule}}, the check of the client's clock, was not confirmed.",
		"flag.tokens_differ":              "The arms counted the same prompts differently, by over 1%: their tokenizers or templates differ, and so does their work.",
		"flag.idle_misses":                "Even with no load, the longest prompts use over half of the misses that the SLO allows, so a knee measures those prompts and not the load. Loosen slo.ttft.",
		"flag.short_points":               "A load was held for under ten times as long as a typical request takes, too short to show a slow build-up, so a knee may read a few percent high. Use more requests, or a larger budget.",
		"flag.backlog_left":               "At a knee the engine completed requests at under 85% of the offered rate: much work was left when sending ended, so it may not sustain that rate for longer. Use more requests, or a larger budget.",
		"flag.knee_from_errors":           "At a knee most misses were failed requests, not slow ones. The table of points has the failures, at the lowest load that failed.",
		"flag.ragged_ladder":              "A higher rate passed where a lower one failed, so the knee's range was widened to hold both. Look for other work on the machine, or use more requests.",
		"flag.knee_too_short":             "{{if .arms}}The knee of {{.arms}} did not last on a point of {{.requests}} requests, so it may read over 5% too high.{{else if .load_percent}}A knee lies at {{.load_percent}}% of its engine's top rate, where latency rises so slowly that points of under {{.least}} requests can read it over 5% off.{{else}}The points were too short for a queue to build up, so a knee may read about {{.model_percent}}% too high.{{end}}{ratio too} Use more requests or repeats, or a larger budget.",
		"flag.knee_unconfirmed":           "No load was held for {{.least}} requests or more, so nothing shows that the knee lasts. On a short point it can read a tenth or more too high. Use a larger budget, or more requests.",
		"flag.knee_drifted":               "The knee of {{.arm}} moved from about {{.from}} to {{.to}} {{.unit}} during the run, so its mean says little of what it will sustain later. Look for heat, other work on the machine, or a store that slows as it fills, such as llama.cpp's --cache-ram.",
		"flag.saturation_unknown":         "An engine's top rate could not be measured: it failed requests at every concurrency, or was never full. Its knee rests on the SLO alone, and may be above the rate that it can keep up with.",
		"flag.scale_changes_reuse":        "At the lengths and the number of requests that this run had, its ratio may be over 2 percentage points from that of the real traffic. The hit rate is {{.served_percent}}% as served and {{.full_percent}}% at full length, for which the pilot's model gives ratios of {{.served_ratio}} and {{.full_ratio}}.{{if .short}} But on so few requests a ratio depends on which of them hit.{{end}} A larger budget comes closer.",
		"flag.slice_differs":              "By the pilot's model, a request of this slice takes {{.work}} times the work of the trace's mean one. So a knee here is about {{.knee}} times that of the whole trace. A larger budget runs more of it.",
		"flag.knee_by_trend":              "At {{.knees}} of {{.of}} knees the failing point had met its SLO, and failed only because its wait seemed to grow. On a short point that is often a passing burst.",
		"flag.backlog_behind_first_token": "At {{.knees}} of {{.of}} knees whole answers took longer and longer at the passing rate, by up to {{.slope}} s a second. The engine may not have been keeping up, so those knees may read high.",
		"flag.scale_unchecked":            "Blocks of {{.trace_block}} tokens were served as {{.block}}, and nothing checked that the cache was shrunk with them. The hit rate, and any gain from it, may be higher than at full length.",
		"flag.warmup_unsettled":           "Latency was still moving when a warm-up ended, so the first points of that boot may read slow.",

		"flag.cards_differ":     "The arms are on different numbers of cards ({{.cards}}), so a ratio of their loads is not one for equal hardware.",
		"flag.cards_changed":    "{{.arms}} was not found on the same number of cards in every boot, so no ratio for each card is given.",
		"flag.slowdown_differs": "The cards slowed themselves more under one arm than another ({{.shares}} of samples), so part of any difference may be heat or power. Memory can be too hot while the core is cool: give the cards more air, or lower their power limit.",
		"flag.card_slowed":      "The cards slowed themselves ({{.shares}} of samples), so cooler ones may sustain more. Memory can be too hot while the core is cool: give the cards more air, or lower their power limit.",

		"cell.thin":                 "It has {{.requests}} good requests, and a cell needs {{.least}}.",
		"cell.unsteady":             "Its first tokens climb or scatter from run to run: {{.runs}} ms.",
		"cell.unsteady_speed":       "Its speed climbs or scatters from run to run: {{.runs}} tokens/s.",
		"cell.early_stop":           "{{.answers}} of its {{.requests}} answers stopped early. Their first tokens stand, and its speed spread is not a speed spread.",
		"cell.failed_requests":      "{{.requests}} of its requests failed, and its figures cover the rest alone.",
		"cell.void_runs":            "{{.runs}} of its scored runs were void, and are left out.",
		"cell.not_for_headline":     "{{.reason}}",
		"cell.first_token_unscored": "Its first tokens are not scored: rule {{.rule}} was not confirmed.",

		"void.run_stopped":        "the run stopped during the point",
		"void.client_limit":       "pairsweep ran out of open files or ports",
		"void.sent_late":          "pairsweep sent late: send lag p99 is {{.p99_ms}} ms, over max_send_lag of {{.limit}}",
		"void.read_late":          "pairsweep read late: read lag p99 is {{.p99_ms}} ms, over max_send_lag of {{.limit}}",
		"void.other_traffic":      "the engine served tokens that this point did not send: someone else is using it",
		"void.bridge_collision":   "cache hits are above what the prompts allow",
		"void.control_failed":     "the arm's cache is meant to be off, and it shows hits",
		"void.stopped_too_soon":   "the point stopped while it could still meet its SLO",
		"void.paused":             "pairsweep stood still for {{.ms}} ms",
		"void.turned_away":        "{{.requests}} requests were turned away ({{.causes}}); the point is repeated, and fails if that recurs",
		"void.usage_contradicted": "the replies claim {{.claimed}} {{.tokens}} tokens, and the engine's own counter rose by {{.counted}}",
		"void.answers_empty":      "{{.empty}} of {{.answers}} answers count tokens and have no text",
		"void.fault":              "{{.kind}}",

		"cache.no_request_completed":    "no request completed",
		"cache.no_complete_point":       "no point had all of its requests complete",
		"cache.above_ceiling":           "{{.hits}} tokens hit, and the prompts allow {{.ceiling}}",
		"cache.recounted":               "the query counter rose by {{.queries}} for {{.prompt}} prompt tokens: the engine counted waiting requests again, so its counters' rate is not used",
		"cache.replies_against_counter": "the replies report {{.replies}} cached tokens and the hit counter rose by {{.counter}}",
		"cache.no_count":                "the engine gave no cached-token count for these requests",
		"cache.no_oracle":               "no hits were seen that the prompts rule out, but the oracle cannot predict each request for this cache, for recorded messages or for users",
		"cache.against_oracle":          "{{.hits}} tokens hit, and the oracle predicts {{.oracle}} for requests served one at a time",

		"pooled.cache": "{{if ne .points_alike .points}}in {{.points_alike}} of {{.points}} points, of which the first is point {{.first_point}}, {{end}}{{.why}}",

		"ratio.hit_rate_run":      "a hit-rate run does not look for a knee",
		"ratio.shared_prompt_run": "a shared-prompt bench looks for no knee",
		"ratio.run_unfinished":    "the run did not finish: it has {{.pairs}} of the {{.registered}} registered {round}s",
		"ratio.needs_new_run":     "under these limits a knee lies outside the loads that were measured, so they need a new run",
		"ratio.work_differs":      "the arms did different work: {{.arm}} delivered {{.percent}}% of the planned output tokens and {{.other_arm}} {{.other_percent}}%",
		"ratio.nothing_failed":    "in {round} {{.pair}} {{.arm}} kept its SLO at every rate that was tried, up to {{.qps}} requests/s",
		"ratio.nothing_passed":    "in {round} {{.pair}} {{.arm}} missed its SLO at every rate that was tried, down to {{.qps}} requests/s",
		"ratio.all_users_served":  "in {round} {{.pair}} {{.arm}} served all {{.users}} users that sweep.max_users allows: raise that, or tighten the SLO",
		"ratio.no_user_served":    "in {round} {{.pair}} {{.arm}} missed the SLO with a single user: loosen it",
		"ratio.not_two_arms":      "that figure is for two arms, and this run has {{.arms}}",
		"ratio.unresolved":        "in {round} {{.pair}} the knee of {{.arm}} was not found: its points were void again and again, or a higher rate passed where a lower one failed",

		"verdict.run_refused":            "the run was refused",
		"verdict.run_unfinished":         "the run did not finish",
		"verdict.needs_new_run":          "under these limits a knee lies outside the loads that were measured, so they need a new run",
		"verdict.bridge_collision":       "cache hits were above what the prompts allow, so the run is not evidence about the trace",
		"verdict.no_parity":              "it compares arms that were not shown to count the same prompts alike: see parity.json",
		"verdict.depends_on_no_rule":     "it depends on {{.rule}}, which is not a rule",
		"verdict.depends_on_unconfirmed": "it depends on {{.rule}}, which is {{.verdict}}",
		"verdict.invalid":                "its expression cannot be evaluated",
		"verdict.not_finite":             "its arithmetic has no finite result, as in a division by zero",
		"verdict.figure_unknown":         "the run has no value for {{.figures}}",
		"verdict.both_branches":          "both its confirmed and its refuted branch hold",

		"parity.no_runs":       "{{.arm}} has no runs: {{.refusal}}",
		"parity.prefix_counts": "{{.arm}} counted {{.tokens}} tokens in the shared prompt, and {{.other_arm}} {{.other_tokens}}",
		"parity.prompts_cut":   "{{.arm}} cut {{.prompts}} prompts of point {{.point}}",
		"parity.prompt_counts": "{{.arm}} counted {{.tokens}} prompt tokens in point {{.point}}, and {{.other_arm}} {{.other_tokens}} in point {{.other_point}}, which should have the same bytes",

		"caveat.rehearsal":         "Anything about a real engine or GPU: this is a REHEARSAL on the simulated engine.",
		"caveat.no_seal":           "That the rules were fixed beforehand: the protocol had no seal.",
		"caveat.no_block_ids":      "Anything about the trace's reuse: it has no block ids, so its prompts were made to share nothing.",
		"caveat.prompts_scaled":    "The result at the trace's real prompt lengths: each block of {{.trace_block}} tokens was served as {{.block}}.",
		"caveat.answers_capped":    "The result at the trace's real answer lengths: {{.capped}} of {{.requests}} answers were capped at {{.tokens}} tokens.",
		"caveat.answers_scaled":    "The rate at the trace's real answer lengths: each answer was shortened to {{.percent}}% of its own.",
		"caveat.reuse_thinned":     "The hit rate of another cache: {{.blocks}} blocks lost their reuse, as they would in a cache of {{.tokens}} tokens at full length.",
		"caveat.these_processes":   "That another start of these engines would read the same: the arms took turns, and the interval speaks only of the processes that were running.",
		"caveat.typical_schedules": "The ratio on an unusual schedule: the {round}s ran on schedules that the pilot's model found typical, and the interval allows for that model's error.",
		"caveat.overlong":          "The result for the longest requests: {{.skipped}} were skipped and {{.clipped}} clipped.",
		"caveat.other_traffic":     "The result on other traffic: it is one slice of {{.requests}} requests, with made-up words and {{.arrivals}} arrivals.",
		"caveat.one_model":         "The result for any other model: one was measured.",
		"caveat.several_models":    "That the difference comes from the engines: the arms name different models.",
		"caveat.answer_quality":    "That the arms give answers of equal quality: their weight quantisation or KV type differs.",
		"caveat.one_boot":          "That the result holds from boot to boot: each arm was booted once, and its cells ran in one order.",
		"caveat.closed_loop":       "Any sustainable rate: a closed loop sends a request only when another has ended.",
		"caveat.log_counts":        "Why a cell was slow or fast: log counts say what happened, and not what caused it.",
		"caveat.one_shared_prompt": "The result for another prompt length, or for real questions: there was one shared prompt, and the questions were made-up words.",
		"caveat.never_restarted":   "That the result holds from boot to boot: an engine given by URL was never restarted, so the interval leaves that scatter out.",
		"caveat.reuse_defeated":    "What turning the cache off would do: reuse was defeated with unique prompts while the cache kept running.",
		"caveat.no_hit_rate":       "That the cache explains the result: an arm has no hit rate.",
		"caveat.no_interval":       "Any difference between the arms: under {{.least}} {round}s there is no interval, and the run is a consistency check.",
		"caveat.few_pairs":         "A small difference: {{.pairs}} {round}s give a wide interval, which assumes that their scatter is normal.",
		"caveat.odd_pairs":         "That slow drift cancelled: with {{.pairs}} {round}s one arm went first more often.",
		"caveat.other_slo":         "The ratio under another SLO, or the ratio of the engines' speeds: a knee depends on its limits.",
		"caveat.no_gpu_checked":    "What hardware ran it, or that nothing else was using that: no GPU was checked.",

		"attempts.note": "Self-reported: the list comes from a ledger on the author's machine, which the author could have edited.",

		"note.tokenizer_unstated":      "The router's tokenizer backend was not stated.",
		"note.tokens_estimated":        "The router estimates a token as four bytes, and those are not the servers' tokens.",
		"note.block_unchecked":         "The router's block size was not checked against the servers'.",
		"note.blocks_differ":           "The router's block is {{.router}} tokens, and the servers' {{.servers}}.",
		"note.connector_unknown":       "Prefill and decode are apart, and only the connector {{.connector}} is known to report the prefiller's cached tokens, so the comparison is unavailable.",
		"note.partial":                 "During the window {{.name}} {{.change}}, so the sums are partial.",
		"note.recounted":               "The servers' queries rose by more than their prompt tokens: they counted waiting requests again, and their share is not used.",
		"note.nothing_to_compare":      "There are no two shares to compare.",
		"note.cohorts_differ":          "The denominators differ, so the shares are over different requests, and the gap is not index error. Join per-request files, or send a bounded load alone.",
		"note.matched_by_construction": "Matched by construction: {{.requests}} requests were sent, predicted and answered, and no others.",
		"note.in_flight_allowed":       "The denominators differ, which could move the gap by {{.points}} points. The verdict is the same either way.",
		"note.in_flight_decides":       "The denominators differ, which could move the gap by {{.points}} points and change the verdict. Take a longer window.",
		"note.totals_differ":           "The servers counted {{.queries}} queries, and the responses {{.input}} input tokens.",
		"note.responses_lower":         "The responses report less reuse than the servers count: a server may lack its cached-token details flag.",
		"note.responses_higher":        "The responses report more reuse than the servers count: some may come from an external cache tier.",
		"note.miscounted":              "The router and the servers counted {{.prompts}} of the matched prompts differently.",
		"note.too_few_tokens":          "{{.tokens}} tokens are too few for a verdict, which takes {{.least}}.",
		"note.one_dominates":           "One request may hold {{.largest}} of the {{.tokens}} tokens, which is too much of them for a verdict.",
		"note.sizes_unknown":           "The sizes of single requests are not known, so one could dominate.",

		"lead.workload":        "The workload: `pairsweep oracle` shows how much reuse its trace holds.",
		"lead.evicted":         "Blocks that were evicted after the request was routed.",
		"lead.stale_pods":      "Stale pods in the router's index.",
		"lead.removals_lost":   "Removal events that were lost.",
		"lead.salts":           "Cache salts that the router does not see.",
		"lead.block_size":      "The router's block size against the servers'.",
		"lead.subscribers":     "The router's event subscribers against the number of servers{{range pairs .subscribers}}; {{.Name}} has {{.Value}} for {{$.servers}}, counting any that are still retrying{{end}}.",
		"lead.stores_lost":     "Store events that were lost.",
		"lead.render_failures": "Prompts that the router failed to render.",

		"share.no_tokens":        "no tokens were counted in the window",
		"share.no_counters":      "no server's cache counters were read",
		"share.no_router":        "no router's metrics were read",
		"share.no_metric":        "the router has no {{.metric}}: its version or its plugins may lack it",
		"share.no_details":       "no response had cached-token details: start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report",
		"share.decoder_counts":   "with this connector the responses may hold the decoder's cached tokens",
		"share.plugin_silent":    "the plugin that was named made no prediction; these did: {{.plugins}}",
		"share.several_plugins":  "several plugins made predictions, so name one: {{.plugins}}",
		"share.roles_unlabelled": "prefill and decode are apart, and the router's metrics do not tell the two roles apart",
		"share.no_prefiller":     "prefill and decode are apart, and no server is marked as a prefiller",

		"fault.unreadable":         "the engine looks healthy, and after the point {{.error}}",
		"fault.still_busy":         "the engine still had requests {{.timeout}} after the point",
		"fault.start_time_changed": "the engine's start time changed during the point",
		"fault.fleet_size":         "{{.answered}} servers answered before the point, and {{.read_back}} when the fleet was read back",
		"fault.server_changed":     "{{.server}} {{.change}} during the point",
		"fault.server_silent":      "{{.server}} stopped answering during the point",
	}
}
