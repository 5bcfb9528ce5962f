// Package wording puts a sentence beside each code that the judge gave.
//
// The judge's results are compared by their codes, so the tables of sentences are all that
// there is to change when a flag, a reason or a caveat should read better.
package wording

import (
	"fmt"
	"strings"
	"text/template"

	"github.com/pairsweep/pairsweep/rows"
)

// table holds a template for each code, under the kind of reason and the code's id.
type table map[string]string

func (t table) say(kind string, c rows.Code) string {
	text, known := t[kind+"."+c.ID]
	if known && !strings.Contains(text, "{{") {
		return text
	}
	var b strings.Builder
	parsed, err := template.New("").Option("missingkey=zero").Funcs(template.FuncMap{"pairs": pairs}).Parse(text)
	if !known || err != nil || parsed.Execute(&b, c.Values) != nil { // the code is better than nothing
		return fmt.Sprint(c.ID, " ", c.Values)
	}
	return b.String()
}

// pairs splits a value of the form "a=1, b=2".
func pairs(list string) (all []struct{ Name, Value string }) {
	for item := range strings.SplitSeq(list, ", ") {
		if name, value, ok := strings.Cut(item, "="); ok {
			all = append(all, struct{ Name, Value string }{name, value})
		}
	}
	return all
}

// Point words a point's reasons, in place of any sentences that it had.
func Point(p *rows.Point) { walkPoint(writer{current()}, p) }

// Void words the reason that a point is void.
func Void(c rows.Code) string { return current().say("void", c) }

// PointFlag words one of a point's flags. It returns "" for one that a point's figures already show.
func PointFlag(id string) string { return current()["point."+id] }

// Fleet words a fleet's notes and leads.
func Fleet(f *rows.Fleet) { walkFleet(writer{current()}, f) }

// Certificate words a certificate's flags, reasons and caveats.
func Certificate(c *rows.Certificate) { forArms(len(c.Arms)).certificate(c) }

// Flags words a list of a run's flags.
func Flags(list []rows.Flag) { current().flags("flag", list, nil) }

func (t table) certificate(c *rows.Certificate) {
	walkCertificate(writer{t}, c)
	c.AttemptsNote = t["attempts.note"]
	t.flags("flag", c.Flags, rows.Values{"findings": strings.Join(c.Parity.Findings, "; ")})
	for _, cell := range c.Cells {
		t.flags("cell", cell.Flags, nil)
	}
}

// flags words a list of flags. One with no values of its own may quote those of the run.
func (t table) flags(kind string, list []rows.Flag, ofRun rows.Values) {
	for i, f := range list {
		c := rows.Code{ID: f.ID, Values: ofRun}
		if f.Values != nil {
			c.Values = *f.Values
		}
		list[i].Text = t.say(kind, c)
	}
}

// writer is the visitor that writes each code's sentence.
type writer struct{ table }

func (w writer) one(kind string, text *string, c **rows.Code) {
	if *c == nil {
		return
	}
	*text = w.say(kind, **c)
	if values := (*c).Values; values["first_point"] != "" { // an arm's reason is that of one of its points
		*text = w.say("pooled", rows.Code{ID: kind, Values: rows.Values{
			"points_alike": values["points_alike"], "points": values["points"], "first_point": values["first_point"], "why": *text,
		}})
	}
}

func (w writer) list(kind string, texts *[]string, codes *[]rows.Code) {
	if len(*codes) > 0 {
		*texts = nil
	}
	for _, c := range *codes {
		*texts = append(*texts, w.say(kind, c))
	}
}
