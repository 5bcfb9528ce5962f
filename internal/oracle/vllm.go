package oracle

import "slices"

// VLLMHits predicts each request's cached tokens on vLLM serving them one at a
// time. blockTokens is the tokens served for each trace block, step the engine's
// block size and capacityTokens its usable pool. Neither size need divide the
// other. It assumes that different trace blocks differ in their first token, and
// that no prompt repeats an earlier answer. A request too large for the pool,
// which vLLM would not serve, keeps the leading blocks that fit.
func VLLMHits(requests []Request, blockTokens, step, capacityTokens int) []int {
	hits := make([]int, len(requests))
	if blockTokens < 1 || step < 1 {
		return hits
	}
	p := newPool(blockTokens, step, capacityTokens/step)
	for i, r := range requests {
		hits[i] = p.serve(r)
	}
	return hits
}

// vllmCap rounds shared tokens down to what vLLM can take from its cache: whole
// engine blocks, and never the prompt's last token, whose logits it needs.
func vllmCap(shared, promptTokens, step int) int {
	return max(0, min(shared, promptTokens-1)) / step * step
}

// A pool follows the block pool of vLLM 0.10.2. Every block that no request is
// using waits in one queue, cached or not, and new blocks come from its front.
// A finished request's blocks join the back last to first, so its partial and
// output blocks hold their room until they reach the front.
type pool struct {
	blockTokens, step int
	capacity          int // engine blocks
	free              queue
	slots             []slot // the blocks used so far; the rest are at the queue's front
	cached            map[content]uint32
	held              []uint32
}

// content identifies a full engine block: the trace block in which it ends, and
// its position counted from 1. The zero value is content that nothing can match.
type content struct{ block, position uint32 }

// A slot is one physical block. A recomputed last block is cached a second time
// under the same content, so copies form a list, and a hit takes the oldest.
type slot struct {
	content content
	twin    uint32 // the next copy, or noSlot
}

const (
	noSlot = ^uint32(0)
	// maxPoolBlocks bounds a replay's memory. Real pools are far smaller.
	maxPoolBlocks = 1 << 26
)

func newPool(blockTokens, step, capacity int) *pool {
	return &pool{blockTokens: blockTokens, step: step, capacity: max(capacity, 0), cached: map[content]uint32{}}
}

func (p *pool) serve(r Request) (hitTokens int) {
	named := min(r.PromptTokens, len(r.Blocks)*p.blockTokens)
	contentAt := func(i int) content {
		end := (i + 1) * p.step
		if end > named {
			return content{}
		}
		return content{r.Blocks[(end-1)/p.blockTokens], uint32(i + 1)}
	}
	p.held = p.held[:0]
	for i := range vllmCap(named, r.PromptTokens, p.step) / p.step {
		s, ok := p.cached[contentAt(i)]
		if !ok {
			break
		}
		p.free.remove(s)
		p.held = append(p.held, s)
	}
	hitTokens = len(p.held) * p.step
	computed := r.PromptTokens + max(r.OutputTokens-1, 0) // the last token is never fed back
	for i := len(p.held); i < min((computed+p.step-1)/p.step, p.capacity); i++ {
		s := p.allocate()
		p.store(s, contentAt(i))
		p.held = append(p.held, s)
	}
	for _, s := range slices.Backward(p.held) {
		p.free.push(s)
	}
	return hitTokens
}

func (p *pool) allocate() uint32 {
	if len(p.slots) < p.capacity {
		p.slots, p.free.links = append(p.slots, slot{}), append(p.free.links, make(links, 1)...)
		return uint32(len(p.slots) - 1)
	}
	s := p.free.pop()
	old := p.slots[s]
	if old.content == (content{}) {
		return s
	}
	switch first := p.cached[old.content]; {
	case first != s:
		for p.slots[first].twin != s {
			first = p.slots[first].twin
		}
		p.slots[first].twin = old.twin
	case old.twin != noSlot:
		p.cached[old.content] = old.twin
	default:
		delete(p.cached, old.content)
	}
	return s
}

func (p *pool) store(s uint32, c content) {
	p.slots[s] = slot{c, noSlot}
	if c == (content{}) {
		return
	}
	last, ok := p.cached[c]
	if !ok {
		p.cached[c] = s
		return
	}
	for p.slots[last].twin != noSlot {
		last = p.slots[last].twin
	}
	p.slots[last].twin = s
}
