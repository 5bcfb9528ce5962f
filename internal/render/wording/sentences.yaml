# The sentence for each code, by the kind of code and its id. Reword any of them freely: verify compares codes.
#
# Each is a Go text/template over the code's values. It may also call:
#   round    "pair" in a run of two arms, and otherwise "round"
#   oneArm   whether the run has a single arm
#   pairs    which splits a value such as "a=1, b=2" into items with a Name and a Value

# Flags of a run.
flag:
  bridge_collision: >-
    Cache hits were above what the prompts allow, so the result is not evidence about this workload. Look for something
    on the way that adds to the prompts or caches the answers.
  control_failed: An arm that should reuse nothing showed cache hits. Check that its cache is really off.
  engine_crashed: >-
    An engine crashed, restarted or hung under load. That point failed, and the run went on with a new boot. A booted
    engine's log is in private/.
  pairs_redone: >-
    {{if .for_voids}}A {{round}} was done again because its points were void ({{.for_voids}} in all).{{else}}The run was
    resumed.{{end}} {{.points}} points of {{round}}s that were cut short are in the rows and do not count.
  models_differ: >-
    The arms name different models ({{.models}}), so a difference may come from the models and not from the engines.
  voids_one_sided: >-
    {{.voids}} of the {{.of}} void points were those of {{.arm}}. If that arm caused them, the points that were kept
    flatter it.
  traffic_unchecked: >-
    No token totals could be read from {{.arms}}, so nothing shows that it had no other clients, or that its replies
    count truly.
  engine_changed: >-
    {{.arm}} was not the same engine throughout: {{.changes}}.
  stopped_without_knee: >-
    The run stopped after {{.pairs}} of {{.registered}} {{round}}s, because a knee lay outside the search and more
    {{round}}s could give no answer. Change {{if .users}}sweep.max_users{{else}}sweep.max_qps, sweep.min_qps{{end}} or
    the SLO, which takes a new seal.
  fleet_resized: A fleet did not have the same number of servers throughout, so its knees are not all of one fleet.
  precision_differs: >-
    The arms differ in {{with .weights}}weight quantisation ({{.}}){{end}}{{if and .weights .kv_type}} and
    {{end}}{{with .kv_type}}KV type ({{.}}){{end}}.
  parity_failed: >-
    The arms did not take the same prompts alike, so no comparison of them stands: {{.findings}}.
  first_tokens_unscored: >-
    First tokens are not scored: rule {{.rule}}, the check of the client's clock, was not confirmed.
  tokens_differ: >-
    The arms counted the same prompts differently, by over 1%: their tokenizers or templates differ, and so does their
    work.
  idle_misses: >-
    Even with no load, the longest prompts use over half of the misses that the SLO allows, so a knee measures those
    prompts and not the load. Loosen slo.ttft.
  short_points: >-
    A load was held for under ten times as long as a typical request takes, too short to show a slow build-up, so a knee
    may read a few percent high. Use more requests, or a larger budget.
  backlog_left: >-
    At a knee the engine completed requests at under 85% of the offered rate: much work was left when sending ended, so
    it may not sustain that rate for longer. Use more requests, or a larger budget.
  knee_from_errors: >-
    At a knee most misses were failed requests, not slow ones. {{with .percent}}Bursts meet a limit before the mean load
    does, so the interval is {{.}}% wider. {{end}}The table of points has the failures.
  ragged_ladder: >-
    A higher rate passed where a lower one failed, so the knee's range was widened to hold both. Look for other work on
    the machine, or use more requests.
  knee_too_short: >-
    {{if .arms}}The knee of {{.arms}} did not last on a point of {{.requests}} requests, so it may read over 5% too
    high.{{else if .load_percent}}A knee lies at {{.load_percent}}% of its engine's top rate, where latency rises so
    slowly that points of under {{.least}} requests can read it over 5% off.{{else}}The points were too short for a
    queue to build up, so a knee may read about {{.model_percent}}% too high.{{end}}{{if not oneArm}} The ratio may be
    off too.{{end}} Use more requests or repeats, or a larger budget.
  knee_unconfirmed: >-
    No load was held for {{.least}} requests or more, so nothing shows that the knee lasts. On a short point it can read
    a tenth or more too high. Use a larger budget, or more requests.
  knee_drifted: >-
    The knee of {{.arm}} moved from about {{.from}} to {{.to}} {{.unit}} during the run, so its mean says little of what
    it will sustain later. Look for heat, other work on the machine, or a store that slows as it fills, such as
    llama.cpp's --cache-ram.
  saturation_unknown: >-
    An engine's top rate could not be measured: it failed requests at every concurrency, or was never full. Its knee
    rests on the SLO alone, and may be above the rate that it can keep up with.
  scale_changes_reuse: >-
    {{if oneArm -}}
    The trace was shrunk or cut to fit the budget, and that changed its hit rate: {{.served_percent}}% as served, and
    {{.full_percent}}% at full length. A larger budget shrinks it less.
    {{- else -}}
    At the lengths and the number of requests that this run had, its ratio may be over 2 percentage points from that of
    the real traffic. The hit rate is {{.served_percent}}% as served and {{.full_percent}}% at full length, for which
    the pilot's model gives ratios of {{.served_ratio}} and {{.full_ratio}}.{{if .short}} But on so few requests a ratio
    depends on which of them hit.{{end}} A larger budget comes closer.
    {{- end}}
  slice_differs: >-
    By the pilot's model, a request of this slice takes {{.work}} times the work of the trace's mean one. So a knee here
    is about {{.knee}} times that of the whole trace. A larger budget runs more of it.
  poor_twin: >-
    The twin of {{.arm}} missed a request's latency by {{.percent}}% at the median, so the interval is that much wider,
    and its curve and costs are rough. The engine may scale or schedule in a way that the twin lacks. A larger budget
    leans on the twin less.
  cache_size_unknown: >-
    The points were too short to show the size of the cache, the pool or the slots of {{.arm}}, so the interval is
    {{.percent}}% wider, to span what they leave open. A larger budget narrows it.
  hold_differed: >-
    The long point of {{.arm}} put its knee {{.percent}}% from where its rounds did, so the interval holds both.
  engine_pauses: >-
    {{.arm}} stood still {{.pauses}} times, for {{.paused_percent}}% of the time, and its knee is for an engine that goes
    on doing so. So few pauses leave their rate open, which widens the interval by {{.percent}}%. Look for other work on
    the machine, garbage collection or a model that reloads.
  engine_grew: >-
    {{.arm}} got stronger during the run, as behind an autoscaler, or when other work on its machine ends. Its first rounds
    ({{.rounds}} of them) put its knee at {{.knee}} {{.unit}}, and do not count for any arm. The result is for its later state.
    It may grow further, so the interval is {{.percent}}% wider above.
  rate_limit_unsettled: >-
    {{.arm}} turned requests away as a rate limit does, but too few to show its rate. The interval is up to {{.percent}}% wider, to
    span the rates that fit. A larger budget narrows it.
  speed_changed: >-
    The speed of {{.arm}} changed between rounds: the fastest was {{.times}} times the slowest. Its interval reaches down
    to the slowest. Look for heat, other work on the machine, or a store that slows as it fills.
  speed_unsteady: >-
    The speed of {{.arm}} changed between rounds: the fastest was {{.times}} times the slowest, so it has no one capacity.
    Look for other work on its machine, and run again.
  too_uncertain: >-
    The run shows only that the knee of {{.arm}} lies between {{.lo}} and {{.hi}} {{.unit}}. Run again with a larger
    budget, on a quiet machine.
  wait_outside_engine: >-
    On point {{.point}} a first token of {{.arm}} took {{.ms}} ms on average, and the engine's own queue and prefill only
    {{.inside_ms}} ms. The wait lies outside its scheduler: look for a busy host, a slow front end or a proxy.
  outages_repeated: >-
    {{.arm}} turned requests away on {{.points}} points, and not when those were repeated, so the points that count would
    flatter it. Look for what makes it unavailable.
  slower_serves_more: >-
    {{.arm}} holds more users than {{.other_arm}} only because it is slower, and users who wait send less. With as many
    users a token takes it {{.ms}} ms against {{.other_ms}}, and at their knees it completes {{.turns}} turns a second
    against {{.other_turns}}. Tighten slo.tpot, or compare them by rate.
  drafts_uncounted: >-
    {{.arm}} decodes speculatively and does not count its drafts. The prompts are made-up words, which a draft guesses far
    better or worse than real text, so nothing bounds its speed on your traffic. Use recorded messages.
  answers_extended: >-
    {{.arm}} ended its answers at {{.answers_percent}}% of the trace's lengths, and on those its knee was {{.knee}}
    {{.unit}}. The knee that is given is its twin's for answers of full length, and {{.percent}}% less certain for that.
  knee_by_trend: >-
    At {{.knees}} of {{.of}} knees the failing point had met its SLO, and failed only because its wait seemed to grow.
    On a short point that is often a passing burst.
  backlog_behind_first_token: >-
    At {{.knees}} of {{.of}} knees whole answers took longer and longer at the passing rate, by up to {{.slope}} s a
    second. The engine may not have been keeping up, so those knees may read high.
  scale_unchecked: >-
    Blocks of {{.trace_block}} tokens were served as {{.block}}, and nothing checked that the cache was shrunk with
    them. The hit rate, and any gain from it, may be higher than at full length.
  warmup_unsettled: Latency was still moving when a warm-up ended, so the first points of that boot may read slow.
  cards_differ: >-
    The arms are on different numbers of cards ({{.cards}}), so a ratio of their loads is not one for equal hardware.
  cards_changed: >-
    {{.arms}} was not found on the same number of cards in every boot, so no ratio for each card is given.
  slowdown_differs: >-
    The cards slowed themselves more under one arm than another ({{.shares}} of samples), so part of any difference may
    be heat or power. Memory can be too hot while the core is cool: give the cards more air, or lower their power limit.
  card_slowed: >-
    The cards slowed themselves ({{.shares}} of samples), so cooler ones may sustain more. Memory can be too hot while
    the core is cool: give the cards more air, or lower their power limit.
  stream_buffered: >-
    The answers of {{.arms}} came in lumps, as they do behind a proxy that buffers. First tokens read late, and speed
    and stalls are unknown. Turn buffering off: for nginx, proxy_buffering off.
  answers_short: >-
    {{.arms}} gave only {{.percent}}% of the planned output tokens, because it cannot be held to a length. It did less
    work than the trace asks for.
  counts_unknown: >-
    The replies of {{.arms}} count no tokens. Their times stand, but nothing shows that prompts arrived whole or that
    answers had their length.
  tokens_hidden: >-
    Most answers of {{.arms}} began with tokens that never showed, so its first tokens read late and its speed may
    read high.
  several_servers: >-
    Several servers answer at the URL of {{.arms}}, so no counters were read. To have each one read, name it
    with --server, or under fleet in a protocol.
  cached_count_false: >-
    {{.arms}} reports even a fresh prompt as cached, as a decode server does with what its prefill server sent. Its hit
    rate is unknown.
  speculation_on_made_up_words: >-
    {{.arms}} decodes speculatively, and the prompts are made-up words. A draft guesses those far better or worse than
    real text, so {{with .percent}}the interval is up to {{.}}% wider, to span drafts that are all wrong or all
    right{{else}}the speed is not that of your traffic{{end}}. Use recorded messages.
  history_rewritten: >-
    {{.arms}} hit {{.percent}}% of its prompt tokens, where the text allows about {{.ceiling}}%. Sent one after the
    other, a turn found only {{.kept}}% of the one before it cached: the chat template rewrites history, as some do with
    reasoning.
  work_differs: >-
    The arms did different work, because the model chose the answers: {{.shares}}. Part of any difference comes from
    that.
  # docs/same-answers.md has the measurements that this quotes. Methods 1 and 2 give no shares.
  answers_differ: >-
    The answers of {{.arms}} {{if eq .from "cache"}}from the cache {{end}}differ from the cold answers of {{.baseline}}:
    {{if .tokens_percent}}{{if ne .furthest .arms}}for {{.furthest}}, which is furthest, {{end}}{{.tokens_percent}}% of
    {{if eq .measure "text"}}words{{else}}tokens{{end}} and {{.answers}} of {{.questions}} whole answers match, and
    {{end}}{{if eq .measure "text"}}the texts lie {{.distance}} apart on a scale from 0 to 1{{else}}their
    log-probabilities lie {{.distance}} nats a token apart{{end}}, where the limit is {{.limit}}.
    {{if eq .from "cache"}}Check the prefix cache and its KV type before trusting the speed.{{else}}For scale, 4-bit
    against 8-bit weights of SmolLM2-135M in llama.cpp {{if eq .measure "text"}}matched in 58 to 73% of words{{else}}lay
    0.05 to 0.12 nats apart and matched in 60 to 80% of tokens{{end}}, and in at most 1 of 10 answers.
    {{if or .weights .kv_type}}The arms differ in precision ({{or .weights .kv_type}}){{if .beyond_precision}}, but
    this is much further: check that they have one chat template and one base model.{{else}}, which may be all of
    it.{{end}}{{else if .beyond_precision}}This is much further: check that the arms have one chat template and one base
    model.{{else}}Unless the arms are meant to differ in precision, find the cause before trusting the
    speed.{{end}}{{if and .beyond_precision (eq .furthest_from "cache")}} Check the prefix cache too.{{end}}{{end}}

