package gates

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// baselineSlackMiB is how far above its baseline memory may rest once an engine is gone.
	baselineSlackMiB = 256
	progressPeriod   = 15 * time.Second
)

// Engine is an engine that has become ready.
type Engine struct {
	// PID is the root of a booted engine's process tree on the host, or 0 when that is not known.
	PID, Port int
	// Booted is false for an engine given by URL.
	Booted bool
	// OnCard is what the engine says about whether all its layers are on the card.
	OnCard *bool
}

func (g *gpu) coolDown(ctx context.Context, progress func(string)) (_ rows.Gate, waited bool) {
	target, began := g.want.CoolToC, time.Now()
	var now *float64
	var told time.Time
	await(ctx, g.want.CoolTimeout, func() bool {
		now = g.read().TemperatureC
		if target == nil || now == nil || *now <= *target {
			return true
		}
		if progress != nil && (!waited || time.Since(told) >= progressPeriod) {
			progress(fmt.Sprintf("waiting for %s to cool from %.0f C to %g C", g.label, *now, *target))
			told = time.Now()
		}
		waited = true
		return false
	})
	switch {
	case now == nil && target == nil:
		return optional(unavailable("cooled", g.label+" does not report its temperature", "see what `nvidia-smi -q -d TEMPERATURE` says")), waited
	case now == nil:
		return unavailable("cooled", g.label+" does not report its temperature", "remove `cool_to_c` from gates.gpu"), waited
	case target == nil:
		return optional(pass("cooled", fmt.Sprintf("%s is at %.0f C; the protocol sets no cool_to_c", g.label, *now))), waited
	}
	reading := fmt.Sprintf("%s is at %.0f C after %s; the protocol wants %g C or less", g.label, *now, time.Since(began).Round(time.Second), *target)
	switch {
	case *now <= *target:
		return pass("cooled", reading), waited
	case ctx.Err() != nil:
		return unavailable("cooled", reading+"; the wait was cut short", "continue with `pairsweep run --resume`"), waited
	}
	return fail("cooled", reading,
		"raise gates.gpu.cool_to_c above the idle temperature that `nvidia-smi` shows, or raise gates.gpu.cool_timeout"), waited
}

func (g *gpu) takeBaseline() { g.baseline = new(g.classifier.classify(g.read())) }

// growthMiB is how far memory in use has risen since the baseline, leaving out
// processes with these roles: a browser's tabs say nothing about the engine.
func (g *gpu) growthMiB(now classified, without ...role) *float64 {
	if g.baseline == nil {
		return nil
	}
	before, after := g.baseline.usedWithoutMiB(g.baseline.of(without...)), now.usedWithoutMiB(now.of(without...))
	if before == nil || after == nil {
		return nil
	}
	return new(*after - *before)
}

// AfterReady reads "resident" on each of the engine's cards, and learns which processes are the engine's.
// If an engine given by URL has come onto further cards, it reads units, card and tenants for those.
// Without a card it reads nothing.
func (h *Host) AfterReady(e Engine) []rows.Gate {
	if !h.hasCard() {
		return nil
	}
	for _, g := range h.cards {
		g.classifier.reset(nil)
		if e.Booted {
			g.classifier.reset(&e)
		}
	}
	at := h.place(e)
	var all []rows.Gate
	if added := h.watch(at.cards); len(added) > 0 {
		all = append(settingsAndTenants(added), h.units(added))
	}
	found := onEach(at.cards, func(g *gpu) rows.Gate { return g.resident(e) })
	at.counted = at.counted && found.Result != rows.GateFail
	if at.guessed {
		found = joined([]rows.Gate{found, requiredIf(h.want.GPU.Strict, unavailable("resident",
			"it cannot be told which of the machine's cards the engine is on, so no power or energy is recorded",
			"list the cards in `indices` under gates.gpu, and each arm's own in its `gpu_indices`"))})
	}
	h.mu.Lock()
	h.placed = at
	h.mu.Unlock()
	switch {
	case e.OnCard == nil:
	case *e.OnCard:
		found.Reading += "; the engine has all layers on the card"
	default:
		found = joined([]rows.Gate{requiredIf(e.Booted || h.want.GPU.Strict, fail("resident", "the engine has not put all layers on the card",
			"choose a smaller model, context or slots, until `ollama ps` shows 100% GPU")), found})
	}
	return append(all, found)
}

func (g *gpu) resident(e Engine) rows.Gate {
	r := g.read()
	switch {
	case r.Err != nil:
		return g.noAnswer("resident", r.Err)
	case e.Booted:
		return g.bootedResident(g.claimUntraceable(g.classifier.classify(r), e))
	}
	return g.urlEngineResident(g.classifier.classify(r), e)
}

// claimUntraceable counts the compute processes that appeared during a boot as the engine's.
// It does so only when no process is known to descend from the engine's first one and their
// parents cannot be seen: that first process is unknown, or they are in another PID namespace.
func (g *gpu) claimUntraceable(c classified, e Engine) classified {
	if g.baseline == nil || len(c.of(roleBootedEngine)) > 0 {
		return c
	}
	g.classifier.claimForEngine(slices.DeleteFunc(c.of(roleTenant, roleMaybeURLEngine, roleAllowed), func(o cardProcess) bool {
		old := slices.ContainsFunc(g.baseline.processes, func(b cardProcess) bool { return b.PID == o.PID })
		return old || o.visible && e.PID != 0
	}))
	return g.classifier.classify(c.Reading)
}

