package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"
)

// The functions here take valid JSON apart without copying it. encoding/json copies a value
// at each level, which on a long and deeply nested line would take many times its size.

// A nesting follows brackets and strings, to find where a value ends.
type nesting struct {
	depth             int
	inString, escaped bool
}

// end returns the place after the string, array or object, or -1 if it goes on past data.
func (n *nesting) end(data []byte) int {
	for i := 0; i < len(data); i++ {
		for n.inString && !n.escaped && i < len(data)-1 && data[i] != '"' && data[i] != '\\' { // most of a recorded message
			i++
		}
		switch c := data[i]; {
		case n.escaped:
			n.escaped = false
			continue
		case n.inString:
			n.escaped, n.inString = c == '\\', c != '"'
		case c == '"':
			n.inString = true
		case c == '{' || c == '[':
			n.depth++
		case c == '}' || c == ']':
			n.depth--
		}
		if n.depth == 0 && !n.inString {
			return i + 1
		}
	}
	return -1
}

// A cursor is the unread part of an array or object.
type cursor []byte

func inside(value []byte) cursor { return value[1 : len(value)-1] }

// next returns an item, or in an object a key and a value by turns. At the end it returns nil.
func (c *cursor) next() []byte {
	const between = " \t\r\n,:"
	rest := bytes.TrimLeft(*c, between)
	if len(rest) == 0 {
		return nil
	}
	var end int
	if first := rest[0]; first == '"' || first == '[' || first == '{' {
		end = new(nesting).end(rest)
	} else if end = bytes.IndexAny(rest, between); end < 0 {
		end = len(rest)
	}
	*c = rest[end:]
	return rest[:end]
}

// items numbers the items of an array from 0.
func items(array []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		c := inside(array)
		for i := 0; ; i++ {
			if item := c.next(); item == nil || !yield(i, item) {
				return
			}
		}
	}
}

// first returns an array's first item or an object's first key.
func first(value []byte) []byte {
	c := inside(value)
	return c.next()
}

// An object keeps its members in order, and keeps repeated keys so that they
// can be refused.
type object []member

type member struct {
	key, folded string
	value       []byte
}

func decodeObject(value []byte) (object, error) {
	if byteAt(value, 0) != '{' {
		return nil, errors.New("it is not an object")
	}
	var o object
	for c := inside(value); len(o) <= maxKeys; {
		quoted := c.next()
		if quoted == nil {
			return o, nil
		}
		key := scalarText(quoted)
		o = append(o, member{key, fold(key), c.next()})
	}
	return nil, fmt.Errorf("an object has more than %d keys, the limit; write one request a line", maxKeys)
}

func (o object) get(folded string) []byte {
	for _, m := range o {
		if m.folded == folded {
			return m.value
		}
	}
	return nil
}

// flat adds the members of nested objects, under keys such as usage.prompt_tokens.
func (o object) flat() object {
	const longestKey, deepest = 200, 4
	from := 0
	for range deepest {
		level := o[from:len(o):len(o)]
		from = len(o)
		for _, m := range level {
			if m.value[0] != '{' || len(m.key) > longestKey || len(o) > maxKeys {
				continue
			}
			inner, _ := decodeObject(m.value) // one with too many keys holds data, and no field of a request
			for _, in := range inner {
				if len(in.key) <= longestKey {
					o = append(o, member{m.key + "." + in.key, m.folded + in.folded, in.value})
				}
			}
		}
	}
	return o
}

// scalarText returns a string's content, nothing for null, and any other value
// as it is written.
func scalarText(value []byte) string {
	switch first := byteAt(value, 0); {
	case first == 'n':
		return ""
	case first != '"':
		return string(value)
	case bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value):
		return string(inside(value))
	}
	var s string
	_ = json.Unmarshal(value, &s) // it is valid
	return s
}
