package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

var errMixedWithMessages = errors.New("it has no messages, though the records before it have; remove it, or keep one format in a trace")

// A chatRecord is a JSON object that holds recorded messages: a conversation, one logged request, or one message.
type chatRecord struct {
	whole   object
	body    object // holds the tools and the system prompt
	list    []byte // the messages; nil if the record is one itself
	wrapped bool   // the body lies inside the record, as in a log
	format  string
}

// asChat finds the messages in o. A request that has Mooncake's fields, or a length that the user named, is read by those.
func (b *builder) asChat(o object) (r chatRecord, ok bool) {
	if b.options.Method1 || b.format != "" && b.chat == nil || b.naming.given.all(fieldInput) || o.any("inputlength", "hashids") != nil {
		return r, false
	}
	r = chatRecord{whole: o, body: o}
	for range 3 {
		for _, name := range [...]string{"messages", "conversations", "conversation"} {
			list := unwrapped(r.body.get(name))
			if byteAt(list, 0) != '[' {
				continue
			}
			opening, _ := decodeObject(first(list))
			if b.chat == nil && b.isRequest(o) && !hasText(list) {
				b.note("The first record's messages hold no text, so the trace is read by its token counts.")
				return r, false
			}
			switch r.list, r.format = list, formatMessages; {
			case r.wrapped:
				r.format = formatRequestLog
			case opening.get("from") != nil, name == "conversations":
				r.format = formatShareGPT
			}
			return r, true
		}
		inner, err := decodeObject(unwrapped(r.body.any("body", "request", "requestbody", "payload", "params")))
		if err != nil {
			break
		}
		r.body, r.wrapped = inner, true
	}
	isMessage := o.any("role", "from") != nil && (slices.ContainsFunc(o, isContent) || o.any("toolcalls", "toolresults", "reasoningcontent") != nil)
	return chatRecord{whole: o, body: o, format: formatAgentLog}, isMessage && (b.chat != nil || !b.isRequest(o))
}

func hasText(list []byte) bool {
	for _, value := range items(list) {
		if o, _ := decodeObject(value); o.any("content", "value", "text") != nil {
			return true
		}
	}
	return false
}

// addChatRecord reads o if the trace is one of recorded messages, and reports whether it is.
func (b *builder) addChatRecord(o object, line int) (bool, error) {
	r, ok := b.asChat(o)
	switch {
	case !ok && (b.chat == nil || o.list() != nil):
		return false, nil
	case !ok:
		return true, errMixedWithMessages
	case b.chat == nil:
		b.chat = newChatLog(b.keeper)
	}
	b.format, b.idle = cmp.Or(b.format, r.format), 0
	b.chat.records++
	if slices.ContainsFunc(o, func(m member) bool { return !utf8.Valid(m.value) }) {
		return true, errors.New("its text is not UTF-8 or UTF-16; save the file as UTF-8")
	}
	if r.list == nil {
		return true, b.addMessageLine(r, line)
	}
	if !b.keeper.wants(b.chat.records) {
		return true, nil
	}
	return true, b.addMessageList(r, line)
}

// opening returns the tools and the system prompt that a record gives beside its messages.
func (c *chatLog) opening(r chatRecord) (tools *toolSet, list []messages.Message, err error) {
	if err := cmp.Or(r.whole.checkKeys(), r.body.checkKeys()); err != nil {
		return nil, nil, err
	}
	c.noteSettings(r)
	if value := r.body.any("tools", "functions"); !bytes.Equal(value, c.toolsAsWritten) { // a log repeats them on every line
		definitions, err := readTools(value)
		if err != nil {
			return nil, nil, err
		}
		c.tools, c.toolsAsWritten = newToolSet(definitions), bytes.Clone(value)
	}
	if value := r.body.any("system", "systemprompt"); value != nil {
		list, err = appendAs(nil, messages.Message{Role: messages.System}, object{{folded: "content", value: value}})
	}
	return c.tools, list, err
}

