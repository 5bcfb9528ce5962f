// Package report renders rows for people. It concludes nothing: every figure is a stored field, or
// is said to be read between stored points. An unknown one is a dash or the word, never zero.
package report

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pairsweep/pairsweep/internal/plain"
	"github.com/pairsweep/pairsweep/internal/render/page"
)

// A long table has a dash for what is not known. A sentence, and a table that is read at a glance, have the word.
const unknown, unknownWord = "-", "unknown"

// section is one part of a report, in a form that each medium can render. Its
// text is raw: the renderer escapes it.
type section struct {
	title string
	// source names the file and field that the figures come from.
	source  string
	prose   []string
	bullets []string
	head    []string
	cells   [][]string
	// code is lines to be copied, such as commands.
	code []string
	// figures appear only on the HTML page, above the table.
	figures []page.Figure
}

func (s section) with(f page.Figure) section {
	s.figures = append(s.figures, f)
	return s
}

// without leaves out the columns that have nothing but a placeholder.
func (s section) without(placeholder string) section {
	for i := len(s.head) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(s.cells, func(row []string) bool { return row[i] != placeholder }) {
			s.head = slices.Delete(s.head, i, i+1)
			for n, row := range s.cells {
				s.cells[n] = slices.Delete(row, i, i+1)
			}
		}
	}
	return s
}

func (s section) empty() bool { return len(s.prose)+len(s.bullets)+len(s.cells)+len(s.code) == 0 }

func terminal(sections ...section) string {
	var b strings.Builder
	for _, s := range sections {
		if s.empty() {
			continue
		}
		if s.title != "" {
			fmt.Fprintln(&b, plain.Line(s.title))
		}
		if len(s.cells) > 0 {
			w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
			for _, row := range append([][]string{s.head}, s.cells...) {
				fmt.Fprintln(w, "  "+strings.TrimRight(join(row, plain.Line, "\t"), "\t"))
			}
			_ = w.Flush() // a strings.Builder cannot fail
		}
		for _, p := range s.prose {
			fmt.Fprintln(&b, plain.Line(p))
		}
		for _, item := range s.bullets {
			fmt.Fprintln(&b, "  - "+plain.Line(item))
		}
		for _, line := range s.code {
			fmt.Fprintln(&b, "  "+plain.Line(line))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func markdown(sections ...section) string {
	var b strings.Builder
	for _, s := range sections {
		if s.empty() {
			continue
		}
		if s.title != "" {
			fmt.Fprintf(&b, "## %s\n\n", plain.Markdown(s.title))
		}
		if len(s.cells) > 0 {
			fmt.Fprintf(&b, "| %s |\n|%s\n", join(s.head, plain.Markdown, " | "), strings.Repeat("---|", len(s.head)))
			for _, row := range s.cells {
				fmt.Fprintf(&b, "| %s |\n", join(row, plain.Markdown, " | "))
			}
			b.WriteByte('\n')
		}
		for _, p := range s.prose {
			fmt.Fprintf(&b, "%s\n\n", plain.Markdown(p))
		}
		if len(s.bullets) > 0 {
			fmt.Fprintf(&b, "- %s\n\n", join(s.bullets, plain.Markdown, "\n- "))
		}
		if len(s.code) > 0 { // indented, since no text can close an indent as it could a fence
			fmt.Fprintf(&b, "    %s\n\n", join(s.code, plain.Line, "\n    "))
		}
		if s.source != "" {
			fmt.Fprintf(&b, "Source: `%s`\n\n", s.source)
		}
	}
	return b.String()
}

func html(sections ...section) []page.Section {
	parts := make([]page.Section, len(sections))
	for i, s := range sections {
		parts[i] = page.Section{Title: s.title, Figures: s.figures, Head: s.head, Rows: s.cells, Prose: s.prose, Bullets: s.bullets, Code: s.code, Source: s.source}
	}
	return parts
}

func join(cells []string, escape func(string) string, separator string) string {
	escaped := make([]string, len(cells))
	for i, c := range cells {
		escaped[i] = escape(c)
	}
	return strings.Join(escaped, separator)
}

// show formats a value that may be unknown.
func show[T any](format string, v *T) string {
	if v == nil {
		return unknown
	}
	return fmt.Sprintf(format, *v)
}

func percent(share *float64) string {
	if share == nil {
		return unknown
	}
	return fmt.Sprintf("%.2f%%", 100**share)
}

// figure keeps about four digits, and never uses an exponent.
func figure(v *float64) string {
	if v == nil {
		return unknown
	}
	return fmt.Sprintf("%.*f", decimalsOf(*v), *v)
}

func decimalsOf(v float64) int {
	decimals := 3
	for limit := 10.0; v >= limit && decimals > 0; limit *= 10 {
		decimals--
	}
	return decimals
}

// known is figure with the word in place of the dash.
func known(v *float64) string {
	if v == nil {
		return unknownWord
	}
	return figure(v)
}

func yesNo(b *bool) string {
	switch {
	case b == nil:
		return unknown
	case *b:
		return "yes"
	}
	return "no"
}

// Duration words a time to the precision that a forecast deserves.
func Duration(d time.Duration) string {
	switch minutes := int(d.Round(time.Minute).Minutes()); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case minutes < 120:
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%.1f h", d.Hours())
}

// Table is a titled table for a terminal, for a command whose figures are not rows.
type Table struct {
	Title string
	Head  []string
	Rows  [][]string
	// Note follows the table.
	Note string
}

func (t Table) String() string {
	return terminal(section{title: t.Title, head: t.Head, cells: t.Rows, prose: []string{t.Note}})
}

// Figure formats a cell of a Table.
func Figure(v *float64) string { return figure(v) }
