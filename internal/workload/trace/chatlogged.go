package trace

import (
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// Two matchers find the record that another goes on from, and their rules must differ.
//
// A logged request is known to be one request, and its own reply is seldom there as the client sent it back. So matchLogged
// looks only at the prompt that its last reply answered, and only among earlier requests. A match changes no count of requests.
//
// A transcript may be one request or many, and a match takes requests away from it. So matchTranscripts asks for the reply to
// be the same too, where there is one, and looks at every turn, among all the transcripts in any order.

// A lastReply is the last reply in the history of a logged request.
type lastReply struct {
	prompt uint64 // the short sum of what it answered
	tokens uint32
}

// addLogged adds one request, whatever history it carries.
func (b *builder) addLogged(tools *toolSet, list []messages.Message, facts record, a answer) error {
	c := b.chat
	d := &dialogue{source: c.records, facts: &facts}
	if facts.has.all(fieldSession) {
		d.conversation = c.sessions[facts.session]
	}
	c.begin(d, tools)
	var reply lastReply
	for i, m := range list {
		if m.Role == messages.Assistant && i > 0 && list[i-1].Role != messages.Assistant {
			reply = lastReply{prompt: d.history.short()}
		}
		d.open(m.Role)
		if tokens := c.hear(d, m); m.Role == messages.Assistant {
			reply.tokens += tokens
		}
	}
	d.waiting = true
	if err := b.end(d, a); err != nil {
		return err
	}
	turn := c.turns.at(d.latest)
	c.turns.lastReplies.set(d.latest, reply)
	c.compare(facts, turn.input)
	if facts.has.all(fieldSession) {
		c.sessions[facts.session] = d.conversation
	} else {
		turn.conversation, turn.rank = 0, uint32(len(list))
	}
	return nil
}

// matchLogged puts each logged request in the conversation of the one that it extends. Of several
// that are alike, it takes the earliest that nothing extends yet.
func (c *chatLog) matchLogged(order []uint32) {
	alike := map[uint64][]uint32{}
	for _, i := range order {
		if prompt := c.turns.lastReplies.get(int(i)).prompt; prompt != 0 {
			alike[prompt] = nil
		}
	}
	extended := make([]bool, len(order))
	for _, i := range order {
		t, reply := c.turns.at(int(i)), c.turns.lastReplies.get(int(i))
		candidates := alike[reply.prompt]
		if at := slices.IndexFunc(candidates[:min(len(candidates), 64)], func(j uint32) bool {
			return t.conversation == 0 || t.conversation == c.turns.at(int(j)).conversation
		}); at >= 0 {
			parent := c.turns.at(int(candidates[at]))
			if t.conversation, extended[candidates[at]] = parent.conversation, true; parent.answer.source < fromReply {
				parent.answer = answer{reply.tokens, fromReply}
			}
			if len(candidates) > 1 {
				candidates[at] = candidates[0]
				alike[reply.prompt] = candidates[1:]
			}
		}
		if t.conversation == 0 {
			c.conversations++
			t.conversation = c.conversations
		}
		if others, wanted := alike[t.prompt.short()]; wanted {
			if len(others) == 1 && extended[others[0]] {
				others = nil
			}
			alike[t.prompt.short()] = append(others, i)
		}
	}
	c.turns.lastReplies = nil
}
