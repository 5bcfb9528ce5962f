package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// defaultAnswerTokens is the length of an answer of which the file says nothing.
const defaultAnswerTokens = 256

// A sum is the SHA-256 of a message, of a set of tools, or of a whole prompt.
type sum [sha256.Size]byte

func (s sum) short() uint64 { return binary.LittleEndian.Uint64(s[:]) }

func (s sum) then(next sum) sum { return sha256.Sum256(slices.Concat(s[:], next[:])) }

func sumOf(texts ...string) (s sum) {
	h := sha256.New()
	var buf [512]byte
	for _, text := range texts {
		h.Write(binary.AppendUvarint(buf[:0], uint64(len(text))))
		for text != "" {
			n := copy(buf[:], text)
			h.Write(buf[:n])
			text = text[n:]
		}
	}
	return sum(h.Sum(s[:0]))
}

func messageSum(m messages.Message) sum {
	texts := []string{m.Role, m.Content, m.Reasoning, m.ToolCallID, m.Name}
	for _, call := range m.ToolCalls {
		texts = append(texts, call.ID, call.Name, call.Arguments)
	}
	return sumOf(texts...)
}

type toolSet struct {
	definitions []string
	sum         sum
}

func newToolSet(definitions []string) *toolSet { return &toolSet{definitions, sumOf(definitions...)} }

// An answer is a reply's length, and how it is known.
type answer struct {
	tokens uint32
	source answerSource
}

type answerSource uint8

const (
	fromDefault answerSource = iota
	fromLimit
	fromReply
	fromUsage
)

// A chatTurn is what is kept of every request while the file is read. It holds no text. Its size decides
// how much memory a file of short turns takes, so what only some kinds of record need is in turnList's columns.
type chatTurn struct {
	prompt sum
	at     float64
	path   path
	answer answer
	input  uint32
	source uint32 // the record that holds its text, or that opens its conversation
	// conversation counts from 1. A logged request that names none has 0 until all are read.
	conversation uint32
	// rank orders the turns that have the same time, so that each comes after the one that it goes on from.
	rank uint32
}

// A turnList is the turns, and columns with the same indexes.
type turnList struct {
	pagedList[chatTurn]
	thinks column[pause]
	// endings is for matchTranscripts: a hash of a turn's prompt and reply, or of its prompt alone if it has no reply.
	endings column[uint64]
	// lastReplies is for matchLogged.
	lastReplies column[lastReply]
}

func (l *turnList) copy(to, from int) {
	*l.at(to) = *l.at(from)
	l.thinks.set(to, l.thinks.get(from))
	l.endings.set(to, l.endings.get(from))
	l.lastReplies.set(to, l.lastReplies.get(from))
}

func (l *turnList) truncate(n int) {
	l.pagedList.truncate(n)
	l.thinks.truncate(n)
	l.endings.truncate(n)
	l.lastReplies.truncate(n)
}

// A chatLog gathers the requests of a file of recorded messages.
type chatLog struct {
	turns         turnList
	records       uint32
	conversations uint32
	keeper        *keeper
	unswept       int // about how many bytes have become garbage since the last collection

	open     map[uint64]*dialogue // conversations that come a message at a time
	opened   []*dialogue
	sessions map[uint64]uint32 // the conversations that records name

	transcripts pagedList[transcript]
	// A transcript, from 1, by all of its messages and by its last exchange alone.
	ends, exchanges map[uint64]uint32
	compacted       int // the turns that the last compaction left

	tools          *toolSet
	toolsAsWritten []byte

	// What the notes count.
	empty, unprompted, merged, extended, unlogged, untimed, unreadable, failed int
	// settings are the quoted names of the requests' fields that are not sent.
	settings []string
	// The prompt tokens that a log records, and the estimate of the same prompts.
	counted, estimated int
}

func newChatLog(k *keeper) *chatLog {
	return &chatLog{
		keeper: k, tools: newToolSet(nil), open: map[uint64]*dialogue{},
		sessions: map[uint64]uint32{}, ends: map[uint64]uint32{}, exchanges: map[uint64]uint32{},
	}
}

