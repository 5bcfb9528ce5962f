package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"
)

// Conversation is the requests that one user makes, in an order in which each follows those that it waits for.
type Conversation struct{ Turns []Turn }

// Turn is one request of a conversation.
type Turn struct {
	// Request is its place in Trace.Requests.
	Request int
	// After holds the places, in the conversation, of the turns whose replies must end first.
	// It is empty for the first turn alone.
	After []int
	// Think is the wait from the last of those ends, or nil where the file does not tell.
	Think *time.Duration
}

// Conversations returns every request of the slice once, in its conversation. Where the file marks
// none, they are inferred from shared prefixes at each call. The caller must not change them.
func (t *Trace) Conversations() []Conversation {
	if t.conversations != nil {
		return t.conversations
	}
	var distinct uint32
	for _, r := range t.Requests {
		for _, id := range r.Blocks {
			distinct = max(distinct, id+1)
		}
	}
	labels := inferLabels(slices.Values(t.Requests), distinct)
	return gather(len(labels), func(i int) mark { return mark{group: uint64(labels[i])} })
}

// ConversationsDigest is the hex SHA-256 of which request waits for which, and for how long.
// Seals hold this value, so it must never change.
func (t *Trace) ConversationsDigest() string {
	h := sha256.New()
	buf := []byte("pairsweep-conversations/1\n")
	h.Write(buf)
	for _, c := range t.Conversations() {
		buf = binary.AppendVarint(buf[:0], int64(len(c.Turns)))
		for _, turn := range c.Turns {
			var think pause
			if turn.Think != nil {
				think = pause{*turn.Think, true}
			}
			for _, v := range [...]int64{int64(turn.Request), think.micros(), int64(len(turn.After))} {
				buf = binary.AppendVarint(buf, v)
			}
			for _, after := range turn.After {
				buf = binary.AppendVarint(buf, int64(after))
			}
		}
		h.Write(buf)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// SharedBlocks is the number of leading blocks that every request has, a common system prompt in practice.
// A lone conversation shares none, since nothing tells its system prompt from its first question.
func (t *Trace) SharedBlocks() int {
	if len(t.Conversations()) < 2 {
		return 0
	}
	common := t.Requests[0].Blocks
	for _, r := range t.Requests {
		n := min(len(common), len(r.Blocks))
		for n > 0 && common[n-1] != r.Blocks[n-1] {
			n--
		}
		common = common[:n]
	}
	return len(common)
}
