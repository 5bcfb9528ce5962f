package judge

import (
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
// significance would pass every short point. It is nil unless each batch has a
// completed request.
func slope(requests []rows.Request, planned int, latencyMs func(rows.Request) float64) *float64 {
	first, n := planned/10, planned-planned/10*2
	if n < batches || len(requests) < first+n {
		return nil
	}
	var x, y [batches]float64
	var times, latencies []float64
	for b := range batches {
		times, latencies = times[:0], latencies[:0]
		for _, r := range requests[first+b*n/batches : first+(b+1)*n/batches] {
			if completed(r) {
				times, latencies = append(times, r.PlannedMs), append(latencies, latencyMs(r))
			}
		}
		if len(times) == 0 {
			return nil
		}
		x[b], y[b] = median(times), median(latencies)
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
