// Package rows holds what a run writes: the record types, the journal that
// appends them, the receipt and the checksums.
//
// A value that is not known is a nil pointer here and null on disk, never
// zero. Times are UTC, and a unit is part of its field's name.
package rows

import "time"

// Text is free text that the harness did not write itself, or that may quote
// the machine. The journal removes private values from every Text it stores.
type Text string

// The results of a point.
const (
	Pass = "pass"
	Fail = "fail"
	Void = "void" // the instrument was at fault: neither pass nor fail
)

// Point is one offered rate on one boot: a line of points.jsonl.
type Point struct {
	// Seq numbers the points of a run from 1.
	Seq int `json:"seq"`
	// Pair counts from 1, and Boot is the Seq of the boot that served the point.
	Pair int    `json:"pair"`
	Arm  string `json:"arm"`
	Boot int    `json:"boot"`
	// Rung is the rate's place on its pair's ladder.
	Rung       int     `json:"rung"`
	OfferedQPS float64 `json:"offered_qps"`
	// Users is the load of a point of users. Its offered_qps is then 0, and achieved_qps the rate that they came to.
	Users          int       `json:"users,omitempty"`
	StartedUTC     time.Time `json:"started_utc"`
	Salt           string    `json:"salt"`
	ProtocolSHA256 string    `json:"protocol_sha256,omitempty"`
	Rehearsal      bool      `json:"rehearsal"`
	Observed       Observed  `json:"observed"`
	Judged
}

// Observed is what the harness saw around a point, beside its requests.
type Observed struct {
	// Planned is the length of the schedule. Fewer are sent when a point stops early.
	Planned int `json:"planned"`
	// Concurrency is set on a closed-loop point, whose offered rate is what the engine let through.
	Concurrency int `json:"concurrency,omitempty"`
	// Users is set on a point of users. Planned is then the turns to be scored, and more are sent around them.
	Users *UsersPoint `json:"users,omitempty"`
	// Purpose is "saturation" or "confirmation" on a point of a sweep that is not one of its search.
	Purpose string `json:"purpose,omitempty"`
	// Repeat is set on a point that repeats one whose requests were turned away. If they are again, it fails.
	Repeat bool `json:"repeat,omitempty"`
	// Cell is set on a run of a shared-prompt bench.
	Cell *CellRun `json:"cell,omitempty"`
	// Workload is set on a point that stands by itself. A run has it in its events.
	Workload *Workload `json:"workload,omitempty"`
	// Before and After are the engine's counters, read while it was idle.
	Before *Counters `json:"counters_before"`
	After  *Counters `json:"counters_after"`
	// Oracle is what a model of the cache predicts for the completed requests.
	Oracle *Oracle `json:"oracle"`
	// Board sums up the card's samples. It is nil when no card was checked.
	Board *Board `json:"board"`
	// UPSMaxLoadPct is the UPS's highest load during the point. It is left out where none was read.
	UPSMaxLoadPct *float64 `json:"ups_max_load_pct,omitempty"`
	// LogEvents counts known lines of the engine's log. It is nil where there is no log to read.
	LogEvents map[string]int `json:"log_events"`
	// Shards describes the generators of a point that was sent by several.
	Shards []Shard `json:"shards,omitempty"`
	// Retries counts what was tried again since the row before. It is left out when nothing was.
	Retries *Retries `json:"retries,omitempty"`
	// PausedMs is the longest that the harness stood still during the point. It is left out under a quarter of a second.
	PausedMs float64 `json:"paused_ms,omitempty"`
	// Aftermath is how the engine was found after the point. Format 1 has none.
	Aftermath *Aftermath `json:"aftermath,omitempty"`
	// Faults are those that were seen during the point, and then those that follow from Aftermath and the counters.
	Faults []Fault `json:"faults"`
}

