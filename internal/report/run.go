package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/page"
	"github.com/pairsweep/pairsweep/internal/plain"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Summary renders a run for a terminal. The result comes last, where the eye rests.
func Summary(c rows.Certificate, run rows.Run) string {
	var sections []section
	if len(run.Points) > 0 {
		sections = append(armPoints(c, run), knees(c), hitRates(c), doesNotProve(c))
	}
	failed := slices.DeleteFunc(slices.Clone(c.Gates), func(g rows.Gate) bool { return !g.Blocks() })
	return terminal(append(sections, gates(failed), attempts(c), Verdicts(c).section(), result(c))...) + c.Receipt() + "\n"
}

// body is the sections that RESULTS.md and report.html share.
func (f Folder) body() []section {
	c, run := f.Certificate, f.Run
	return slices.Concat(
		[]section{Verdicts(c).section(), knees(c), hitRates(c), audit(c)},
		cellSections(c, run), fleetSections(c, run), armPoints(c, run),
		[]section{engines(c), energy(run), gates(c.Gates), attempts(c), doesNotProve(c), {title: "Receipt", code: []string{c.Receipt()}}},
	)
}

// Results renders RESULTS.md.
func (f Folder) Results() string {
	c := f.Certificate
	return fmt.Sprintf("# %s%s\n\n%s%s", Label(c.Rehearsal), plain.Markdown(c.Name), markdown(result(c)), markdown(f.body()...))
}

// Page renders report.html.
func (f Folder) Page() ([]byte, error) {
	c := f.Certificate
	return page.Page{Title: Label(c.Rehearsal) + c.Name, Lead: Headline(c), Warnings: result(c).bullets, Sections: html(f.body()...)}.HTML()
}

// Headline is the result in one sentence.
func Headline(c rows.Certificate) string {
	a, b := c.Arms[0].Name, c.Arms[1].Name
	var text string
	switch r := c.KneeRatio; {
	case c.Refused != nil:
		text = fmt.Sprintf("The run was refused: %s.", strings.TrimSuffix(string(*c.Refused), "."))
	case c.Halted != nil:
		text = fmt.Sprintf("The run stopped early, and has no ratio or verdict: %s.", strings.TrimSuffix(string(*c.Halted), "."))
	case c.Bench == prereg.BenchHitRate:
		text = fmt.Sprintf("%s hit %s of its prompt tokens, against the oracle's %s and a ceiling of %s: %s.",
			b, percent(c.Arms[1].Cache.HitRate), percent(c.Arms[1].Cache.OracleHitRate), percent(c.Arms[1].Cache.Ceiling), c.Reconciliation)
	case r == nil && c.KneeRatioBound != nil:
		text = fmt.Sprintf("No knee ratio: %s. In every pair, %s over %s lay %s.", *c.KneeRatioReason, b, a, within(*c.KneeRatioBound))
	case r == nil:
		text = fmt.Sprintf("No knee ratio: %s.", *c.KneeRatioReason)
	case r.Lo == nil:
		text = fmt.Sprintf("Knee ratio, %s over %s: %.3f, with no interval (%d of the 3 pairs that one needs).", b, a, r.Estimate, r.Pairs)
	default:
		text = fmt.Sprintf("Knee ratio, %s over %s: %.3f (%.4g%% interval %s, %d pairs).",
			b, a, r.Estimate, 100*r.Confidence, strings.Replace(rows.Bracket{Lo: r.Lo, Hi: r.Hi}.Span(), "..", " to ", 1), r.Pairs)
	}
	if c.Exploratory && !c.Rehearsal {
		text = "Exploratory, with no seal. " + text
	}
	return Label(c.Rehearsal) + text
}

func within(b rows.Bracket) string {
	lo, hi, _ := strings.Cut(b.Span(), "..")
	switch {
	case hi == "":
		return "above " + lo
	case lo == "":
		return "below " + hi
	}
	return "between " + lo + " and " + hi
}

func result(c rows.Certificate) section {
	s := section{prose: []string{Headline(c)}}
	for _, f := range c.Flags {
		s.bullets = append(s.bullets, "Flag "+f.ID+": "+f.Text)
	}
	return s
}

// Reading is a titled list of verdicts.
type Reading struct {
	Title    string
	Verdicts []rows.Verdict
}

// Verdicts returns a certificate's own reading.
func Verdicts(c rows.Certificate) Reading {
	return Reading{Label(c.Rehearsal) + "Verdicts", c.Verdicts}
}

func (r Reading) section() section {
	s := section{title: r.Title, source: "certificate.json: verdicts", head: []string{"rule", "verdict", "what it read"}}
	for _, v := range r.Verdicts {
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
		s.cells = append(s.cells, []string{v.ID, v.Word(), strings.Join(notes, "; ")})
	}
	return s
}

func armPoints(c rows.Certificate, run rows.Run) []section {
	var sections []section
	for _, arm := range c.Arms {
		sections = append(sections, pointsOf(arm.Name, run.Standing().Points, c.Rehearsal))
	}
	return sections
}

func knees(c rows.Certificate) section {
	if c.Bench != prereg.BenchSweep {
		return section{}
	}
	a, b := c.Arms[0], c.Arms[1]
	s := section{
		title: Label(c.Rehearsal) + "Knees, in requests/s: highest pass to lowest fail", source: "certificate.json: arms[].knees, pairs",
		head: []string{"pair", "first", a.Name, "in overload", b.Name, "in overload", "ratio"},
	}
	knee := func(k rows.Knee) string {
		switch k.State {
		case rows.KneeFound:
			return figure(k.Lo) + " to " + figure(k.Hi)
		case rows.KneeAtLeast:
			return k.State + " " + figure(k.Lo)
		case rows.KneeBelow:
			return k.State + " " + figure(k.Hi)
		}
		return k.State
	}
	for i, p := range c.Pairs {
		s.cells = append(s.cells, []string{
			fmt.Sprint(p.Pair), p.First, knee(a.Knees[i]), figure(a.Knees[i].OverloadQPS), knee(b.Knees[i]), figure(b.Knees[i].OverloadQPS), show("%.3f", p.Ratio),
		})
	}
	return s
}

func hitRates(c rows.Certificate) section {
	s := section{
		title: Label(c.Rehearsal) + "Hit rates, over the points in which every request completed", source: "certificate.json: arms[].cache",
		head: []string{"arm", "cache", "engine", "oracle", "ceiling", "control", "reading"},
	}
	for _, a := range c.Arms {
		s.cells = append(s.cells, []string{
			a.Name, a.PrefixCache, percent(a.Cache.HitRate), percent(a.Cache.OracleHitRate), percent(a.Cache.Ceiling), show("%s", a.Control), a.Cache.Reconciliation,
		})
		if a.Cache.Why != "" {
			s.bullets = append(s.bullets, a.Name+": "+a.Cache.Why)
		}
	}
	return s
}

func attempts(c rows.Certificate) section {
	s := section{title: "Earlier attempts under this seal", source: "certificate.json: attempts", head: []string{"run", "ended"}}
	for _, a := range c.Attempts {
		s.cells, s.prose = append(s.cells, []string{a.RunID, a.Ended}), []string{c.AttemptsNote}
	}
	return s
}

func doesNotProve(c rows.Certificate) section {
	return section{title: "This does not prove", source: "certificate.json: does_not_prove", bullets: c.DoesNotProve}
}
