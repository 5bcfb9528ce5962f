package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/engines"
	"github.com/pairsweep/pairsweep/internal/plan/sizing"
	"github.com/pairsweep/pairsweep/internal/retry"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// pilotContextTokens is asked of a booted arm that states no context. It
// holds the public traces at 64 tokens a block, and fits beside a 7B model in 24 GB.
const pilotContextTokens = 16384

// ratePlanner boots each arm for the package sizing to time, and sizes a run of rates to the budget.
type ratePlanner struct {
	pilot    *pilot
	sizing   *sizing.Planner
	profiles map[int]*sizing.Profile
}

func newRatePlanner(p *pilot, findsKnees bool) ratePlanner {
	prepared := p.prepared
	return ratePlanner{p, &sizing.Planner{
		Doc: prepared.doc, Protocol: prepared.protocol, TokenIDs: prepared.tokenIDs, Recorded: prepared.prompts.needsChat(), FindsKnees: findsKnees, Say: prepared.env.say,
		Budget: p.budget, Spent: func() time.Duration { return time.Since(p.started) },
		LimitTokens: func() int {
			limit := prepared.limitTokens()
			for i, boot := range prepared.seen { // a booted arm will be sized before its tokenizer is seen again
				if size := sizeOf(boot.Serveline); prepared.protocol.Arms[i].Booted() && size > 0 {
					limit = least(limit, prepared.assumedRoom(size))
				}
			}
			return limit
		},
	}, map[int]*sizing.Profile{}}
}

func (r ratePlanner) contextTokens(w *loadgen.Workload) int {
	return r.pilot.contextTokens(w)
}

// contextTokens is the context to give a booted arm that states none, while the prompts' scale may still be open.
func (p *pilot) contextTokens(w *loadgen.Workload) int {
	if p.prepared.doc.States("workload.block_tokens") || p.prepared.prompts.needsChat() {
		return p.prepared.contextFor(w)
	}
	return pilotContextTokens
}

func (r ratePlanner) visit(ctx context.Context, i int, w *loadgen.Workload, contextTokens int) (err error) {
	prepared, m := r.pilot.prepared, r.pilot.machine
	arm, began := prepared.protocol.Arms[i], time.Now()
	e, err := m.boot(ctx, arm, w, rand.Text(), m.options(contextTokens, nil))
	if err != nil {
		return err
	}
	profile := &sizing.Profile{Overhead: time.Since(began), Cache: cacheOf(arm, e.engine.Serveline())}
	defer func() {
		stopping := time.Now()
		err = errors.Join(withLog(err, e), m.stop(ctx, e))
		profile.Overhead += time.Since(stopping)
	}()
	prepared.seen[i], r.profiles[i] = new(e.boot()), profile
	if err := r.pilot.fitRecorded(ctx, i, e); err != nil {
		return err
	}
	if r.sizing.Doc, r.sizing.Protocol, err = r.pilot.unshrinkable(); err != nil {
		return err
	}
	if first := prepared.protocol.Arms[0]; i > 0 && !arm.Booted() && arm.URL == first.URL && arm.Model == first.Model {
		r.sizing.Share(i, profile)
		return nil
	}
	return r.sizing.Measure(ctx, i, timedEngine{e, profile, prepared, r.pilot.budget}, profile)
}

// cacheOf describes an arm's cache from what its engine read back.
func cacheOf(arm prereg.Arm, line rows.Serveline) sizing.Cache {
	c := sizing.Cache{
		Reuses: reuses(arm, line), CapacityTokens: orZero(line.CapacityTokens), StepTokens: max(orZero(line.BlockSize), orZero(line.CacheStep)),
		Slots: orZero(line.Slots), Stated: arm.CapacityTokens > 0, Routed: arm.Fleet != nil,
		Kind: fmt.Sprint(line.Engine, " ", line.CachePolicy, " ", *cmp.Or(line.KVType, new(rows.Text))),
	}
	if arm.KeepReuse != nil {
		c.DroppedReuse = 1 - *arm.KeepReuse
	}
	if tokens, open := engines.OpenPool(arm, line); arm.Booted() && c.CapacityTokens > 0 && (tokens > 0 || !open) {
		arm.CapacityTokens = c.CapacityTokens
		_, err := engines.Validate(arm) // it refuses a size for an engine that has no pool, or whose arguments fix one
		c.Settable = err == nil
	}
	return c
}

