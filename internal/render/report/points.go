package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

// loadOf is a point's users, or its rate. A closed loop has neither.
func loadOf(p rows.Point) float64 {
	if p.Users > 0 {
		return float64(p.Users)
	}
	return p.OfferedQPS
}

func loadCell(p rows.Point) string {
	if p.Users > 0 {
		return fmt.Sprint(p.Users)
	}
	return offered(p)
}

func loadHead(c rows.Certificate) string {
	if unitOfLoad(c) == rows.UnitUsers {
		return "users"
	}
	return "offered/s"
}

// completedRate leaves out a saturation point's ramp and tail.
func completedRate(p rows.Point) *float64 { return cmp.Or(p.SaturatedQPS, p.AchievedQPS) }

// hitRateOf leaves out the turns that only fill the cache, under a load of users.
func hitRateOf(p rows.Point) *float64 {
	if p.Conversations != nil {
		return p.Conversations.HitRate
	}
	return p.Cache.HitRate
}

func stallOf(p rows.Point) rows.Quantiles { return *cmp.Or(p.StallMs, &rows.Quantiles{}) }

func armPoints(c rows.Certificate, run rows.Run) (sections []section) {
	points := slices.Clone(run.Standing().Points)
	slices.SortStableFunc(points, func(a, b rows.Point) int { return cmp.Or(a.Pair-b.Pair, cmp.Compare(loadOf(a), loadOf(b))) })
	for _, arm := range c.Arms {
		sections = append(sections, pointTable(c, arm.Name, slices.DeleteFunc(slices.Clone(points), func(p rows.Point) bool { return p.Arm != arm.Name })))
	}
	return sections
}

func pointTable(c rows.Certificate, arm string, points []rows.Point) section {
	s := section{
		title:  Label(c.Rehearsal) + "Points of " + arm,
		source: rows.PointsFile + ": offered_qps, users, achieved_qps, ok, ttft_ms, tpot_ms, stall_ms, send_lag_ms, read_lag_ms, cache, conversations, speculation, result",
		head: []string{
			roundName(c), loadHead(c), "achieved/s", "ok", "TTFT p50 ms", "p95 ms", "per token p50 ms", "stall p99 ms", "send lag p99 ms", "read lag p99 ms",
			"hit rate", "drafts kept", "thinks capped", "result", "note",
		},
		prose: stallNote(points),
	}
	for _, p := range points {
		kept, capped, of := unknown, unknown, p.Observed.Planned
		if p.Speculation != nil {
			kept = percent(&p.Speculation.Acceptance)
		}
		if v := p.Conversations; v != nil { // more turns are sent than are planned to be scored
			capped, of = fmt.Sprint(v.ThinksCapped), p.Sent
		}
		s.cells = append(s.cells, []string{
			fmt.Sprint(p.Pair), loadCell(p), figure(completedRate(p)), fmt.Sprintf("%d/%d", p.OK, of), figure(p.TTFTMs.P50), figure(p.TTFTMs.P95),
			figure(p.TPOTMs.P50), figure(stallOf(p).P99), figure(p.SendLagMs.P99), figure(p.ReadLagMs.P99), percent(hitRateOf(p)), kept, capped, p.Result, why(p),
		})
	}
	if slices.ContainsFunc(points, func(p rows.Point) bool { return p.Conversations != nil }) {
		s.prose = append(s.prose, "The hit rate is of the scored turns. When a turn fails its user leaves the conversation, thinks, and begins another.")
	}
	return s.without(unknown)
}

// stallNote gives the coarsest resolution of the points' stalls.
func stallNote(points []rows.Point) []string {
	var resolutions []float64
	for _, p := range points {
		if stallOf(p).P99 == nil {
			continue
		} else if p.StallResolutionMs == nil {
			return []string{"A stall is an answer's longest gap between tokens. How closely they were timed is unknown."}
		}
		resolutions = append(resolutions, *p.StallResolutionMs)
	}
	if len(resolutions) == 0 {
		return nil
	} else if slices.Max(resolutions) == 0 {
		return []string{"A stall is an answer's longest gap between tokens."}
	}
	return []string{fmt.Sprintf("A stall is an answer's longest gap between tokens. The real one may be up to %s ms longer.", figure(new(slices.Max(resolutions))))}
}
