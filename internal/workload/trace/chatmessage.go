package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// This file reads one recorded message, in any of its spellings. No error here may quote its text.

const callRole = "call" // ShareGPT's reply that is a call, written as JSON

func roleNamed(folded string) string {
	switch folded {
	case "system", "developer":
		return messages.System
	case "user", "human", "prompter":
		return messages.User
	case "assistant", "gpt", "chatgpt", "bing", "bard", "model", "bot", "ai":
		return messages.Assistant
	case "tool", "function", "observation", "functionresponse", "toolresponse", "toolresult", "ipython":
		return messages.Tool
	case "functioncall", "toolcall":
		return callRole
	}
	return ""
}

// any returns the value under the first of these folded names that holds something.
func (o object) any(names ...string) []byte {
	for _, name := range names {
		switch v := o.get(name); {
		case v == nil, v[0] == 'n', string(v) == `""`:
		case (v[0] == '[' || v[0] == '{') && len(bytes.TrimSpace(inside(v))) == 0:
		default:
			return v
		}
	}
	return nil
}

// unwrapped returns the array or object that a string holds, and any other value as it is.
func unwrapped(value []byte) []byte {
	if byteAt(value, 0) != '"' {
		return value
	}
	inner := bytes.TrimSpace([]byte(scalarText(value)))
	if c := byteAt(inner, 0); (c == '[' || c == '{') && json.Valid(inner) {
		return inner
	}
	return value
}

// listed returns the items of an array, or else the value as the only item. It stops at one more than maxParts.
func listed(value []byte) (list [][]byte) {
	if value = unwrapped(value); byteAt(value, 0) != '[' && value != nil {
		return [][]byte{value}
	} else if value != nil {
		for i, item := range items(value) {
			if list = append(list, item); i == maxParts {
				break
			}
		}
	}
	return list
}

var errTooManyParts = fmt.Errorf("it has more than %d parts, calls, results or tools, the limit", maxParts)

// canonical spells valid JSON one way, whatever its spaces, escapes and order of keys.
func canonical(value []byte) string {
	if len(value) > maxCanonical {
		var compact bytes.Buffer
		_ = json.Compact(&compact, value) // it is valid
		return compact.String()
	}
	var v any
	in := json.NewDecoder(bytes.NewReader(value))
	in.UseNumber()
	_ = in.Decode(&v) // it is valid
	var text strings.Builder
	out := json.NewEncoder(&text)
	out.SetEscapeHTML(false)
	_ = out.Encode(v)
	return strings.TrimSuffix(text.String(), "\n")
}

// textOf returns a string's content, or the JSON of any other value.
func textOf(value []byte) string {
	if c := byteAt(value, 0); c == '{' || c == '[' {
		return canonical(value)
	}
	return scalarText(value)
}

// checkKeys refuses an object that gives a key twice, or that carries more than text.
func (o object) checkKeys() error {
	var seen []string
	for _, m := range o {
		switch m.folded {
		case "image", "images", "imageurl", "audio", "audios", "video", "videos":
			if (object{m}).any(m.folded) != nil && m.value[0] != 'f' {
				return refuseMedia(m.folded)
			}
		case "messages", "conversations", "role", "from", "content", "value", "tools", "system", "toolcalls", "toolresults":
			if slices.Contains(seen, m.folded) {
				return fmt.Errorf("%s is given twice; keep one", quote(m.key))
			}
			seen = append(seen, m.folded)
		}
	}
	return nil
}

// refuseMedia names what a folded key or type of content stands for.
func refuseMedia(kind string) error {
	what := "a part that is not text"
	for _, known := range [...][2]string{{"image", "an image"}, {"audio", "audio"}, {"video", "a video"}, {"file", "a file"}, {"document", "a document"}} {
		if strings.Contains(kind, known[0]) {
			what = known[1]
			break
		}
	}
	return fmt.Errorf("it holds %s, and pairsweep sends only text; remove the conversations that have any", what)
}

// appendMessage adds the messages that o stands for: one, or one for each result of a tool that it holds.
func appendMessage(list []messages.Message, o object) ([]messages.Message, error) {
	m := messages.Message{Role: roleNamed(fold(scalarText(o.any("role", "from"))))}
	if m.Role == "" {
		return nil, errors.New("its role is missing or unknown; use system, user, assistant or tool, or ShareGPT's human, gpt, function_call or observation")
	}
	return appendAs(list, m, o)
}

