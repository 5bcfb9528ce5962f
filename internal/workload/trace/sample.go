package trace

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
)

// sample cuts s down to the requests asked for.
func (b *builder) sample(s *Slice) error {
	want, skip := b.options.Requests, b.options.Skip
	switch {
	case skip > 0 && skip+want > b.count:
		return fmt.Errorf("it has %d requests, too few to skip %d and take %d; lower workload.skip", b.count, skip, want)
	case skip > 0:
		s.entries = s.entries[skip : skip+want]
		b.note("The slice is requests %d to %d of %d.", skip+1, skip+want, b.count)
	case b.options.MinTurns > 1:
		return b.sampleConversations(s, cmp.Or(want, b.count))
	case want > b.count:
		b.note("The trace has only %d requests, fewer than the %d asked for; all are used.", b.count, want)
	case want == 0 || want == b.count:
	case b.options.Sample == SampleConversations:
		return b.sampleConversations(s, want)
	default:
		s.entries = s.entries[:want]
		b.note("The slice is the first %d of %d requests.", want, b.count)
	}
	return nil
}

// sampleConversations draws conversations with equal chance, so that the slice
// holds about the reuse within conversations that the whole trace does. Only
// the last one drawn is cut, to make the count exact.
func (b *builder) sampleConversations(s *Slice, want int) error {
	source := "as the trace marks them"
	if len(b.chatIDs) != len(s.entries) {
		if !s.HasIDs {
			return errors.New("it has neither block ids nor session ids, so its conversations are unknown; sample the first requests instead")
		}
		for i, label := range inferLabels(s.All(), s.tree.blocks) {
			s.entries[i].conversation = label
		}
		s.labelled = true
		source = "inferred from shared prefixes"
	}
	var sizes []int
	number := map[uint32]uint32{} // in order of arrival, whatever the order in the file
	for i, e := range s.entries {
		n, ok := number[e.conversation]
		if !ok {
			n = uint32(len(sizes))
			number[e.conversation], sizes = n, append(sizes, 0)
		}
		s.entries[i].conversation = n
		sizes[n]++
	}
	quota := make([]int, len(sizes))
	drawn, cut := 0, 0
	for _, c := range rand.New(rand.NewPCG(b.options.Seed, 0)).Perm(len(sizes)) {
		if sizes[c] < b.options.MinTurns {
			continue
		}
		quota[c] = min(sizes[c], want)
		drawn, cut, want = drawn+1, sizes[c]-quota[c], want-quota[c]
		if want == 0 {
			break
		}
	}
	if drawn == 0 {
		return fmt.Errorf("no conversation has %d turns; the longest has %d", b.options.MinTurns, slices.Max(sizes))
	}
	s.entries = slices.DeleteFunc(s.entries, func(e entry) bool {
		quota[e.conversation]--
		return quota[e.conversation] < 0
	})
	b.note("The slice is %d of %d requests: %d of %d conversations (%s), drawn with seed %d. "+
		"Fewer requests lie between a conversation's turns than in the whole trace, so a bounded cache does better on it.",
		len(s.entries), b.count, drawn, len(sizes), source, b.options.Seed)
	if b.options.MinTurns > 1 {
		b.note("Only conversations of %d or more turns were drawn, so the slice holds more reuse than the trace.", b.options.MinTurns)
	}
	if want > 0 && b.options.Requests > 0 {
		b.note("Those have fewer requests than the %d asked for; all are used.", b.options.Requests)
	}
	if cut > 0 {
		b.note("One conversation lost its last %d requests to make the count exact.", cut)
	}
	return nil
}

// addChat remembers the conversation that the file gives r, if it gives one.
func (b *builder) addChat(r *record) {
	switch {
	case r.has.all(fieldSession):
		b.chatIDs = append(b.chatIDs, r.session)
	case r.has.all(fieldChat):
		b.chatIDs = append(b.chatIDs, r.chat)
	}
}

// rootChat is the find of a union-find, which copes with turns in any order.
func (b *builder) rootChat(chat uint64) uint64 {
	root := chat
	for up, ok := b.chats[root]; ok && up != root; up, ok = b.chats[root] {
		root = up
	}
	for chat != root {
		up := b.chats[chat]
		b.chats[chat], chat = root, up
	}
	return root
}

func (b *builder) labelChats() {
	if len(b.chatIDs) != len(b.entries) {
		return
	}
	labels := map[uint64]uint32{}
	for i, chat := range b.chatIDs {
		root := b.rootChat(chat)
		if labels[root] == 0 {
			labels[root] = uint32(len(labels) + 1)
		}
		b.entries[i].conversation = labels[root]
	}
}

// inferLabels labels each request by its first block after the preamble.
// The preamble, a system prompt in practice, is what all requests share, or ends
// at the last block from which many different continuations leave.
func inferLabels(requests iter.Seq[Request], distinct uint32) (labels []uint32) {
	const many = 8
	children := make([]uint8, distinct)
	seen := make([]bool, distinct)
	var common []uint32
	for r := range requests {
		if common == nil && len(r.Blocks) > 0 {
			common = slices.Clone(r.Blocks)
		}
		for i, id := range r.Blocks {
			if i < len(common) && common[i] != id {
				common = common[:i]
			}
			if i > 0 && !seen[id] && children[r.Blocks[i-1]] < many {
				children[r.Blocks[i-1]]++
			}
			seen[id] = true
		}
	}
	for r := range requests {
		own := len(r.Blocks)
		for own > len(common) && children[r.Blocks[own-1]] < many {
			own--
		}
		label := distinct + uint32(len(labels)) // all preamble: a conversation of its own
		if own < len(r.Blocks) {
			label = r.Blocks[own]
		}
		labels = append(labels, label)
	}
	return labels
}
