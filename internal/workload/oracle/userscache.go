package oracle

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/trace"
)

// A usersCache is the pool of vllm.go, at a cost for each request that does not grow with its length. That pool frees a request's
// blocks last to first, and a later request takes over its leading ones, so what is left of a request is always one stretch.
type usersCache struct {
	options UsersOptions
	scale   float64 // served tokens for each of the trace's
	block   int     // the trace's block size
	shared  int     // engine blocks that every request touches, and so never leave
	free    int
	queue   []*stretch // oldest first
	// openings holds what some conversations share beyond that, by the first of the trace's blocks that not all have.
	openings     map[uint32][]*stretch
	sharedBlocks int
}

// A stretch is the engine blocks from lo up to hi that a request was the last to touch. Those up to named hold its prompt.
type stretch struct {
	blocks        []uint32
	lo, hi, named int
}

func newUsersCache(t *trace.Trace, o UsersOptions, sharedBlocks int) *usersCache {
	c := &usersCache{options: o, scale: o.TokenScale * float64(o.BlockTokens) / float64(t.BlockTokens), block: t.BlockTokens}
	c.openings, c.sharedBlocks = map[uint32][]*stretch{}, sharedBlocks
	c.shared = min(c.whole(sharedBlocks*c.block), o.CapacityTokens/o.Step)
	c.free = o.CapacityTokens/o.Step - c.shared
	return c
}

func (c *usersCache) served(tokens int) int { return int(math.Round(float64(tokens) * c.scale)) }

// whole is the engine blocks that so many of the trace's tokens fill.
func (c *usersCache) whole(tokens int) int { return c.served(tokens) / c.options.Step }

// serve returns a request's prompt tokens, its hit, and the part of that which is of its opening: so many of
// its blocks, which it shares with other conversations. held is what its own conversation has in the cache.
func (c *usersCache) serve(r trace.Request, opening int, held *[]*stretch) (prompt, hit, shared int) {
	step := c.options.Step
	prompt = c.served(r.InputTokens)
	usable, found := vllmCap(prompt, prompt, step)/step, c.shared
	takeOver := func(s *stretch) (spent bool) {
		if common := min(c.whole(commonBlocks(s.blocks, r.Blocks)*c.block), s.hi, s.named, usable); common > s.lo {
			found, c.free, s.lo = max(found, common), c.free+common-s.lo, common
		}
		return s.lo >= min(s.hi, s.named)
	}
	named := c.whole(min(r.InputTokens, len(r.Blocks)*c.block))
	ownFrom := max(min(c.whole(opening*c.block), named), c.shared)
	var common *stretch
	if opening > c.sharedBlocks {
		key := r.Blocks[c.sharedBlocks]
		common = &stretch{r.Blocks[:opening], c.shared, ownFrom, ownFrom}
		c.openings[key] = append(slices.DeleteFunc(c.openings[key], takeOver), common)
	} else {
		ownFrom = c.shared
	}
	shared = min(found, usable) * step
	*held = slices.DeleteFunc(*held, takeOver)
	output := r.OutputTokens
	if c.options.MaxOutputTokens > 0 {
		output = min(output, c.options.MaxOutputTokens)
	}
	own := &stretch{r.Blocks, ownFrom, max((prompt+max(output-1, 0)+step-1)/step, ownFrom), named}
	*held, c.queue, c.free = append(*held, own), append(c.queue, own), c.free-(own.hi-c.shared)
	if common != nil { // it leaves after what lies behind it
		c.queue = append(c.queue, common)
	}
	for c.free < 0 {
		oldest := c.queue[0]
		evicted := min(-c.free, oldest.hi-oldest.lo)
		if oldest.hi, c.free = oldest.hi-evicted, c.free+evicted; oldest.hi == oldest.lo {
			c.queue = c.queue[1:]
		}
	}
	return prompt, min(found, usable) * step, shared
}