// A dialogue is a conversation as far as it has been read.
type dialogue struct {
	estimate
	path         path
	history      sum
	source       uint32
	conversation uint32
	facts        *record // of the next request, if the file gives any
	think        pause
	// waiting is set when a reply is due, and answering from then until the next message that is no reply.
	waiting, answering bool
	latest             int // its last turn

	// Only where it comes a message at a time.
	system, toolSum sum
	role            string
	number          int
	numbered        bool
}

func (c *chatLog) begin(d *dialogue, tools *toolSet) {
	d.history = tools.sum
	c.keeper.begin(tools)
	if tools.definitions == nil {
		return
	}
	d.open("tools")
	for _, definition := range tools.definitions {
		d.text(definition)
	}
	d.closeMessage()
}

// hear adds a message, once opened, to the history. It returns the message's length.
func (c *chatLog) hear(d *dialogue, m messages.Message) uint32 {
	tokens := d.body(m)
	d.closeMessage()
	own := messageSum(m)
	next := d.history.then(own)
	c.keeper.add(d.history, next, own, m)
	d.history = next
	c.sweep(tokens)
	return uint32(tokens)
}

// sweep collects the garbage that reading messages leaves. Left alone, the heap would grow to twice what is kept.
func (c *chatLog) sweep(tokens int) {
	const perToken, perMessage, most = 12, 1 << 10, 16 << 20
	if c.unswept += perMessage + perToken*tokens; c.unswept > most && !c.keeper.keeping() {
		c.unswept = 0
		runtime.GC()
	}
}

// say adds a message to a conversation. A reply makes a request of all that came before it.
func (b *builder) say(d *dialogue, m messages.Message) error {
	c := b.chat
	d.open(m.Role)
	if m.Role != messages.Assistant {
		d.waiting, d.answering = d.waiting || isInput(m), false
		c.hear(d, m)
		return nil
	}
	switch {
	case d.waiting:
		if err := b.request(d, answer{source: fromReply}); err != nil {
			return err
		}
	case d.answering:
		c.merged++
	default:
		c.unprompted++
	}
	if tokens := c.hear(d, m); d.answering {
		c.turns.at(d.latest).answer.tokens += tokens
	}
	return nil
}

// request makes a turn of the history so far, in which the reply has been opened.
func (b *builder) request(d *dialogue, a answer) error {
	c := b.chat
	b.tree.hashed = true
	d.path, _ = b.tree.addAfter(d.path, d.names)
	switch {
	case c.turns.len == maxRequests:
		return fmt.Errorf("the trace has more than %d requests, the limit; split it", maxRequests)
	case b.tree.blocks > maxBlocks || d.path.length > maxIDs:
		return fmt.Errorf("the trace has more than %d blocks in a prompt or %d in all, the limits; split it", maxIDs, maxBlocks)
	case d.conversation == 0:
		c.conversations++
		d.conversation = c.conversations
	}
	c.turns.thinks.set(c.turns.len, d.think)
	c.turns.add(chatTurn{
		prompt: d.history, path: d.path, answer: a, input: uint32(d.tokens), source: d.source, conversation: d.conversation,
	})
	facts := d.facts
	d.names, d.think, d.facts, d.waiting, d.answering, d.latest = nil, pause{}, nil, false, true, c.turns.len-1
	if facts != nil {
		if err := b.stamp(d.latest, facts); err != nil {
			return err
		}
	}
	return c.keeper.found(d.history)
}

// stamp gives a turn the time in r, if that has one.
func (b *builder) stamp(turn int, r *record) error {
	if !r.has.all(fieldTime) {
		return nil
	}
	b.chat.turns.at(turn).at = r.at.value
	return b.clock.add(r)
}

// end gives a conversation whose last message has no reply one more request.
func (b *builder) end(d *dialogue, a answer) error {
	if !d.waiting {
		return nil
	}
	d.open(messages.Assistant)
	return b.request(d, a)
}

func (c *chatLog) compare(facts record, estimate uint32) {
	if facts.input > 0 {
		c.counted, c.estimated = c.counted+facts.input+facts.cached, c.estimated+int(estimate)
	}
}
