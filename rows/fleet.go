package rows

// FaultFleet is the fault of a fleet that was not the one read back: a server was missing, came or left.
const FaultFleet = "fleet_changed"

// FleetCounters is one reading of each server of a fleet, and of its routers.
type FleetCounters struct {
	Servers []Scrape `json:"servers"`
	Routers []Scrape `json:"routers"`
}

// Scrape is one reading of one server or router.
type Scrape struct {
	// Name is a label such as "server2" or "pod-1f3a9c02". It says nothing of the host.
	Name string `json:"name"`
	// Role is "prefill", "decode" or "encode" where those are served apart.
	Role string `json:"role,omitempty"`
	// Totals are its counters since it started. They are nil when it did not answer.
	Totals map[string]float64 `json:"totals"`
	// Gauges hold its start time, block size, requests in flight and the like.
	Gauges map[string]float64 `json:"gauges"`
}

// Fleet is how a fleet's servers shared the load, and how their reuse compares with the router's prediction.
type Fleet struct {
	Servers []Server `json:"servers"`
	// Partial is set when a server changed, so that the sums leave out some of its work.
	Partial bool `json:"partial"`
	// The means are by the servers' own clocks.
	MeanTTFTMs    *float64 `json:"mean_ttft_ms"`
	MeanQueueMs   *float64 `json:"mean_queue_ms"`
	MeanPrefillMs *float64 `json:"mean_prefill_ms"`
	// UncachedTokens is the prompt tokens that the servers had to compute.
	UncachedTokens *int `json:"uncached_tokens"`
	// SuccessShare is the completed requests over those that ended. Only the sender knows it.
	SuccessShare *float64 `json:"success_share"`
	Agreement
}

// How a server changed between two readings.
const (
	Restarted = "restarted" // its figures run from the restart
	Appeared  = "appeared"  // it has no figures, since its totals may be older than the window
	Left      = "left"
	Silent    = "silent" // it is listed, and did not answer
)

// Server is one server's part of a window.
type Server struct {
	Name   string `json:"name"`
	Role   string `json:"role,omitempty"`
	Change string `json:"change,omitempty"`
	// LoadShare is its prompt tokens over those of all servers of its role.
	PromptTokens *int     `json:"prompt_tokens"`
	LoadShare    *float64 `json:"load_share"`
	Hits         Share    `json:"hits"`
}

// Share is a rate with the two sums that it was divided from.
type Share struct {
	Share        *float64 `json:"share"`
	CachedTokens *int     `json:"cached_tokens"`
	TotalTokens  *int     `json:"total_tokens"`
	// Unavailable says why there is no share.
	Unavailable     string `json:"unavailable,omitempty"`
	UnavailableCode *Code  `json:"unavailable_code,omitempty"`
}

// How a router's prediction compares with the reuse that was delivered.
const (
	ReuseAgrees  = "agrees"
	BothLow      = "both low"
	RouterHigher = "router higher"
	ServerHigher = "server higher"
	NoVerdict    = "no verdict"
)

// Agreement sets what a router expected beside what the servers reused, over one window.
type Agreement struct {
	// Predicted is over the router's prompt tokens, Delivered over the responses'
	// input tokens, and Server is the servers' hits over their queries.
	Predicted Share `json:"predicted"`
	Delivered Share `json:"delivered"`
	Server    Share `json:"server"`
	// GapPP is predicted less delivered, in points, and UnaccountedTokens the same for their denominators.
	// The server's share stands in where there is no delivered one.
	GapPP             *float64 `json:"gap_pp"`
	UnaccountedTokens *int     `json:"unaccounted_tokens"`
	// CohortsMatch is false when the denominators differ. The gap is then no measure of the router's index.
	CohortsMatch       *bool `json:"cohorts_match"`
	FailedResponses    *int  `json:"failed_responses"`
	UsagelessResponses *int  `json:"usageless_responses"`
	// MatchedByConstruction is set when the counts prove that a bounded load was the only traffic.
	MatchedByConstruction bool `json:"matched_by_construction"`
	// Matched is set when per-request files were joined. The verdict is then its.
	Matched *Cohort `json:"matched,omitempty"`
	// Comparable is false when the two sides count different things, and nil when that was not checked.
	Comparable       *bool  `json:"comparable"`
	Tokenizer        string `json:"tokenizer,omitempty"`
	RouterBlockSize  *int   `json:"router_block_size"`
	ServerBlockSizes []int  `json:"server_block_sizes"`
	Connector        string `json:"connector,omitempty"`
	// Roles is set where prefill and decode are served apart.
	Roles   []Role  `json:"roles,omitempty"`
	Routing Routing `json:"routing"`
	Verdict string  `json:"verdict"`
	// Notes say why there is no verdict, and what was not checked. Leads are what to check, and not causes.
	Notes     []string `json:"notes"`
	Leads     []string `json:"leads"`
	NoteCodes []Code   `json:"note_codes,omitempty"`
	LeadCodes []Code   `json:"lead_codes,omitempty"`
}

// Role is the shares of the servers of one role.
type Role struct {
	Role      string `json:"role"`
	Predicted Share  `json:"predicted"`
	Server    Share  `json:"server"`
}

// Routing is how well the router used what it knew. It says nothing of whether what it knew was true.
type Routing struct {
	// Picker is the chosen server's predicted tokens over the best candidate's,
	// and Filters the best candidate's over the best of all servers'.
	Picker  Share `json:"picker"`
	Filters Share `json:"filters"`
}

// Cohort is the successful requests that have both a prediction and a response with usage.
type Cohort struct {
	Requests  int   `json:"requests"`
	Predicted Share `json:"predicted"`
	Delivered Share `json:"delivered"`
	// ShortfallTokens is predicted less delivered.
	ShortfallTokens int `json:"shortfall_tokens"`
	LargestTokens   int `json:"largest_request_tokens"`
	// Miscounted requests are in the cohort, and the router counted their prompts differently.
	Miscounted int `json:"miscounted"`
	// These were left out.
	Failed       int `json:"failed"`
	Usageless    int `json:"usageless"`
	NoPrediction int `json:"no_prediction"`
	NoResponse   int `json:"no_response"`
}
