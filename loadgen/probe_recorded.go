package loadgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/workload/messages"
	"github.com/pairsweep/pairsweep/rows"
)

// freshChat returns a recorded request with a salt that has not been sent, for an answer of one token.
func (p *Prober) freshChat(it item) Prompt {
	p.sent++
	it.asked = 1
	return p.Workload.recordedPrompt(fmt.Sprint(p.Salt, "/recorded"), p.sent, it)
}

// refusal returns the error of a request that the engine will never take.
func refusal(err error) *ReplyError {
	if failed, ok := errors.AsType[*ReplyError](err); ok && !rows.TurnedAway(failed.Reply.Outcome, failed.Reply.Status) {
		return failed
	}
	return nil
}

// CountRecorded has the engine count a few of the user's requests, of rising length, while they
// are sure to fit sizeTokens, which is 0 if it is not known. It returns nil for a workload of made-up words.
func (p *Prober) CountRecorded(ctx context.Context, probe rows.Probe, sizeTokens int) (*rows.RecordedProbe, error) {
	w := p.Workload
	if !w.recorded() {
		return nil, nil
	}
	found := &rows.RecordedProbe{TokensPerEstimate: 1, TemplateTokens: probe.OverheadTokens}
	if probe.NoCounts {
		return found, nil
	}
	if err := p.countTemplate(ctx, found); err != nil {
		return nil, err
	}
	items := slices.SortedStableFunc(slices.Values(w.items), func(a, b item) int { return a.prompt - b.prompt })
	var planned, counted int
	for _, place := range slices.Compact([]int{0, len(items) / 8, len(items) / 4, len(items) / 2}) {
		it := items[place]
		if planned > 0 && sizeTokens > 0 && 1.5*found.TokensPerEstimate*float64(it.prompt) > float64(sizeTokens) {
			break
		}
		reply, err := p.Ask(ctx, p.freshChat(it))
		if refusal(err) != nil && planned > 0 {
			break
		}
		if refusal(err) != nil {
			return nil, fault.BadInput.Errorf("the engine refuses even the shortest recorded request, of about %d tokens; it needs a chat template, and room for them: %w", it.prompt, err)
		} else if err != nil {
			return nil, err
		}
		added := probe.OverheadTokens
		if len(w.slice.trace.Chat(it.request).Tools) > 0 {
			added = found.TemplateTokens
		}
		planned, counted = planned+it.prompt, counted+max(*reply.PromptTokens-added, *reply.PromptTokens/4)
		found.TokensPerEstimate = float64(counted) / float64(planned)
	}
	return found, nil
}

// countTemplate counts a request that has nothing but the salt and, if the slice has tools, one that is empty.
func (p *Prober) countTemplate(ctx context.Context, found *rows.RecordedProbe) error {
	w := p.Workload
	bare := Chat{Messages: []messages.Message{{Role: messages.User, Content: w.text([]int32{0})}}}
	if slices.ContainsFunc(w.items, func(it item) bool { return len(w.slice.trace.Chat(it.request).Tools) > 0 }) {
		bare.Tools = append(bare.Tools, []byte(`{"type":"function","function":{"name":"other","description":"","parameters":{"type":"object","properties":{}}}}`))
	}
	reply, err := p.Ask(ctx, Prompt{Chat: new(bare.Salted(w.saltWords(p.Salt+"/template", 0))), MaxOutputTokens: 1})
	if refusal(err) != nil {
		return fault.BadInput.Errorf("the engine refuses a chat with a system message, or with the trace's tools; its model needs a chat template that takes them: %w", err)
	} else if err == nil {
		found.TemplateTokens = *reply.PromptTokens
	}
	return err
}