// UsersPoint is the plan of a point of users.
type UsersPoint struct {
	Count int `json:"count"`
	// Scoring begins SettleMs after the last user's opening turn has ended.
	SettleMs float64 `json:"settle_ms"`
}

// Retries counts further tries of what is not measured. A measured request is never sent twice.
type Retries struct {
	// Requests are warm-up requests and probes, and Checks are health checks and questions about the engine's settings.
	Requests int `json:"requests,omitempty"`
	Scrapes  int `json:"scrapes,omitempty"`
	Checks   int `json:"checks,omitempty"`
}

// Total is 0 for nil.
func (r *Retries) Total() int {
	if r == nil {
		return 0
	}
	return r.Requests + r.Scrapes + r.Checks
}

// What a point is for, when it is not one of the search.
const (
	PurposeSaturation   = "saturation"   // a closed loop that gives the engine's top rate
	PurposeConfirmation = "confirmation" // a long point that shows whether a knee lasts
)

// Aftermath is what was seen of an engine once a point's requests had ended.
// The judge decides from it whether the engine gave way.
type Aftermath struct {
	// Checks are what the runtime and the health route reported, if anything was amiss.
	Checks []Fault `json:"checks,omitempty"`
	// Drain is how the wait for the engine ended. It is empty if the engine was not waited for.
	Drain string `json:"drain,omitempty"`
	// Error says what failed, if it did not end "idle" or "busy".
	Error Text `json:"error,omitempty"`
}

// How the wait for an engine to finish a point ended.
const (
	DrainIdle       = "idle"
	DrainBusy       = "busy"       // requests were left after one time-out
	DrainUnreadable = "unreadable" // its counters could not be read
	DrainUnanswered = "unanswered" // it did not answer one more request
	DrainRefusing   = "refusing"   // it answered that request with a 429 or a 503
)

// Counters is one reading of an engine's totals since boot, each summed over its label sets.
type Counters struct {
	QueriesTokens         *float64 `json:"queries_tokens"`
	HitsTokens            *float64 `json:"hits_tokens"`
	ExternalQueriesTokens *float64 `json:"external_queries_tokens"`
	ExternalHitsTokens    *float64 `json:"external_hits_tokens"`
	// PromptTokens includes cached tokens. It is nil on an engine whose total leaves them out.
	PromptTokens *float64 `json:"prompt_tokens"`
	// OutputTokens counts generated tokens.
	OutputTokens *float64 `json:"output_tokens"`
	Preemptions  *float64 `json:"preemptions"`
	// FirstTokenSeconds sums the engine's own time to the first token, over FirstTokens requests.
	FirstTokenSeconds *float64 `json:"first_token_seconds"`
	FirstTokens       *float64 `json:"first_tokens"`
	// QueueSeconds and PrefillSeconds sum those spans over TimedRequests requests.
	QueueSeconds   *float64 `json:"queue_seconds,omitempty"`
	PrefillSeconds *float64 `json:"prefill_seconds,omitempty"`
	TimedRequests  *float64 `json:"timed_requests,omitempty"`
	// DraftedTokens and AcceptedTokens are set on an engine that decodes speculatively.
	DraftedTokens  *float64 `json:"drafted_tokens,omitempty"`
	AcceptedTokens *float64 `json:"accepted_tokens,omitempty"`
	// InFlight is the requests running or waiting.
	InFlight *float64 `json:"in_flight"`
	// ProcessStartUnix changes when the engine restarts.
	ProcessStartUnix *float64 `json:"process_start_unix"`
	// Lines are the cache counters as the engine printed them.
	Lines []Text `json:"lines"`
	// Fleet has each server's totals in place of these, on an arm of several servers.
	Fleet *FleetCounters `json:"fleet,omitempty"`
}

// Oracle is a cache model's prediction at the capacity read back from the engine.
type Oracle struct {
	// Policy is "vllm", or "no reuse" on an arm that allows none, which has no capacity.
	Policy         string `json:"policy"`
	CapacityTokens *int   `json:"capacity_tokens"`
}

