package harness

import (
	"context"
	"fmt"

	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
)

// mostPilotRequests is the largest slice that a pilot tries.
const mostPilotRequests = 1200

// fitRecorded has an engine count the user's text, and ends the conversations that would outgrow it.
// No turn is ever shortened. It does nothing for made-up words.
func (p *pilot) fitRecorded(ctx context.Context, i int, e *liveEngine) error {
	prepared := p.prepared
	if err := prepared.prompts.count(ctx, e); err != nil || e.probe.Recorded == nil {
		return err
	}
	prepared.seen[i] = new(e.boot())
	if context := e.engine.Serveline().Context; e.arm.Booted() && e.arm.Context == 0 && context != nil {
		p.found = append(p.found, prereg.Setting{Path: armKey(i, "context"), Value: *context, Comment: "found by the pilot"})
	}
	spec, limit := prepared.protocol.Workload, prepared.limitTokens()
	if limit == 0 || spec.MaxRequestTokens > 0 || spec.Overlong != prereg.OverlongRefuse {
		return nil
	}
	if !prepared.doc.States("workload.requests") {
		spec.Requests = mostPilotRequests
	}
	spec.MaxRequestTokens = limit
	slice, err := loadgen.ReadSlice(ctx, spec, prepared.protocol.Seed, nil)
	if err != nil || slice.TurnsLeftOut() == 0 {
		return err
	}
	p.warnings = append(p.warnings, fmt.Sprintf("Some conversations outgrow these engines, which take about %d tokens. Each ends before its first longer turn, "+
		"so the longest turns are not measured. No text is cut. A larger context would keep them.", limit))
	setting := prereg.Setting{Path: "workload.max_request_tokens", Value: limit, Comment: "set by the pilot: longer turns do not fit these engines"}
	p.found, prepared.protocol.Workload.MaxRequestTokens = append(p.found, setting), limit
	if prepared.doc, err = prepared.doc.With(setting); err != nil {
		return err
	}
	prepared.prompts, err = readTracePrompts(ctx, prepared)
	return err
}

// unshrinkable returns the protocol as the package sizing must see it. That leaves alone what is stated,
// so this states what must not change: the length of recorded text, and the cap on answers that the model ends.
func (p *pilot) unshrinkable() (*prereg.Document, prereg.Protocol, error) {
	protocol, settings := p.prepared.protocol, []prereg.Setting(nil)
	if recorded, ok := p.prepared.prompts.(recordedPrompts); ok {
		protocol.Workload.BlockTokens = recorded.slice.BlockTokens()
		settings = append(settings, prereg.Setting{Path: "workload.block_tokens", Value: protocol.Workload.BlockTokens}, prereg.Setting{Path: "workload.reuse_cache_tokens", Value: 0})
	}
	if protocol.Workload.Answers == prereg.AnswersNatural {
		settings = append(settings, prereg.Setting{Path: "workload.max_output_tokens", Value: protocol.Workload.MaxOutputTokens})
	}
	doc, err := p.prepared.doc.With(settings...)
	return doc, protocol, err
}