# Flags of a point that `load` prints. One that its figures already show has no sentence.
point:
  stream_buffered: >-
    Answers came in lumps, as they do behind a proxy that buffers. First tokens read late, and speed and stalls are
    unknown.
  answers_short: >-
    Answers were shorter than planned: the server cannot be held to a length.
  counts_unknown: The replies count no tokens, so speed is unknown, and nothing shows that prompts arrived whole.
  tokens_hidden: Most answers began with tokens that never showed, so first tokens read late and speed is less sure.
  several_servers: Several servers answer at this URL, so no counters were read. Name each with --server.
  cached_count_false: The engine reports even a fresh prompt as cached, so its hit rate is unknown.
  speculation_on_made_up_words: >-
    The engine decodes speculatively, and a draft guesses made-up words far better or worse than real text.
  history_rewritten: Hits are far under the ceiling, because the chat template rewrites history.

# Flags of a cell.
cell:
  thin: It has {{.requests}} good requests, and a cell needs {{.least}}.
  unsteady: >-
    Its first tokens climb or scatter from run to run: {{.runs}} ms.
  unsteady_speed: >-
    Its speed climbs or scatters from run to run: {{.runs}} tokens/s.
  early_stop: >-
    {{.answers}} of its {{.requests}} answers stopped early. Their first tokens stand, and its speed spread is not a
    speed spread.
  failed_requests: >-
    {{.requests}} of its requests failed, and its figures cover the rest alone.
  void_runs: >-
    {{.runs}} of its scored runs were void, and are left out.
  not_for_headline: >-
    {{.reason}}
  first_token_unscored: >-
    Its first tokens are not scored: rule {{.rule}} was not confirmed.

