package judge

import (
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// cells asks how each arm does with each shape of prompt at each concurrency.
type cells struct{}

// cellRuns lists the runs of one arm of a shared-prompt bench, in order.
func cellRuns(c *prereg.Cells) []rows.CellRun {
	var runs []rows.CellRun
	for _, shape := range c.Shapes {
		for _, level := range c.Levels {
			for run := 1; run <= c.WarmupRuns+c.Runs; run++ {
				runs = append(runs, rows.CellRun{Shape: shape, Level: level, Run: run, Warmup: run <= c.WarmupRuns})
			}
		}
	}
	return runs
}

// next walks each arm through its runs, once in each pair. Even pairs take the arms in reverse, so that
// drift favours none. A void run is not repeated: its questions would no longer be new, and others would break parity.
func (cells) next(p *prereg.Protocol, run rows.Run) (Step, bool) {
	standing, plan := run.Standing(), cellRuns(p.Cells)
	for turn := range p.Sweep.Pairs * len(p.Arms) {
		pair, arm := turn/len(p.Arms)+1, turn%len(p.Arms)
		if pair%2 == 0 {
			arm = len(p.Arms) - 1 - arm
		}
		done, name := 0, p.Arms[arm].Name
		for _, pt := range standing.Points {
			if pt.Pair == pair && pt.Arm == name && !abandoned(pt.Observed) {
				done++
			}
		}
		if done < len(plan) && refusal(standing, name) == "" {
			// The rung gives the salt, so each pair has questions of its own.
			step := Step{Pair: pair, Arm: arm, Rung: (pair-1)*len(plan) + done, Concurrency: plan[done].Level, Cell: &plan[done]}
			if !p.Cells.OnTrace() { // one question for each request that is open
				step.Requests = step.Concurrency
			}
			return step, true
		}
	}
	return Step{}, false
}

// refusal says why an arm could not be given the prompts, or returns "".
func refusal(run rows.Run, arm string) string {
	for _, b := range run.Boots() {
		if b.Arm == arm && b.Probe.Prefix != nil && b.Probe.Prefix.Refusal != "" {
			return b.Probe.Prefix.Refusal
		}
	}
	return ""
}

// closedLoop turns the judgement of a point into that of a cell's run, where it
// is one. Such a run has no queue to build up, so every request is scored, and
// it passes when every request completed.
func closedLoop(t Terms, o rows.Observed, j rows.Judged, requests []rows.Request) rows.Judged {
	if o.Cell == nil {
		return j
	}
	var ttfts, tpots, ends, cached, gaps []float64
	f := &rows.RunFigures{CachedSources: map[string]int{}, ReasoningTokens: new(0)}
	j.Scored, j.Misses = o.Planned, 0
	for _, r := range requests {
		if r.Outcome != rows.Aborted && !t.meets(r) {
			j.Misses++
		}
		if !completed(r) {
			continue
		}
		ttfts, ends = append(ttfts, *r.TTFTMs), append(ends, r.EndMs)
		if ms, ok := tpot(r); ok {
			tpots = append(tpots, ms)
		}
		if r.CachedTokens != nil {
			cached = append(cached, float64(*r.CachedTokens))
			f.CachedSources[r.CachedSource]++
		} else {
			f.CachedSources["unknown"]++
		}
		if server := serverTTFT(r.Server); server != nil {
			gaps = append(gaps, *r.TTFTMs-r.SendLagMs-*server)
		}
		if r.Finish != "length" && *r.OutputTokens < r.PlannedOutputTokens {
			f.EarlyStops++
		}
		f.ReasoningTokens = add(f.ReasoningTokens, r.ReasoningTokens)
	}
	j.TTFTMs, j.TPOTMs, j.E2EMs = Quantiles(ttfts), Quantiles(tpots), Quantiles(ends)
	j.TTFTSlope, j.E2ESlope, j.Stationary = nil, nil, nil
	j.SLOMet = whole(o, j) && float64(j.Misses) <= float64(o.Planned)*(100-t.SLO.Percentile)/100
	if j.OK == 0 {
		f.ReasoningTokens = nil
	} else {
		f.TokensPerS = ratio(float64(*j.Tokens.Output), j.DurationS)
	}
	if len(cached) == j.OK {
		f.CachedTokens = rangeOf(cached)
	}
	if r := rangeOf(gaps); r != nil {
		f.ClockGapMs = &r.Median
	} else {
		f.ClockGapMs = meanClockGap(o, requests)
	}
	if j.Run = f; j.Result != rows.Void {
		if j.Result = rows.Fail; j.OK == o.Planned && !crashed(o) {
			j.Result = rows.Pass
		}
	}
	return j
}

// meanClockGap falls back on the engine's histogram, if that rose by just these requests.
func meanClockGap(o rows.Observed, requests []rows.Request) *float64 {
	n := rise(o, func(c *rows.Counters) *float64 { return c.FirstTokens })
	if n == nil || *n != len(requests) || o.Before.FirstTokenSeconds == nil || o.After.FirstTokenSeconds == nil {
		return nil
	}
	ms := -1000 * (*o.After.FirstTokenSeconds - *o.Before.FirstTokenSeconds)
	for _, r := range requests {
		if !completed(r) {
			return nil
		}
		ms += *r.TTFTMs - r.SendLagMs
	}
	return ratio(ms, float64(*n))
}

// serverTTFT is the time to the first token by the server's own clock.
func serverTTFT(c *rows.ServerClock) *float64 {
	switch {
	case c == nil:
		return nil
	case c.Total != nil && c.Generation != nil:
		return new(*c.Total - *c.Generation)
	case c.Prompt == nil:
		return nil
	}
	ms := *c.Prompt
	for _, part := range []*float64{c.Load, c.Queue} {
		if part != nil {
			ms += *part
		}
	}
	return &ms
}

// rangeOf is nil for no values.
func rangeOf(values []float64) *rows.Range {
	if len(values) == 0 {
		return nil
	}
	return &rows.Range{Min: slices.Min(values), Median: median(slices.Clone(values)), Max: slices.Max(values)}
}