// The kinds of Fault. The first three are the engine's, and fail a point. The
// rest are the instrument's, and void it.
const (
	FaultCrash       = "engine_crashed" // exited, was killed, ran out of memory or stopped answering
	FaultRestart     = "engine_restarted"
	FaultNoDrain     = "engine_never_drained"
	FaultUnavailable = "engine_unavailable" // it went on answering 429 or 503
	FaultUnread      = "counters_unreadable"
	FaultReload      = "model_reloaded"
	FaultBusy        = "engine_busy_before_point"
	FaultGate        = "gate_tripped"
	FaultClient      = "client_out_of_resources"
	FaultCutShort    = "point_cut_short" // by an interrupt or a halt
	FaultRuntimeOff  = "runtime_lost"    // the Docker daemon went away
)

// Fault is something that went wrong during a point.
type Fault struct {
	Kind   string `json:"kind"`
	Detail Text   `json:"detail"`
	// Code is set on a fault that the judge inferred.
	Code *Code `json:"code,omitempty"`
}

// Judged is the part of a point that follows from its requests and observations.
type Judged struct {
	Sent   int `json:"sent"`
	OK     int `json:"ok"`
	Failed int `json:"failed"`
	// Aborted requests were cancelled by the harness when the point stopped early.
	Aborted int `json:"aborted"`
	// Failures counts the failed requests by cause.
	Failures map[string]int `json:"failures"`
	// Statuses counts those that failed with an HTTP status, by that status. The first method leaves it out.
	Statuses map[string]int `json:"statuses,omitempty"`
	// Scored is the requests between the first and last tenth of the schedule,
	// and Misses those of them that failed or broke a limit.
	Scored int `json:"scored"`
	Misses int `json:"misses"`
	// DurationS runs from the first planned send to the last reply.
	DurationS float64 `json:"duration_s"`
	// AchievedQPS is completed requests per second, and GoodputQPS those that also met the SLO.
	AchievedQPS *float64  `json:"achieved_qps"`
	GoodputQPS  *float64  `json:"goodput_qps"`
	TTFTMs      Quantiles `json:"ttft_ms"`
	TPOTMs      Quantiles `json:"tpot_ms"`
	E2EMs       Quantiles `json:"e2e_ms"`
	// StallMs is of each scored answer's longest gap, which may be longer by up to StallResolutionMs. The first method has neither.
	StallMs           *Quantiles `json:"stall_ms,omitempty"`
	StallResolutionMs *float64   `json:"stall_resolution_ms,omitempty"`
	// QueueMs and PrefillMs are the engine's own mean times for a request, where it tells them.
	QueueMs   *float64 `json:"queue_ms,omitempty"`
	PrefillMs *float64 `json:"prefill_ms,omitempty"`
	// Speculation is set when the engine counted drafted tokens.
	Speculation *Speculation `json:"speculation,omitempty"`
	// Conversations is set on a point of users.
	Conversations *Conversations `json:"conversations,omitempty"`
	// SendLagMs and ReadLagMs are the instrument's own error: how late it sent, and how late it can have timed a reply.
	SendLagMs Quantiles `json:"send_lag_ms"`
	ReadLagMs Quantiles `json:"read_lag_ms"`
	// TTFTSlope and E2ESlope are seconds of added latency per second.
	TTFTSlope  *float64 `json:"ttft_slope"`
	E2ESlope   *float64 `json:"e2e_slope"`
	SLOMet     bool     `json:"slo_met"`
	Stationary *bool    `json:"stationary"`
	// SLORatio is the latency that decides the SLO, over its limit: up to 1 is met. It is left out
	// by the first method, and when failed requests or an early stop decided the point.
	SLORatio *float64 `json:"slo_ratio,omitempty"`
	// SaturatedQPS is a saturation point's rate over whole passes of the slice, without its ramp and its tail.
	SaturatedQPS *float64 `json:"saturated_qps,omitempty"`
	// Void is the reason that the point is neither pass nor fail.
	Void     *string `json:"void"`
	VoidCode *Code   `json:"void_code,omitempty"`
	Result   string  `json:"result"`
	Tokens   Tokens  `json:"tokens"`
	Cache    Cache   `json:"cache"`
	// Run is set on a run of a shared-prompt bench.
	Run *RunFigures `json:"run,omitempty"`
	// Fleet is set on an arm of several servers.
	Fleet *Fleet `json:"fleet,omitempty"`
	// JoulesPerRequest and JoulesPerToken divide the card's energy by the
	// completed requests and by their output tokens.
	JoulesPerRequest *float64 `json:"joules_per_request"`
	JoulesPerToken   *float64 `json:"joules_per_token"`
	// Flags are short ids, such as "stopped_early".
	Flags []string `json:"flags"`
}