# What a run does not prove.
caveat:
  rehearsal: >-
    Anything about a real engine or GPU: this is a REHEARSAL on the simulated engine.
  no_seal: >-
    That the rules were fixed beforehand: the protocol had no seal.
  no_block_ids: >-
    Anything about the trace's reuse: it has no block ids, so its prompts were made to share nothing.
  prompts_scaled: >-
    The result at the trace's real prompt lengths: each block of {{.trace_block}} tokens was served as {{.block}}.
  answers_capped: >-
    The result at the trace's real answer lengths: {{.capped}} of {{.requests}} answers were capped at {{.tokens}}
    tokens.
  answers_scaled: >-
    The rate at the trace's real answer lengths: each answer was shortened to {{.percent}}% of its own.
  reuse_thinned: >-
    The hit rate of another cache: {{.blocks}} blocks lost their reuse, as they would in a cache of {{.tokens}} tokens
    at full length.
  these_processes: >-
    {{if oneArm -}}
    That another start of this engine would read the same: the interval speaks only of the process that was running.
    {{- else -}}
    That another start of these engines would read the same: the arms took turns, and the interval speaks only of the
    processes that were running.
    {{- end}}
  typical_schedules: >-
    {{if oneArm -}}
    The knee on an unusual schedule: the rounds ran on schedules that the pilot's model found typical, and the interval
    allows for that model's error.
    {{- else -}}
    The ratio on an unusual schedule: the {{round}}s ran on schedules that the pilot's model found typical, and the
    interval allows for that model's error.
    {{- end}}
  read_through_twin: >-
    That the engine keeps this up for hours: a knee is read through a twin, a model that was fitted to short points and
    then played the whole trace. Whatever takes longer than the run to show, such as heat or a leak, is not in it.
  overlong: >-
    The result for the longest requests: {{.skipped}} were skipped and {{.clipped}} clipped.
  other_traffic: >-
    The result on other traffic: it is one slice of {{.requests}} requests, with made-up words and {{.arrivals}}
    arrivals.
  one_model: >-
    The result for any other model: one was measured.
  several_models: >-
    That the difference comes from the engines: the arms name different models.
  answer_quality: >-
    That the arms give answers of equal quality: their weight quantisation or KV type differs.
  one_boot: >-
    That the result holds from boot to boot: each arm was booted once, and its cells ran in one order.
  closed_loop: >-
    Any sustainable rate: a closed loop sends a request only when another has ended.
  log_counts: >-
    Why a cell was slow or fast: log counts say what happened, and not what caused it.
  one_shared_prompt: >-
    The result for another prompt length, or for real questions: there was one shared prompt, and the questions were
    made-up words.
  never_restarted: >-
    That the result holds from boot to boot: an engine given by URL was never restarted, so the interval leaves that
    scatter out.
  reuse_defeated: >-
    What turning the cache off would do: reuse was defeated with unique prompts while the cache kept running.
  no_hit_rate: >-
    That the cache explains the result: an arm has no hit rate.
  no_interval: >-
    {{if oneArm -}}
    How far the knee may be off: under {{.least}} rounds there is no interval.
    {{- else -}}
    Any difference between the arms: under {{.least}} {{round}}s there is no interval, and the run is a consistency
    check.
    {{- end}}
  few_pairs: >-
    {{if oneArm -}}
    The knee to within a few percent: {{.pairs}} rounds give a wide interval, which assumes that their scatter is
    normal.
    {{- else -}}
    A small difference: {{.pairs}} {{round}}s give a wide interval, which assumes that their scatter is normal.
    {{- end}}
  odd_pairs: >-
    That slow drift cancelled: with {{.pairs}} {{round}}s one arm went first more often.
  other_slo: >-
    {{if oneArm -}}
    The load under another SLO: a knee depends on its limits.
    {{- else -}}
    The ratio under another SLO, or the ratio of the engines' speeds: a knee depends on its limits.
    {{- end}}
  traffic_unchecked: >-
    That {{.arms}} had no other clients, or that its replies count truly: no token totals could be read.
  several_servers: >-
    Anything about the single servers at the URL of {{.arms}}: no counters were read. Name each with --server.
  other_load: >-
    The latencies at another load, or after a long time at this one: each point was short, and began on an idle engine.
  no_gpu_checked: >-
    What hardware ran it, or that nothing else was using that: no GPU was checked.
  recorded_traffic: >-
    The result on other traffic: it is one slice of {{.requests}} recorded requests. Their ceiling is an estimate from
    the text.
  turns_left_out: >-
    The result for the longest conversations: {{.turns}} turns were left out, since their conversations had passed
    {{.tokens}} tokens.
  natural_answers: >-
    The result at the recorded answer lengths: the model ended each answer itself, within {{.tokens}} tokens.
  thinks_drawn: >-
    The result for your users' own pace: the trace gives no length for {{if eq .drawn .waits}}its
    waits{{else}}{{.drawn}} of its {{.waits}} waits{{end}}, so those were drawn at random, with a mean of {{.mean}}.
  thinks_capped: >-
    The result for the real think times: {{.capped}} of {{.waits}} waits were capped at {{.limit}}, which packs the
    cache differently.
  live_history: >-
    {{if oneArm -}}
    The result on the recorded replies: later turns carried the engine's own.
    {{- else -}}
    That the arms did the same work: later turns carried each engine's own replies, cut to leave room for any recorded
    tool calls.
    {{- end}}
  users_traffic: >-
    The result on other traffic: users played {{.conversations}} conversations again and again. One whose turn failed
    left that conversation, and began another.