func (r ratePlanner) conclude(ctx context.Context) (*Sizing, error) {
	p := r.pilot
	for i, profile := range r.profiles { // the pilot may have fixed a pool since it was timed
		profile.Cache.CapacityTokens = orZero(p.prepared.seen[i].Serveline.CapacityTokens)
	}
	plan, err := r.sizing.Plan(ctx)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(p.found, func(s prereg.Setting) bool {
		return slices.ContainsFunc(plan.Settings, func(chosen prereg.Setting) bool { return chosen.Path == s.Path })
	})
	out := &Sizing{
		Settings: slices.Concat(found, plan.Settings), Budget: p.budget, Spent: time.Since(p.started), Expected: plan.Expected, Points: plan.Points,
		HalfWidth: plan.HalfWidth, Detectable: plan.Detectable, Predicted: plan.Predicted, Notes: plan.Notes, Warnings: plan.Warnings, Rehearsal: p.prepared.simulated(),
	}
	out.Document, err = p.prepared.doc.With(out.Settings...)
	return out, err
}

// timedEngine is a live engine as the package sizing times it.
type timedEngine struct {
	live     *liveEngine
	profile  *sizing.Profile
	prepared *preparedProtocol
	budget   time.Duration
}

func (t timedEngine) Idle(ctx context.Context, promptTokens, answerTokens int) (ttft, whole time.Duration, answered int, err error) {
	reply, err := t.live.idle(ctx, promptTokens, answerTokens)
	return reply.TTFT, reply.E2E, orZero(reply.OutputTokens), err
}

func (t timedEngine) Warm(ctx context.Context, w *loadgen.Workload) error {
	began := time.Now()
	err := t.prepared.prompts.warm(ctx, t.prepared, t.live, w)
	if t.live.arm.Booted() { // one that keeps running is warmed only once
		t.profile.Overhead += time.Since(began)
	}
	return err
}

func (t timedEngine) Burst(ctx context.Context, w *loadgen.Workload) (time.Duration, error) {
	plan := t.live.plan(w, "")
	plan.Concurrency, plan.Defeated = sizing.BurstDepth, true
	result, err := t.send(ctx, plan)
	return time.Since(result.Started), err
}

func (t timedEngine) Offer(ctx context.Context, w *loadgen.Workload, qps float64, reuse bool) ([]rows.Request, error) {
	plan := t.live.plan(w, "")
	plan.Schedule, plan.QPS, plan.Defeated = w.Schedule(0, 0), qps, plan.Defeated || !reuse
	result, err := t.send(ctx, plan)
	return result.Requests, err
}

// send sends a plan with fresh prompts, and again if the engine turns requests away.
func (t timedEngine) send(ctx context.Context, plan loadgen.Plan) (result loadgen.Result, err error) {
	plan.Timeout = max(plan.Timeout, t.budget/4)
	err = retry.Do(ctx, retry.Request, func(ctx context.Context) (bool, error) {
		plan.Salt = rand.Text()
		if result = loadgen.Send(ctx, t.live.engine, plan); ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		for outcome, err := range result.Errors {
			mayPass := slices.ContainsFunc(result.Requests, func(r rows.Request) bool { return rows.TurnedAway(r.Outcome, r.Status) })
			return mayPass, fmt.Errorf("%s failed requests with up to %d open at once (%s): %w", t.live.arm.Name, sizing.BurstDepth, outcome, err)
		}
		return false, nil
	})
	return result, err
}
