package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

// openConversations is how many take turns where a file has no times.
const openConversations = 32

// finishChat makes the slice of a file of recorded messages.
func (b *builder) finishChat() (*Slice, error) {
	c := b.chat
	for _, d := range c.opened {
		if d.conversation == 0 && !d.waiting {
			c.empty++
		}
		if err := b.end(d, answer{tokens: defaultAnswerTokens}); err != nil {
			return nil, err
		}
	}
	if b.count = len(c.turns); b.count == 0 {
		return nil, errors.New("it holds no requests: no conversation has a message from a user")
	}
	if err := b.checkFound(); err != nil {
		return nil, err
	}
	b.tree.freeze()
	c.open, c.opened, c.sessions, c.ends = nil, nil, nil, nil
	s := &Slice{Format: b.format, BlockTokens: textBlockTokens, HasIDs: true, HasTimes: b.clock.present == b.count, Estimated: true, tree: b.tree}
	remarks := b.notes
	b.notes = nil
	b.note(estimateNote)
	if size := b.options.BlockTokens; size > 0 && size != textBlockTokens {
		b.note("The trace's block size given does not apply to recorded messages.")
	}
	var u unit
	if s.HasTimes {
		u = b.timeUnit()
	} else if b.clock.present > 0 {
		b.note("%d of %d requests have no timestamp of their own, so no times are used.", b.count-b.clock.present, b.count)
	}
	b.notes, s.TimeUnit = append(b.notes, remarks...), u.name
	chosen, err := b.chooseConversations(s, c.group(s.HasTimes))
	if err != nil {
		return nil, err
	}
	order := b.arrange(chosen, s.HasTimes)
	s.entries, s.text = make([]entry, len(order)), &sliceText{thinks: make([]pause, len(order))}
	for i, place := range order {
		t := c.turns[place]
		s.entries[i] = entry{input: t.input, output: max(t.answer.tokens, 1), path: t.path, conversation: t.conversation}
		if s.text.thinks[i] = t.think; s.HasTimes {
			s.entries[i].at = t.at
		}
	}
	s.renumber()
	if err := s.startClock(u); err != nil {
		return nil, err
	}
	b.noteChat(order)
	s.text.digest = c.digest(s, order)
	b.keeper.choose(c.turns, order)
	s.Notes, s.Cautions = b.notes, b.cautions
	return s, nil
}

// group returns the turns of each conversation in order, and the conversations in the order in which they begin.
func (c *chatLog) group(timed bool) [][]uint32 {
	order := make([]uint32, len(c.turns))
	for i := range order {
		order[i] = uint32(i)
		if !timed {
			c.turns[i].at = 0
		}
	}
	slices.SortStableFunc(order, func(i, j uint32) int {
		return cmp.Or(cmp.Compare(c.turns[i].at, c.turns[j].at), cmp.Compare(c.turns[i].depth, c.turns[j].depth))
	})
	c.link(order)
	numbers := make([]uint32, c.conversations+1) // places in the result, from 1
	var groups [][]uint32
	for _, i := range order {
		n := &numbers[c.turns[i].conversation]
		if *n == 0 {
			groups = append(groups, nil)
			*n = uint32(len(groups))
		}
		groups[*n-1] = append(groups[*n-1], i)
	}
	slices.SortFunc(groups, func(x, y []uint32) int {
		return cmp.Or(cmp.Compare(c.turns[x[0]].at, c.turns[y[0]].at), cmp.Compare(x[0], y[0]))
	})
	return groups
}

// link puts each logged request in the conversation of the one that it extends. Of several
// that are alike, it takes the earliest that nothing extends yet.
func (c *chatLog) link(order []uint32) {
	alike := map[uint64][]uint32{}
	for _, i := range order {
		if t := c.turns[i]; t.before != 0 {
			alike[t.before] = nil
		}
	}
	for _, i := range order {
		t := &c.turns[i]
		candidates := alike[t.before]
		if at := slices.IndexFunc(candidates[:min(len(candidates), 64)], func(j uint32) bool {
			return t.conversation == 0 || t.conversation == c.turns[j].conversation
		}); at >= 0 {
			parent := &c.turns[candidates[at]]
			if t.conversation, parent.extended = parent.conversation, true; parent.answer.source < fromReply {
				parent.answer = answer{t.reply, fromReply}
			}
			if len(candidates) > 1 {
				candidates[at] = candidates[0]
				alike[t.before] = candidates[1:]
			}
		}
		if t.conversation == 0 {
			c.conversations++
			t.conversation = c.conversations
		}
		if others, wanted := alike[t.prompt.short()]; wanted {
			if len(others) == 1 && c.turns[others[0]].extended {
				others = nil
			}
			alike[t.prompt.short()] = append(others, i)
		}
	}
}