# Why a point is void.
void:
  run_stopped: the run stopped during the point
  client_limit: pairsweep ran out of open files or ports
  sent_late: >-
    pairsweep sent late: send lag p99 is {{.p99_ms}} ms, over max_send_lag of {{.limit}}
  read_late: >-
    pairsweep read late: read lag p99 is {{.p99_ms}} ms, over max_send_lag of {{.limit}}
  other_traffic: >-
    the engine served tokens that this point did not send: someone else is using it
  bridge_collision: cache hits are above what the prompts allow
  control_failed: the arm's cache is meant to be off, and it shows hits
  stopped_too_soon: the point stopped while it could still meet its SLO
  paused: pairsweep stood still for {{.ms}} ms
  turned_away: >-
    {{.requests}} requests were turned away ({{.causes}}); the point is repeated, and fails if that recurs
  usage_contradicted: >-
    the replies claim {{.claimed}} {{.tokens}} tokens, and the engine's own counter rose by {{.counted}};
    if the URL is a router's, name each of its servers with --server
  answers_empty: >-
    {{.empty}} of {{.answers}} answers count tokens and have no text
  fault: >-
    {{.kind}}
  speed_unknown: >-
    the SLO limits speed or stalls, and those are unknown: {{if .buffered}}the answers came in lumps{{else}}the replies
    count no tokens{{end}}