// ProveRecorded shows that the engine takes the longest request whole, and that a new salt
// leaves nothing cached. It also sees whether a turn finds the one before it. The engine must count tokens.
func (p *Prober) ProveRecorded(ctx context.Context, probe rows.Probe) error {
	found := probe.Recorded
	if err := p.proveWhole(ctx, probe); err != nil {
		return err
	}
	pairs := p.Workload.followingTurns()
	typical := p.Workload.items[0]
	if len(pairs) > 0 {
		typical = pairs[0][1]
	}
	for range 2 {
		reply, err := p.Ask(ctx, p.freshChat(typical))
		if err != nil {
			return err
		}
		found.ColdCachedTokens = reply.CachedTokens
	}
	if cached := *cmp.Or(found.ColdCachedTokens, new(0)); cached > found.TemplateTokens && probe.FreshCachedTokens == 0 {
		return fault.Refused.Errorf("points would not be cold: with a new salt, %d tokens of a request were still cached, and its template accounts for %d at most. "+
			"The template puts something ahead of both the tools and the system message, or leaves those out", cached, found.TemplateTokens)
	}
	if cached := probe.RepeatCachedTokens; cached == nil || *cached <= probe.RepeatPromptTokens/2 || probe.FreshCachedTokens > 0 {
		return nil
	}
	return p.findKeptShare(ctx, probe, pairs)
}

// proveWhole sends the longest request, and again with words added near each end. An engine that cuts prompts counts them only in part.
func (p *Prober) proveWhole(ctx context.Context, probe rows.Probe) error {
	const added = 16
	w := p.Workload
	it := slices.MaxFunc(w.items, func(a, b item) int { return a.prompt - b.prompt })
	prompt, words := p.freshChat(it), w.text(make([]int32, added))
	longer := withWords(withWords(*prompt.Chat, firstSpoken(*prompt.Chat), words), len(prompt.Chat.Messages)-1, words)
	var counts [2]int
	for i, chat := range []*Chat{prompt.Chat, &longer} {
		reply, err := p.Ask(ctx, Prompt{Chat: chat, MaxOutputTokens: 1})
		if refusal(err) != nil {
			return fault.BadInput.Errorf("the engine refuses the longest recorded request, of about %d tokens; give it more context, or set max_request_tokens below that: %w", it.prompt, err)
		} else if err != nil {
			return err
		}
		counts[i] = *reply.PromptTokens
	}
	if counts[1]-counts[0] < 3*added/2 {
		return fault.Refused.Errorf("the engine cuts long prompts: it counted %d tokens in the longest recorded request, and %d with %d words added. "+
			"Give it more context, or set max_request_tokens below %d", counts[0], counts[1], 2*added, it.prompt)
	}
	probe.Recorded.LongestTokens = counts[0]
	return nil
}

// followingTurns returns two turns of which the second carries the first: a typical
// pair and, if there is one, a pair in which a user speaks again after the model has reasoned.
func (w *Workload) followingTurns() (pairs [][2]item) {
	var all, reasoned [][2]item
	for _, c := range w.conversations() {
		for _, turn := range c.Turns[1:] {
			before, it := w.items[c.Turns[turn.After[0]].Request], w.items[turn.Request]
			if it.reusable < before.prompt-w.spec.BlockTokens {
				continue
			}
			all = append(all, [2]item{before, it})
			said := w.slice.trace.Chat(it.request).Messages
			if said[len(said)-1].Role == messages.User && slices.ContainsFunc(w.slice.trace.Chat(before.request).Messages, func(m messages.Message) bool { return m.Reasoning != "" }) {
				reasoned = append(reasoned, [2]item{before, it})
			}
		}
	}
	for _, list := range [][][2]item{all, reasoned} {
		if slices.SortStableFunc(list, func(a, b [2]item) int { return a[0].prompt - b[0].prompt }); len(list) > 0 {
			pairs = append(pairs, list[len(list)/2])
		}
	}
	return pairs
}

func (p *Prober) findKeptShare(ctx context.Context, probe rows.Probe, pairs [][2]item) error {
	// A hit ends on a block, and before the opening of the reply.
	slack := probe.OverheadTokens + 2*max(probe.RepeatPromptTokens+probe.OverheadTokens-*probe.RepeatCachedTokens, p.Workload.spec.BlockTokens)
	for _, pair := range pairs {
		first, err := p.Ask(ctx, p.freshChat(pair[0]))
		if err != nil {
			return err
		}
		p.sent-- // the same salt
		second, err := p.Ask(ctx, p.freshChat(pair[1]))
		if err != nil || second.CachedTokens == nil {
			return err
		}
		kept := min(float64(*second.CachedTokens+slack)/float64(*first.PromptTokens), 1)
		probe.Recorded.KeptShare = new(min(kept, *cmp.Or(probe.Recorded.KeptShare, &kept)))
	}
	return nil
}
