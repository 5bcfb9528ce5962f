package loadgen

import (
	"fmt"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/workload/messages"
	"github.com/pairsweep/pairsweep/internal/workload/oracle"
	"github.com/pairsweep/pairsweep/internal/workload/trace"
	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// conversations returns the slice's, with places in items for requests. One ends before a turn that was skipped.
func (w *Workload) conversations() (list []trace.Conversation) {
	places := map[int]int{}
	for i, it := range w.items {
		places[it.request] = i
	}
	for _, c := range w.slice.trace.Conversations() {
		var kept []trace.Turn
		for _, turn := range c.Turns {
			var served bool
			if turn.Request, served = places[turn.Request]; !served {
				break
			}
			kept = append(kept, turn)
		}
		if len(kept) > 0 {
			list = append(list, trace.Conversation{Turns: kept})
		}
	}
	return list
}

// skipOrphans skips the turns that follow a skipped one in their conversation, since no user would reach them.
func (w *Workload) skipOrphans() error {
	reached := make([]bool, len(w.items))
	for _, c := range w.conversations() {
		for _, turn := range c.Turns {
			reached[turn.Request] = true
		}
	}
	var kept []item
	for i, it := range w.items {
		if reached[i] {
			kept = append(kept, it)
		}
	}
	if len(kept) == 0 {
		return fault.BadInput.Errorf("no conversation's first turn fits the engine: give it more room")
	}
	w.items, w.summary.Skipped = kept, w.summary.Skipped+len(w.items)-len(kept)
	return nil
}

// audience is what a workload has for a load of users.
type audience struct {
	script *users.Script
	// openings keep their text when a conversation is played again. They go by a request's place in the slice.
	openings []trace.Opening
}

func (w *Workload) prepareUsers() {
	conversations := w.conversations()
	w.audience = &audience{users.New(conversations, w.spec.Think, w.spec.MaxThink), w.slice.trace.Openings()}
	w.summary.Users = new(w.audience.script.Summary())
	// Each play is salted afresh, so a turn can reuse only its own conversation and the opening that it shares with others.
	size := w.spec.BlockTokens
	for _, c := range conversations {
		seen := map[uint32]int{}
		for _, turn := range c.Turns {
			it := &w.items[turn.Request]
			it.markReusable(size, func(id uint32) int { return seen[id] }, func(id uint32, length int) { seen[id] = length })
			it.reusable = max(it.reusable, w.sharedTokens(*it))
		}
	}
}

// sharedTokens is the part of a prompt that other conversations open with too.
func (w *Workload) sharedTokens(it item) int {
	if w.audience == nil {
		return 0
	}
	return min(w.audience.openings[it.request].Blocks*w.spec.BlockTokens, it.prompt)
}

// Script is what users do with the workload. It is nil under any other load.
func (w *Workload) Script() *users.Script {
	if w.audience == nil {
		return nil
	}
	return w.audience.script
}

// HitCurve is the oracle's hit rate against the number of users, in a cache that evicts as vLLM's does. It is nil for a trace with no blocks.
func (w *Workload) HitCurve(seed uint64, probe rows.Probe, stepTokens, capacityTokens int) *rows.HitCurve {
	o := oracle.UsersOptions{
		BlockTokens: w.spec.BlockTokens, TokenScale: probe.TokensPerWord, CapacityTokens: capacityTokens, Step: stepTokens, Seed: seed,
		Think: w.spec.Think, MaxThink: w.spec.MaxThink, Reply: time.Duration(probe.IdleRequestMs * float64(time.Millisecond)),
	}
	if probe.Recorded != nil {
		o.TokenScale = probe.Recorded.TokensPerEstimate
	}
	if probe.IdleTTFTMs > 0 && probe.IdlePromptTokens > 0 {
		o.PrefillTPS = 1000 * float64(probe.IdlePromptTokens) / probe.IdleTTFTMs
		prefill := time.Duration(float64(w.PromptTokensAt(0.5)) / o.PrefillTPS * float64(time.Second))
		o.Reply = max(o.Reply-prefill, o.Reply/4)
	}
	served := *w.slice.trace
	served.Requests = slices.Clone(served.Requests)
	for _, it := range w.items {
		served.Requests[it.request].OutputTokens = it.output
	}
	predicted := oracle.HitsByUsers(&served, o)
	if len(predicted.Points) == 0 {
		return nil
	}
	curve := &rows.HitCurve{Cliff: predicted.Cliff}
	for _, p := range predicted.Points {
		curve.Users, curve.HitRates = append(curve.Users, p.Users), append(curve.HitRates, p.HitRate)
	}
	return curve
}

// PlannedForUser returns the row of a user's turn before it is sent, but for its index and its times.
func (w *Workload) PlannedForUser(draw users.Draw, user, number, place int, defeated bool) rows.Request {
	play := w.audience.script.Play(draw, user, number)
	it := w.items[play.Request(place)]
	r := w.Planned(play.Request(place), defeated)
	if r.Turn = w.turnOf(it); r.Turn == nil {
		r.Turn = &rows.Turn{}
	}
	t := r.Turn
	think, capped := play.Think(place)
	t.User, t.Play, t.Place, t.Opening, t.ThinkMs, t.Capped = user, number, place, play.Opening(place), millis(think), capped
	if after := play.After(place); after != nil {
		t.After = &after
	}
	if t.Opening {
		r.PlannedOutputTokens, r.ReusableTokens = 1, min(r.ReusableTokens, w.sharedTokens(it))
	} else if w.spec.History == prereg.HistoryLive && t.After != nil && !defeated && !it.fresh {
		// The engine cached the last reply as it wrote it, and now gets that very text back.
		for _, parent := range *t.After {
			if play.Opening(parent) {
				continue
			}
			before := w.items[play.Request(parent)]
			if room, limited := trace.LiveRoom(w.slice.trace.Chat(it.request), len(w.slice.trace.Chat(before.request).Messages)); limited {
				before.output = min(before.output, room)
			}
			r.ReusableTokens = min(r.ReusableTokens+before.output, it.prompt)
		}
	}
	return r
}

// userPrompt returns a turn's request. Behind the opening that it shares, its text is its own play's.
// replies holds the engine's own, by their place among the messages.
func (w *Workload) userPrompt(salt string, it item, t *rows.Turn, defeated bool, replies map[int]string) Prompt {
	own, shared := fmt.Sprint(salt, "/", t.User, "/", t.Play), w.audience.openings[it.request]
	if defeated || it.fresh {
		own, shared = fmt.Sprint(own, "/", t.Place), trace.Opening{}
	}
	if t.Opening {
		it.asked = 1
	}
	if !w.recorded() {
		return w.bridged(it, newKey(salt, 0), shared.Blocks, newKey(own, 0))
	}
	chat := w.slice.trace.Chat(it.request)
	chat.Messages = slices.Clone(chat.Messages)
	for place, text := range replies { // the recorded calls stay, since recorded results answer them
		if place < len(chat.Messages) && chat.Messages[place].Role == messages.Assistant {
			if room, limited := trace.LiveRoom(chat, place); limited {
				text = trace.FirstTokens(text, room)
			}
			chat.Messages[place].Content, chat.Messages[place].Reasoning = text, ""
		}
	}
	if shared.Blocks > 0 {
		if !shared.End.In(chat) { // a live reply has replaced the text that it lay in
			shared.End.Byte = 0
		}
		chat, own = chat.SaltedAt(shared.End, w.saltWords(own, 0)), salt
	}
	return Prompt{Chat: new(chat.Salted(w.saltWords(own, 0))), MaxOutputTokens: it.asked}
}
