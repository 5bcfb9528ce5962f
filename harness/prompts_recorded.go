package harness

import (
	"context"

	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/rows"
)

// recordedPrompts sends the user's own messages.
type recordedPrompts struct{ tracePrompts }

// promptsOf returns the source of a slice's prompts. Only its file can tell which that is.
func promptsOf(slice *loadgen.Slice) promptSource {
	if slice.Recorded() {
		return recordedPrompts{tracePrompts{slice: slice}}
	}
	return tracePrompts{slice: slice}
}

func (recordedPrompts) canBeTokenIDs() bool { return false }
func (recordedPrompts) needsChat() bool     { return true }

// assumedProbe allows for a template with tools, and for a small vocabulary.
func (recordedPrompts) assumedProbe(bool) rows.Probe {
	return rows.Probe{TokensPerWord: 1, Recorded: &rows.RecordedProbe{TokensPerEstimate: 1.5, TemplateTokens: 256}}
}

func (recordedPrompts) count(ctx context.Context, e *liveEngine) (err error) {
	e.probe.Recorded, err = e.prober.CountRecorded(ctx, e.probe, sizeOf(e.engine.Serveline()))
	return err
}

func (r recordedPrompts) ready(ctx context.Context, m *machine, e *liveEngine, w *loadgen.Workload) error {
	if err := r.count(ctx, e); err != nil {
		return err
	}
	if err := r.warm(ctx, m.prepared, e, w); err != nil {
		return err
	}
	return r.accepts(ctx, m, e, w)
}

// accepts goes by the engine's own count of the longest request, where there is one.
func (recordedPrompts) accepts(_ context.Context, m *machine, e *liveEngine, w *loadgen.Workload) error {
	g := fitGate(e.boot(), w)
	if r := e.probe.Recorded; g.Result == rows.GateFail && r != nil && r.LongestTokens > 0 && r.LongestTokens+w.LongestTokens()-w.PromptTokensAt(1) <= sizeOf(e.engine.Serveline()) {
		g.Result, g.Reading = rows.GatePass, "the engine took the longest request whole, with room for its answer"
	}
	if g.Mend = ""; g.Result == rows.GateFail {
		g.Mend = "state a larger context for the arm, or set workload.max_request_tokens to what the engine takes"
	}
	return m.pass(e.arm.Name, g)
}

func (r recordedPrompts) warm(ctx context.Context, p *preparedProtocol, e *liveEngine, w *loadgen.Workload) error {
	if err := r.tracePrompts.warm(ctx, p, e, w); err != nil || e.probe.NoCounts {
		return err
	}
	return e.prober.ProveRecorded(ctx, e.probe)
}
