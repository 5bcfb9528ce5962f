package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

const batches = 10

// slope is how fast a latency grows during a point, in seconds per second. In
// overload it is about load / capacity - 1.
//
// The scored requests are cut into ten batches in the schedule's order. Each
// gives a median time and a median latency, and the slope is the median of the
// 45 slopes between them (Theil and Sen). It is judged by its size: a test of
// significance would pass every short point.
//
// A request that was still waiting when it was ended ranks above all others,
// since the ones that finished are the quick ones. The slope is nil unless
// every batch has a median.
func slope(requests []rows.Request, planned int, of latencyOf) *float64 {
	first, n := planned/10, planned-planned/10*2
	if n < batches || len(requests) < first+n {
		return nil
	}
	var x, y [batches]float64
	times, latencies := make([]float64, 0, n/batches+1), make([]float64, 0, n/batches+1)
	for b := range batches {
		times, latencies = times[:0], latencies[:0]
		for i := first + b*n/batches; i < first+(b+1)*n/batches; i++ {
			switch ms, known := of(&requests[i]); known {
			case exactly:
				times, latencies = append(times, requests[i].PlannedMs), append(latencies, ms)
			case atLeast:
				times, latencies = append(times, requests[i].PlannedMs), append(latencies, math.Inf(1))
			}
		}
		if len(times) == 0 {
			return nil
		}
		if x[b], y[b] = median(times), median(latencies); math.IsInf(y[b], 1) {
			return nil
		}
	}
	slopes := make([]float64, 0, batches*(batches-1)/2)
	for i := range batches {
		for k := range i {
			if s := ratio(y[i]-y[k], x[i]-x[k]); s != nil { // clumped arrivals can give two batches one time
				slopes = append(slopes, *s)
			}
		}
	}
	if len(slopes) == 0 {
		return nil
	}
	return new(median(slopes))
}

// median sorts values in place.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