func appendAs(list []messages.Message, m messages.Message, o object) ([]messages.Message, error) {
	if err := o.checkKeys(); err != nil {
		return nil, err
	}
	m.Name, m.ToolCallID = scalarText(o.any("name", "toolname")), scalarText(o.any("toolcallid", "tooluseid"))
	m.Reasoning = textOf(o.any("reasoningcontent", "reasoning", "thinking"))
	content := o.any("content", "value", "text", "refusal")
	p := parts{calls: listed(o.any("toolcalls", "functioncall")), results: listed(o.any("toolresults"))}
	if m.Role == callRole {
		m.Role, p.calls, content = messages.Assistant, append(p.calls, listed(content)...), nil
	}
	switch {
	case isParts(content, m.Role):
		for i, part := range items(content) {
			if i == maxParts {
				return nil, errTooManyParts
			} else if err := p.add(part, m.Role); err != nil {
				return nil, err
			}
		}
		m.Content, m.Reasoning = strings.Join(p.texts, "\n"), cmp.Or(strings.Join(p.thoughts, "\n"), m.Reasoning) // as vLLM joins them
	case content != nil:
		m.Content = textOf(content)
	case m.Reasoning == "" && p.calls == nil && p.results == nil && !slices.ContainsFunc(o, isContent):
		return nil, errors.New(`it has no text; give it as "content", or in ShareGPT as "value"`)
	}
	if len(p.calls) > maxParts || len(p.results) > maxParts {
		return nil, errTooManyParts
	}
	for _, value := range p.calls {
		call, err := readCall(value)
		if err != nil {
			return nil, err
		}
		m.ToolCalls = append(m.ToolCalls, call)
	}
	for _, value := range p.results {
		result, err := decodeObject(value)
		if err != nil || result.get("toolresults") != nil {
			return nil, errors.New(`a tool's result is not an object with "tool_call_id" and "content"`)
		}
		if list, err = appendAs(list, messages.Message{Role: messages.Tool}, append(result, member{folded: "text", value: []byte("null")})); err != nil {
			return nil, err
		}
	}
	if p.results != nil && m.Content == "" && m.Reasoning == "" && m.ToolCalls == nil {
		return list, nil
	}
	return append(list, m), nil
}

func isContent(m member) bool {
	return m.folded == "content" || m.folded == "value" || m.folded == "text"
}

// isParts tells a list of parts from a tool's result that happens to be a list.
func isParts(content []byte, role string) bool {
	if byteAt(content, 0) != '[' || role != messages.Tool {
		return byteAt(content, 0) == '['
	}
	part, _ := decodeObject(first(content))
	kind := fold(scalarText(part.get("type")))
	return strings.HasSuffix(kind, "text") || strings.Contains(kind, "image") || strings.Contains(kind, "audio")
}

// parts are the pieces of one message.
type parts struct {
	texts, thoughts []string
	calls, results  [][]byte
}

func (p *parts) add(value []byte, role string) error {
	if value[0] == '"' {
		p.texts = append(p.texts, scalarText(value))
		return nil
	}
	part, err := decodeObject(value)
	if err != nil {
		return errors.New("a part of its content is neither text nor an object")
	}
	switch kind := fold(scalarText(part.get("type"))); kind {
	case "", "text", "inputtext", "outputtext", "refusal":
		if err := part.checkKeys(); err != nil || part.get("text") == nil && part.get("refusal") == nil {
			return cmp.Or(err, refuseMedia(kind))
		}
		p.texts = append(p.texts, textOf(part.any("text", "refusal")))
	case "thinking", "reasoning":
		p.thoughts = append(p.thoughts, textOf(part.any("thinking", "text")))
	case "tooluse":
		p.calls = append(p.calls, value)
	case "toolresult":
		if role == messages.Tool {
			return errors.New("a tool's result holds another; give each its own message")
		}
		p.results = append(p.results, value)
	default:
		return refuseMedia(kind)
	}
	return nil
}

func readCall(value []byte) (messages.ToolCall, error) {
	o, _ := decodeObject(value)
	id := scalarText(o.any("id"))
	if inner, err := decodeObject(o.get("function")); err == nil {
		o = inner
	}
	call := messages.ToolCall{ID: id, Name: scalarText(o.any("name")), Arguments: cmp.Or(textOf(o.any("arguments", "input", "parameters")), "{}")}
	if call.Name == "" {
		return call, errors.New(`a tool call is not JSON with a "name" and "arguments"`)
	}
	return call, nil
}

// readTools returns definitions in OpenAI's form.
func readTools(value []byte) (tools []string, err error) {
	for i, item := range listed(value) {
		if i == maxParts {
			return nil, errTooManyParts
		}
		o, _ := decodeObject(item)
		if inner, err := decodeObject(o.get("function")); err == nil {
			o = inner
		}
		if byteAt(o.any("name"), 0) != '"' {
			return nil, fmt.Errorf(`tool %d is not JSON that defines a function with a "name"; mend or remove it`, i+1)
		}
		text := `{"type":"function","function":{"name":` + canonical(o.get("name"))
		if v := o.any("description"); v != nil {
			text += `,"description":` + canonical(v)
		}
		if v := o.any("parameters", "inputschema"); v != nil {
			text += `,"parameters":` + canonical(unwrapped(v))
		}
		tools = append(tools, text+"}}")
	}
	return tools, nil
}
