package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// warmShared readies an engine for a shared prompt. One that refuses the prompt
// is no error: that goes into its probe, and the other arms still run.
func (r *runner) warmShared(ctx context.Context, s *station) (err error) {
	prefix, err := s.prober.Prefix(ctx, s.probe, room(s.boot()))
	if s.probe.Prefix = prefix; err != nil {
		return err
	} else if prefix.Refusal != "" {
		r.say(fmt.Sprintf("%s gets no runs: %s", s.arm.Name, prefix.Refusal))
		return nil
	}
	if err := s.warm(ctx, r.work.CountedAs(s.probe), r.protocol.SLO); err != nil {
		return err
	}
	prefix.StepHits, err = s.prober.StepHits(ctx, s.probe)
	return err
}

// cellPoint takes one run of a cell. Its salt follows from its place in the
// order alone, so that every arm is sent the same bytes.
func (r *runner) cellPoint(ctx context.Context, s *station, step judge.Step) (*observation, string, error) {
	cell, w := step.Cell, r.work
	r.status.doing(fmt.Sprintf("%s, %d at once, run %d", cell.Shape, cell.Level, cell.Run))
	opening := s.prober.Fresh(8, 1)
	if r.prefix != nil {
		w = w.CountedAs(s.probe).Questions(cell.Level, cell.Shape == prereg.ShapeSameQuestion)
		opening = w.Opening()
	}
	if _, err := s.prober.Ask(ctx, opening); err != nil {
		return nil, "", fmt.Errorf("%s failed the request that opens a run: %w", s.arm.Name, err)
	}
	plan := s.plan(w, r.salt("run", step.Rung))
	plan.Concurrency, plan.Observe = cell.Level, r.status.observer(w.Len(), nil)
	stop := s.engine.WatchLog()
	o, err := s.observe(ctx, r.host, plan)
	var requests []rows.Request
	if err == nil {
		requests = o.Requests
	}
	if events := stop(requests); err == nil {
		o.Cell, o.LogEvents = cell, events
	}
	return o, plan.Salt, err
}

// try is the pilot of a shared-prompt bench, which has nothing to size: it boots an arm and shows that it takes the prompts.
func (p *pilot) try(ctx context.Context, i int, w *loadgen.Workload, contextTokens int) (err error) {
	arm := p.protocol.Arms[i]
	p.say("pilot: " + arm.Name)
	s, err := p.boot(ctx, arm, w, rand.Text(), p.options(contextTokens, nil))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(withLog(err, s), p.stop(ctx, s)) }()
	if p.seen[i] = new(s.boot()); p.prefix == nil {
		return p.pass(arm.Name, fitGate(s.boot(), w))
	}
	prefix, err := s.prober.Prefix(ctx, s.probe, room(s.boot()))
	if err != nil {
		return err
	} else if prefix.Refusal != "" {
		return fault.Refused.Errorf("%s would get no runs: %s", arm.Name, prefix.Refusal)
	}
	p.say(fmt.Sprintf("pilot: %s counts %d tokens in the shared prompt", arm.Name, *prefix.Tokens))
	return nil
}

func (p *pilot) concludeCells(context.Context) (*Sizing, error) {
	w, _, err := p.workload(p.limitTokens())
	if err != nil {
		return nil, err
	}
	doc, err := p.doc.With(p.found...)
	spent := time.Since(p.started)
	return &Sizing{
		Document: doc, Settings: p.found, Budget: p.budget, Spent: spent, Rehearsal: p.simulated(),
		Expected: p.cellsTime(w, spent/time.Duration(len(p.protocol.Arms))),
	}, err
}
