package trace

import (
	"encoding/json"
	"errors"
	"slices"
)

type exported Trace // without its methods

// wireTrace is a Trace as JSON. One with text gives its blocks as runs, since spelled out they grow with the square of a conversation.
type wireTrace struct {
	exported
	Conversations []Conversation `json:",omitempty"`
	Text          *recorded      `json:",omitempty"`
	Runs          [][3]uint32    `json:",omitempty"` // the parent's run and length, and the first id
	Paths         [][2]uint32    `json:",omitempty"` // each request's run and length
}

// MarshalJSON writes all of the trace, its text included, for a shard to read.
func (t *Trace) MarshalJSON() ([]byte, error) {
	w := wireTrace{exported: exported(*t), Conversations: t.conversations, Text: t.text}
	if t.text != nil {
		w.Requests = slices.Clone(t.Requests)
		for i := range w.Requests {
			w.Requests[i].Blocks = nil
		}
		for _, p := range t.paths {
			w.Paths = append(w.Paths, [2]uint32{p.run, p.length})
		}
		for _, r := range t.tree.runs {
			w.Runs = append(w.Runs, [3]uint32{r.parent.run, r.parent.length, r.first})
		}
	}
	return json.Marshal(w)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Trace) UnmarshalJSON(data []byte) error {
	var w wireTrace
	if err := json.Unmarshal(data, &w); err != nil {
		return err
	}
	if !w.sound() {
		return errors.New("the trace's text, blocks or conversations do not match its requests; it was not written by this release")
	}
	*t = Trace(w.exported)
	if t.conversations, t.text = w.Conversations, w.Text; t.text == nil {
		return nil
	}
	t.tree = &tree{}
	for _, r := range w.Runs {
		t.tree.runs = append(t.tree.runs, run{path{r[0], r[1]}, r[2]})
	}
	for _, p := range w.Paths {
		t.paths = append(t.paths, path{p[0], p[1]})
	}
	for i, blocks := range t.tree.expandAll(t.paths) {
		t.Requests[i].Blocks = blocks
	}
	t.text.spellOut()
	return nil
}

// sound reports whether every place that w names exists, and comes before what names it.
func (w *wireTrace) sound() bool {
	ok := true
	within := func(place, n int) { ok = ok && place >= 0 && place < n }
	for _, c := range w.Conversations {
		for i, turn := range c.Turns {
			within(turn.Request, len(w.Requests))
			for _, after := range turn.After {
				within(after, i)
			}
		}
	}
	if w.Text == nil {
		return ok
	}
	for i, step := range w.Text.Steps {
		if step[0] == -1 {
			within(step[1], len(w.Text.Tools))
		} else {
			within(step[0], i)
			within(step[1], len(w.Text.Messages))
		}
	}
	for _, last := range w.Text.Prompts {
		within(last, len(w.Text.Steps))
	}
	path := func(run, length uint32, runs int) {
		ok = ok && (length == 0 || length <= maxIDs && int(run) < runs && w.Runs[run][1] < length)
	}
	for i, r := range w.Runs {
		path(r[0], r[1], i)
	}
	for _, p := range w.Paths {
		path(p[0], p[1], len(w.Runs))
	}
	return ok && len(w.Paths) == len(w.Requests) && len(w.Text.Prompts) == len(w.Requests)
}
