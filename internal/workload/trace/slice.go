package trace

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

// Slice is a slice of a trace in compact form, for traces too large to spell
// out. Its exported fields mean what they do in Trace. It may be walked any
// number of times, from several goroutines.
type Slice struct {
	BlockTokens int
	HasIDs      bool
	HasTimes    bool
	TimeUnit    string // how times were read: "s", "ms", "us", "ns", "d", "date" or, with none, ""
	Format      string
	Notes       []string
	Cautions    []string
	// Estimated is set where lengths and blocks are guessed from recorded messages.
	Estimated bool

	tree    *tree
	entries []entry
	joined  bool // some turns were given their history, so a small file may hold very many blocks

	marks        []mark
	labelled     bool // the entries have their inferred conversations
	text         *sliceText
	turnsLeftOut int
}

// sliceText is what a slice of recorded messages knows beyond its entries. The text itself is not kept.
type sliceText struct {
	digest string
	thinks column[pause]
}

// An entry is what is kept of one request.
type entry struct {
	at            float64 // in the file's unit while reading, then whole microseconds
	input, output uint32
	path          path
	conversation  uint32 // set only for recorded messages, and when sampling by it
	mark          uint32 // its place in marks, from 1
}

// Len is the number of requests.
func (s *Slice) Len() int { return len(s.entries) }

// DistinctBlocks is the number of block ids, which run from 0.
func (s *Slice) DistinctBlocks() int { return int(s.tree.blocks) }

// At is the arrival time of request i.
func (s *Slice) At(i int) time.Duration { return time.Duration(s.entries[i].at) * time.Microsecond }

// All yields the requests in order. Blocks is overwritten at the next step.
func (s *Slice) All() iter.Seq[Request] {
	return func(yield func(Request) bool) {
		var ids []uint32
		for i, e := range s.entries {
			ids = s.tree.expand(e.path, ids)
			if !yield(Request{At: s.At(i), InputTokens: int(e.input), OutputTokens: int(e.output), Blocks: ids}) {
				return
			}
		}
	}
}

// Digest equals the Digest of the same slice as a Trace.
func (s *Slice) Digest() string {
	if s.text != nil {
		return s.text.digest
	}
	return digest(s.BlockTokens, s.All())
}

// Trace spells the slice out, without any text. Requests share their blocks' memory where one begins with all of another.
func (s *Slice) Trace() (*Trace, error) {
	t := &Trace{
		Requests: make([]Request, s.Len()), TurnsLeftOut: s.turnsLeftOut, timeUnit: s.TimeUnit, tree: s.tree, paths: make([]path, s.Len()),
		BlockTokens: s.BlockTokens, HasIDs: s.HasIDs, HasTimes: s.HasTimes, Format: s.Format, Notes: s.Notes, Cautions: s.Cautions,
	}
	blocks := 0
	for i, e := range s.entries {
		t.paths[i], blocks = e.path, blocks+int(e.path.length)
	}
	if s.joined && blocks > maxJoined {
		return nil, fmt.Errorf("with their history, its turns have %d blocks, over the limit of %d; take fewer requests", blocks, maxJoined)
	}
	for i, ids := range s.tree.expandAll(t.paths) {
		t.Requests[i] = Request{At: s.At(i), InputTokens: int(s.entries[i].input), OutputTokens: int(s.entries[i].output), Blocks: ids}
	}
	if t.conversations = s.conversations(); s.text == nil {
		t.tree, t.paths = nil, nil
	}
	return t, nil
}

// renumber restores dense ids in order of first appearance after requests were
// reordered or dropped. It visits each run once, and no single block.
func (s *Slice) renumber() {
	old, fresh := s.tree, &tree{}
	reached := make([]path, len(old.runs)) // the furthest block of each old run that has a new id
	var pending []path
	for i := range s.entries {
		p := s.entries[i].path
		for pending = pending[:0]; p.length > 0 && reached[p.run].length == 0; p = old.runs[p.run].parent {
			pending = append(pending, p)
		}
		var at path
		if p.length > 0 {
			at = reached[p.run]
			if at = fresh.extend(at, min(at.length, p.length), p.length); at.length > reached[p.run].length {
				reached[p.run] = at
			}
		}
		for _, p := range slices.Backward(pending) {
			at = fresh.extend(at, at.length, p.length)
			reached[p.run] = at
		}
		s.entries[i].path = at
	}
	s.tree = fresh
}
