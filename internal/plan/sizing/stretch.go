package sizing

import (
	"context"
	"math"

	"github.com/pairsweep/pairsweep/internal/workload/trace"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
)

// A rate is that of the requests that were sent, and a trace's first few hundred can be a quarter lighter or
// heavier than the rest. So a run about rates takes the stretch of the trace that is most like the whole.

// givesCapacity reports whether a candidate's knees will be read as rates of the real traffic.
func (p *Planner) givesCapacity(c *candidate) bool { return p.keepsLengths() && c.promptScale == 1 }

// workOver is the mean time of a candidate's requests over that of the reference's: of the arms, the farthest from 1.
func (p *Planner) workOver(c, full *candidate) float64 {
	served, whole := hitsOf(c.work, c.protocol.Workload.BlockTokens, c.caches), hitsOf(full.work, p.traceBlockTokens(), full.caches)
	farthest := 0.0
	for i, arm := range p.arms() {
		a, _ := workMs(arm.costs(c.work, served[i], c.caches[i]))
		b, _ := workMs(arm.costs(full.work, whole[i], full.caches[i]))
		if off := math.Log(a / b); math.Abs(off) > math.Abs(farthest) {
			farthest = off
		}
	}
	return math.Exp(farthest)
}

// matchLengths moves a slice that the author has not placed.
func (p *Planner) matchLengths(ctx context.Context, c *candidate) error {
	spec := c.protocol.Workload
	if !p.givesCapacity(c) || p.Recorded || spec.Sample != trace.SampleFirst || p.Doc.States("workload.sample") || p.Doc.States("workload.skip") {
		return nil
	}
	whole, err := p.fullLength(ctx, referenceRequests)
	if err != nil {
		return err
	}
	skip := likestStretch(whole, spec.Requests, c.limitTokens)
	if skip == 0 {
		return nil
	}
	longest := 1
	for i := range spec.Requests {
		longest = max(longest, whole.Planned(skip+i, false).PlannedOutputTokens)
	}
	if err := p.rebuild(ctx, c, prereg.Setting{Path: "workload.skip", Value: skip}, prereg.Setting{Path: "workload.max_output_tokens", Value: longest}); err != nil {
		return err
	}
	return p.shrinkCaches(c)
}

// likestStretch returns where n requests begin whose lengths are nearest to those of all. Long prompts set the
// latency, so their spread counts as well as the means. It keeps to stretches that fit the engines, and to the first if that will do.
func likestStretch(w *loadgen.Workload, n, limitTokens int) (skip int) {
	const nearEnough = 0.02
	type totals struct {
		prompt, square, answer float64
		overlong               int
	}
	upTo := make([]totals, w.Len()+1)
	for i := range w.Len() {
		r, t := w.Planned(i, false), upTo[i]
		prompt := float64(r.PlannedPromptTokens)
		if limitTokens > 0 && r.PlannedPromptTokens+r.PlannedOutputTokens > limitTokens {
			t.overlong++
		}
		upTo[i+1] = totals{t.prompt + prompt, t.square + prompt*prompt, t.answer + float64(r.PlannedOutputTokens), t.overlong}
	}
	all, least := upTo[w.Len()], math.Inf(1)
	apart := func(part, whole float64) float64 {
		return math.Abs(math.Log(part / float64(n) / (whole / float64(w.Len()))))
	}
	for i := 0; i+n <= w.Len() && least > nearEnough; i++ {
		from, to := upTo[i], upTo[i+n]
		off := max(apart(to.prompt-from.prompt, all.prompt), apart(to.square-from.square, all.square)/2, apart(to.answer-from.answer, all.answer))
		if off < least && (i == 0 || to.overlong == from.overlong) {
			skip, least = i, off
		}
	}
	return skip
}
