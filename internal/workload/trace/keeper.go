package trace

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// A keeper holds the text that Load returns, each distinct message once. Which requests are in a slice is known only
// at the end of the file, so when a file outgrows the budget the keeper lets go of it, and reads the slice's records again.
// A nil keeper keeps nothing.
type keeper struct {
	budget  int // bytes; 0 is no limit
	bytes   int
	history map[sum]step // nil once over the budget
	texts   map[sum]*messages.Message
	prompts []sum // of the slice

	// On a second reading.
	records map[uint32]bool
	missing map[sum]bool
}

// A step is the last message of a history or, at its start, the tools.
type step struct {
	before  sum
	message *messages.Message
	tools   []string
}

var errAllFound = errors.New("all the text is found")

// newKeeper has a budget only if the file can be read again. Text is never written to disk.
func newKeeper(name string, o Options, budget int) *keeper {
	k := &keeper{history: map[sum]step{}, texts: map[sum]*messages.Message{}}
	if info, err := os.Stat(name); IsPath(name) && err == nil && info.Mode().IsRegular() && (o.Requests > 0 || o.MaxTokens > 0) {
		k.budget = budget
	}
	return k
}

func (k *keeper) keeping() bool { return k != nil && k.history != nil }

func (k *keeper) wants(record uint32) bool { return k == nil || k.records == nil || k.records[record] }

func (k *keeper) begin(tools *toolSet) {
	if !k.keeping() {
		return
	}
	if _, known := k.history[tools.sum]; !known {
		k.history[tools.sum] = step{tools: tools.definitions}
		for _, definition := range tools.definitions {
			k.bytes += len(definition)
		}
	}
}

func (k *keeper) add(before, history, own sum, m messages.Message) {
	if !k.keeping() || k.history[history].message != nil {
		return
	}
	if k.texts[own] == nil {
		k.texts[own] = &m
		k.bytes += messages.Chat{Messages: []messages.Message{m}}.Bytes()
	}
	const overhead = 256
	k.history[history] = step{before: before, message: k.texts[own]}
	if k.bytes += overhead; k.budget > 0 && k.bytes > k.budget {
		k.history, k.texts = nil, nil
	}
}

// found ends a second reading when it has come to the last of the slice's prompts.
func (k *keeper) found(prompt sum) error {
	if k == nil || k.missing == nil {
		return nil
	}
	if delete(k.missing, prompt); len(k.missing) == 0 {
		return errAllFound
	}
	return nil
}

func (k *keeper) choose(turns *turnList, order []uint32) {
	if k == nil {
		return
	}
	k.records, k.missing = map[uint32]bool{}, map[sum]bool{}
	for _, i := range order {
		k.prompts = append(k.prompts, turns.at(int(i)).prompt)
		k.records[turns.at(int(i)).source], k.missing[turns.at(int(i)).prompt] = true, true
	}
}

// recorded returns the text of the slice, and of nothing else.
func (k *keeper) recorded(ctx context.Context, name string, o Options) (*recorded, error) {
	if !k.keeping() {
		k.budget, k.history, k.texts = 0, map[sum]step{}, map[sum]*messages.Message{}
		b := newBuilder(o)
		b.keeper = k
		if err := b.readNamed(ctx, name); err != nil && !errors.Is(err, errAllFound) {
			return nil, err
		}
	}
	r := &recorded{}
	places, texts := map[sum]int{}, map[*messages.Message]int{}
	for _, prompt := range k.prompts {
		var fresh []sum
		for at := prompt; ; at = k.history[at].before {
			s, kept := k.history[at]
			if !kept {
				return nil, errors.New("the file changed while it was read; try again with a copy")
			}
			if _, placed := places[at]; placed {
				break
			}
			if fresh = append(fresh, at); s.message == nil {
				break
			}
		}
		for _, at := range slices.Backward(fresh) {
			s := k.history[at]
			if places[at] = len(r.Steps); s.message == nil {
				r.Steps, r.Tools = append(r.Steps, [2]int{-1, len(r.Tools)}), append(r.Tools, s.tools)
				continue
			}
			if _, placed := texts[s.message]; !placed {
				texts[s.message], r.Messages = len(r.Messages), append(r.Messages, *s.message)
			}
			r.Steps = append(r.Steps, [2]int{places[s.before], texts[s.message]})
		}
		r.Prompts = append(r.Prompts, places[prompt])
	}
	r.spellOut()
	return r, nil
}
