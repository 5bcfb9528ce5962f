package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// readJSON reads objects that stand one after another or in arrays, on any
// number of lines. An object is a request or holds a list of them.
func (b *builder) readJSON(w *window) error {
	var r record
	fast := fastParser{fields: map[string]fieldSet{}}
	if !b.options.Method1 {
		fast.naming = b.naming
	}
	arrayLine := 0
	for {
		c, err := w.next()
		if err == nil {
			err = b.step()
		}
		switch {
		case errors.Is(err, io.EOF) && arrayLine > 0:
			return atLine(w.line, fmt.Errorf("the array that opens on line %d never closes; the file may be cut short", arrayLine))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return atLine(w.line, err)
		case c == '[' && arrayLine == 0:
			arrayLine, b.arrays = w.line, b.arrays+1
			w.skip(1)
		case c == ']' && arrayLine > 0:
			arrayLine = 0
			w.skip(1)
		case c == ',' && (b.count > 0 || b.chat != nil):
			w.skip(1)
		case c == '{':
			r = record{line: w.line, names: r.names[:0]}
			if err := b.readObject(w, &fast, &r); err != nil {
				return atLine(r.line, err)
			}
		case w.atComment():
			b.note("Comment lines are left out.")
			if err := w.skipLine(); err != nil {
				return atLine(w.line, err)
			}
		case b.chat != nil || b.count == 0 && mayHoldMessages(w.data):
			return atLine(w.line, errors.New("found something other than a JSON object where a record should start; mend or remove it"))
		default:
			return atLine(w.line, fmt.Errorf("found %s where a request should start; a request looks like %s", excerpt(w.data), exampleLine))
		}
	}
}

func (b *builder) readObject(w *window, fast *fastParser, r *record) error {
	w.want(32 << 10)
	// A line with no prompt length may be a recorded message.
	if n := fast.parse(w.data, r); n > 0 && b.chat == nil && r.has.all(fieldInput) {
		w.data = w.data[n:] // it holds no line break
		return b.addJSON(r)
	}
	*r = record{line: r.line, names: r.names[:0]}
	text, err := w.object()
	if err != nil {
		return err
	}
	o, err := decodeObject(text)
	if err != nil {
		return err
	}
	w.skip(len(text))
	if isChat, err := b.addChatRecord(o, r.line); isChat {
		w.private = true
		return err
	}
	if !b.options.Method1 {
		if isFrame, err := b.addFrame(o, r.line); isFrame {
			return err
		}
	}
	if b.isDocument(o) {
		return b.addDocument(o, r.line)
	}
	if err := b.fill(o, r); err != nil {
		return err
	}
	return b.addJSON(r)
}

// object returns the valid JSON object that is next, unread.
func (w *window) object() ([]byte, error) {
	var n nesting
	for seen := 0; ; {
		if end := n.end(w.data[seen:]); end >= 0 {
			if text := w.data[:seen+end]; json.Valid(text) {
				return text, nil
			}
			return nil, syntaxError(w)
		}
		if seen = len(w.data); w.more() != nil {
			return nil, syntaxError(w)
		}
	}
}

// syntaxError points at the fault in the record that starts w.
func syntaxError(w *window) error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(w.data, new(struct{})), &syntax) || strings.HasPrefix(syntax.Error(), "unexpected end") ||
		int(syntax.Offset) == len(w.data) && strings.HasPrefix(syntax.Error(), "invalid character ' '") { // the scanner ends its input with a space
		return cmp.Or(w.broken(), errors.New("the file ends inside the record that starts here; it may be cut short"))
	}
	at := max(int(syntax.Offset)-1, 0)
	where := ""
	if below := bytes.Count(w.data[:at], []byte("\n")); below > 0 {
		where = fmt.Sprintf(" on line %d", w.line+below)
	}
	if w.private || mayHoldMessages(w.data) {
		column := at - bytes.LastIndexByte(w.data[:at], '\n')
		return fmt.Errorf("the record that starts here is not valid JSON, at byte %d%s; mend or remove it", column, where)
	}
	return fmt.Errorf("the record that starts here is not valid JSON: %w, at %s%s; mend or remove it", syntax, excerpt(w.data[at:]), where)
}

func (b *builder) addJSON(r *record) error {
	switch {
	case b.chat != nil:
		return errMixedWithMessages
	case b.format == formatWEKA:
		return errors.New("a lone request follows WEKA conversations; keep one format in a trace")
	case b.format != "":
	case r.has.all(fieldChat | fieldParent), r.has.all(fieldChat) && r.nullParent:
		b.format = formatBailian
	case r.renamed.all(fieldInput):
		b.format = formatJSON
	default:
		b.format = formatMooncake
	}
	return b.add(r)
}