# Faults that the judge infers.
fault:
  unreadable: the engine looks healthy, and after the point {{.error}}
  still_busy: the engine still had requests {{.timeout}} after the point
  start_time_changed: the engine's start time changed during the point
  fleet_size: >-
    {{.answered}} servers answered before the point, and {{.read_back}} when the fleet was read back
  server_changed: >-
    {{.server}} {{.change}} during the point
  server_silent: >-
    {{.server}} stopped answering during the point

# Why a hit rate is unknown, or does not agree with the oracle's.
cache:
  no_request_completed: no request completed
  no_complete_point: no point had all of its requests complete
  above_ceiling: >-
    {{.hits}} tokens hit, and the prompts allow {{.ceiling}}
  recounted: >-
    the query counter rose by {{.queries}} for {{.prompt}} prompt tokens: the engine counted waiting requests again, so
    its counters' rate is not used
  replies_against_counter: the replies report {{.replies}} cached tokens and the hit counter rose by {{.counter}}
  no_count: the engine gave no cached-token count for these requests
  no_oracle: >-
    no hits were seen that the prompts rule out, but the oracle cannot predict each request for this cache, for recorded
    messages or for users
  against_oracle: >-
    {{.hits}} tokens hit, and the oracle predicts {{.oracle}} for requests served one at a time
  fresh_reads_cached: >-
    the engine's count is not one of hits: it reported {{.tokens}} tokens of a fresh prompt as cached

# An arm's reason, made from that of one of its points.
pooled:
  cache: >-
    {{if ne .points_alike .points}}in {{.points_alike}} of {{.points}} points, of which the first is point
    {{.first_point}}, {{end}}{{.why}}

