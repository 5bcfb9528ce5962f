// Package memory keeps the memory of a very large point close to the size of its rows.
package memory

import (
	"runtime/debug"
	"runtime/metrics"
)

// LargePoint is the number of requests above which a point is worth the trouble.
const LargePoint = 100_000

// Begin has the collector keep the heap tight around a large point's rows, until
// end is called. It costs processor time, so nothing may be timed meanwhile.
func Begin(requests int) (end func()) {
	if requests <= LargePoint {
		return func() {}
	}
	percent := debug.SetGCPercent(5)
	debug.FreeOSMemory()
	return func() {
		debug.FreeOSMemory()
		debug.SetGCPercent(percent)
	}
}

// Room is how many bytes can be allocated before the next collection, which may begin a third of a cycle short of its goal.
func Room() int {
	heap := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	goal, live, used := float64(heap[0].Value.Uint64()), float64(heap[1].Value.Uint64()), float64(heap[2].Value.Uint64())
	return int(min(goal-(goal-live)/3-used, 1<<30))
}

// Shared gives equal values one address. Counts recur, and so do times in whole microseconds.
type Shared[T comparable] map[T]*T

// Point repoints each field that is set. Nothing may be written through them afterwards.
func (s Shared[T]) Point(fields ...**T) {
	const most = 1 << 16 // past that, the map would cost more than it saves
	for _, field := range fields {
		if *field == nil {
			continue
		}
		if earlier := s[**field]; earlier != nil {
			*field = earlier
		} else if len(s) < most {
			s[**field] = *field
		}
	}
}
