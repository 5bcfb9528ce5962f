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

// A chatTurn is what is kept of one request while the file is read. It holds no text.
type chatTurn struct {
	prompt sum
	at     float64
	think  pause
	path   path
	answer answer
	input  uint32
	source uint32 // the record that holds its text, or that opens its conversation
	// conversation counts from 1. A logged request that names none has 0 until all are read.
	conversation uint32
	// Of a logged request: the prompt that its last reply answered, that reply's length
	// and, if it names no conversation, how many messages it has. A transcript has its own use for them.
	before       uint64
	reply, depth uint32
	extended     bool // a later request goes on from it
}

// A turnList grows by pages. Doubling one array would hold every turn twice for a moment.
type turnList struct {
	pages []*[256]chatTurn
	len   int
}

func (l *turnList) at(i int) *chatTurn { return &l.pages[i/256][i%256] }

func (l *turnList) add(t chatTurn) {
	if l.len/256 == len(l.pages) {
		l.pages = append(l.pages, new([256]chatTurn))
	}
	*l.at(l.len) = t
	l.len++
}

// A chatLog gathers the requests of a file of recorded messages.
type chatLog struct {
	turns         turnList
	records       uint32
	conversations uint32
	keeper        *keeper
	unswept       int // tokens since the last collection

	open     map[uint64]*dialogue // conversations that come a message at a time
	opened   []*dialogue
	sessions map[uint64]uint32 // the conversations that records name

	transcripts []transcript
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
	// Left alone, the heap would grow to twice what is kept before the text that was read is freed.
	if c.unswept += tokens; c.unswept > 2<<20 && !c.keeper.keeping() {
		c.unswept = 0
		runtime.GC()
	}
	return uint32(tokens)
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
	c.turns.add(chatTurn{
		prompt: d.history, think: d.think, path: d.path, answer: a, input: uint32(d.tokens), source: d.source, conversation: d.conversation,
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

// addLogged adds one request, whatever history it carries.
func (b *builder) addLogged(tools *toolSet, list []messages.Message, facts record, a answer) error {
	c := b.chat
	d := &dialogue{source: c.records, facts: &facts}
	if facts.has.all(fieldSession) {
		d.conversation = c.sessions[facts.session]
	}
	c.begin(d, tools)
	var before uint64
	var reply uint32
	for i, m := range list {
		if m.Role == messages.Assistant && i > 0 && list[i-1].Role != messages.Assistant {
			before, reply = d.history.short(), 0
		}
		d.open(m.Role)
		if tokens := c.hear(d, m); m.Role == messages.Assistant {
			reply += tokens
		}
	}
	d.waiting = true
	if err := b.end(d, a); err != nil {
		return err
	}
	turn := c.turns.at(d.latest)
	turn.before, turn.reply = before, reply
	c.compare(facts, turn.input)
	if facts.has.all(fieldSession) {
		c.sessions[facts.session] = d.conversation
	} else {
		turn.conversation, turn.depth = 0, uint32(len(list))
	}
	return nil
}

func (c *chatLog) compare(facts record, estimate uint32) {
	if facts.input > 0 {
		c.counted, c.estimated = c.counted+facts.input+facts.cached, c.estimated+int(estimate)
	}
}
