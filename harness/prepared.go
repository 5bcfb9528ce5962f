package harness

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/engines"
	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/retry"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// preparedProtocol is a protocol made ready to use: its paths are absolute, its prompts
// are read, and the engines that it gives by URL have been asked what they are.
type preparedProtocol struct {
	env      Env
	doc      *prereg.Document
	protocol prereg.Protocol
	// prompts, load and question are the run's three choices.
	prompts  promptSource
	load     load
	question question
	// seen is, for each arm with a URL, what its engine showed.
	seen     map[int]*rows.Boot
	tokenIDs bool
	// attached holds, by the name of each such arm, the engine that the survey found out about.
	attached map[string]*engines.Engine
	// retries is the patience of everything that is not measured. A context must be given it.
	retries *retry.Policy
}

// prepare checks the arms and reads the prompts' source. It touches no engine.
func prepare(ctx context.Context, doc *prereg.Document, env Env) (*preparedProtocol, error) {
	p, err := locateArms(doc, env)
	if err != nil {
		return nil, err
	}
	warnOfUnreadKeys(doc, env)
	return p, p.choose(ctx)
}

// locateArms is the part of prepare that needs no prompts.
func locateArms(doc *prereg.Document, env Env) (*preparedProtocol, error) {
	p := &preparedProtocol{env: env, doc: doc, protocol: doc.Protocol, seen: map[int]*rows.Boot{}, retries: retry.New(doc.Protocol.Sweep.Timeout, env.say)}
	p.protocol.Arms = slices.Clone(p.protocol.Arms)
	for i := range p.protocol.Arms {
		p.protocol.Arms[i] = withWorkloadBody(locate(doc, p.protocol.Arms[i]), p.protocol.Workload)
		if key, err := engines.Validate(p.protocol.Arms[i]); err != nil {
			return nil, doc.Errorf(strings.TrimSuffix(armKey(i, key), "."), "%w", err)
		}
	}
	return p, nil
}

// withWorkloadBody puts the workload's extra fields under an arm's own.
func withWorkloadBody(arm prereg.Arm, w prereg.Workload) prereg.Arm {
	if w.ExtraBody != nil && len(*w.ExtraBody) > 0 {
		own := arm.ExtraBody
		arm.ExtraBody = maps.Clone(*w.ExtraBody)
		maps.Copy(arm.ExtraBody, own)
	}
	return arm
}

// TraceDigest checks a protocol as far as that needs no engine, and returns the digest of its slice for a seal.
func TraceDigest(ctx context.Context, doc *prereg.Document, progress func(string)) (_ string, err error) {
	defer fault.Classify(&err)
	p, err := prepare(ctx, doc, Env{Progress: progress})
	if err != nil {
		return "", err
	}
	return p.prompts.digest(), nil
}

// limitTokens is the longest prompt and answer, in planned tokens, that every
// arm is known to take. It is 0 when none has a known limit.
func (p *preparedProtocol) limitTokens() int {
	limit := 0
	for i, arm := range p.protocol.Arms {
		if boot := p.seen[i]; boot != nil {
			limit = least(limit, room(*boot))
		} else if size := engines.Room(arm.Engine, arm.Context, arm.CapacityTokens, arm.BlockSize); size > 0 {
			limit = least(limit, max(p.assumedRoom(size), 1))
		}
	}
	return limit
}

func (p *preparedProtocol) assumedProbe() rows.Probe {
	probe := p.prompts.assumedProbe(p.tokenIDs)
	if p.protocol.Workload.Route == prereg.RouteChat {
		const usualTemplateTokens = 64
		probe.OverheadTokens = usualTemplateTokens
	}
	return probe
}

// assumedRoom is the planned tokens that fit a context whose tokenizer has not been seen. Recorded
// messages are given the benefit of the doubt, since each boot tries the longest of them.
func (p *preparedProtocol) assumedRoom(context int) int {
	probe := p.assumedProbe()
	return int(float64(context-probe.OverheadTokens) / probe.TokensPerWord)
}

// contextFor is the context to give a booted arm that states none.
func (p *preparedProtocol) contextFor(w *loadgen.Workload) int {
	const step = 256
	return int(math.Ceil(tokensFor(p.assumedProbe(), w.LongestTokens())/step)) * step
}

// tokensFor is the room that an engine needs for planned tokens.
func tokensFor(probe rows.Probe, planned int) float64 {
	if r := probe.Recorded; r != nil {
		const unevenness = 1.15 // some requests are denser than those that were counted
		return float64(r.TemplateTokens) + unevenness*max(r.TokensPerEstimate, 1/unevenness)*float64(planned)
	}
	_, most := probe.Counted(planned)
	return most
}

// room is the planned tokens that surely fit an engine, or 0 if it tells no limit.
// A request must fit the KV pool too: one that does not can hang vLLM for good.
func room(boot rows.Boot) int {
	size := sizeOf(boot.Serveline)
	planned := size
	for planned > 1 && tokensFor(boot.Probe, planned) > float64(size) {
		planned--
	}
	return planned
}

// sizeOf is room in the engine's own tokens.
func sizeOf(line rows.Serveline) int {
	return engines.Room(line.Engine, orZero(line.Context), orZero(line.CapacityTokens), orZero(line.BlockSize))
}

// least is the smaller of two limits, where 0 is no limit.
func least(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func orZero(n *int) int {
	if n == nil {
		return 0
	}
	return *n
}
