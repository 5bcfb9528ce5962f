package loadgen

import (
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/oracle"
)

// thin takes away the reuse that an LRU cache of this many trace blocks would miss. A block
// that it had forgotten gets a new identity, which later turns inherit, as do all blocks
// behind it. Shorter prompts then hit as the real ones would, in a cache that did not shrink with them.
func (w *Workload) thin(cacheBlocks int) {
	requests := make([]oracle.Request, len(w.items))
	for i, it := range w.items {
		requests[i] = oracle.Request{Blocks: it.blocks, PromptTokens: len(it.blocks)}
	}
	hits := oracle.LRUHits(requests, 1, cacheBlocks)
	identity := map[uint32]uint32{}
	for i := range w.items {
		blocks := slices.Clone(w.items[i].blocks)
		for n, id := range blocks {
			if _, seen := identity[id]; !seen {
				identity[id] = id
			} else if n >= hits[i] {
				identity[id] = w.blocks
				w.blocks++
				w.summary.ThinnedBlocks++
			}
			blocks[n] = identity[id]
		}
		w.items[i].blocks = blocks
	}
}

// RecentHits predicts each request's cached tokens on an engine that remembers only its last few prompts, one in each slot.
func (w *Workload) RecentHits(slots int) []int {
	hits := make([]int, len(w.items))
	for i, it := range w.items {
		for _, earlier := range w.items[max(i-slots, 0):i] {
			shared := 0
			for shared < min(len(it.blocks), len(earlier.blocks)) && it.blocks[shared] == earlier.blocks[shared] {
				shared++
			}
			hits[i] = max(hits[i], min(shared*w.spec.BlockTokens, it.prompt-1, earlier.prompt))
		}
	}
	return slices.Repeat(hits, ceilDiv(w.Len(), len(hits)))[:w.Len()]
}

// KeepingReuse returns the workload with a share of its reuse: the other requests, spread
// evenly by their tokens, share nothing. With nil it returns w.
func (w *Workload) KeepingReuse(share *float64) *Workload {
	if share == nil || *share == 1 {
		return w
	}
	c := *w
	c.items, c.keptReuse = slices.Clone(w.items), share
	seen, owed := make([]int32, w.blocks), 0.0
	sent := func(id uint32) int { return int(seen[id]) }
	for _, scope := range w.reuseScopes() {
		for _, i := range scope {
			it := &c.items[i]
			owed += *share * float64(it.reusable)
			it.markReusable(w.spec.BlockTokens, sent, func(uint32, int) {}) // what an earlier fresh request left unsent cannot be reused
			it.reusable = max(it.reusable, w.sharedTokens(*it))
			if it.fresh = float64(it.reusable) > 2*owed || *share == 0; !it.fresh {
				owed -= float64(it.reusable)
				own := *it
				own.markReusable(w.spec.BlockTokens, sent, func(id uint32, length int) { seen[id] = int32(length) })
				continue
			}
			it.blocks, it.reusable = make([]uint32, len(it.blocks)), 0
			for n := range it.blocks {
				it.blocks[n], c.blocks = c.blocks, c.blocks+1
			}
		}
		for _, i := range scope {
			for _, id := range w.items[i].blocks {
				seen[id] = 0
			}
		}
	}
	return &c
}

// reuseScopes groups the places of the requests that are salted alike: the whole slice or, for users, each conversation.
func (w *Workload) reuseScopes() (scopes [][]int) {
	if w.audience == nil {
		all := make([]int, len(w.items))
		for i := range all {
			all[i] = i
		}
		return [][]int{all}
	}
	for _, c := range w.audience.script.Conversations() {
		places := make([]int, len(c.Turns))
		for i, turn := range c.Turns {
			places[i] = turn.Request
		}
		scopes = append(scopes, places)
	}
	return scopes
}