// addItem adds request i of a list, unless decoding it gave an error.
func (b *builder) addItem(item object, err error, i int, r record) error {
	if i == maxItems && !b.options.Method1 { // whose one name is too long for many more to fit
		return fmt.Errorf("one object holds more than %d requests, the limit; write one request a line", maxItems)
	}
	isChat := false
	if err == nil {
		isChat, err = b.addChatRecord(item, r.line)
	}
	if err == nil && !isChat {
		err = b.fill(item, &r)
	}
	if err == nil && !isChat {
		err = b.addJSON(&r)
	}
	if err != nil {
		return fmt.Errorf("request %d: %w", i+1, err)
	}
	return nil
}

// isRequest reports whether o has a prompt's length, under any name but WEKA's.
func (b *builder) isRequest(o object) bool {
	if b.options.Method1 {
		return o.get("inputlength") != nil
	}
	return (o.get("in") == nil || o.get("inputlength") != nil || b.naming.given.all(fieldInput)) && b.naming.hasInput(o.flat())
}

// isDocument tells a list of requests, which may come with their totals, from a request that holds some other list.
func (b *builder) isDocument(o object) bool {
	list := o.list()
	if list == nil || !b.isRequest(o) {
		return list != nil
	}
	item, _ := decodeObject(first(list)) // what is no object is no request
	return b.isRequest(item) || item.get("in") != nil || item.list() != nil
}

// fill copies into r the members of o that are fields of a request.
func (b *builder) fill(o object, r *record) error {
	if b.options.Method1 {
		return o.fill(r, fieldNamed)
	}
	o = o.flat()
	sources, err := b.choose(o)
	if err != nil {
		return err
	}
	for _, s := range sources {
		key, text := o[s.place].key, scalarText(o[s.place].value)
		if err = checkUnrounded(s.field, key, text); err != nil {
			return err
		}
		if r.named(s.meaning); s.field == fieldIDs {
			err = r.setIDs(text)
		} else {
			err = r.set(s.field, key, text)
		}
		if err != nil {
			return s.advise(err)
		}
		r.nullParent = r.nullParent || s.field == fieldParent && !r.has.all(fieldParent)
	}
	return nil
}

// list returns the requests inside o, or nil if o is a request itself.
func (o object) list() []byte {
	if o.get("inputlength") != nil || o.get("in") != nil {
		return nil
	}
	for _, name := range [...]string{"requests", "data", "records", "trace"} {
		if v := o.get(name); bytes.HasPrefix(v, []byte("[")) {
			return v
		}
	}
	return nil
}

// fill copies the members that field knows into r.
func (o object) fill(r *record, field func(string) fieldSet) error {
	var seen fieldSet
	for _, m := range o {
		f := field(m.folded)
		if f == 0 {
			continue
		}
		if seen.all(f) {
			return fmt.Errorf("%s is given twice; keep one", quote(m.key))
		}
		seen |= f
		var err error
		if f == fieldIDs {
			err = r.setIDs(scalarText(m.value))
		} else {
			err = r.set(f, m.key, scalarText(m.value))
		}
		if err != nil {
			return err
		}
	}
	r.nullParent = seen.all(fieldParent) && !r.has.all(fieldParent)
	return nil
}

// setIDs reads a JSON array of ids. Empty text leaves the field missing.
func (r *record) setIDs(text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	r.has |= fieldIDs
	if strings.Count(text, ",") >= maxIDs {
		return fmt.Errorf("the request has more than %d block ids, the limit; is this one request?", maxIDs)
	}
	list := []byte(text)
	if names, n := fastIDs(list, 0, r.names[:0]); n == len(text) {
		r.names = names
		return nil
	}
	if text[0] != '[' || !json.Valid(list) {
		return fmt.Errorf("hash_ids is %s; give a list such as [0, 1]", quote(text))
	}
	r.names = r.names[:0]
	for _, item := range items(list) {
		switch c := item[0]; {
		case c == '"' && len(item) > len(`""`):
			r.names = append(r.names, stringName(scalarText(item)))
		case c == '-' || c >= '0' && c <= '9':
			name, err := numberName(string(item))
			if err != nil {
				return err
			}
			r.names = append(r.names, name)
		default:
			return fmt.Errorf("hash_ids holds %s; an id is a whole number or a string", quote(string(item)))
		}
	}
	return nil
}
