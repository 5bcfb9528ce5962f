package rows

// FaultShard is the fault of a generator that was lost or started late.
const FaultShard = "shard_lost"

// Shard is one generator's part in a point: the requests whose index, modulo the number of shards, is its own.
type Shard struct {
	Index int `json:"index"`
	// Sent is the rows that it returned.
	Sent int `json:"sent"`
	// ClockOffsetMs is its clock less the coordinator's, to within ClockErrorMs. It
	// places only the start: each latency is by the shard's own clock.
	ClockOffsetMs *float64 `json:"clock_offset_ms"`
	ClockErrorMs  *float64 `json:"clock_error_ms"`
}
