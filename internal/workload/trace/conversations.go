package trace

import (
	"time"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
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

// Conversations returns every request of the slice once, in its conversation.
func (t *Trace) Conversations() []Conversation {
	var all []Conversation
	for i := range t.Requests {
		all = append(all, Conversation{[]Turn{{Request: i}}})
	}
	return all
}

// HasText reports whether the requests are recorded messages. Their lengths and blocks are then estimates.
func (t *Trace) HasText() bool { return false }

// Chat returns what request i of a trace with text carries. The caller must not change it.
func (t *Trace) Chat(int) messages.Chat { return messages.Chat{} }
