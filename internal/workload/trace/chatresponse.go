package trace

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// This file reads what a log keeps of the response to a request.

// loggedAnswer returns the length of a logged response, or no tokens if it finds no reply there.
func (b *builder) loggedAnswer(response []byte, depth int) answer {
	var e estimate
	switch c := byteAt(response, 0); {
	case c == '"':
		return b.answerInText(scalarText(response))
	case depth > 4:
		return answer{}
	case c == '[' && isEvent(first(response)):
		var s loggedStream
		for _, event := range items(response) {
			s.add(b.naming, unwrapped(event))
		}
		return b.answerOf(&s)
	case c == '[':
		return b.loggedAnswer(first(response), depth+1)
	}
	o, _ := decodeObject(response)
	if inner := o.any("body", "choices", "chunks", "events"); inner != nil {
		return b.loggedAnswer(unwrapped(inner), depth+1)
	} else if inner := o.any("message"); inner != nil && inner[0] != '"' {
		return b.loggedAnswer(inner, depth+1)
	}
	list, _ := appendAs(nil, messages.Message{Role: messages.Assistant}, o) // an error's body is no reply
	for _, m := range list {
		e.body(m)
	}
	return answer{uint32(e.tokens), fromReply}
}

// answerInText tells a reply from the bytes that carried one, which are many times as long.
func (b *builder) answerInText(text string) answer {
	if !opensStream(text) {
		var e estimate
		return answer{uint32(e.body(messages.Message{Content: text})), fromReply}
	}
	var s loggedStream
	for line := range strings.Lines(text) {
		s.addLine(b.naming, line)
	}
	return b.answerOf(&s)
}

// opensStream reports whether text begins as server-sent events do, or as an API's JSON that is cut short or comes a line at a time.
func opensStream(text string) bool {
	for line := range strings.Lines(text) {
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ":"); {
		case field == "data":
			return strings.HasPrefix(strings.TrimSpace(value), "{")
		case strings.HasPrefix(field, "{"):
			return isEvent([]byte(line)) || strings.Contains(text, `"choices"`) || strings.Contains(text, `"chat.completion`)
		case !slices.Contains([]string{"", "event", "id", "retry"}, field):
			return false
		}
	}
	return false
}

// isEvent reports whether value is one piece of a streamed reply.
func isEvent(value []byte) bool {
	value = unwrapped([]byte(strings.TrimSpace(string(value))))
	if !json.Valid(value) {
		return false
	} else if value[0] == '"' {
		return opensStream(scalarText(value))
	}
	o, _ := decodeObject(value)
	if choices := o.get("choices"); byteAt(choices, 0) == '[' {
		choice, _ := decodeObject(first(choices))
		return choice.get("message") == nil
	}
	kind := scalarText(o.get("type"))
	return o.get("done") != nil || kind == "message_start" || strings.HasPrefix(kind, "response.")
}

// A loggedStream is a streamed reply put together again, from the events of OpenAI, Anthropic or Ollama.
type loggedStream struct {
	text, reasoning strings.Builder
	counted         int
	ended           bool
}

func (s *loggedStream) addLine(n *naming, line string) {
	line = strings.TrimSpace(strings.TrimPrefix(line, "data:"))
	if s.ended = s.ended || line == "[DONE]"; strings.HasPrefix(line, "{") && json.Valid([]byte(line)) {
		s.add(n, []byte(line))
	}
}

func (s *loggedStream) add(n *naming, event []byte) {
	if event[0] == '"' {
		for line := range strings.Lines(scalarText(event)) {
			s.addLine(n, line)
		}
		return
	}
	o, _ := decodeObject(event)
	kind := scalarText(o.get("type"))
	s.ended = s.ended || string(o.get("done")) == "true" || kind == "message_delta" || kind == "response.completed" || kind == "response.incomplete"
	for _, m := range slices.Clone(o).flat() {
		if n.of(m.folded).field == fieldOutput && len(m.value) < maxValueBytes && kind != "message_start" { // whose count is not yet the answer's
			tokens, _ := parseCount(scalarText(m.value))
			s.counted = max(s.counted, tokens)
		}
	}
	if choices := o.get("choices"); byteAt(choices, 0) == '[' {
		o, _ = decodeObject(first(choices))
		if index := scalarText(o.get("index")); index != "" && index != "0" {
			return
		}
		s.ended = s.ended || o.any("finishreason") != nil
		s.text.WriteString(scalarText(o.any("text")))
	}
	piece := o.any("delta", "message")
	if byteAt(piece, 0) == '"' {
		s.text.WriteString(scalarText(piece))
	}
	delta, _ := decodeObject(piece)
	s.text.WriteString(textOf(delta.any("content", "text", "refusal", "partialjson")))
	s.reasoning.WriteString(textOf(delta.any("reasoningcontent", "reasoning", "thinking")))
	for _, value := range listed(delta.any("toolcalls", "functioncall")) {
		call, _ := decodeObject(value)
		if inner, err := decodeObject(call.get("function")); err == nil {
			call = inner
		}
		s.text.WriteString(scalarText(call.any("name")) + textOf(call.any("arguments")))
	}
}

// answerOf takes no length from a stream that stops short, since the log may have kept only its start.
func (b *builder) answerOf(s *loggedStream) answer {
	var e estimate
	switch tokens := e.body(messages.Message{Content: s.text.String(), Reasoning: s.reasoning.String()}); {
	case s.counted > 0 && (s.ended || s.counted >= tokens/2):
		return answer{uint32(s.counted), fromUsage}
	case s.ended && tokens > 0:
		return answer{uint32(tokens), fromReply}
	}
	b.chat.unreadable++
	return answer{}
}

// statusClientLeft is nginx's for a request that was being served when its client went away.
const statusClientLeft = 499

// failed reports whether a record, or the response in it, has an error or the status of one.
func failed(o object, depth int) bool {
	if e := o.any("error"); e != nil && string(e) != "false" && string(e) != "0" {
		return true
	}
	for _, name := range [...]string{"status", "statuscode", "httpstatus", "httpstatuscode", "responsestatus", "responsestatuscode", "responsecode", "object"} {
		status, _, _ := strings.Cut(scalarText(o.get(name)), " ")
		if code, _ := strconv.Atoi(status); code >= 400 && code < 600 && code != statusClientLeft || slices.Contains([]string{"error", "failed", "failure"}, fold(status)) {
			return true
		}
	}
	inner, err := decodeObject(unwrapped(o.any("response", "responsebody", "body")))
	return err == nil && depth < 2 && failed(inner, depth+1)
}