# Why there is no knee ratio, or an arm has no knee.
ratio:
  hit_rate_run: a hit-rate run does not look for a knee
  shared_prompt_run: a shared-prompt bench looks for no knee
  run_unfinished: >-
    the run did not finish{{if .registered}}: it has {{.pairs}} of the {{.registered}} registered {{round}}s{{end}}
  needs_new_run: under these limits a knee lies outside the loads that were measured, so they need a new run
  work_differs: >-
    the arms did different work: {{.arm}} delivered {{.percent}}% of the planned output tokens and {{.other_arm}}
    {{.other_percent}}%
  idle_breaks_slo: >-
    {{.arm}} breaks the SLO even when idle, so no load keeps it. The best that it can keep is {{.keeps_ttft_ms}} ms to
    the first token{{with .keeps_tpot_ms}} and {{.}} ms a token{{end}}{{with .paused_percent}}, since it stood still
    for {{.}}% of the time. Find why, or{{else}}:{{end}} set the SLO above that
  hold_refuted: >-
    {{.arm}} did worse on a long point at {{.load}} {{.unit}} than its rounds allow. They put its knee at
    {{.knee}}{{with .hold_knee}}, and the long point at {{.}}{{end}}. Look for something that slows it over time, and
    run again with a larger budget
  crashed_below_knee: >-
    {{.arm}} crashed, restarted or hung at {{.load}} {{.unit}} with {{.open}} requests open, which would also happen at
    the load that its speed allows. Look at its log
  requests_fail: >-
    at every load, {{.percent}}% or more of the requests to {{.arm}} failed, which the SLO does not allow. The table of
    points has the causes
  twin_contradicted: >-
    the twin of {{.arm}} breaks the SLO when idle, and the engine did not in its warm-up. It may have slowed since: look
    for other work on its machine, and run again
  no_twin: too few requests to {{.arm}} succeeded to fit a twin. The table of points has the causes
  nothing_failed: >-
    {{if .pair -}}
    in {{round}} {{.pair}} {{.arm}} kept its SLO at every rate that was tried, up to {{.qps}} requests/s
    {{- else -}}
    the knee of {{.arm}} lies above every rate that was tried, up to {{.qps}} requests/s: raise sweep.max_qps or
    sweep.ladder if either is set, or else sweep.pairs
    {{- end}}
  nothing_passed: >-
    {{if .pair -}}
    in {{round}} {{.pair}} {{.arm}} missed its SLO at every rate that was tried, down to {{.qps}} requests/s
    {{- else -}}
    the knee of {{.arm}} lies below every rate that was tried, down to {{.qps}} requests/s: lower sweep.min_qps or
    sweep.ladder if either is set, or else loosen the SLO
    {{- end}}
  all_users_served: >-
    {{if .pair -}}
    in {{round}} {{.pair}} {{.arm}} served all {{.users}} users that sweep.max_users allows: raise that, or tighten the
    SLO
    {{- else -}}
    the knee of {{.arm}} lies above the {{.users}} users that were tried: raise sweep.max_users if it is set, or else
    sweep.pairs
    {{- end}}
  no_user_served: >-
    {{if .pair -}}
    in {{round}} {{.pair}} {{.arm}} missed the SLO with a single user: loosen it
    {{- else -}}
    the knee of {{.arm}} lies below the fewest users that were tried, which is {{.users}}: loosen the SLO
    {{- end}}
  lengths_differ: >-
    the knee of {{.arm}} is for answers that it ended early, and that of {{.other_arm}} for whole ones
  crashed_there: >-
    the engine would have {{.open}} requests open at times, and it crashed, restarted or hung with as many
  failed_there: the engine failed too many requests when it served {{.qps}} a second, and this takes more
  longer_prompts: >-
    the longer of these prompts have {{.asked}} tokens or more, and the longest that was measured had {{.seen}}
  longer_answers: >-
    the longer of these answers have {{.asked}} tokens or more, and the longest that was measured had {{.seen}}
  larger_batch: >-
    the engine would often write {{.asked}} answers at once, and it was measured with {{.seen}} at most
  fuller_pool: >-
    open requests would often hold {{.asked}} tokens, and the engine was measured with {{.seen}} at most
  higher_rate: >-
    that is {{.asked}} requests/s, and the engine was measured at {{.seen}} at most
  twin_too_poor: >-
    the twin of {{.arm}} missed its own points by {{.percent}}%, which is too much to ask it anything else
  costs_unsettled: >-
    other costs explain the points of {{.arm}} as well, and would move this figure by {{.percent}}%
  set_by_failures: failed requests set the knee of {{.arm}}, and a twin knows only speed
  grew_in_run: "{{.arm}} grew under load, and a twin knows only the size that it had reached"
  no_rounds: the run ended before its rounds, so its twin was never checked
  no_conversations: the run has no conversations for users to play
  no_rate: the run was in users, and has no order for its requests at a rate
  one_rate: a run at one rate looks for no knee
  not_two_arms: that figure is for two arms, and this run has {{.arms}}
  unresolved: >-
    in {{round}} {{.pair}} the knee of {{.arm}} was not found: its points were void again and again, or a higher rate
    passed where a lower one failed

