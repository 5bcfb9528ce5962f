package harness

import "time"

// Status is where a run stands, for a live display. What is not known is nil.
type Status struct {
	Rehearsal   bool
	Pair, Pairs int
	Arm         string
	// Doing names the step under way, such as "booting" or "rung 3 at 4.25 requests/s". It is empty once the run has ended.
	Doing string
	// Done of the point's Planned requests have ended. Both are 0 between points.
	Done, Planned int
	// TTFT is the median of the latest requests.
	TTFT   *time.Duration
	PowerW *float64
	// Left extrapolates from the boots that have finished.
	Left *time.Duration
}
