package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/wording"
	"github.com/pairsweep/pairsweep/rows"
)

// Label opens anything that came from the simulated engine.
func Label(rehearsal bool) string {
	if rehearsal {
		return rows.Rehearsal + ": "
	}
	return ""
}

// why says what kept a point from passing.
func why(p rows.Point) string {
	var reasons []string
	switch {
	case p.Void != nil:
		reasons = append(reasons, *p.Void)
	case judge.IsTrial(p):
		reasons = append(reasons, "a short trial of whether that fills the engine")
	case p.Result == rows.Pass || p.Run != nil || p.Observed.Purpose == rows.PurposeSaturation:
	case !p.SLOMet && p.Misses > 0:
		reasons = append(reasons, fmt.Sprintf("%d of %d missed the SLO", p.Misses, p.Scored))
		if c := p.Conversations; c != nil && c.LostTurns > 0 {
			reasons[0] += fmt.Sprintf(", counting %s that users lost while they waited", counted(c.LostTurns, "turn"))
		}
	case p.Stationary != nil && !*p.Stationary:
		reasons = append(reasons, fmt.Sprintf("the wait grows by %.3f s each second", *p.TTFTSlope))
	case p.Stationary == nil && len(p.Observed.Faults) == 0 && p.Users == 0:
		reasons = append(reasons, "too few answers to tell whether the wait grows")
	}
	if p.Run != nil && p.Run.EarlyStops > 0 {
		reasons = append(reasons, fmt.Sprintf("%d answers stopped early", p.Run.EarlyStops))
	}
	for _, f := range p.Observed.Faults {
		reasons = append(reasons, string(f.Detail))
	}
	for _, cause := range slices.Sorted(maps.Keys(p.Failures)) {
		if cause != rows.HTTPStatus || p.Statuses == nil {
			reasons = append(reasons, fmt.Sprintf("%d %s", p.Failures[cause], cause))
		}
	}
	for _, status := range slices.Sorted(maps.Keys(p.Statuses)) {
		reasons = append(reasons, fmt.Sprintf("%d with status %s", p.Statuses[status], status))
	}
	if n := p.Observed.Retries.Total(); n > 0 {
		reasons = append(reasons, fmt.Sprintf("checks around it took %d more tries", n))
	}
	if c := p.Conversations; c != nil && c.Abandoned > 0 {
		reasons = append(reasons, fmt.Sprintf("%d of %d conversations were left when a turn failed", c.Abandoned, c.Begun))
	}
	if p.Void == nil && (p.Sent < p.Observed.Planned || p.Aborted > 0) {
		reasons = append(reasons, "stopped early")
	}
	return strings.Join(reasons, "; ")
}

// PointLine says how a point of a run of so many arms went, for progress.
func PointLine(p rows.Point, arms int) string {
	where := fmt.Sprintf("%s %d %s", wording.Round(arms), p.Pair, p.Arm)
	line := fmt.Sprintf("%s at %s/s: %s, TTFT p95 %s ms, hit rate %s",
		where, figure(&p.OfferedQPS), p.Result, figure(p.TTFTMs.P95), percent(p.Cache.HitRate))
	if c := p.Observed.Cell; c != nil && p.Run != nil {
		line = fmt.Sprintf("%s, %s, %d at once, run %s: %s, TTFT p50 %s ms, %s tokens/s, hit rate %s",
			p.Arm, c.Shape, c.Level, runName(*c), p.Result, figure(p.TTFTMs.P50), figure(p.Run.TokensPerS), percent(p.Cache.HitRate))
	}
	if c := p.Conversations; c != nil {
		line = fmt.Sprintf("%s with %d users: %s, TTFT p95 %s ms, %s turns/s, hit rate %s",
			where, p.Users, p.Result, figure(p.TTFTMs.P95), figure(p.AchievedQPS), percent(c.HitRate))
	}
	switch p.Observed.Purpose {
	case rows.PurposeSaturation:
		if line = fmt.Sprintf("%s with %d requests open: %s", where, p.Observed.Concurrency, p.Result); !judge.IsTrial(p) {
			line += ", top rate " + figure(p.SaturatedQPS) + "/s"
		}
	case rows.PurposeConfirmation:
		line += fmt.Sprintf(", on a long point of %d requests", p.Observed.Planned)
	}
	if reason := why(p); reason != "" {
		line += " (" + reason + ")"
	}
	return line
}