// Speculation is how much of a draft model's work was kept.
type Speculation struct {
	DraftedTokens  int     `json:"drafted_tokens"`
	AcceptedTokens int     `json:"accepted_tokens"`
	Acceptance     float64 `json:"acceptance"`
}

// Conversations counts what became of the conversations of a point of users.
type Conversations struct {
	Begun int `json:"begun"`
	// Abandoned were left when a turn failed. Their users thought, and began another.
	Abandoned int `json:"abandoned"`
	// ThinksCapped is the waits that max_think shortened.
	ThinksCapped int `json:"thinks_capped"`
	// ScoredS is how long scoring lasted, and HitRate that of the scored turns alone.
	ScoredS float64  `json:"scored_s"`
	HitRate *float64 `json:"hit_rate"`
}

// Quantiles are nearest-rank percentiles.
type Quantiles struct {
	P50 *float64 `json:"p50"`
	P95 *float64 `json:"p95"`
	P99 *float64 `json:"p99"`
}

// Tokens sums the plan and the engine's counts over the completed requests.
type Tokens struct {
	PlannedPrompt int  `json:"planned_prompt"`
	Prompt        *int `json:"prompt"`
	PlannedOutput int  `json:"planned_output"`
	Output        *int `json:"output"`
}

// How an engine's hit rate compares with what the prompts allow and the oracle predicts.
const (
	Agrees          = "agrees"
	Disagrees       = "disagrees"
	BridgeCollision = "bridge collision"
	Recounted       = "counters recounted"
	NotReported     = "not reported"
)

// Cache is a point's hit rate beside its expectations.
type Cache struct {
	// HitRate is HitsTokens over QueriesTokens, from Source: "requests" or "counters".
	HitRate       *float64 `json:"hit_rate"`
	QueriesTokens *int     `json:"queries_tokens"`
	HitsTokens    *int     `json:"hits_tokens"`
	Source        *string  `json:"source"`
	// Ceiling is the rate of a cache that forgets nothing, on the same requests.
	Ceiling       *float64 `json:"ceiling"`
	OracleHitRate *float64 `json:"oracle_hit_rate"`
	// ReusableTokens and OracleTokens are their numerators. Both are over the planned prompt tokens.
	ReusableTokens int  `json:"reusable_tokens"`
	OracleTokens   *int `json:"oracle_tokens"`
	// Counters and External are the rises of the engine's own and of its external-cache counters.
	Counters       *Rise  `json:"counters"`
	External       *Rise  `json:"external"`
	Reconciliation string `json:"reconciliation"`
	// Why explains any reconciliation but "agrees".
	Why     string `json:"why,omitempty"`
	WhyCode *Code  `json:"why_code,omitempty"`
}

// Rise is how far a pair of cache counters rose during a point.
type Rise struct {
	QueriesTokens int      `json:"queries_tokens"`
	HitsTokens    int      `json:"hits_tokens"`
	HitRate       *float64 `json:"hit_rate"`
}
