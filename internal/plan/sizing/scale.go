package sizing

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/pairsweep/pairsweep/internal/workload/trace"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
)

// A budget must not change the answer. What decides a ratio is the share of tokens that hit, and how
// time splits between prefill and decoding. A shrunken run is made to keep both as the reference
// has them: the whole trace, at its own lengths, in the real cache.

// referenceRequests bounds the part of a very long trace that stands for all of it.
const referenceRequests = 50_000

// hitRateOf is that of the arm that reuses most.
func hitRateOf(w *loadgen.Workload, hits [][]int) (rate float64) {
	prompt, _ := MeanTokens(w)
	for _, arm := range hits {
		total := 0
		for _, n := range arm {
			total += n
		}
		rate = max(rate, float64(total)/float64(w.Len())/prompt)
	}
	return rate
}

// ratioFromHits is the knee ratio that the arms' hits alone would give: of several, the farthest from 1. It depends on
// which prompts hit, and not only on how many. Two arms are played on the same timings, so that equal caches give exactly 1.
func (p *Planner) ratioFromHits(c *candidate, blockTokens int) float64 {
	const leastDraws, mostDraws = 20, 400
	hits, arms, farthest := hitsOf(c.work, blockTokens, c.caches), p.arms(), 0.0
	draws := min(max(mostRequestsPlayed/c.work.Len(), leastDraws), mostDraws)
	for i := 1; i < len(arms); i++ {
		if slices.Equal(hits[0], hits[i]) {
			continue
		}
		first, second := arms[i].costs(c.work, hits[0], c.caches[i]), arms[i].costs(c.work, hits[i], c.caches[i])
		logRatio := meanLogKnee(second, c.work, &c.protocol, draws) - meanLogKnee(first, c.work, &c.protocol, draws)
		if math.IsInf(logRatio, 0) || math.IsNaN(logRatio) { // no rate would pass, so their top rates stand in
			a, _ := workMs(first)
			b, _ := workMs(second)
			logRatio = math.Log(a / b)
		}
		if math.Abs(logRatio) > math.Abs(farthest) {
			farthest = logRatio
		}
	}
	return math.Exp(farthest)
}

func hitsOf(w *loadgen.Workload, blockTokens int, caches []Cache) (hits [][]int) {
	for _, c := range caches {
		kept := w
		if c.DroppedReuse > 0 {
			kept = w.KeepingReuse(new(1 - c.DroppedReuse))
		}
		hits = append(hits, c.hits(kept, blockTokens))
	}
	return hits
}

// fullCaches are the arms' caches at full length. A size that the author gave a booted arm is the size
// as served, and so stands for a larger one.
func (p *Planner) fullCaches(c *candidate) (caches []Cache) {
	for i, arm := range p.arms() {
		if caches = append(caches, arm.Cache); arm.Cache.Settable && arm.Cache.Stated {
			caches[i].CapacityTokens = int(float64(arm.Cache.CapacityTokens) / c.promptScale)
		}
	}
	return caches
}

// fullLength is the first requests of the trace as they were recorded, but for a cap on answers that the author set.
func (p *Planner) fullLength(ctx context.Context, requests int) (*loadgen.Workload, error) {
	spec := p.Protocol.Workload
	spec.BlockTokens, spec.Repeats, spec.AnswerScale, spec.ReuseCacheTokens, spec.Arrivals = 0, 1, 0, 0, "poisson"
	if !p.Doc.States("workload.max_output_tokens") {
		spec.MaxOutputTokens = math.MaxInt32
	}
	slice, err := p.slice(ctx, sliceKey{requests: requests, sample: trace.SampleFirst})
	if err != nil {
		return nil, err
	}
	return slice.Workload(spec, 0, p.TokenIDs)
}

// reference is the whole trace at full length, in the real caches.
func (p *Planner) reference(ctx context.Context, c *candidate) (full *candidate, err error) {
	full = &candidate{protocol: c.protocol, caches: p.fullCaches(c)}
	if full.work, err = p.fullLength(ctx, referenceRequests); err == nil && c.promptScale != 1 {
		full.protocol.SLO.TTFT, full.protocol.SLO.E2E = ttftLimit(full, p.arms()), 0
	}
	return full, err
}

// recordScale sets what the final design keeps of the reference.
func (p *Planner) recordScale(ctx context.Context, c *candidate) error {
	full, err := p.reference(ctx, c)
	if err != nil {
		return err
	}
	c.scale = prereg.Scale{
		Prompts: c.promptScale, FullHitRate: rounded(hitRateOf(full.work, hitsOf(full.work, p.traceBlockTokens(), full.caches)), 3), ServedHitRate: rounded(servedHitRate(c), 3),
		FullRatio: rounded(p.ratioFromHits(full, p.traceBlockTokens()), 4), ServedRatio: rounded(p.ratioFromHits(c, c.protocol.Workload.BlockTokens), 4),
	}
	if p.givesCapacity(c) {
		c.scale.Work = rounded(p.workOver(c, full), 3)
	}
	return nil
}

