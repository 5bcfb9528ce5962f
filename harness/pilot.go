package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/gates"
	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/retry"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Sizing is a protocol fitted to its engines, and what to expect of it.
type Sizing struct {
	// Document has the pilot's settings added. Nothing has been saved.
	Document *prereg.Document
	// Settings are those additions.
	Settings []prereg.Setting
	// Spent is the part of the Budget that the pilot took, and Expected the time of the run.
	Budget, Spent, Expected time.Duration
	Points                  int
	// Detectable is the smallest knee ratio that the run tells from 1, four times in five.
	Detectable *float64
	// HalfWidth is half of the interval that is expected, as a share of the ratio.
	HalfWidth *float64
	// Predicted is the ratio that the oracle's hits alone would give.
	Predicted *float64
	// Rehearsal is set when an engine was simulated.
	Rehearsal bool
	// Notes say how the run stands to the real traffic, and Warnings what may disappoint.
	Notes, Warnings []string
}

// pilot is what every kind of pilot works with.
type pilot struct {
	prepared *preparedProtocol
	machine  *machine
	budget   time.Duration
	started  time.Time
	// found are settings that were read from the engines, and not chosen.
	found    []prereg.Setting
	warnings []string
}

// planner is the part of a pilot that depends on what the run asks.
type planner interface {
	// contextTokens is the context to give a booted arm that states none.
	contextTokens(w *loadgen.Workload) int
	// visit boots one arm, learns what it needs to, and removes it.
	visit(ctx context.Context, arm int, w *loadgen.Workload, contextTokens int) error
	conclude(ctx context.Context) (*Sizing, error)
}

// Pilot boots each arm of an unsealed protocol once, times it, and fills in
// the settings that the author left out so that pilot and run fit the budget.
// A budget of 0 is 45 minutes for engines given by URL, and 8 hours otherwise.
func Pilot(ctx context.Context, doc *prereg.Document, budget time.Duration, env Env) (_ *Sizing, err error) {
	defer fault.Classify(&err)
	if doc.Sealed() {
		return nil, fault.Refused.Errorf("%s is sealed, and a pilot would change it: pilot a copy under another name", doc.Path)
	}
	if budget == 0 {
		if budget = 45 * time.Minute; slices.ContainsFunc(doc.Protocol.Arms, prereg.Arm.Booted) {
			budget = 8 * time.Hour
		}
	}
	prepared, err := prepare(ctx, doc, env)
	if err != nil {
		return nil, err
	}
	ctx = retry.With(ctx, prepared.retries)
	runtimes, err := prepared.runtimeGates(ctx)
	if err == nil {
		err = prepared.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	w, err := prepared.prompts.unfitted(prepared)
	if err != nil {
		return nil, err
	}
	m := openMachine(prepared, w, rows.RunID("pilot", prepared.protocol.Name, time.Now()), filepath.Dir(doc.Path), func(g rows.Gate) error {
		if g.Result == rows.GateFail && !g.Required {
			env.say(fmt.Sprintf("warning, %s: %s", g.ID, g.Reading))
		}
		return nil
	})
	defer m.close()
	m.piloting = true
	p := &pilot{prepared: prepared, machine: m, budget: budget}
	plan := prepared.question.planner(p)
	contextTokens := plan.contextTokens(w)
	pins, err := m.admit(ctx, runtimes, contextTokens)
	if err != nil {
		return nil, err
	}

	for name, found := range m.found {
		found.FreeBytes = max(found.FreeBytes-desktopGrowthBytes, 0)
		m.found[name] = found
	}
	p.started = time.Now() // downloads are done, and they are no part of the budget
	guarded, stop := m.host.Guard(ctx)
	defer stop()
	for i, arm := range prepared.protocol.Arms {
		env.say("pilot: " + arm.Name)
		if err := plan.visit(guarded, i, w, contextTokens); err != nil {
			if halt, ok := errors.AsType[*gates.Halt](context.Cause(guarded)); ok {
				return nil, halt
			}
			return nil, err
		}
		if pins[i], err = p.confirmPins(guarded, i, pins[i], contextTokens); err != nil {
			return nil, err
		}
		p.note(i, pins[i])
	}
	p.fixPools()
	sized, err := plan.conclude(ctx)
	if sized != nil {
		sized.Warnings = slices.Concat(p.warnings, sized.Warnings, m.warnings)
	}
	return sized, err
}

// note keeps what was detected of an arm, so that the seal will fix it.
func (p *pilot) note(i int, pins prereg.Pins) {
	keep := func(key string, value any) {
		if !p.prepared.doc.States(armKey(i, key)) {
			p.found = append(p.found, prereg.Setting{Path: armKey(i, key), Value: value, Comment: "found by the pilot"})
		}
	}
	arm, line := p.prepared.protocol.Arms[i], p.prepared.seen[i].Serveline
	if arm.Engine == "" {
		keep("engine", line.Engine)
	}
	if arm.Model == "" && !arm.Booted() {
		keep("model", string(line.Model))
	}
	if !arm.Candidate && (pins.ImageDigest != "" || pins.ManifestDigest != "" || len(pins.Files) > 0) {
		keep("pins", pins)
	}
}
