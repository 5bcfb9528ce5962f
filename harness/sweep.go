package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pairsweep/pairsweep/engines"
	"github.com/pairsweep/pairsweep/internal/client/memory"
	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/report"
	"github.com/pairsweep/pairsweep/internal/render/wording"
	"github.com/pairsweep/pairsweep/internal/retry"
	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/rows"
)

// sweep takes points until the search names no more.
func (r *runner) sweep(ctx context.Context) error {
	if err := r.supersede(); err != nil {
		return err
	}
	for {
		step, ok := judge.Next(&r.public, r.journal.Run())
		if !ok {
			return nil
		}
		var err error
		if step.Stuck != nil {
			err = r.redo(ctx, step)
		} else {
			r.tellProvisional(step)
			err = r.onBoot(ctx, step.Pair, cmp.Or(step.Pairs, r.public.Sweep.Pairs), step.Arm)
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner) round() string { return wording.Round(len(r.public.Arms)) }

// tellProvisional gives a capacity's figure so far, after 1, 2, 4 and 8 pairs and so on.
// Arms that are compared get none, so that nobody stops on a lead that they like.
func (r *runner) tellProvisional(next judge.Step) {
	if len(r.public.Arms) > 1 || next.Pairs == 0 || bits.OnesCount(uint(next.Pair-1)) != 1 {
		return
	}
	if knee := judge.Provisional(&r.public, r.journal.Run()); knee != nil {
		r.tell(report.Provisional(r.journal.Run().Workload(), r.public.Arms[0].Name, *knee))
	}
}

// onBoot boots and warms an arm, takes its points, and removes the engine whatever happens.
func (r *runner) onBoot(ctx context.Context, pair, pairs, index int) (err error) {
	arm := r.prepared.protocol.Arms[index]
	r.bootSeq = len(r.journal.Run().Boots()) + 1
	r.tell(fmt.Sprintf("%s %d of %d: %s", r.round(), pair, pairs, arm.Name))
	toCome := len(r.prepared.protocol.Arms) * (pairs - pair + 1)
	booted := map[string]bool{arm.Name: true}
	for _, b := range r.journal.Run().Standing().Boots() {
		if b.Pair == pair && !booted[b.Arm] {
			booted[b.Arm], toCome = true, toCome-1
		}
	}
	r.status.boot(Status{Rehearsal: r.rehearsal.Load(), Pair: pair, Pairs: pairs, Arms: len(r.public.Arms), Arm: arm.Name, Doing: "booting"}, toCome)
	log, err := os.OpenFile(filepath.Join(r.journal.PrivateDir(), fmt.Sprintf("boot-%d-%s.log", r.bootSeq, arm.Name)), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	e, err := r.machine.boot(ctx, arm, r.work, judge.Salt(r.start, "boot", r.bootSeq), r.machine.options(r.prepared.contextFor(r.work), log))
	if err != nil {
		return err
	}
	e.shards, e.seed = r.shards, r.prepared.protocol.Seed
	lost := false
	defer func() {
		r.status.doing("stopping")
		if err = errors.Join(err, r.machine.stop(ctx, e)); err == nil && lost && !arm.Booted() {
			err = r.awaitReturn(ctx, e)
		}
	}()
	r.status.doing("warming up")
	if probe, warm := r.warmed[index]; warm {
		e.adopt(probe, r.work)
	} else if err := r.prepared.prompts.ready(ctx, r.machine, e, r.work); err != nil {
		return withLog(err, e)
	}
	boot := e.boot()
	if boot.Answers, err = r.askAnswers(ctx, e); err != nil {
		return withLog(err, e)
	}
	if pair == 1 {
		boot.HitCurve = e.hitCurve(r.work, r.public.Seed)
	}
	boot.Seq, boot.Pair, boot.Retries = r.bootSeq, pair, r.prepared.retries.Take()
	if boot.Serveline.Simulated {
		r.rehearsal.Store(true)
	}
	if err := r.journal.Event(rows.Event{Boot: &boot}); err != nil {
		return err
	}
	if err := r.checkIdentity(); err != nil {
		return err
	}
	// An engine that keeps running stays warm, so its next turn can begin at once.
	delete(r.warmed, index)
	if lost, err = r.takePoints(ctx, e, boot, index); !lost && !arm.Booted() && r.public.Method != version.Method1 {
		r.warmed[index] = boot.Probe
	}
	return withLog(err, e)
}

// takePoints takes the points of one boot, and reports whether the engine was lost.
func (r *runner) takePoints(ctx context.Context, e *liveEngine, boot rows.Boot, arm int) (lost bool, err error) {
	terms := judge.TermsOf(&r.public, boot)
	for {
		step, ok := judge.Next(&r.public, r.journal.Run())
		if !ok || step.Stuck != nil || step.Pair != boot.Pair || step.Arm != arm {
			return false, nil
		}
		if step.Repeat { // an outage can refuse a whole point in a moment, and must not get its repeat too
			if err := sleep(ctx, min(e.timeout/4, 10*time.Second)); err != nil {
				return false, err
			}
		}
		r.machine.host.Rest(ctx, r.tell)
		salt := step.Salt(r.start, len(r.journal.Run().Points)+1)
		o, err := r.prepared.load.take(ctx, r, e, step, salt)
		if err != nil {
			return false, err
		}
		o.Repeat, o.Retries = step.Repeat, r.prepared.retries.Take()
		done := memory.Begin(len(o.Requests))
		point := rows.Point{
			Pair: boot.Pair, Arm: boot.Arm, Boot: boot.Seq, Rung: step.Rung, OfferedQPS: step.QPS, Users: step.Users, StartedUTC: o.Started.UTC(), Salt: salt,
			ProtocolSHA256: r.start.ProtocolSHA256, Rehearsal: r.rehearsal.Load(),
		}
		o.judge(terms, &point)
		lost, err := r.store(ctx, e, point, o)
		o.Requests = nil
		if done(); lost || err != nil {
			return lost, err
		}
	}
}

// store appends a point, and says whether the boot can go on after it.
func (r *runner) store(ctx context.Context, e *liveEngine, point rows.Point, o *observation) (lost bool, err error) {
	if point, err = r.journal.Point(point, o.Requests, o.samples); err != nil {
		return false, err
	}
	r.tell(report.PointLine(point, len(r.public.Arms)))
	for _, outcome := range slices.Sorted(maps.Keys(o.Errors)) {
		r.tell(fmt.Sprintf("  first %s: %v", outcome, o.Errors[outcome]))
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if i := slices.IndexFunc(o.Faults, func(f rows.Fault) bool { return f.Kind == rows.FaultRuntimeOff }); i >= 0 {
		return true, errors.New(string(o.Faults[i].Detail))
	}
	if lost = slices.ContainsFunc(o.Faults, judge.LosesEngine); lost {
		for _, line := range e.engine.LastLines() {
			r.tell("  | " + line)
		}
	}
	return lost, nil
}

// awaitReturn gives an engine that is not ours one time-out to come back after a crash.
func (r *runner) awaitReturn(ctx context.Context, lost *liveEngine) error {
	wait := retry.NewWait(lost.timeout)
	r.tell(fmt.Sprintf("waiting up to %s for %s to come back", lost.timeout, lost.arm.Name))
	for {
		e, err := engines.Boot(retry.Once(ctx), lost.arm, engines.Options{Dial: r.opts.Dial, Like: lost.engine})
		if err == nil {
			return e.Stop(ctx)
		}
		if wait.Over() {
			return fmt.Errorf("%s was lost under load and did not come back in %s: start it again, then run again with --resume", lost.arm.Name, lost.timeout)
		}
		if err := sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// withLog adds an engine's last words to an error that may be its doing.
func withLog(err error, s *liveEngine) error {
	lines := s.engine.LastLines()
	select {
	case <-s.engine.Gone():
		if err != nil && len(lines) > 0 && !errors.Is(err, context.Canceled) {
			return &engines.BootError{Cause: strings.TrimSpace(reason(err)), LastLines: lines}
		}
	default:
	}
	return err
}
