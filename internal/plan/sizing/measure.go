package sizing

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// BurstDepth is the requests that a burst keeps open.
	BurstDepth = 64
	// shortest is the prompt whose time stands for that of having none.
	shortest = 8
)

// Engine is an arm as the pilot times it. No prompt that it is sent may hit its cache.
type Engine interface {
	// Idle times one request with no load.
	Idle(ctx context.Context, promptTokens, answerTokens int) (ttft, whole time.Duration, answered int, err error)
	// Warm brings the engine to a steady state.
	Warm(ctx context.Context, w *loadgen.Workload) error
	// Burst sends a workload with BurstDepth requests open, and returns how long that took.
	Burst(ctx context.Context, w *loadgen.Workload) (time.Duration, error)
	// Offer sends a workload at a rate, always on one schedule. It returns the requests, all of which were answered.
	// With reuse set they may hit each other's prefixes, as far as the arm lets them. Otherwise none hits, as in a burst.
	Offer(ctx context.Context, w *loadgen.Workload, qps float64, reuse bool) ([]rows.Request, error)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// Measure times an arm, unloaded and full, into its profile. The caller has set the profile's cache,
// and may add to its overhead until the plan is made.
func (p *Planner) Measure(ctx context.Context, arm int, e Engine, profile *Profile) error {
	richest, err := p.fit(ctx, design{blockTokens: math.MaxInt, requests: 1200})
	if err != nil {
		return err
	}
	if err := p.timeIdle(ctx, e, richest.work, profile); err != nil {
		return err
	}
	if p.profiles == nil {
		p.profiles = map[int]*Profile{}
	}
	p.profiles[arm] = profile

	// Each burst corrects the costs, which may move the choice to another block size.
	var c *candidate
	for timed := map[int]bool{}; ; {
		if c, err = p.choose(ctx, false); err != nil {
			return err
		}
		if timed[c.protocol.Workload.BlockTokens] {
			break
		}
		if timed[c.protocol.Workload.BlockTokens] = true; len(profile.bursts) == 0 {
			if err := e.Warm(ctx, c.work); err != nil {
				return err
			}
		}
		b, err := p.timeBurst(ctx, e, c, profile)
		if err != nil {
			return err
		}
		p.Say(fmt.Sprintf("pilot: %s tops out near %.3g requests/s with prompts of %.0f tokens and answers of %.0f", p.Protocol.Arms[arm].Name, 1000/b.ms, b.promptTokens, b.answerTokens))
		profile.bursts = append(profile.bursts, b)
	}
	if p.Recorded {
		if c, err = p.timeSlice(ctx, e, c, profile); err != nil {
			return err
		}
	}
	if c.logKnees[arm] == math.Inf(-1) {
		return nil // the plan says why
	}
	if err := p.timePace(ctx, e, c, arm, profile); err != nil {
		return err
	}
	if len(p.Protocol.Arms) == 1 {
		at := ""
		if c.promptScale != 1 {
			at = fmt.Sprintf(" at 1/%.3g of the trace's lengths", 1/c.promptScale)
		}
		p.Say(fmt.Sprintf("Provisional: %s may sustain about %g requests/s%s. That comes from a model, and the run will measure it.", p.Protocol.Arms[arm].Name, rounded(math.Exp(p.pacedKnees(c)[arm]), 2), at))
	}
	if first, own := p.Protocol.Arms[0], p.Protocol.Arms[arm]; arm > 0 && first.Booted() && own.Booted() && own.Engine == first.Engine && own.Model == first.Model {
		// One engine and model are as steady in one boot as in another, and timing that takes up to a tenth of the budget.
		seen := p.profiles[0]
		profile.scatter, profile.longerBy, profile.lagMs = seen.scatter, seen.longerBy, seen.lagMs
		return nil
	}
	if arm > 1 { // the machine's unsteadiness has shown in the first two
		return nil
	}
	return p.timeSteadiness(ctx, e, c, arm, profile)
}

// Share gives a later arm the first's timings, when both are one running engine.
func (p *Planner) Share(arm int, profile *Profile) {
	cache, overhead := profile.Cache, profile.Overhead
	*profile = *p.profiles[0]
	profile.Cache, profile.Overhead, p.profiles[arm] = cache, overhead, profile
}

// timeIdle times unloaded prompts of rising length, until one is long enough or too slow to be of use.
func (p *Planner) timeIdle(ctx context.Context, e Engine, w *loadgen.Workload, profile *Profile) error {
	longest := max(w.PromptTokensAt(0.98), 2*shortest)
	for tokens := shortest; ; tokens = min(4*tokens, longest) {
		ttft, _, _, err := e.Idle(ctx, tokens, 1)
		if err != nil {
			return err
		}
		profile.idle = append(profile.idle, timing{float64(tokens), ms(ttft)})
		if tokens == longest || tokens > shortest && ttft > min(p.Budget/500, p.Protocol.Sweep.Timeout/8) {
			break
		}
	}
	last := profile.idle[len(profile.idle)-1]
	p.Say(fmt.Sprintf("pilot: unloaded, %.0f tokens take %.0f ms to the first token", last.tokens, last.ms))
	ttft, whole, answered, err := e.Idle(ctx, shortest, min(w.LongestTokens()-shortest, 32))
	if err == nil && answered > 1 {
		profile.tokenMs = ms(whole-ttft) / float64(answered-1)
	}
	return err
}

// head returns the first n requests of a candidate's slice, with answers and whole requests of up to these lengths.
func (p *Planner) head(ctx context.Context, c *candidate, n, answerTokens, limitTokens int) (*loadgen.Workload, error) {
	spec := c.protocol.Workload
	spec.Overlong, spec.Repeats, spec.AnswerScale, spec.MaxOutputTokens = prereg.OverlongClip, 1, 0, answerTokens
	slice, err := p.slice(ctx, sliceOf(spec))
	if err != nil {
		return nil, err
	}
	w, err := slice.Workload(spec, max(limitTokens, answerTokens+1), p.TokenIDs)
	if err != nil {
		return nil, err
	}
	return w.Cycled(n), nil
}

// timeBurst fills an engine with the head of a slice, sending more until the time is long enough to
// trust. The same prompts with answers of one token then tell prefill from decoding, and
// the same requests with hardly any prompt tell it from what each request costs, which no hit can save.
func (p *Planner) timeBurst(ctx context.Context, e Engine, c *candidate, profile *Profile) (b burst, err error) {
	_, answer := MeanTokens(c.work)
	timed := func(n, answerTokens, limitTokens int) (*loadgen.Workload, time.Duration, error) {
		w, err := p.head(ctx, c, n, answerTokens, limitTokens)
		if err != nil {
			return nil, 0, err
		}
		took, err := e.Burst(ctx, w)
		return w, took, err
	}
	for n := 8; ; n *= 4 {
		w, took, err := timed(n, min(max(int(answer), 8), 64), c.work.LongestTokens())
		if err != nil {
			return b, err
		}
		// A full engine is not slower than one request at a time, unless it had to compile kernels for its first batches.
		prompt, answer := MeanTokens(w)
		for again := 0; again < 2 && ms(took) > 1.5*float64(n)*(profile.ttftMs(prompt)+answer*profile.tokenMs); again++ {
			second, err := e.Burst(ctx, w)
			if err != nil {
				return b, err
			}
			settled := ms(second) > 0.8*ms(took)
			if took = min(took, second); settled {
				break
			}
		}
		if took < min(p.Budget/200, 10*time.Second) && n < 512 {
			continue
		}
		b.promptTokens, b.answerTokens = MeanTokens(w)
		b.ms, b.batch = ms(took)/float64(n), min(profile.Cache.batch(b.promptTokens+b.answerTokens), float64(min(n, BurstDepth)))
		_, took, err = timed(n, 1, c.work.LongestTokens())
		if b.oneTokenMs = min(ms(took)/float64(n), b.ms); err != nil || p.Recorded { // text is never cut
			return b, err
		}
		_, took, err = timed(n, 1, shortest+1)
		b.bareMs = new(min(ms(took)/float64(n), b.oneTokenMs))
		return b, err
	}
}

// timeSlice corrects the costs on as much of the slice as there is time for, and chooses again. The first
// requests of conversations are their shortest, and a model that was fitted to those can be twice too quick.
func (p *Planner) timeSlice(ctx context.Context, e Engine, c *candidate, profile *Profile) (*candidate, error) {
	coldMs := func(w *loadgen.Workload) float64 {
		mean, _ := workMs(profile.costs(w, make([]int, w.Len()), profile.Cache))
		return mean
	}
	w := c.work.Cycled(min(max(int(ms(p.Budget/30)/coldMs(c.work)), 8), c.work.Len()))
	took, err := e.Burst(ctx, w)
	if err != nil {
		return nil, err
	}
	profile.slowerBy = max(ms(took)/float64(w.Len())/coldMs(w)-1, 0)
	return p.choose(ctx, false)
}

// timeSteadiness measures how the engine's speed wanders, and how late this machine sends near the knee.
//
// A point's latency is decided in its few busiest stretches, each some SLOs long. So the same
// requests are sent again and again in bursts of about that length, if the budget has room.
func (p *Planner) timeSteadiness(ctx context.Context, e Engine, c *candidate, arm int, profile *Profile) error {
	const bursts = 40 // a scatter from these is right to about a ninth
	qps := math.Exp(c.logKnees[arm])
	length := min(6*c.protocol.SLO.TTFT, p.Budget/500)
	_, answer := MeanTokens(c.work)
	w, err := p.head(ctx, c, max(int(length.Seconds()*qps), 2), max(int(answer), 1), c.work.LongestTokens())
	if err != nil {
		return err
	}
	var logs []float64
	for spent := time.Duration(0); len(logs) < bursts && (spent < p.Budget/25 || len(logs) < 3); {
		took, err := e.Burst(ctx, w)
		if err != nil {
			return err
		}
		logs, spent = append(logs, math.Log(max(ms(took), 1e-3))), spent+took
	}
	profile.scatter = stat.StdDev(logs, nil)
	// Short points near the knee also feel what the client and the engine do to each other.
	const fewestPoints, mostPoints, fewestRequests = 8, 24, 24
	// Near a knee, latency changes by about four times the share that speed does.
	const leverage, mostLonger = 4, 0.5
	n := max(min(int(min(p.Budget/200, 15*time.Second).Seconds()*qps), c.work.Len(), 300), fewestRequests)
	each := seconds(float64(n) / qps)
	if fewestPoints*each > p.Budget/15 {
		return nil
	}
	points := min(max(int(p.Budget/50/each), fewestPoints), mostPoints)
	var lags []float64
	logs = nil
	for range points {
		requests, err := e.Offer(ctx, w.Cycled(n), 0.9*qps, false)
		if err != nil {
			return err
		}
		var ttfts, late []float64
		for _, r := range requests {
			ttfts, late = append(ttfts, *r.TTFTMs), append(late, max(r.SendLagMs, *cmp.Or(r.ReadLagMs, new(0.0))))
		}
		logs, lags = append(logs, math.Log(max(*judge.Quantiles(ttfts).P95, 1e-3))), append(lags, *judge.Quantiles(late).P99)
	}
	slices.Sort(lags)
	// An engine that batches makes a first token wait for its whole step, which a queue does not know.
	under := (stat.Mean(logs, nil) - math.Log(queuedTTFTMs(profile, w.Cycled(n), 0.9*qps))) / leverage
	profile.longerBy = min(max(math.Expm1(under), 0), mostLonger)
	// Where these requests meet a steeper part of the queue's curve, the same wander moves their latency further.
	const nudge = 1.02
	steepness := math.Log(queuedTTFTMs(profile, w.Cycled(n), 0.9*qps*nudge)/queuedTTFTMs(profile, w.Cycled(n), 0.9*qps/nudge)) / (2 * math.Log(nudge))
	profile.scatter, profile.lagMs = max(profile.scatter, stat.StdDev(logs, nil)/max(leverage, steepness)), lags[points-1-points/fewestPoints] // a few bad points would only be repeated
	return nil
}
