package report

import (
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

// opening is what a reader sees first, in every medium.
type opening struct {
	// lead is the answer. verify holds it to the certificate, in this layout and in any other.
	lead string
	// sentences spell it out.
	sentences []string
	// glance is the answer as charts, and as a table where there are several arms.
	glance section
	// cautions are the flags and the conditions.
	cautions []string
	// technical is the headline with every verdict and flag. It is empty where that is the lead.
	technical string
}

// technicalMark opens the technical line. verify finds the line by it.
const technicalMark = "In one line: "

func finished(c rows.Certificate) bool { return c.Refused == nil && c.Halted == nil }

func (f Folder) opening() opening {
	c := f.Certificate
	var o opening
	if finished(c) {
		o = viewOf(c).opening(f)
		o.sentences = append(o.sentences, notes(c)...)
	}
	if o.lead == "" {
		o.lead = headline(c)
	} else {
		o.lead, o.technical = labelled(c, answersWarning(c)+o.lead), technicalMark+headline(c)
	}
	if o.cautions = cautions(c); len(f.Seconds) > 0 {
		o.cautions = append(o.cautions, "This is the first reading. The protocol was amended after the data, and a second reading follows it.")
	}
	return o
}

// plainWords is the answer for someone who reads no further.
func (o opening) plainWords() []section {
	return []section{{prose: append([]string{o.lead}, o.sentences...)}, o.glance}
}

func (o opening) technicalLine() section {
	if o.technical == "" {
		return section{}
	}
	return section{prose: []string{o.technical}}
}

func (o opening) sections() []section {
	return append(o.plainWords(), section{bullets: o.cautions}, o.technicalLine())
}

func answersWarning(c rows.Certificate) string {
	if slices.ContainsFunc(c.Flags, func(f rows.Flag) bool { return f.ID == "answers_differ" }) {
		return "The arms do not answer alike (answers_differ), so they may not be doing the same job. "
	}
	return ""
}
