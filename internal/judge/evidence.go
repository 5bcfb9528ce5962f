package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// mostReplayed bounds the requests of one point that a twin is fitted to, and so the time of a fit.
const mostReplayed = 20_000

// Evidence is what the twins read beyond a run's journal: its traffic, and each point's requests.
type Evidence struct {
	traffic  *rows.Traffic
	requests map[int][]rows.Request
	player   twin.Player
	// aims holds, by arm, what Aim has made of its points so far.
	aims map[int]*aim
}

// NewEvidence returns evidence that has no requests yet. traffic is nil for a run that has none.
func NewEvidence(traffic *rows.Traffic) *Evidence {
	return &Evidence{traffic: traffic, requests: map[int][]rows.Request{}, aims: map[int]*aim{}}
}

// Add takes the requests of the point with this number.
func (e *Evidence) Add(seq int, requests []rows.Request) {
	if e.traffic == nil {
		return
	}
	byTime := slices.Clone(requests[:min(len(requests), mostReplayed+1)])
	slices.SortStableFunc(byTime, func(a, b rows.Request) int { return cmp.Compare(a.PlannedMs, b.PlannedMs) })
	e.requests[seq] = byTime
}

// sample is a point as the twin sees it.
type sample struct {
	row *rows.Point
	// Point is nil if too few of its requests succeeded.
	*twin.Point
	// failed is the share of its requests that failed for another reason than their speed.
	// turnedAway is the share that was told to come back later.
	failed, turnedAway float64
	// served is the load that was served from the first of those to the last, or 0 if too few failed to tell.
	served float64
}

// fewestReplayed requests must have succeeded in a point that a twin learns from.
const fewestReplayed = 3

func (a *arm) sampleOf(row *rows.Point) sample {
	requests, b := a.requests[row.Seq], a.builder(a.lengthsIn(row))
	// What happened after the requests that are kept, or after a crash, is not seen.
	horizonMs := math.Inf(1)
	if len(requests) > mostReplayed {
		requests, horizonMs = requests[:mostReplayed], requests[mostReplayed].PlannedMs
	}
	if point.Crashed(row.Observed) {
		for i := range requests {
			if r := &requests[i]; r.Outcome != rows.OK {
				horizonMs = min(horizonMs, r.PlannedMs+r.EndMs)
			}
		}
	}
	pt, sent, succeeded := &twin.Point{}, 0, 0
	var failed []int
	for i := range requests {
		r := &requests[i]
		if r.PlannedMs >= horizonMs {
			break
		}
		m := measuredOf(r, horizonMs)
		if sent++; !m.GivenUp && !point.Completed(r) {
			failed = append(failed, i)
			continue
		} else if r.Outcome == rows.Timeout && r.TTFTMs != nil || slowUnseen(r, point.Ms(a.slo.TPOT)) {
			failed = append(failed, i)
		}
		request := a.load.request(a, b, row, r)
		if request.Wait = m.At; !m.GivenUp {
			succeeded++
			request.Prompt = tokens(*cmp.Or(r.PromptTokens, new(int(request.Prompt))))
			request.Output = tokens(*cmp.Or(r.OutputTokens, new(int(request.Output))))
		}
		if r.CachedTokens != nil && a.probe.FreshCachedTokens == 0 {
			request.Hit, request.HitKnown = int32(min(max(*r.CachedTokens, 0), int(request.Prompt)-1)), true
		}
		b.Requests, pt.Measured = append(b.Requests, request), append(pt.Measured, m)
	}
	s := sample{row: row, failed: float64(len(failed)) / float64(max(sent, 1))}
	for _, i := range failed {
		if wasRefused(&requests[i]) {
			s.turnedAway += 1 / float64(sent)
		}
	}
	s.served = a.servedBetween(row, requests, failed)
	if pt.Load = *b.Load; succeeded >= fewestReplayed {
		s.Point = pt
	}
	known := func(r twin.Request) bool { return r.HitKnown }
	if !slices.ContainsFunc(pt.Requests, known) && succeeded == row.Sent {
		pt.HitTokens = row.Cache.HitsTokens
	}
	return s
}

// tokens keeps a count within what a replay can take.
func tokens(n int) int32 { return int32(min(max(n, 1), 1<<24)) }

func fromMs(ms float64) time.Duration { return time.Duration(min(ms, 1e12) * 1e6) }

// measuredOf returns a request's timing, as far as it was seen.
func measuredOf(r *rows.Request, horizonMs float64) (m twin.Measured) {
	m.At, m.Unscored = fromMs(r.PlannedMs), r.Turn != nil && r.Turn.Opening
	m.End = m.At + fromMs(r.EndMs)
	m.GivenUp = r.Outcome == rows.Aborted || r.Outcome == rows.Timeout || r.PlannedMs+r.EndMs >= horizonMs
	m.End = max(min(m.End, fromMs(horizonMs)), m.At)
	if m.First = m.End; r.TTFTMs != nil {
		m.First = min(m.At+fromMs(*r.TTFTMs), m.End)
	}
	if s := r.Stream; s != nil {
		m.Stall, m.MostStall = fromMs(s.StallMs), fromMs(s.StallMs+s.ResolutionMs)
	}
	return m
}

// pointsOf returns those of the samples that a twin can learn from.
func pointsOf(samples []sample) (points []*twin.Point) {
	for _, s := range samples {
		if s.Point != nil {
			points = append(points, s.Point)
		}
	}
	return points
}