# Why a rule is void, and what each check of a candidate found.
verdict:
  run_refused: the run was refused
  run_unfinished: the run did not finish
  needs_new_run: under these limits a knee lies outside the loads that were measured, so they need a new run
  bridge_collision: cache hits were above what the prompts allow, so the run is not evidence about the trace
  no_parity: >-
    it compares arms that were not shown to count the same prompts alike: see parity.json
  depends_on_no_rule: it depends on {{.rule}}, which is not a rule
  depends_on_unconfirmed: it depends on {{.rule}}, which is {{.verdict}}
  invalid: its expression cannot be evaluated
  not_finite: its arithmetic has no finite result, as in a division by zero
  figure_unknown: the run has no value for {{.figures}}
  both_branches: both its confirmed and its refuted branch hold
  crashes: >-
    {{.arm}} crashed, restarted or hung on {{.points}} points, and the baseline on {{.baseline_points}}
  failed_requests: >-
    {{.arm}} failed {{.failed}} of {{.sent}} requests, and the baseline {{.baseline_failed}} of {{.baseline_sent}}
  no_counts: >-
    the replies of {{.arm}} count no tokens
  short_answers: >-
    {{.arm}} ended {{.short}} of {{.answers}} answers early, and the baseline {{.baseline_short}} of {{.baseline_answers}}
  answer_tokens: >-
    the answers of {{.arm}} are {{.lo}} to {{.hi}} times as long as the baseline's
  answers_unasked: the protocol has no same_answers
  answers_of_baseline: the baseline's answers gave nothing to compare with
  answers_other: >-
    {{.arm}} answers otherwise than the baseline
  answers_cut: >-
    {{.arm}} begins its answers as the baseline does, and stops under half way
  answers_unknown: >-
    {{.arm}} gave no answers that could be compared with the baseline's
  answers_same: >-
    {{.arm}} answers as the baseline does
  has_knee: >-
    {{.arm}} has a knee
  no_top_rate: it takes two knees by rate
  smaller_sizes: >-
    {{.arm}} has a smaller pool, cache or number of slots, which takes {{.percent}}% off the most that it can keep up with
  top_rates: >-
    with no SLO, {{.arm}} keeps up with {{.lo}} to {{.hi}} times the load that the baseline does
  no_hold: >-
    the arms did not both end on a long point, so nothing shows that the knee of {{.arm}} lasts
  hold_knees: >-
    their long points put the knee of {{.arm}} at {{.knee}} {{.unit}}, and the baseline's at {{.baseline_knee}}
  tokens_untimed: >-
    the tokens of {{.arm}} could not be timed: its answers come in lumps, count no tokens or have only one
  no_common_load: an arm has no knee, so there is no load to compare them at
  token_times: >-
    at {{.load}} {{.unit}} a token takes {{.arm}} {{.lo}} to {{.hi}} times the baseline's {{.baseline_ms}} ms

# How the arms took the same prompts differently.
parity:
  no_runs: >-
    {{.arm}} has no runs: {{.refusal}}
  prefix_counts: >-
    {{.arm}} counted {{.tokens}} tokens in the shared prompt, and {{.other_arm}} {{.other_tokens}}
  prompts_cut: >-
    {{.arm}} cut {{.prompts}} prompts of point {{.point}}
  prompt_counts: >-
    {{.arm}} counted {{.tokens}} prompt tokens in point {{.point}}, and {{.other_arm}} {{.other_tokens}} in point
    {{.other_point}}, which should have the same bytes

# Why the same-answers result is unknown, or what it could not confirm.
answers:
  never_asked: >-
    {{.arm}} was not asked the questions before the run ended. Run again with --resume.
  nothing_to_compare: The only arm does not use its cache, so there is nothing to set its answers against.
  question_failed: >-
    A question to {{.arm}} failed ({{if .status}}status {{.status}}{{else}}{{.outcome}}{{end}}). The run's log in
    private/ has the error.
  questions_timed_out: >-
    {{.arm}} did not answer the questions within {{.timeout}}. Raise same_answers.timeout.
  questions_too_long: >-
    The questions do not fit the {{.tokens}} tokens that {{.arm}} takes. Raise its context, or lower
    same_answers.passages.
  routes_differ: >-
    {{.arm}} and {{.baseline}} were asked on different routes, so their prompts were not the same. Set workload.route.
  too_short: >-
    The answers of {{.arm}} were empty or under four words to half of the questions or more, which is too little to
    compare. A chat model may need workload.route: chat.
  constant: >-
    {{.arm}} gave much the same answer to every question, or one word over and over, so agreeing with it shows nothing.
    Check that it serves a real model.
  cut_short: >-
    {{.arm}} and {{.baseline}} began alike, but several answers of one stopped under half way. Check their stop tokens
    and limits.
  baseline_noisy: >-
    {{.baseline}} answered so differently when asked twice that a real difference could hide in that. Check that it
    samples greedily and has no other clients.
  parted_early: >-
    The answers of {{.arm}} parted from the baseline's so early that only {{.tokens}} tokens could be compared.
  hits_unconfirmed: >-
    An arm reported no cache hit for most repeats, so its answers from the cache may not have been tried. Have it report
    cached tokens or, if its cache has large blocks, raise same_answers.passages.
  cold_unconfirmed: >-
    Not every cold answer is known to have been cold: an engine reported a hit, or reports no cached tokens.

