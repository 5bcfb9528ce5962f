package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/rows"
)

// A point's strain is the log of its slo_ratio: 0 at the knee, and below 0 under it. Near a knee
//
//	log(knee) = log(rate) - gain × strain
//
// so one point says where the knee is, and not only on which side of it the point lay.
const (
	// nearStrain is close enough for that line to give the knee, and farStrain too far for it to count at all.
	nearStrain, farStrain = 0.3, 1.0
	// nearRate is as far as the line may reach, in log rate.
	nearRate = 0.06
	// usualGain is that of a queue at about three quarters of its top rate.
	usualGain = 0.3
)

// nearFor is the strain that counts as near. Where latency rises slowly it is less, so that the line never reaches far in rate.
func nearFor(gain float64) float64 { return min(nearStrain, nearRate/gain) }

// overLimit is a request's latency over its limit, by the limit that it is nearest to. A failure is infinitely over.
func (t *Terms) overLimit(r *rows.Request) float64 {
	if !completed(*r) {
		return math.Inf(1)
	}
	over := 0.0
	against := func(ms float64, limit time.Duration) {
		if limit > 0 {
			over = max(over, ms/(float64(limit)/float64(time.Millisecond)))
		}
	}
	against(*r.TTFTMs, t.SLO.TTFT)
	against(r.EndMs, t.SLO.E2E)
	if ms, ok := tpot(*r); ok && !t.buffered {
		against(ms, t.SLO.TPOT)
	}
	if ms, ok := stall(r); ok && !t.buffered {
		against(ms, t.SLO.Stall)
	}
	return over
}

// sloRatio is overLimit of the scored request that decides the SLO: the worst, once those that may miss are set aside.
func (t *Terms) sloRatio(requests []rows.Request) *float64 {
	n := len(requests)
	overs := make([]float64, 0, n)
	for i := range requests {
		if scored(requests[i].Index, n) {
			overs = append(overs, t.overLimit(&requests[i]))
		}
	}
	slices.Sort(overs)
	if at := len(overs) - 1 - t.allowedMisses(n); at >= 0 && overs[at] > 0 && !math.IsInf(overs[at], 1) {
		return &overs[at]
	}
	return nil
}

// strainOf returns false for a point whose latency did not decide it.
func strainOf(p *rows.Point) (float64, bool) {
	if p.SLORatio == nil || crashed(p.Observed) {
		return 0, false
	}
	return math.Log(*p.SLORatio), true
}

// reading is a point that is near enough to its limit to count.
type reading struct{ logQPS, strain float64 }

func readingsOf(points []*rows.Point) (list []reading) {
	for _, p := range points {
		if strain, ok := strainOf(p); ok && math.Abs(strain) <= farStrain {
			list = append(list, reading{math.Log(p.OfferedQPS), strain})
		}
	}
	return list
}

// heldReading is a reading of any point that its latency decided. One that is too far off, or was stopped for that, counts as just too far.
func heldReading(p *rows.Point) (reading, bool) {
	const most = 1.2 * farStrain
	strain, ok := strainOf(p)
	if !ok && p.Failed == 0 && !whole(p.Observed, p.Judged) && !crashed(p.Observed) {
		strain, ok = most, true
	}
	return reading{math.Log(p.OfferedQPS), min(max(strain, -most), most)}, ok
}

// centre is the mean of the readings whose rates lie near the knee that they give. They are picked by
// rate and weigh alike: favouring a small strain would pull the knee towards wherever the search began.
func centre(list []reading, gain float64) reading {
	mean := func(list []reading) (m reading) {
		for _, r := range list {
			m.logQPS, m.strain = m.logQPS+r.logQPS/float64(len(list)), m.strain+r.strain/float64(len(list))
		}
		return m
	}
	logKnee := mean(list).logKnee(gain)
	off := func(r reading) float64 { return math.Abs(r.logQPS - logKnee) }
	nearest := off(slices.MinFunc(list, func(a, b reading) int { return cmp.Compare(off(a), off(b)) }))
	return mean(slices.DeleteFunc(slices.Clone(list), func(r reading) bool { return off(r) > nearest+2*gain*nearFor(gain) }))
}

func (r reading) logKnee(gain float64) float64 { return r.logQPS - gain*r.strain }
