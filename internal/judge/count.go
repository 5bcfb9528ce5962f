package judge

import (
	"slices"
	"strconv"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// knowledge is how much a request's row says of one of its latencies.
type knowledge int

const (
	unknown knowledge = iota // it was refused or broke off, so its time is no latency
	exactly
	atLeast // the client ended it while it waited
)

type latencyOf func(*rows.Request) (ms float64, known knowledge)

func unfinished(r *rows.Request) bool { return r.Outcome == rows.Timeout || r.Outcome == rows.Aborted }

func ttftOf(r *rows.Request) (float64, knowledge) {
	if r.TTFTMs != nil && (completed(*r) || unfinished(r)) {
		return *r.TTFTMs, exactly
	}
	return e2eOf(r)
}

func e2eOf(r *rows.Request) (float64, knowledge) {
	switch {
	case completed(*r):
		return r.EndMs, exactly
	case unfinished(r):
		return r.EndMs, atLeast
	}
	return 0, unknown
}

// count sums up a point's requests. bounded is set when its percentiles are lower bounds.
//
// In overload the requests that time out or are aborted are the slowest, and
// percentiles of the rest would flatter the engine. So each counts for the time
// that it had waited. A request that failed in any other way is a miss and has no latency.
func count(t *Terms, o rows.Observed, requests []rows.Request) (j rows.Judged, bounded bool) {
	j = rows.Judged{Sent: len(requests), Scored: t.scoredOf(o.Planned), Failures: map[string]int{}}
	good, prompt, output := 0, new(0), new(0)
	statuses := map[string]int{}
	for i := range requests {
		r := &requests[i]
		j.DurationS = max(j.DurationS, (r.PlannedMs+r.EndMs)/1000)
		if t.meets(*r) {
			good++
		} else if t.missed(r, o.Planned) {
			j.Misses += t.missesOf(r)
		}
		if _, known := e2eOf(r); known == atLeast && t.scores(r, o.Planned) {
			bounded = true
		}
		switch {
		case r.Outcome == rows.Aborted:
			j.Aborted++
		case !completed(*r):
			j.Failed++
			if j.Failures[r.Outcome]++; t.Wary && r.Outcome == rows.HTTPStatus {
				statuses[strconv.Itoa(r.Status)]++
			}
		default:
			j.OK++
			j.Tokens.PlannedPrompt += r.PlannedPromptTokens
			j.Tokens.PlannedOutput += r.PlannedOutputTokens
			prompt, output = add(prompt, r.PromptTokens), add(output, r.OutputTokens)
		}
	}
	if len(statuses) > 0 {
		j.Statuses = statuses
	}
	if j.OK > 0 {
		j.Tokens.Prompt, j.Tokens.Output = prompt, output
	}
	if whole(o, j) {
		j.AchievedQPS, j.GoodputQPS = ratio(float64(j.OK), j.DurationS), ratio(float64(good), j.DurationS)
	} else {
		j.AchievedQPS, j.GoodputQPS = ratesUntilStop(t, requests, j.DurationS)
	}
	values := make([]float64, 0, len(requests)) // one column at a time, which matters at a million rows
	over := func(of func(*rows.Request) (float64, bool)) rows.Quantiles {
		values = values[:0]
		for i := range requests {
			if v, ok := of(&requests[i]); ok {
				values = append(values, v)
			}
		}
		return Quantiles(values)
	}
	latency := func(of latencyOf) rows.Quantiles {
		return over(func(r *rows.Request) (float64, bool) {
			ms, known := of(r)
			return ms, known != unknown && t.scores(r, o.Planned)
		})
	}
	j.TTFTMs, j.E2EMs = latency(ttftOf), latency(e2eOf)
	j.TPOTMs = over(func(r *rows.Request) (float64, bool) {
		ms, ok := tpot(*r)
		return ms, ok && t.scores(r, o.Planned) && !t.buffered
	})
	stalls := over(func(r *rows.Request) (float64, bool) {
		ms, ok := stall(r)
		if ok = ok && t.scores(r, o.Planned) && !t.buffered && t.Wary; ok && (j.StallResolutionMs == nil || r.Stream.ResolutionMs > *j.StallResolutionMs) {
			j.StallResolutionMs = new(r.Stream.ResolutionMs)
		}
		return ms, ok
	})
	if t.Wary && slices.ContainsFunc(requests, func(r rows.Request) bool { return r.Stream != nil }) {
		j.StallMs = &stalls
	}
	// The opening turns of users leave in crowds, and are not timed.
	j.SendLagMs = over(func(r *rows.Request) (float64, bool) { return r.SendLagMs, r.Turn == nil || !r.Turn.Opening })
	j.ReadLagMs = over(func(r *rows.Request) (float64, bool) {
		if r.ReadLagMs == nil {
			return 0, false
		}
		return *r.ReadLagMs, true
	})
	return j, bounded
}

// ratesUntilStop gives the rates of a point that was stopped, over its second half.
//
// Over all of it they would read low, by the answers that the engine had begun
// and was not let finish. In the second half those are made up for by answers
// begun in the first, provided that none takes longer than a half to write.
// Otherwise the rates are not known.
func ratesUntilStop(t *Terms, requests []rows.Request, durationS float64) (achieved, goodput *float64) {
	halfMs := durationS * 1000 / 2
	var ok, good float64
	for i := range requests {
		r := &requests[i]
		if r.TTFTMs != nil && r.EndMs-*r.TTFTMs > halfMs {
			return nil, nil
		}
		if completed(*r) && r.PlannedMs+r.EndMs > halfMs {
			if ok++; t.meets(*r) {
				good++
			}
		}
	}
	return ratio(ok, durationS/2), ratio(good, durationS/2)
}

// SLOQuantile picks the stored quantile that is nearest to the SLO's.
func SLOQuantile(slo prereg.SLO) (name string, of func(rows.Quantiles) *float64) {
	switch {
	case slo.Percentile >= 97:
		return "p99", func(q rows.Quantiles) *float64 { return q.P99 }
	case slo.Percentile >= 75:
		return "p95", func(q rows.Quantiles) *float64 { return q.P95 }
	}
	return "p50", func(q rows.Quantiles) *float64 { return q.P50 }
}

// Quantiles sorts values in place.
func Quantiles(values []float64) rows.Quantiles {
	if len(values) == 0 {
		return rows.Quantiles{}
	}
	slices.Sort(values)
	rank := func(percent int) *float64 { return new(values[(len(values)*percent+99)/100-1]) }
	return rows.Quantiles{P50: rank(50), P95: rank(95), P99: rank(99)}
}
