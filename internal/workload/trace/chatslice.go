package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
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
	b.tree.freeze()
	c.open, c.opened, c.sessions = nil, nil, nil
	b.makeRoom()
	b.settleHistory()
	if b.count = c.turns.len; b.count == 0 && c.failed > 0 {
		return nil, fmt.Errorf("it holds no requests that were served: the log shows all %d as refused or failed. To send them anyway, remove their status and error", c.failed)
	} else if b.count == 0 {
		return nil, errors.New("it holds no requests: no conversation has a message from a user")
	}
	if err := b.checkFound(); err != nil {
		return nil, err
	}
	b.makeRoom()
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
	b.makeRoom()
	s.entries, s.text = make([]entry, len(order)), &sliceText{}
	for i, place := range order {
		t := c.turns.at(int(place))
		s.entries[i] = entry{input: t.input, output: max(t.answer.tokens, 1), path: t.path, conversation: t.conversation}
		s.text.thinks.set(i, c.turns.thinks.get(int(place)))
		if s.HasTimes {
			s.entries[i].at = t.at
		}
	}
	if err := s.startClock(u); err != nil {
		return nil, err
	}
	b.noteChat(order)
	s.text.digest = c.digest(s, order)
	b.keeper.choose(&c.turns, order)
	c.turns = turnList{}
	b.makeRoom()
	s.renumber() // last, since it makes a second tree
	s.Notes, s.Cautions = b.notes, b.cautions
	return s, nil
}

// makeRoom comes between the steps that finish a large file, or each would take its memory on top of the last one's garbage.
func (b *builder) makeRoom() {
	if max(b.count, b.chat.turns.len) > 1<<16 {
		debug.FreeOSMemory()
	}
}

// group returns the turns of each conversation in order, and the conversations in the order in which they begin.
func (c *chatLog) group(timed bool) [][]uint32 {
	order := make([]uint32, c.turns.len)
	for i := range order {
		order[i] = uint32(i)
		if !timed {
			c.turns.at(i).at = 0
		}
	}
	slices.SortStableFunc(order, func(i, j uint32) int {
		return cmp.Or(cmp.Compare(c.turns.at(int(i)).at, c.turns.at(int(j)).at), cmp.Compare(c.turns.at(int(i)).rank, c.turns.at(int(j)).rank))
	})
	c.matchLogged(order)
	numbers := make([]uint32, c.conversations+1) // places in the result, from 1
	var sizes []uint32
	for _, i := range order {
		n := &numbers[c.turns.at(int(i)).conversation]
		if *n == 0 {
			sizes = push(sizes, 0)
			*n = uint32(len(sizes))
		}
		sizes[*n-1]++
	}
	groups, room := make([][]uint32, len(sizes)), make([]uint32, len(order)) // one array, since most groups are small
	for n, size := range sizes {
		groups[n], room = room[:0:size], room[size:]
	}
	for _, i := range order {
		n := numbers[c.turns.at(int(i)).conversation] - 1
		groups[n] = append(groups[n], i)
	}
	slices.SortFunc(groups, func(x, y []uint32) int {
		return cmp.Or(cmp.Compare(c.turns.at(int(x[0])).at, c.turns.at(int(y[0])).at), cmp.Compare(x[0], y[0]))
	})
	return groups
}

// chooseConversations takes whole conversations, as far as their turns fit, until it has the requests asked for. It overwrites all.
func (b *builder) chooseConversations(s *Slice, all [][]uint32) (chosen [][]uint32, err error) {
	o, turns := b.options, &b.chat.turns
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
			return o.MaxTokens > 0 && int(turns.at(int(i)).input)+int(max(turns.at(int(i)).answer.tokens, 1)) > o.MaxTokens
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
	chosen = all[:0]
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
	turns := &b.chat.turns
	for n, conversation := range chosen {
		turns.thinks.set(int(conversation[0]), pause{}) // it waits for no reply
		for _, i := range conversation {
			turns.at(int(i)).conversation = uint32(n)
		}
	}
	if timed {
		order = slices.Concat(chosen...)
		slices.SortStableFunc(order, func(i, j uint32) int { return cmp.Compare(turns.at(int(i)).at, turns.at(int(j)).at) })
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
		answers[c.turns.at(int(i)).answer.source]++
	}
	for _, n := range []struct {
		count int
		text  string
	}{
		{answers[fromUsage], "Answers as long as the file's own token counts say"},
		{answers[fromLimit], "Requests with no recorded reply, which ask for their max_tokens"},
		{answers[fromDefault], fmt.Sprintf("Requests with no recorded reply, which ask for %d tokens", defaultAnswerTokens)},
		{c.unreadable, "Logged responses that are cut short or hold no answer, and so give no length"},
		{c.failed, "Requests left out, as the log shows that they were refused or failed"},
		{c.empty, "Records left out, as they have no message from a user"},
		{c.unprompted, "Replies that follow no message from a user, and so are history and no request"},
		{c.merged, "Replies that follow another reply, and count as part of its answer"},
		{c.extended, "Records that carry another as their history, and are read as going on from it"},
		{c.unlogged, "Replies that the log holds only as history, with no record or time of their own, and so are no request"},
		{c.untimed, "Records with one timestamp for several requests, which is not used"},
	} {
		if n.count > 0 {
			b.note("%s: %d.", n.text, n.count)
		}
	}
	if slices.Sort(c.settings); c.settings != nil {
		b.note("These fields of the recorded requests are not sent: %s. To send one with every request, put it in workload.extra_body of a protocol.", strings.Join(c.settings, ", "))
	}
	if c.untimed > 0 {
		b.note(`If such a record is one request that carries its history, move its last reply from the messages to "response".`)
	}
	if c.counted > 3*c.estimated || c.estimated > 3*c.counted {
		b.caution("Caution: the file counts %d prompt tokens where its text has about %d. If the text was cut or masked, its reuse is not that of the traffic; "+
			"read the counts instead, with %s.", c.counted, c.estimated, fieldAdvice(fieldInput))
	}
}

// digest hashes, for each request, the sum of its tools and messages and then varints: its time in microseconds, its
// answer's length, its conversation and its think time. Seals hold this value, so it must never change.
func (c *chatLog) digest(s *Slice, order []uint32) string {
	h := sha256.New()
	buf := []byte("pairsweep-messages/1\n")
	h.Write(buf)
	for i, e := range s.entries {
		buf = append(buf[:0], c.turns.at(int(order[i])).prompt[:]...)
		for _, v := range [...]int64{int64(e.at), int64(e.output), int64(e.conversation), s.text.thinks.get(i).micros()} {
			buf = binary.AppendVarint(buf, v)
		}
		h.Write(buf)
	}
	return hex.EncodeToString(h.Sum(nil))
}
