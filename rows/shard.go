package rows

// FaultShard is the fault of a generator that was lost or started late.
const FaultShard = "shard_lost"

// Shard is one generator's part in a point.
type Shard struct {
	Index int `json:"index"`
}
