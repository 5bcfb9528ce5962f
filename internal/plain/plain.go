// Package plain keeps text from protocols, traces and engines as text: it must
// not move a terminal's cursor, open a Markdown link or forge a line.
package plain

import (
	"strconv"
	"strings"
	"unicode"
)

// Line returns s for a terminal, on one line. Control and invisible formatting
// characters are spelled out as Go escapes.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
			continue
		}
		b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
	}
	return b.String()
}

// Lines is Line for text whose line breaks are meant.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// Markdown returns s for use inside a Markdown paragraph or table cell.
func Markdown(s string) string {
	var b strings.Builder
	runes := []rune(Line(s))
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	for i, r := range runes {
		inWord := r == '_' && word(i-1) && word(i+1) // snake_case is never emphasis
		if strings.ContainsRune("\\`*_[]<>|#&~$", r) && !inWord {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Shell quotes s as one word of a POSIX shell, for commands that a user will copy.
func Shell(s string) string {
	unsafe := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=,@%+", r)
	}
	if s != "" && !strings.ContainsFunc(s, unsafe) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// CSV returns s for a cell that a spreadsheet must not run as a formula.
func CSV(s string) string {
	s = Line(s)
	if text := strings.TrimSpace(s); text != "" && strings.ContainsRune("=+-@", rune(text[0])) {
		return "'" + s
	}
	return s
}
