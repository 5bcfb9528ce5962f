package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// lengths are the tokens that an engine counted, and wrote, for each that was planned.
type lengths struct{ prompt, output float64 }

// lengthsIn returns those of some points.
func (a *arm) lengthsIn(points ...*rows.Point) lengths {
	var planned, counted [2]int
	for _, row := range points {
		for i := range a.requests[row.Seq] {
			r := &a.requests[row.Seq][i]
			if !point.Completed(r) || r.PromptTokens == nil || r.OutputTokens == nil {
				continue
			}
			planned[0], counted[0] = planned[0]+r.PlannedPromptTokens, counted[0]+*r.PromptTokens-a.probe.OverheadTokens
			planned[1], counted[1] = planned[1]+r.PlannedOutputTokens, counted[1]+*r.OutputTokens
		}
	}
	share := func(i int) float64 {
		if planned[i] == 0 {
			return 1
		}
		return min(max(float64(counted[i])/float64(planned[i]), 1e-3), 1e3)
	}
	return lengths{share(0), share(1)}
}

// builder makes a load of the traffic's requests.
type builder struct {
	*twin.Load
	arm     *arm
	lengths lengths
	reuses  bool
	// recount is set where the planned lengths are estimates.
	recount *recount
	// prefixes holds the load's own number for each of the traffic's, within a scope, and openings those of all scopes.
	prefixes, openings map[scoped]int32
}

// scoped is a prefix under one salt. Prompts of two scopes share nothing, unless it is an opening.
type scoped struct{ scope, prefix int }

func (a *arm) builder(l lengths) *builder {
	load := &twin.Load{Prefixes: make([]twin.Prefix, 1), Stalls: a.slo.Stall > 0}
	return &builder{
		Load: load, arm: a, lengths: l, reuses: a.canHit(), recount: a.recount(l.prompt),
		prefixes: map[scoped]int32{}, openings: map[scoped]int32{},
	}
}

// canHit reports whether its prompts share anything, and the engine keeps that.
func (a *arm) canHit() bool {
	return a.protocol.Arms[a.index].PrefixCache != prereg.CacheDefeated && a.caches()
}

// caches reports whether the engine keeps what it has computed.
func (a *arm) caches() bool {
	return a.protocol.Arms[a.index].PrefixCache != prereg.CacheOff && *cmp.Or(a.line.PrefixCache, new(true))
}

func scaled(planned int, by float64) int { return int(math.Round(float64(planned) * by)) }

// request returns one of the traffic's requests, with no time yet.
func (b *builder) request(index, scope int) twin.Request {
	r := &b.arm.traffic.Requests[index]
	prompt := scaled(r.PromptTokens, b.lengths.prompt)
	if b.recount != nil {
		prompt = b.recount.prompts[index]
	}
	request := twin.Request{
		Prompt: tokens(prompt + b.arm.probe.OverheadTokens), Output: tokens(scaled(r.OutputTokens, b.lengths.output)),
	}
	if b.reuses && !slices.Contains(r.Unshared, b.arm.index) {
		request.Prefix = b.prefix(r.Prefix, scope)
	}
	return request
}

// endScope says that no scope so far will come again. A small map is far quicker.
func (b *builder) endScope() { clear(b.prefixes) }

func (b *builder) prefix(number, scope int) int32 {
	if number == 0 {
		return 0
	}
	p, known := b.arm.traffic.Prefixes[number-1], b.prefixes
	if p.Opening {
		scope, known = 0, b.openings
	}
	own, built := known[scoped{scope, number}]
	if !built {
		size := max(scaled(p.Tokens, b.lengths.prompt), 1)
		if b.recount != nil {
			size = b.recount.ends[number] - b.recount.ends[p.Parent]
		}
		if p.Parent == 0 {
			size += b.arm.probe.OverheadTokens
		}
		parent := b.prefix(p.Parent, scope)
		b.Prefixes = append(b.Prefixes, twin.Prefix{Parent: parent, Tokens: int32(min(max(size, 0), 1<<24))})
		own = int32(len(b.Prefixes) - 1)
		known[scoped{scope, number}] = own
	}
	return own
}