func (g *gpu) bootedResident(c classified) rows.Gate {
	growth := g.growthMiB(c, roleTenant, roleURLEngine, roleMaybeURLEngine, roleAllowed, roleDisplay)
	if growth == nil {
		return requiredIf(g.want.Strict, unavailable("resident", "the memory in use on "+g.label+" was not read both before and after the boot",
			"see in `nvidia-smi` that the engine is on the card"))
	}
	reading := fmt.Sprintf("memory in use on %s grew by %.0f MiB", g.label, *growth)
	if *growth >= g.want.MinResidentMiB {
		return pass("resident", reading)
	}
	reading += fmt.Sprintf(", under the %g MiB of a resident model", g.want.MinResidentMiB)
	if tenants := c.of(roleTenant); len(tenants) > 0 {
		reading += "; not counted, being outside the engine's process tree: " + list(tenants)
	}
	return fail("resident", reading,
		"the engine may be on the CPU, or not on every card that it was given: read its log and `nvidia-smi`; for a very small model, lower gates.gpu.min_resident_mib")
}

// urlEngineResident has no baseline to go by, since the engine was there first.
func (g *gpu) urlEngineResident(c classified, e Engine) rows.Gate {
	engine := g.classifier.behind(c, e.Port, roleURLEngine)
	const mend = "see in `nvidia-smi` which cards the engine is on, and set gates.gpu.indices; for a remote or CPU engine, remove gates.gpu"
	var found rows.Gate
	switch maybeEngines := c.of(roleMaybeURLEngine); {
	case len(engine) > 0:
		found = pass("resident", "the engine is on "+g.label+": "+list(engine))
	case len(maybeEngines) > 0:
		found = unavailable("resident", "it cannot be told whether this is the engine: "+list(maybeEngines), "if it is, set "+g.allowLine(maybeEngines))
	case g.unlistedTenants(c).Result != rows.GatePass:
		found = unavailable("resident", "the processes on "+g.label+" cannot all be seen", mend)
	default:
		found = fail("resident", "the engine has no process on "+g.label+", so the card's samples and joules are not the engine's", mend)
	}
	return requiredIf(g.want.Strict, found)
}

// AfterStop reads "gone": the engine was removed, and its port and the card's
// memory are free again, for which it waits. It reads nothing for an engine
// given by URL. When ctx has ended it looks once and does not wait.
func (h *Host) AfterStop(ctx context.Context, e Engine, stopErr error) []rows.Gate {
	if !e.Booted {
		return nil
	}
	if stopErr != nil {
		return []rows.Gate{fail("gone", "the engine could not be removed: "+stopErr.Error(),
			"find it with `docker ps` or `nvidia-smi`, and remove it with `docker rm -f` or `kill`")}
	}
	limits := h.want
	if limits.GPU == nil {
		limits = prereg.Gates{GPU: &prereg.GPUGate{}}.WithDefaults()
	}
	var gone rows.Gate
	await(ctx, limits.GPU.ReleaseTimeout, func() bool {
		parts := []rows.Gate{pass("gone", "the engine was removed")}
		if e.Port != 0 {
			parts = append(parts, h.portGate("gone", e.Port))
		}
		if h.hasCard() {
			parts = append(parts, onEach(h.givenCards(), (*gpu).releasedGate))
		}
		gone = joined(parts)
		return gone.Result != rows.GateFail
	})
	if gone.Result == rows.GateFail && ctx.Err() != nil {
		gone.Result = rows.GateUnavailable
		gone.Reading += "; the wait was cut short"
	}
	return []rows.Gate{gone}
}

func (g *gpu) releasedGate() rows.Gate {
	r := g.read()
	if r.Err != nil {
		return g.noAnswer("gone", r.Err)
	}
	c := g.classifier.classify(r)
	mend := fmt.Sprintf("end what `nvidia-smi -i %d` shows, or raise gates.gpu.release_timeout", g.index)
	if left := c.of(roleBootedEngine); len(left) > 0 {
		return fail("gone", "still on "+g.label+": "+list(left), mend)
	}
	// Tenants count here: one may be a worker that the engine left behind.
	growth := g.growthMiB(c, roleURLEngine, roleMaybeURLEngine, roleAllowed, roleDisplay)
	switch {
	case growth == nil:
		return requiredIf(g.want.Strict, unavailable("gone", "the memory in use on "+g.label+" cannot be compared with a baseline",
			"see in `nvidia-smi` that the engine has left the card"))
	case *growth > baselineSlackMiB:
		// Under WSL2 the growth may be that of any Windows program.
		return requiredIf(g.want.Strict || !g.wsl, fail("gone", fmt.Sprintf("memory in use on %s is %.0f MiB above its baseline", g.label, *growth), mend))
	}
	return pass("gone", "memory in use on "+g.label+" is back at its baseline")
}
