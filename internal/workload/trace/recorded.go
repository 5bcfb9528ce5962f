package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// recorded is the text of a trace, in a form that does not repeat a conversation's history.
type recorded struct {
	Digest   string
	Tools    [][]string
	Messages []messages.Message
	// A step is the place of the step before it and of its message or, to open a history, -1 and the place of its tools.
	Steps   [][2]int
	Prompts []int // the last step of each request

	chats []messages.Chat
}

// HasText reports whether the requests are recorded messages. Their lengths and blocks are then estimates.
func (t *Trace) HasText() bool { return t.text != nil }

// Chat returns what request i of a trace with text carries. The caller must not change it.
func (t *Trace) Chat(i int) messages.Chat {
	if t.text == nil {
		return messages.Chat{}
	}
	return t.text.chats[i]
}

// spellOut makes each request's chat. It goes from the longest down, so that a conversation's turns share one list.
func (r *recorded) spellOut() {
	tools := make([][]json.RawMessage, len(r.Tools))
	for i, definitions := range r.Tools {
		for _, definition := range definitions {
			tools[i] = append(tools[i], json.RawMessage(definition))
		}
	}
	at := make([]messages.Chat, len(r.Steps))
	for _, last := range slices.SortedFunc(slices.Values(r.Prompts), func(x, y int) int { return cmp.Compare(y, x) }) {
		if at[last].Messages != nil {
			continue
		}
		var steps []int
		opening := last
		for ; r.Steps[opening][0] >= 0; opening = r.Steps[opening][0] {
			steps = append(steps, opening)
		}
		slices.Reverse(steps)
		list := make([]messages.Message, len(steps))
		for i, step := range steps {
			list[i] = r.Messages[r.Steps[step][1]]
			at[step] = messages.Chat{Tools: slices.Clip(tools[r.Steps[opening][1]]), Messages: list[: i+1 : i+1]}
		}
		matchCalls(list)
	}
	r.chats = make([]messages.Chat, len(r.Prompts))
	for i, last := range r.Prompts {
		r.chats[i] = at[last]
	}
}

// matchCalls gives an id to each call and result that the file left without. An id depends only on
// the messages before it, so it is the same in every turn. Mistral's templates want nine letters or digits.
func matchCalls(list []messages.Message) {
	var open []string
	made := 0
	fresh := func() string {
		made++
		return fmt.Sprintf("call%05d", made)
	}
	for i := range list {
		m := &list[i]
		if m.Role == messages.Assistant && i > 0 && list[i-1].Role != messages.Assistant {
			open = nil
		}
		if slices.ContainsFunc(m.ToolCalls, func(call messages.ToolCall) bool { return call.ID == "" }) {
			m.ToolCalls = slices.Clone(m.ToolCalls)
		}
		for k := range m.ToolCalls {
			if m.ToolCalls[k].ID == "" {
				m.ToolCalls[k].ID = fresh()
			}
			open = append(open, m.ToolCalls[k].ID)
		}
		switch {
		case m.Role != messages.Tool:
		case m.ToolCallID != "":
			open = slices.DeleteFunc(open, func(id string) bool { return id == m.ToolCallID })
		case len(open) > 0:
			m.ToolCallID, open = open[0], open[1:]
		default:
			m.ToolCallID = fresh()
		}
	}
}
