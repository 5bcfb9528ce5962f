package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Second is the run judged again under an amendment that came after it.
type Second struct {
	Amendment   prereg.Amendment `json:"amendment"`
	Certificate rows.Certificate `json:"certificate"`
}

// readings gives the first reading, and each second one beside it.
func (f Folder) readings() []section {
	first := verdicts(f.Certificate)
	if len(f.Seconds) > 0 {
		first.title = Label(f.Certificate.Rehearsal) + "First reading, as registered"
	}
	sections := []section{first}
	for _, second := range f.Seconds {
		a, c := second.Amendment, second.Certificate
		s := verdicts(c)
		s.title = fmt.Sprintf("%sSecond reading, under amendment %d, made after the data", Label(c.Rehearsal), a.Number)
		s.source = fmt.Sprintf("amendment-%02d.yaml, applied to the stored rows", a.Number)
		s.prose, s.bullets = []string{"Reason: " + a.Reason, headline(c)}, slices.Concat(cautions(c), changes(a))
		sections = append(sections, s)
	}
	return sections
}

func changes(a prereg.Amendment) (lines []string) {
	for _, d := range a.Differences {
		lines = append(lines, "Changed "+d.String())
	}
	for _, id := range a.Flagged {
		lines = append(lines, "Flagged "+id+" as an instrument gap")
	}
	return lines
}

func amendments(list []prereg.Amendment) section {
	s := section{title: "Amendments in force", source: "amendment-NN.yaml", head: []string{"number", "made", "reason", "changes"}}
	for _, a := range list {
		made := "before the data"
		if a.AfterData {
			made = "after an earlier run's data"
		}
		s.cells = append(s.cells, []string{fmt.Sprint(a.Number), made, a.Reason, strings.Join(changes(a), "; ")})
	}
	return s
}

func verdicts(c rows.Certificate) section {
	s := section{title: Label(c.Rehearsal) + "Verdicts", source: "certificate.json: verdicts", head: []string{"rule", "verdict", "what it read"}}
	for _, v := range c.Verdicts {
		var notes []string
		for _, name := range slices.Sorted(maps.Keys(v.Values)) {
			switch value := v.Values[name].(type) {
			case nil:
				notes = append(notes, name+" is unknown")
			case float64:
				notes = append(notes, fmt.Sprintf("%s = %.6g", name, value))
			default:
				notes = append(notes, fmt.Sprintf("%s = %v", name, value))
			}
		}
		for _, note := range [][2]string{{"", v.Reason}, {"authorises ", v.Authorises}, {"instrument gap: ", v.InstrumentGap}} {
			if note[1] != "" {
				notes = append(notes, note[0]+note[1])
			}
		}
		s.cells, s.bullets = append(s.cells, []string{v.ID, v.Word(), strings.Join(notes, "; ")}), comparisonFlags(c)
	}
	return s
}

// Readings renders a run's result and its readings for a terminal.
func (f Folder) Readings() string {
	return terminal(append(f.opening().sections(), f.readings()...)...)
}

// List renders a titled list for a terminal.
func List(title string, items []string) string {
	return terminal(section{title: title, bullets: items})
}

// Amendment renders an amendment for a terminal.
func Amendment(a prereg.Amendment) string {
	made := "before"
	if a.AfterData {
		made = "after"
	}
	return terminal(section{title: fmt.Sprintf("Amendment %d, made %s the data: %s", a.Number, made, a.Reason), bullets: changes(a)})
}

// Cautions renders for a terminal what today's rules say of a run that an earlier method judged.
func Cautions(method string, list []rows.Flag) string {
	s := section{title: "The verdict stands, by " + method + ". Today's rules add these cautions"}
	for _, f := range list {
		s.bullets = append(s.bullets, f.ID+": "+f.Text)
	}
	return terminal(s)
}
