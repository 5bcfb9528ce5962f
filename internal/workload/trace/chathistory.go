package trace

import (
	"cmp"
	"slices"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// A record of several replies may be a conversation, or one request of a log that carries its history. Only the other records
// tell which, and they come in any order. So each is read as a conversation, and then loses the turns that are another record's.
// chatlogged.go says why logged requests are matched by other rules.

// A transcript is the turns that came from one record.
type transcript struct {
	// from is the key of the record that it goes on from. overlap is its last exchange but one, if it names its conversation.
	from, overlap uint64
	first, last   uint32
	// history is how many of its leading turns are no requests.
	history uint32
	// reply is the length of the last reply in that history.
	reply uint32
	// The file's own counts, which can stand only for one request.
	promptTokens, answerTokens uint32
	parent                     uint32 // counts from 1
	named, timed               bool
	extended, placed           bool
}

func (t *transcript) requests() uint32 { return t.last - t.first - t.history + 1 }

// within ties a hash to a named conversation.
func within(conversation uint32, hash uint64) uint64 {
	return hash ^ uint64(conversation)*0x9e3779b97f4a7c15
}

// withReply leaves out the reasoning, which clients drop from the history that they send.
func withReply(prompt sum, reply messages.Message) uint64 {
	reply.Reasoning = ""
	return prompt.then(messageSum(reply)).short()
}

// addDialogue adds a record as a whole conversation.
func (b *builder) addDialogue(tools *toolSet, list []messages.Message, facts record, last answer) error {
	c := b.chat
	d := &dialogue{source: c.records}
	t := transcript{first: uint32(c.turns.len), named: facts.has.all(fieldSession), timed: facts.has.all(fieldTime)}
	if t.named {
		d.conversation = c.sessions[facts.session]
	}
	c.begin(d, tools)
	var replies []int // where each turn's reply is, or would be
	for i, m := range list {
		turns := c.turns.len
		if err := b.say(d, m); err != nil {
			return err
		}
		if c.turns.len > turns {
			c.turns.endings.set(turns, withReply(c.turns.at(turns).prompt, m))
			replies = append(replies, i)
		}
	}
	if d.waiting {
		if err := b.end(d, last); err != nil {
			return err
		}
		c.turns.endings.set(d.latest, d.history.short())
		replies = append(replies, len(list))
	} else if last.source == fromUsage {
		t.answerTokens = last.tokens
	}
	if t.last = uint32(d.latest); facts.input > 0 {
		t.promptTokens = uint32(min(facts.input+facts.cached, maxTokens))
	}
	if t.named {
		c.sessions[facts.session] = d.conversation
		c.noteExchanges(&t, d.conversation, list, replies)
	}
	c.transcripts.add(t)
	c.ends[c.endOf(&t)] = uint32(c.transcripts.len)
	if err := b.stamp(d.latest, &facts); err != nil {
		return err
	}
	// Else a log would be held as the square of its conversations' lengths. An open conversation knows its turn by its place.
	if c.turns.len > c.compacted+max(c.compacted/2, 1<<10) && len(c.opened) == 0 {
		c.findHistory()
		c.compact()
	}
	return nil
}

// noteExchanges lets the records of a named conversation be matched by one message and its reply,
// since a client may drop the oldest messages or change the system prompt.
func (c *chatLog) noteExchanges(t *transcript, conversation uint32, list []messages.Message, replies []int) {
	exchange := func(reply int, answered bool) uint64 {
		asked := messageSum(list[reply-1])
		if !answered {
			return within(conversation, asked.short())
		}
		return within(conversation, withReply(asked, list[reply]))
	}
	last := replies[len(replies)-1]
	if len(replies) > 1 {
		t.overlap = exchange(replies[len(replies)-2], last < len(list))
	}
	c.exchanges[exchange(last, last < len(list))] = uint32(c.transcripts.len + 1)
}

func (c *chatLog) endOf(t *transcript) uint64 {
	ending := c.turns.endings.get(int(t.last))
	if !t.named {
		return ending
	}
	return within(c.turns.at(int(t.last)).conversation, ending)
}

// endingAt returns the key of a record that ends with a turn of t, or 0.
func (c *chatLog) endingAt(t *transcript, place uint32) uint64 {
	turn, ending := c.turns.at(int(place)), c.turns.endings.get(int(place))
	keys := []uint64{within(turn.conversation, ending), within(turn.conversation, turn.prompt.short()), ending, turn.prompt.short()}
	if !t.named {
		keys = keys[2:]
	}
	if i := slices.IndexFunc(keys, func(key uint64) bool { return c.ends[key] != 0 }); i >= 0 {
		return keys[i]
	}
	return 0
}

// goOn makes history of t's turns up to this one.
func (c *chatLog) goOn(t *transcript, place uint32, from uint64) {
	t.from, t.history, t.reply = from, place+1-t.first, c.turns.at(int(place)).answer.tokens
}

// findHistory gives each record the longest other that it begins with. A first exchange
// alone is left for later, since unrelated conversations also open alike.
func (c *chatLog) findHistory() {
	for i := range c.transcripts.len {
		t := c.transcripts.at(i)
		for place := int(t.last) - 1; place > int(t.first) || place == int(t.first) && t.from != 0; place-- {
			if from := c.endingAt(t, uint32(place)); from != 0 {
				c.goOn(t, uint32(place), from)
				break
			}
		}
	}
}

// compact drops the turns that are history.
func (c *chatLog) compact() {
	from, to := 0, 0
	keepUntil := func(end int) {
		for ; from < end; from, to = from+1, to+1 {
			c.turns.copy(to, from)
		}
	}
	for i := range c.transcripts.len {
		t := c.transcripts.at(i)
		keepUntil(int(t.first))
		from += int(t.history)
		t.first, t.last, t.history = uint32(to), uint32(to)+t.requests()-1, 0
	}
	keepUntil(c.turns.len)
	c.turns.truncate(to)
	c.compacted = to
}

// settleHistory leaves each record its own requests, in the conversation of the record that it goes on from.
func (b *builder) settleHistory() {
	c := b.chat
	c.findHistory()
	isLog := c.mostAddOneRequest()
	c.matchTranscripts(isLog)
	c.ends, c.exchanges = nil, nil
	b.makeRoom()
	if n := c.countForks(); n > 0 {
		b.caution("Caution: %d records begin with all of a record that names another conversation, and each of their replies is read as a request. "+
			"If they only carry that history, use --field session_id=none (workload.fields in a protocol).", n)
	}
	for i := range c.transcripts.len {
		t := c.transcripts.at(i)
		if c.place(i); t.parent != 0 {
			c.extended++
		}
		if isLog && t.timed {
			c.unlogged += int(t.requests()) - 1
			t.history = t.last - t.first
		}
		switch last := c.turns.at(int(t.last)); {
		case t.requests() == 1:
			if c.compare(record{input: int(t.promptTokens)}, last.input); t.answerTokens > 0 {
				last.answer = answer{t.answerTokens, fromUsage}
			}
		case t.timed: // one time or one count cannot stand for several requests
			c.untimed++
			b.clock.present--
		}
	}
	c.turns.endings = nil
	c.compact()
	c.transcripts = pagedList[transcript]{}
}

// mostAddOneRequest reports whether the file is a log: most records that have a history add one request to another record.
func (c *chatLog) mostAddOneRequest() bool {
	balance := 0
	for i := range c.transcripts.len {
		switch t := c.transcripts.at(i); {
		case t.requests() == 1 && t.from == 0:
		case t.requests() == 1, c.endingAt(t, t.last-1) != 0, c.overlapped(i) != 0:
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// overlapped returns the record, from 1, whose last exchange is the last but one of record i.
func (c *chatLog) overlapped(i int) uint32 {
	if other := c.exchanges[c.transcripts.at(i).overlap]; int(other) != i+1 {
		return other
	}
	return 0
}

// matchTranscripts gives each record its parent. Of several that are alike it takes the earliest that nothing extends yet,
// or else the last: a retry and a regenerated reply go on from a record that has been extended.
func (c *chatLog) matchTranscripts(isLog bool) {
	all := &c.transcripts
	order, nextAlike := make([]uint32, all.len), make([]uint32, all.len)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortStableFunc(order, func(i, j uint32) int {
		return cmp.Compare(c.turns.at(int(all.at(int(i)).last)).at, c.turns.at(int(all.at(int(j)).last)).at)
	})
	clear(c.ends)
	for _, i := range slices.Backward(order) {
		key := c.endOf(all.at(int(i)))
		nextAlike[i], c.ends[key] = c.ends[key], i+1
	}
	for _, i := range order {
		t := all.at(int(i))
		if t.from == 0 && t.requests() > 1 {
			if from := c.endingAt(t, t.first); from != 0 && (isLog || t.named || !all.at(int(c.ends[from])-1).extended) {
				c.goOn(t, t.first, from)
			}
		}
		if other := c.overlapped(int(i)); other != 0 && t.requests() > 1 {
			c.goOn(t, t.last-1, 0)
			t.parent = other
		} else if t.parent = c.ends[t.from]; t.parent == 0 {
			continue
		} else if next := nextAlike[t.parent-1]; next != 0 {
			c.ends[t.from] = next
		}
		parent := all.at(int(t.parent) - 1)
		if answered := c.turns.at(int(parent.last)); answered.answer.source < fromReply {
			answered.answer = answer{t.reply, fromReply}
		}
		if t.named && !parent.named && !parent.extended { // a server may name a conversation only once it has begun
			c.join(parent, c.turns.at(int(t.last)).conversation, 0)
		}
		parent.extended = true
	}
}

// countForks counts the named records that go on from none, though they begin with several exchanges of another conversation.
func (c *chatLog) countForks() (n int) {
	ends := map[uint64]bool{}
	for i := range c.transcripts.len {
		if t := c.transcripts.at(i); t.named && (t.parent != 0 || t.last > t.first) {
			ends[c.turns.endings.get(int(t.last))] = true
		}
	}
	for i := range c.transcripts.len {
		t := c.transcripts.at(i)
		for place := t.first; t.parent == 0 && place < t.last; place++ {
			if ends[c.turns.endings.get(int(place))] || ends[c.turns.at(int(place)).prompt.short()] {
				n++
				break
			}
		}
	}
	return n
}

// place puts record i in its conversation: in the file's order, but after its parent.
func (c *chatLog) place(i int) {
	t := c.transcripts.at(i)
	if t.placed {
		return
	}
	t.placed = true
	conversation, rank := c.turns.at(int(t.last)).conversation, uint32(i)
	if t.parent != 0 {
		c.place(int(t.parent) - 1)
		before := c.turns.at(int(c.transcripts.at(int(t.parent) - 1).last))
		if rank = max(rank, before.rank+1); !t.named {
			conversation = before.conversation
		}
	}
	c.join(t, conversation, rank)
}

func (c *chatLog) join(t *transcript, conversation, rank uint32) {
	for place := t.first; place <= t.last; place++ {
		turn := c.turns.at(int(place))
		turn.conversation, turn.rank = conversation, rank
	}
}