# The note under the list of earlier attempts.
attempts:
  note: >-
    Self-reported: the list comes from a ledger on the author's machine, which the author could have edited.

# Notes on a router's comparison with its servers.
note:
  tokenizer_unstated: The router's tokenizer backend was not stated.
  tokens_estimated: The router estimates a token as four bytes, and those are not the servers' tokens.
  block_unchecked: The router's block size was not checked against the servers'.
  blocks_differ: The router's block is {{.router}} tokens, and the servers' {{.servers}}.
  connector_unknown: >-
    Prefill and decode are apart, and only the connector {{.connector}} is known to report the prefiller's cached
    tokens, so the comparison is unavailable.
  partial: During the window {{.name}} {{.change}}, so the sums are partial.
  recounted: >-
    The servers' queries rose by more than their prompt tokens: they counted waiting requests again, and their share is
    not used.
  nothing_to_compare: There are no two shares to compare.
  cohorts_differ: >-
    The denominators differ, so the shares are over different requests, and the gap is not index error. Join per-request
    files, or send a bounded load alone.
  matched_by_construction: >-
    Matched by construction: {{.requests}} requests were sent, predicted and answered, and no others.
  in_flight_allowed: >-
    The denominators differ, which could move the gap by {{.points}} points. The verdict is the same either way.
  in_flight_decides: >-
    The denominators differ, which could move the gap by {{.points}} points and change the verdict. Take a longer
    window.
  totals_differ: The servers counted {{.queries}} queries, and the responses {{.input}} input tokens.
  responses_lower: >-
    The responses report less reuse than the servers count: a server may lack its cached-token details flag.
  responses_higher: >-
    The responses report more reuse than the servers count: some may come from an external cache tier.
  miscounted: The router and the servers counted {{.prompts}} of the matched prompts differently.
  too_few_tokens: >-
    {{.tokens}} tokens are too few for a verdict, which takes {{.least}}.
  one_dominates: One request may hold {{.largest}} of the {{.tokens}} tokens, which is too much of them for a verdict.
  sizes_unknown: The sizes of single requests are not known, so one could dominate.
  block_raised: >-
    The router keeps an approximate index, which raises the stated block of {{.stated}} tokens to {{.least}}.
  block_too_large: >-
    The router keeps an approximate index, whose block is at least {{.least}} tokens, and the servers' is {{.servers}}.

# What to check when a router and its servers disagree.
lead:
  workload: >-
    The workload: `pairsweep oracle` shows how much reuse its trace holds.
  evicted: Blocks that were evicted after the request was routed.
  stale_pods: Stale pods in the router's index.
  removals_lost: Removal events that were lost.
  salts: Cache salts that the router does not see.
  block_size: The router's block size against the servers'.
  subscribers: >-
    The router's event subscribers against the number of servers{{range pairs .subscribers}}; {{.Name}} has {{.Value}}
    for {{$.servers}}, counting any that are still retrying{{end}}.
  stores_lost: >-
    Store events that were lost, or that were sent before the router started. It never learns of those blocks, nor of any
    that follow them in a prompt.
  render_failures: Prompts that the router failed to render.

# Why a share of cached tokens is unavailable.
share:
  no_tokens: no such tokens were counted in the window
  no_counters: no server's cache counters were read
  no_router: no router's metrics were read
  no_metric: >-
    the router has no {{.metric}}: its version or its plugins may lack it
  no_details: >-
    no response had cached-token details: start vLLM with --enable-prompt-tokens-details, or SGLang with
    --enable-cache-report
  decoder_counts: with this connector the responses may hold the decoder's cached tokens
  plugin_silent: >-
    the plugin that was named made no prediction; these did: {{.plugins}}
  several_plugins: >-
    several plugins made predictions, so name one: {{.plugins}}
  roles_unlabelled: prefill and decode are apart, and the router's metrics do not tell the two roles apart
  no_prefiller: prefill and decode are apart, and no server is marked as a prefiller
  roles_mixed: only some requests had a prefiller, and a decoder's counters do not tell those from the others
  sums_partial: a server or router changed during this step, so its sums would leave out some of the work