// chooseConversations takes whole conversations, as far as their turns fit, until it has the requests asked for.
func (b *builder) chooseConversations(s *Slice, all [][]uint32) (chosen [][]uint32, err error) {
	o, turns := b.options, b.chat.turns
	draw := make([]int, len(all))
	for i := range draw {
		draw[i] = i
	}
	how := "the first"
	if o.Sample == SampleConversations {
		draw, how = rand.New(rand.NewPCG(o.Seed, 0)).Perm(len(all)), fmt.Sprintf("drawn with seed %d", o.Seed)
	}
	taken := make([]int, len(all))
	requests, want, ended, cut := 0, cmp.Or(o.Requests, b.count), 0, 0
	for _, n := range draw {
		if requests == want {
			break
		}
		fit := slices.IndexFunc(all[n], func(i uint32) bool {
			return o.MaxTokens > 0 && int(turns[i].input)+int(max(turns[i].answer.tokens, 1)) > o.MaxTokens
		})
		if fit < 0 {
			fit = len(all[n])
		}
		if len(all[n]) < o.MinTurns {
			continue
		}
		if fit >= o.MinTurns {
			taken[n] = min(fit, want-requests)
			requests, cut = requests+taken[n], fit-taken[n]
		}
		if cut == 0 && fit < len(all[n]) {
			s.turnsLeftOut, ended = s.turnsLeftOut+len(all[n])-fit, ended+1
		}
	}
	for n, turns := range all {
		if taken[n] > 0 {
			chosen = append(chosen, turns[:taken[n]])
		}
	}
	switch {
	case requests == 0 && o.MinTurns > 1:
		return nil, fmt.Errorf("no conversation has %d turns that can be used; ask for fewer", o.MinTurns)
	case requests == 0:
		return nil, fmt.Errorf("no conversation has a first turn that fits %d tokens, by the estimate; allow a longer context", o.MaxTokens)
	case requests < b.count:
		b.note("The slice is %d of %d requests: %d of %d conversations, %s.", requests, b.count, len(chosen), len(all), how)
	default:
		b.note("The %d requests form %d conversations.", requests, len(chosen))
	}
	if ended > 0 {
		b.note("%d turns are left out: %d conversations end before their first turn whose prompt and answer are estimated at over %d tokens.", s.turnsLeftOut, ended, o.MaxTokens)
	}
	if o.MinTurns > 1 {
		b.note("Only conversations of %d or more turns were drawn, so the slice holds more reuse than the trace.", o.MinTurns)
	}
	if requests < o.Requests {
		b.note("Only %d requests can be used, fewer than the %d asked for.", requests, o.Requests)
	}
	if cut > 0 {
		b.note("One conversation lost its last %d requests to make the count exact.", cut)
	}
	return chosen, nil
}

// arrange puts the turns in the order in which they are sent, and numbers their conversations from 0.
func (b *builder) arrange(chosen [][]uint32, timed bool) (order []uint32) {
	turns := b.chat.turns
	for n, conversation := range chosen {
		turns[conversation[0]].think = pause{} // it waits for no reply
		for _, i := range conversation {
			turns[i].conversation = uint32(n)
		}
	}
	if timed {
		order = slices.Concat(chosen...)
		slices.SortStableFunc(order, func(i, j uint32) int { return cmp.Compare(turns[i].at, turns[j].at) })
		if b.clock.backwards > 0 {
			b.note("The requests were sorted by time: %d of %d came before the one above them.", b.clock.backwards, b.count)
		}
		return order
	}
	width := min(len(chosen), openConversations)
	b.note("With no timestamps, the conversations take turns, %d open at once. A bounded cache would hit more with fewer, and less with more.", width)
	for open, waiting := slices.Clone(chosen[:width]), chosen[width:]; len(open) > 0; {
		for i := range open {
			order, open[i] = append(order, open[i][0]), open[i][1:]
			if len(open[i]) == 0 && len(waiting) > 0 {
				open[i], waiting = waiting[0], waiting[1:]
			}
		}
		open = slices.DeleteFunc(open, func(rest []uint32) bool { return len(rest) == 0 })
	}
	return order
}

func (b *builder) noteChat(order []uint32) {
	c := b.chat
	var answers [fromUsage + 1]int
	for _, i := range order {
		answers[c.turns[i].answer.source]++
	}
	for _, n := range []struct {
		count int
		text  string
	}{
		{answers[fromUsage], "Answers as long as the file's own token counts say"},
		{answers[fromLimit], "Requests with no recorded reply, which ask for their max_tokens"},
		{answers[fromDefault], fmt.Sprintf("Requests with no recorded reply, which ask for %d tokens", defaultAnswerTokens)},
		{c.empty, "Records left out, as they have no message from a user"},
		{c.unprompted, "Replies that follow no message from a user, and so are history and no request"},
		{c.merged, "Replies that follow another reply, and count as part of its answer"},
		{c.extended, "Records that begin with all of an earlier one, and are read as going on from it"},
	} {
		if n.count > 0 {
			b.note("%s: %d.", n.text, n.count)
		}
	}
}

// digest hashes, for each request, the sum of its tools and messages and then varints: its time in microseconds, its
// answer's length, its conversation and its think time. Seals hold this value, so it must never change.
func (c *chatLog) digest(s *Slice, order []uint32) string {
	h := sha256.New()
	buf := []byte("pairsweep-messages/1\n")
	h.Write(buf)
	for i, e := range s.entries {
		buf = append(buf[:0], c.turns[order[i]].prompt[:]...)
		for _, v := range [...]int64{int64(e.at), int64(e.output), int64(e.conversation), s.text.thinks[i].micros()} {
			buf = binary.AppendVarint(buf, v)
		}
		h.Write(buf)
	}
	return hex.EncodeToString(h.Sum(nil))
}
