package trace

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// A fastParser reads the lines that programs write: a flat object on one line,
// with plain numbers and strings and a list of integer ids. It never reports an
// error. It declines whatever else it meets and the general parser takes over,
// so the two must agree on every line that this one accepts.
type fastParser struct {
	fields map[string]fieldSet // keys as spelled
	// naming is nil under the first method.
	naming *naming
}

// fieldOther marks a key that is left to the general parser.
const fieldOther = ^fieldSet(0)

// parse fills r from the object that starts data and returns its length, or 0.
func (p *fastParser) parse(data []byte, r *record) int {
	var seen fieldSet
	for i := 1; ; i++ {
		i = skipSpaces(data, i)
		end := plainString(data, i)
		if end < 0 {
			return 0
		}
		f := p.field(data[i+1 : end-1])
		if i = skipSpaces(data, end); f == fieldOther || seen&f != 0 || byteAt(data, i) != ':' {
			return 0
		}
		seen |= f
		if i = fastValue(data, skipSpaces(data, i+1), f, r); i < 0 {
			return 0
		}
		i = skipSpaces(data, i)
		if c := byteAt(data, i); c == '}' {
			r.has = seen
			return i + 1
		} else if c != ',' {
			return 0
		}
	}
}

func (p *fastParser) field(key []byte) fieldSet {
	f, ok := p.fields[string(key)]
	if !ok {
		folded := fold(string(key))
		f = fieldNamed(folded)
		if n := p.naming; n != nil {
			if folded == "delay" {
				f = fieldDelay
			}
			if n.of(folded) != (meaning{field: f}) || n.given&f != 0 {
				f = fieldOther
			}
		}
		if len(p.fields) < 100 {
			p.fields[string(key)] = f
		}
	}
	return f
}

// fastValue stores the value at data[i] and returns its end. It and the
// functions below return -1 to decline.
func fastValue(data []byte, i int, f fieldSet, r *record) int {
	if f == fieldIDs {
		r.names, i = fastIDs(data, i, r.names)
		return i
	}
	if f == 0 && byteAt(data, i) == '"' {
		return plainString(data, i)
	}
	v, end := fastInteger(data, i)
	if end < 0 {
		return -1
	}
	if f == fieldTime && byteAt(data, end) != '.' && data[i] != '-' {
		r.at.value = float64(v)
		return end
	}
	switch f {
	case 0, fieldDelay, fieldTime:
		if byteAt(data, end) == '.' {
			if end++; byteAt(data, end)-'0' > 9 {
				return -1
			}
			for byteAt(data, end)-'0' <= 9 {
				end++
			}
		}
		if f == fieldTime {
			r.at.value, _ = strconv.ParseFloat(string(data[i:end]), 64) // checked above
		}
		if f == fieldDelay {
			r.think = parseWait(string(data[i:end]), time.Millisecond)
		}
	case fieldSession:
		r.session = v
	case fieldChat:
		r.chat = v
	case fieldParent:
		r.parent = v
	default:
		if v > maxTokens || data[i] == '-' {
			return -1
		}
		switch f {
		case fieldInput:
			r.input = int(v)
		case fieldOutput:
			r.output = int(v)
		default:
			r.blockTokens = int(v)
		}
	}
	return end
}

func fastIDs(data []byte, i int, names []uint64) ([]uint64, int) {
	if byteAt(data, i) != '[' {
		return names, -1
	}
	if i = skipSpaces(data, i+1); byteAt(data, i) == ']' {
		return names, i + 1
	}
	for {
		// Ids are most of a trace's bytes, so the usual kind is read in place.
		name, start := uint64(0), i
		for ; i < len(data) && data[i]-'0' <= 9; i++ {
			name = name*10 + uint64(data[i]-'0')
		}
		if i == start || i-start >= 19 || data[start] == '0' {
			if name, i = fastInteger(data, start); i < 0 {
				return names, -1
			}
		}
		if len(names) == maxIDs {
			return names, -1
		}
		names = append(names, name)
		switch byteAt(data, i) {
		case ',':
			i = skipSpaces(data, i+1)
		case ']':
			return names, i + 1
		default:
			return names, -1
		}
	}
}

// fastInteger reads a JSON integer that fits 64 bits, signed or not.
func fastInteger(data []byte, i int) (v uint64, end int) {
	negative := byteAt(data, i) == '-'
	if negative {
		i++
	}
	for end = i; end < len(data) && data[end]-'0' <= 9; end++ {
		v = v*10 + uint64(data[end]-'0')
	}
	const largest = "18446744073709551615"
	switch n := end - i; {
	case n == 0, n > 1 && data[i] == '0', n > len(largest), n == len(largest) && bytes.Compare(data[i:end], []byte(largest)) > 0:
		return 0, -1
	case !negative:
		return v, end
	case v == 0 || v > -math.MinInt64:
		return 0, -1
	}
	return -v, end
}

// plainString returns the end of a string of printable ASCII with no escapes.
func plainString(data []byte, i int) int {
	if byteAt(data, i) != '"' {
		return -1
	}
	for i++; i < len(data) && data[i] >= ' ' && data[i] <= '~' && data[i] != '\\'; i++ {
		if data[i] == '"' {
			return i + 1
		}
	}
	return -1
}

func skipSpaces(data []byte, i int) int {
	for i < len(data) && data[i] == ' ' {
		i++
	}
	return i
}

func byteAt(data []byte, i int) byte {
	if i < len(data) {
		return data[i]
	}
	return 0
}