// keepEffect records a candidate's scale. If its prompts are so short that a hit saves little, and most of
// a large effect is gone, it returns one with longer prompts that fits: a narrow interval around nothing is no answer.
func (p *Planner) keepEffect(ctx context.Context, c *candidate) (*candidate, error) {
	if err := p.recordScale(ctx, c); err != nil {
		return nil, err
	}
	const largeEffect = 0.1
	effect := math.Abs(math.Log(c.scale.FullRatio))
	lost := func(c *candidate) float64 { return math.Abs(math.Log(c.scale.ServedRatio / c.scale.FullRatio)) }
	if !p.mayScale() || p.Doc.States("workload.block_tokens") || effect < largeEffect || lost(c) < effect/2 {
		return c, nil
	}
	for _, d := range longPromptDesigns(p.traceBlockTokens(), c.protocol.Workload.BlockTokens) {
		longer, fits, err := p.try(ctx, d, true)
		if fits && err == nil {
			if err = p.recordScale(ctx, longer); lost(longer) < lost(c) {
				c = longer
			}
		}
		if fits || err != nil {
			return c, err
		}
	}
	return c, nil
}

// shrinkCaches shrinks each pool that the harness sets, as far as the longest request allows.
func (p *Planner) shrinkCaches(c *candidate) error {
	const step = 256
	c.caches = make([]Cache, len(p.Protocol.Arms))
	for i, arm := range p.arms() {
		if c.caches[i] = arm.Cache; !arm.Cache.Settable || arm.Cache.Stated {
			continue
		}
		whole := arm.Cache.CapacityTokens
		room := int(1.07*float64(c.work.LongestTokens())) + 2*step // for a tokenizer that splits words, and a rounded context
		c.caches[i].CapacityTokens = min(max(int(float64(whole)*c.promptScale), room)/step*step, whole)
		if err := p.set(c, prereg.Setting{Path: "arms." + strconv.Itoa(i) + ".capacity_tokens", Value: c.caches[i].CapacityTokens}); err != nil {
			return err
		}
	}
	return nil
}

// mayThin reports whether thinned reuse is fair to all arms: those that reuse must have one kind of cache, with a model.
func (p *Planner) mayThin() bool {
	var reusing []Cache
	for _, arm := range p.arms() {
		if arm.Cache.Reuses {
			reusing = append(reusing, arm.Cache)
		}
	}
	return len(reusing) > 0 && !p.Doc.States("workload.reuse_cache_tokens") && !slices.ContainsFunc(reusing, func(c Cache) bool {
		return c != reusing[0] || c.Routed || c.CapacityTokens == 0
	})
}

func servedHitRate(c *candidate) float64 {
	return hitRateOf(c.work, hitsOf(c.work, c.protocol.Workload.BlockTokens, c.caches))
}

// closeTo reports whether a hit rate is as near to the reference's as is worth seeking.
func closeTo(rate, full float64) bool { return math.Abs(rate-full) <= 0.003+0.02*full }

// matchReuse returns the design's candidate whose hit rate, or for a capacity whose work, is nearest to the reference's. The head
// of a trace begins cold, so it can have too little reuse: whole conversations have more. Too much is thinned.
func (p *Planner) matchReuse(ctx context.Context, d design, best *candidate) (*candidate, error) {
	whole, err := p.reference(ctx, best)
	if err != nil {
		return nil, err
	}
	full := hitRateOf(whole.work, hitsOf(whole.work, p.traceBlockTokens(), whole.caches))
	off := func(c *candidate) float64 {
		if p.givesCapacity(c) {
			return math.Abs(math.Log(p.workOver(c, whole)))
		}
		return math.Abs(servedHitRate(c) - full)
	}
	if err := p.thin(ctx, best, full); err != nil {
		return nil, err
	}
	if r := servedHitRate(best); !closeTo(r, full) && r < full && !p.Doc.States("workload.sample") {
		// A trace that has no conversations, or has longer ones than fit, stays as it is.
		if other, err := p.prepare(ctx, d, trace.SampleConversations); err == nil && other.promptScale == best.promptScale {
			if err := p.thin(ctx, other, full); err != nil {
				return nil, err
			} else if off(other) < off(best) {
				best = other
			}
		}
	}
	return best, nil
}

// thin gives a candidate that hits too often the reuse of the cache in which it hits as the reference does.
func (p *Planner) thin(ctx context.Context, c *candidate, full float64) error {
	now := servedHitRate(c)
	if !p.mayThin() || closeTo(now, full) || now < full {
		return nil
	}
	spec, trial := c.protocol.Workload, *c
	slice, err := p.slice(ctx, sliceOf(spec))
	if err != nil {
		return err
	}
	prompt, _ := MeanTokens(c.work)
	bestTokens, bestOff := 0, now-full
	for lo, hi := 1.0, float64(slice.Len())*prompt/float64(spec.BlockTokens); hi/lo > 1.01 && hi-lo > 1; {
		blocks := math.Sqrt(lo * hi)
		spec.ReuseCacheTokens = int(blocks) * slice.BlockTokens()
		if trial.work, err = slice.Workload(spec, c.limitTokens, p.TokenIDs); err != nil {
			return err
		}
		over := servedHitRate(&trial) - full
		if math.Abs(over) < bestOff {
			bestTokens, bestOff = spec.ReuseCacheTokens, math.Abs(over)
		}
		if over > 0 {
			hi = blocks
		} else {
			lo = blocks
		}
	}
	if bestTokens == 0 {
		return nil
	}
	return p.rebuild(ctx, c, prereg.Setting{Path: "workload.reuse_cache_tokens", Value: bestTokens})
}