// offered is a point's load: a rate, or the requests that it kept open.
func offered(p rows.Point) string {
	if p.Users > 0 {
		return fmt.Sprint(p.Users, " users")
	} else if p.Observed.Concurrency > 0 {
		return fmt.Sprint(p.Observed.Concurrency, " open")
	}
	return figure(&p.OfferedQPS)
}

// Point renders one point that stands by itself.
func Point(p rows.Point) string {
	latency := section{head: []string{"ms", "p50", "p95", "p99"}}
	for _, row := range []struct {
		name string
		rows.Quantiles
	}{{"time to first token", p.TTFTMs}, {"time per output token", p.TPOTMs}, {"longest stall", *cmp.Or(p.StallMs, &rows.Quantiles{})},
		{"end to end", p.E2EMs}, {"send lag", p.SendLagMs}, {"read lag", p.ReadLagMs}} {
		latency.cells = append(latency.cells, []string{row.name, figure(row.P50), figure(row.P95), figure(row.P99)})
	}
	result := p.Result
	if reason := why(p); reason != "" {
		result += " (" + reason + ")"
	}
	c := p.Cache
	reconciliation := c.Reconciliation
	if c.Why != "" {
		reconciliation += ": " + c.Why
	}
	rates := fmt.Sprintf("Requests/s: %s offered, %s achieved, %s within the SLO", figure(&p.OfferedQPS), figure(p.AchievedQPS), figure(p.GoodputQPS))
	verdict := fmt.Sprintf("SLO met: %s. Stationary (the wait does not grow): %s. Result: %s", yesNo(&p.SLOMet), yesNo(p.Stationary), result)
	if u := p.Conversations; u != nil {
		rates = fmt.Sprintf("%d users: %s turns/s, %s within the SLO, with a hit rate of %s, over %.1f s of scoring; %d waits were capped",
			p.Users, figure(p.AchievedQPS), figure(p.GoodputQPS), percent(u.HitRate), u.ScoredS, u.ThinksCapped)
		verdict = fmt.Sprintf("SLO met: %s. Result: %s", yesNo(&p.SLOMet), result)
	}
	ceiling := percent(c.Ceiling)
	if w := p.Observed.Workload; w != nil && w.Form == rows.FormMessages {
		ceiling += " (estimated from the text)"
	}
	return terminal(section{prose: []string{
		fmt.Sprintf("%s%d sent, %d ok, %d failed in %.1f s", Label(p.Rehearsal), p.Sent, p.OK, p.Failed, p.DurationS), rates,
	}}, latency, section{prose: slices.Concat([]string{
		fmt.Sprintf("Cache: %s of %s tokens hit (%s); oracle %s, ceiling %s; %s",
			show("%d", c.HitsTokens), show("%d", c.QueriesTokens), percent(c.HitRate), percent(c.OracleHitRate), ceiling, reconciliation),
	}, streamNotes(p), []string{verdict})})
}

// streamNotes are the sentences that only some points have.
func streamNotes(p rows.Point) (notes []string) {
	if r := p.StallResolutionMs; r != nil && *r >= 1 {
		notes = append(notes, fmt.Sprintf("A stall may be up to %.0f ms longer than shown, where several tokens were read at once. Set a limit on stalls to have each token timed as it comes.", *r))
	}
	if s := p.Speculation; s != nil {
		notes = append(notes, fmt.Sprintf("Speculation: %d of %d drafted tokens were accepted (%s)", s.AcceptedTokens, s.DraftedTokens, percent(&s.Acceptance)))
	}
	for _, id := range p.Flags {
		if text := wording.PointFlag(id); text != "" {
			notes = append(notes, "Flag "+id+": "+text)
		}
	}
	return notes
}

// Provisional is the line for a knee while its run goes on.
func Provisional(w *rows.Workload, arm string, knee float64) string {
	c := rows.Certificate{Workload: w}
	load, _ := estimate{value: knee}.asLoad(unitOfLoad(c))
	return fmt.Sprintf("Provisional: %s sustains about %s %s%s.", arm, load, unitOfLoad(c), atScale(c))
}
