package trace

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

const estimateNote = "The trace holds recorded messages. Its lengths and its blocks of 16 tokens are estimates, made with no tokenizer or chat template."

// Recount returns a trace with text as an engine sees it: tokens gives each request's prompt, which is cut into whole blocks of blockTokens.
// The digest, the answers and the conversations stay those of t.
func (t *Trace) Recount(blockTokens int, tokens func(messages.Chat) ([]uint32, error)) (*Slice, error) {
	s := &Slice{
		BlockTokens: blockTokens, HasIDs: true, HasTimes: t.HasTimes, TimeUnit: t.timeUnit, Format: t.Format, Cautions: t.Cautions, turnsLeftOut: t.TurnsLeftOut,
		Notes: slices.DeleteFunc(slices.Clone(t.Notes), func(note string) bool { return note == estimateNote }),
		tree:  newTree(), entries: make([]entry, len(t.Requests)), text: &sliceText{digest: t.Digest()},
	}
	seed := maphash.MakeSeed() // ids follow the order of appearance, so they do not depend on it
	var names []uint64
	var block []byte
	for i, r := range t.Requests {
		ids, err := tokens(t.Chat(i))
		if err != nil {
			return nil, fmt.Errorf("request %d of %d: %w", i+1, len(t.Requests), err)
		}
		names = names[:0]
		for end := blockTokens; end <= len(ids); end += blockTokens {
			block, _ = binary.Append(block[:0], binary.LittleEndian, ids[end-blockTokens:end]) // it takes any []uint32
			names = append(names, maphash.Bytes(seed, block))
		}
		p, _ := s.tree.add(0, names)
		s.entries[i] = entry{at: float64(r.At.Microseconds()), input: uint32(len(ids)), output: uint32(r.OutputTokens), path: p}
	}
	s.tree.freeze()
	for n, c := range t.Conversations() {
		for _, turn := range c.Turns {
			if s.entries[turn.Request].conversation = uint32(n); turn.Think != nil {
				s.text.thinks.set(turn.Request, pause{*turn.Think, true})
			}
		}
	}
	return s, nil
}
