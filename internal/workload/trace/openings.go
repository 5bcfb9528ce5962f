package trace

import (
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// leastSharers is how many conversations must open alike for that to stay shared when they are played again. Of an opening that
// k have, the trace misses one in k. Keeping it shared misses none and salting it misses all, so from three on keeping is nearer.
const leastSharers = 3

// An Opening is the start of a request that its conversation shares with others, a system prompt in practice.
type Opening struct {
	Blocks int
	// End is where it ends in a recorded request that has one.
	End messages.Place
}

// Openings returns that of each request: the leading blocks that the first turns of three conversations have, or of both where there are two.
// A lone conversation shares none, since nothing tells its system prompt from its first question.
func (t *Trace) Openings() []Opening {
	openings, all := make([]Opening, len(t.Requests)), slices.Clone(t.Conversations())
	if len(all) < 2 {
		return openings
	}
	first := func(c Conversation) []uint32 { return t.Requests[c.Turns[0].Request].Blocks }
	slices.SortFunc(all, func(a, b Conversation) int { return slices.Compare(first(a), first(b)) })
	sharers, depths := min(leastSharers, len(all)), make([]int, len(all))
	for i := range len(all) - sharers + 1 { // those that open alike are now side by side
		depth := commonLength(first(all[i]), first(all[i+sharers-1]))
		for k := i; k < i+sharers; k++ {
			depths[k] = max(depths[k], depth)
		}
	}
	for i, c := range all {
		var last Opening
		lastDepth := 0
		for _, turn := range c.Turns {
			if depth := commonLength(first(c)[:depths[i]], t.Requests[turn.Request].Blocks); depth != lastDepth || !last.End.In(t.Chat(turn.Request)) {
				if last, lastDepth = (Opening{Blocks: depth}), depth; depth > 0 && t.HasText() {
					last = openingOf(t.Chat(turn.Request), depth)
				}
			}
			openings[turn.Request] = last
		}
	}
	return openings
}

func commonLength(a, b []uint32) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// openingOf finds the last place within so many blocks of a chat at which a salt can go: ahead of a tool, or of a word in one or in
// a message's content. Tools or a system message that end in the next block are left whole. It counts tokens as the reader of a chat log does.
func openingOf(chat messages.Chat, blocks int) Opening {
	var e estimate
	var end messages.Place
	limit, kept := blocks*textBlockTokens, 0
	offer := func(place messages.Place, tokens int) {
		if tokens <= limit {
			end, kept = place, tokens
		}
	}
	// nearly is the count at which a part is taken to have ended.
	nearly := func() int {
		if e.tokens < limit+textBlockTokens {
			return min(e.tokens, limit)
		}
		return e.tokens
	}
	if len(chat.Tools) > 0 {
		e.open("tools")
	}
	for i, tool := range chat.Tools {
		for text, at := string(tool), 0; at < len(text) && e.tokens < limit+textBlockTokens; {
			if at == 0 || text[at] == ' ' { // compact JSON has blanks only in its strings
				offer(messages.Place{Tool: i, Byte: at}, e.tokens)
			}
			n := pieceLength(text[at:])
			e.token(text[at : at+n])
			at += n
		}
	}
	ended := nearly()
	if len(chat.Tools) > 0 {
		e.closeMessage()
	}
	for i, m := range chat.Messages {
		if ended > limit {
			break
		}
		place := messages.Place{Tool: len(chat.Tools), Message: i}
		e.open(m.Role)
		content := m.Content
		if m.Reasoning == "" { // which would come ahead of the salt
			offer(place, max(ended, min(e.tokens, limit)))
			for ; content != "" && e.tokens <= limit; content = m.Content[place.Byte:] {
				if isBlank(content[0]) || e.tokens-kept >= textBlockTokens { // some scripts have no blanks
					offer(place, e.tokens)
				}
				n := pieceLength(content)
				e.token(content[:n])
				place.Byte += n
			}
		}
		m.Content = content
		e.body(m)
		if ended = e.tokens; m.Role == messages.System {
			ended = nearly()
		}
		e.closeMessage()
	}
	return Opening{(kept + textBlockTokens/2) / textBlockTokens, end}
}