// noteSettings keeps the names of a request's fields that could change its answer, since none is sent.
// Where the request has no body of its own, only a known name tells one from a field of the log.
func (c *chatLog) noteSettings(r chatRecord) {
	const most = 30
	for _, m := range r.body {
		switch m.folded {
		case "messages", "conversations", "conversation", "system", "systemprompt", "tools", "functions", "maxtokens", "maxcompletiontokens",
			"model", "stream", "streamoptions", "user", "metadata", "store":
			continue
		case "temperature", "topp", "topk", "minp", "n", "bestof", "seed", "stop", "stopsequences", "mintokens", "ignoreeos", "logprobs", "toplogprobs",
			"logitbias", "frequencypenalty", "presencepenalty", "repetitionpenalty", "responseformat", "guidedjson", "guidedregex", "guidedchoice",
			"guidedgrammar", "structuredoutputs", "toolchoice", "paralleltoolcalls", "reasoningeffort", "chattemplatekwargs", "extrabody", "options":
		default:
			if !r.wrapped {
				continue
			}
		}
		if name := quote(m.key); len(c.settings) < most && !slices.Contains(c.settings, name) && (object{m}).any(m.folded) != nil {
			c.settings = append(c.settings, name)
		}
	}
}

// facts reads what a record says beside its text: its time, its session and its answer's length.
func (b *builder) facts(o object, line int) (record, error) {
	r := record{line: line}
	kept := slices.DeleteFunc(slices.Clone(o).flat(), func(m member) bool {
		field := b.naming.of(m.folded).field
		if field&(fieldInput|fieldCacheRead|fieldCacheWrite) != 0 && len(m.value) < maxValueBytes {
			if n, _ := parseCount(scalarText(m.value)); field == fieldInput { // only a check on the estimate, so a bad one is none
				r.input = n
			} else {
				r.cached += n
			}
		}
		return m.value[0] == '{' || field&(fieldTime|fieldOutput|fieldSession) == 0
	})
	err := b.fill(kept, &r)
	if err == nil && !r.has.all(fieldSession) && !b.naming.given.all(fieldSession) {
		err = r.set(fieldSession, "conversation_id", scalarText(o.any("conversationid")))
	}
	return r, err
}

// addMessageList adds a conversation, or one request of a log.
func (b *builder) addMessageList(r chatRecord, line int) error {
	tools, list, err := b.chat.opening(r)
	if err != nil {
		return err
	}
	for i, value := range items(r.list) {
		o, err := decodeObject(value)
		if err == nil {
			list, err = appendMessage(list, o)
		}
		if err != nil {
			return fmt.Errorf("message %d: %w", i+1, err)
		} else if len(list) > maxTurns {
			return fmt.Errorf("it holds more than %d messages, the limit; split it", maxTurns)
		}
	}
	if !slices.ContainsFunc(list, isInput) {
		b.chat.empty++
		return nil
	}
	response := unwrapped(r.whole.any("response", "responsebody", "completion", "reply", "output"))
	if byteAt(response, 0) == '{' { // which the file may hold as a string
		r.whole = slices.DeleteFunc(slices.Clone(r.whole), func(m member) bool { return strings.HasPrefix(m.folded, "response") && m.value[0] == '"' })
		if r.whole.get("response") == nil && r.whole.get("responsebody") == nil {
			r.whole = append(r.whole, member{"response", "response", response})
		}
	}
	facts, err := b.facts(r.whole, line)
	if err != nil {
		return err
	}
	last := answer{tokens: defaultAnswerTokens, source: fromDefault}
	if value := r.body.any("maxcompletiontokens", "maxtokens"); value != nil {
		limit, err := parseCount(strings.TrimSpace(scalarText(value)))
		if err != nil && !strings.HasPrefix(scalarText(value), "-") { // to some servers, -1 is no limit
			return fmt.Errorf("max_tokens %w", err)
		} else if limit > 0 {
			last = answer{uint32(limit), fromLimit}
		}
	}
	if r.whole.get("choices") != nil {
		response = r.whole.get("choices")
	}
	if facts.output > 0 {
		last = answer{uint32(facts.output), fromUsage}
	} else if logged := b.loggedAnswer(response, 0); logged.tokens > 0 {
		last = logged
	}
	answered := list[len(list)-1].Role == messages.Assistant
	if (r.wrapped || !answered) && r.format != formatShareGPT && last.source != fromUsage && failed(r.whole, 0) {
		if b.chat.failed++; b.chat.records == 1 {
			b.format = formatRequestLog
		}
		return nil
	}
	if r.wrapped || !answered && r.format != formatShareGPT && (facts.has&(fieldTime|fieldOutput) != 0 || response != nil || r.whole.get("customid") != nil) {
		if b.chat.records == 1 {
			b.format = formatRequestLog
		}
		return b.addLogged(tools, list, facts, last)
	}
	return b.addDialogue(tools, list, facts, last)
}

