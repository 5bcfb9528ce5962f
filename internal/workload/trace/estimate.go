package trace

import (
	"unicode"
	"unicode/utf8"

	"github.com/pairsweep/pairsweep/internal/workload/messages"
)

// textBlockTokens is the block size of recorded messages, and vLLM's usual one.
const textBlockTokens = 16

// An estimate cuts a prompt into pieces about as long as a modern tokenizer's, and names each whole block
// of them by a hash of its text. Digests hold the answer lengths that it gives, so it must never change.
type estimate struct {
	tokens int
	hash   uint64   // of the block in hand
	names  []uint64 // of the whole blocks that the tree does not have yet
}

func (e *estimate) token(text string) {
	const prime = 1099511628211 // FNV's
	h := e.hash
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * prime
	}
	h = (h ^ 0x100) * prime
	e.hash = h ^ h>>29
	if e.tokens++; e.tokens%textBlockTokens == 0 {
		e.names, e.hash = append(e.names, e.hash), 0
	}
}

func (e *estimate) text(text string) {
	for text != "" {
		n := pieceLength(text)
		e.token(text[:n])
		text = text[n:]
	}
}

// open and closeMessage stand for what a template puts around a message.
func (e *estimate) open(role string) {
	e.token("\x00open")
	e.token(role)
	e.token("\n")
}

func (e *estimate) closeMessage() {
	e.token("\x00close")
	e.token("\n")
}

// body adds what a message says, and returns how many tokens that is.
func (e *estimate) body(m messages.Message) int {
	before := e.tokens
	if m.Reasoning != "" {
		e.token("\x00think")
		e.text(m.Reasoning)
		e.token("\x00thought")
	}
	e.text(m.Content)
	for _, call := range m.ToolCalls {
		e.token("\x00call")
		e.text(`{"name": "` + call.Name + `", "arguments": `)
		e.text(call.Arguments)
		e.token("\x00called")
	}
	return e.tokens - before
}

func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return c-'0' < 10 }
func isBlank(c byte) bool  { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }
func isMark(c byte) bool   { return c < utf8.RuneSelf && !isLetter(c) && !isDigit(c) && !isBlank(c) }

// stretch returns the end of at most so many bytes of a kind, from a place in text.
func stretch(text string, from, most int, kind func(byte) bool) int {
	end := from
	for end < len(text) && end-from < most && kind(text[end]) {
		end++
	}
	return end
}

// pieceLength returns the bytes in the first token of text, which is not empty.
func pieceLength(text string) int {
	lead := 0 // a word takes the space or the mark before it, and marks take a space
	if len(text) > 1 && (text[0] == ' ' && !isBlank(text[1]) && !isDigit(text[1]) || isMark(text[0]) && isLetter(text[1])) {
		lead = 1
	}
	switch c := text[lead]; {
	case isUpper(c) && lead+1 < len(text) && isUpper(text[lead+1]):
		return stretch(text, lead, 4, isUpper)
	case isLetter(c) && text[0] == ' ':
		return stretch(text, lead+1, 10, isLower)
	case isLetter(c):
		return stretch(text, lead+1, 6, isLower)
	case isDigit(c):
		return stretch(text, 0, 3, isDigit)
	case isBlank(c):
		end := stretch(text, 0, 32, func(next byte) bool { return isBlank(next) && (next == ' ') == (c == ' ') })
		if c == ' ' && end > 1 && end < len(text) {
			end-- // the last space goes with what follows
		}
		return end
	case isMark(c):
		end := stretch(text, lead, 16, func(next byte) bool { return next == c }) // a rule of dashes
		return stretch(text, max(end, stretch(text, lead, 3, isMark)), 2, func(next byte) bool { return next == '\n' })
	}
	return lead + foreignLength(text[lead:])
}

// foreignLength is pieceLength outside ASCII: a token for each character of the scripts of East
// Asia and for each symbol, and one for up to three letters of an alphabet.
func foreignLength(text string) int {
	const eastAsian = 0x2e80
	end := 0
	for range 3 {
		r, n := utf8.DecodeRuneInString(text[end:])
		if r >= eastAsian || !unicode.IsLetter(r) && !unicode.IsMark(r) {
			if end == 0 {
				return n
			}
			break
		}
		end += n
	}
	return end
}