// isInput reports whether a reply can follow m.
func isInput(m messages.Message) bool { return m.Role == messages.User || m.Role == messages.Tool }

// addMessageLine adds a record that is one message, as in MLPerf's agent log.
func (b *builder) addMessageLine(r chatRecord, line int) error {
	facts, err := b.facts(r.whole, line)
	if err != nil {
		return err
	}
	if !facts.has.all(fieldSession) {
		if b.arrays == 0 {
			return fmt.Errorf("the message has no conversation_id; give one, or name its field with %s", fieldAdvice(fieldSession))
		}
		facts.session = uint64(b.arrays) // each array is a conversation
	}
	c := b.chat
	d, known := c.open[facts.session]
	if !known {
		d = &dialogue{source: c.records}
		c.open[facts.session], c.opened = d, append(c.opened, d)
	}
	if !b.keeper.wants(d.source) {
		return nil
	}
	tools, list, err := c.opening(r)
	if err != nil {
		return err
	}
	var system sum
	if list != nil {
		system = messageSum(list[0])
	}
	switch {
	case !known:
		d.system, d.toolSum = system, tools.sum
		c.begin(d, tools)
	case list != nil && system != d.system, tools.definitions != nil && tools.sum != d.toolSum:
		return errors.New("it changes the system prompt or the tools of its conversation; give them on the first message only")
	default:
		list = nil
	}
	if list, err = appendMessage(list, r.whole); err != nil {
		return err
	}
	if err := cmp.Or(b.checkTurnNumber(d, r.whole, line), d.addDelay(r.whole.any("delayseconds"))); err != nil {
		return err
	}
	if isInput(list[len(list)-1]) {
		d.facts = &facts
	}
	for _, m := range list {
		if err := b.say(d, m); err != nil {
			return err
		}
	}
	if d.answering && facts.output > 0 {
		c.turns.at(d.latest).answer = answer{uint32(facts.output), fromUsage}
	}
	return nil
}

func (b *builder) checkTurnNumber(d *dialogue, o object, line int) error {
	number, err := parseCount(strings.TrimSpace(scalarText(o.any("turn"))))
	switch {
	case err != nil:
		return nil //nolint:nilerr // with no number, the file's order holds
	case d.numbered && number < d.number:
		return fmt.Errorf("turn %d follows turn %d of its conversation; sort each conversation's lines by turn", number, d.number)
	case d.numbered && number == d.number && d.role == fold(scalarText(o.any("role", "from"))) && roleNamed(d.role) != messages.Tool:
		return fmt.Errorf("turn %d of its conversation comes twice; keep one", number)
	case number > d.number+1 && b.naming.untold("turn"):
		b.caution("Caution: the turns of a conversation skip a number (first on line %d), so its history may lack messages.", line)
	}
	d.number, d.numbered, d.role = number, true, fold(scalarText(o.any("role", "from")))
	return nil
}

func (d *dialogue) addDelay(value []byte) error {
	if value == nil {
		return nil
	}
	wait := parseWait(scalarText(value), time.Second)
	if !wait.known {
		return errors.New("delay_seconds is not a number of seconds from 0 to a year; mend or remove it")
	}
	d.think = pause{d.think.length + wait.length, true}
	return nil
}

// mayHoldMessages reports whether text that could not be read looks like recorded messages, which no error may show.
func mayHoldMessages(text []byte) bool {
	text = bytes.ToLower(text[:min(len(text), 1<<20)])
	return slices.ContainsFunc([]string{"messages", "conversation", "content", "role", "value"}, func(key string) bool {
		return bytes.Contains(text, []byte(key+`"`)) || bytes.Contains(text, []byte(key+`\"`)) || bytes.Contains(text, []byte(key+`'`)) ||
			bytes.Contains(text, []byte(`"`+key))
	})
}
