package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/plain"
	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

// Summary renders a run for a terminal. The lead comes again at the end, where the eye rests.
func (f Folder) Summary() string {
	c, o := f.Certificate, f.opening()
	var sections []section
	if len(f.Run.Points) > 0 {
		sections = slices.Concat(o.plainWords(), viewOf(c).summary(c, f.Run), []section{cards(c), doesNotProve(c)})
	}
	failed := slices.DeleteFunc(slices.Clone(c.Gates), func(g rows.Gate) bool { return !g.Blocks() })
	sections = append(sections, gates(failed), attempts(c), verdicts(c), section{prose: []string{o.lead}, bullets: o.cautions}, o.technicalLine())
	return terminal(sections...) + c.Receipt() + "\n"
}

// body is the sections that RESULTS.md and report.html share. knee has only a figure, and so shows only on the page.
func (f Folder) body(knee section) []section {
	c, run := f.Certificate, f.Run
	findings, detail := viewOf(c).body(f, knee)
	return slices.Concat(
		f.readings(), findings, fleetSections(c), []section{answerComparisons(c), cards(c), doesNotProve(c), energy(c, run).with(f.powerFigure()), upsLoad(c, run), audit(c)}, detail,
		[]section{engines(c), gates(c.Gates), amendments(f.Amendments), attempts(c), commands()},
	)
}

func commands() section {
	return section{
		title: "To verify and to repeat",
		prose: []string{
			"Run these in the folder above rows/. Add --trace to verify the schedules too. To repeat the run, first put " +
				"your own values in place of any that begin with private- in the copy.",
		},
		code: []string{"pairsweep verify rows", "cp rows/protocol.yaml again.yaml && pairsweep run again.yaml --out again"},
	}
}

// slo words the limits that a knee depends on. A shared-prompt bench is held to none.
func (f Folder) slo() string {
	if !viewOf(f.Certificate).heldToSLO() {
		return ""
	}
	slo := f.Protocol.SLO
	text := fmt.Sprintf("p%g within %s to the first token", slo.Percentile, slo.TTFT)
	if slo.TPOT > 0 {
		text += fmt.Sprintf(", %s an output token", slo.TPOT)
	}
	if slo.Stall > 0 {
		text += fmt.Sprintf(", %s between two tokens", slo.Stall)
	}
	if slo.E2E > 0 {
		text += fmt.Sprintf(", %s end to end", slo.E2E)
	}
	return text
}

// Results renders RESULTS.md.
func (f Folder) Results() string {
	c, o := f.Certificate, f.opening()
	var terms section
	if c.Claim != "" {
		terms.prose = append(terms.prose, "Claim under test: "+c.Claim)
	}
	if slo := f.slo(); slo != "" {
		terms.prose = append(terms.prose, "SLO: "+slo+".")
	}
	sections := append(o.sections(), terms, section{title: "Receipt", code: []string{c.Receipt()}})
	return fmt.Sprintf("# %s%s\n\n%s", Label(c.Rehearsal), plain.Markdown(c.Name), markdown(append(sections, f.body(section{})...)...))
}

// Page renders report.html.
func (f Folder) Page() ([]byte, error) {
	c, o := f.Certificate, f.opening()
	knee, err := f.kneeSection()
	if err != nil {
		return nil, err
	}
	p := page.Page{
		Title: Label(c.Rehearsal) + c.Name, Lead: o.lead, Summary: o.sentences, Warnings: o.cautions,
		Answer: html(o.glance)[0], Technical: o.technical, Receipt: c.Receipt(), Sections: html(f.body(knee)...),
		Facts: slices.DeleteFunc([]page.Fact{
			{Name: "Claim under test", Value: c.Claim}, {Name: "SLO", Value: f.slo()}, {Name: "Run", Value: c.RunID},
			{Name: "Time at work", Value: Duration(time.Duration(c.Hours * float64(time.Hour)))},
			{Name: "Cost", Value: show("$%.2f", c.CostUSD)}, {Name: "Seal", Value: *cmp.Or(c.SealSHA256, new("none"))},
		}, func(fact page.Fact) bool { return fact.Value == "" || fact.Value == unknown }),
		Footer: fmt.Sprintf("Written from the rows by pairsweep %s, under %s.", c.ToolVersion, c.Method),
	}
	if c.Rehearsal {
		p.Banner = rows.Rehearsal + ": simulated, not measured"
	}
	return p.HTML()
}

func hitRates(c rows.Certificate) section {
	s := section{
		title: Label(c.Rehearsal) + "Hit rates, over the points in which every request completed", source: "certificate.json: arms[].cache",
		head:  []string{"arm", "cache", "engine", "oracle", "ceiling", "control", "reading"},
		prose: []string{"Engine is what it reported, oracle what a model of its cache predicts, and ceiling the most that the prompts allow. Control checks that an arm with no reuse had no hits."},
	}
	if recorded(c.Workload) {
		s.head[3], s.head[4] = "oracle, estimated", "ceiling, estimated"
	}
	arms := map[string][]string{} // by the reason that they share
	for _, a := range c.Arms {
		reading := a.Cache.Reconciliation
		if reading == rows.NotReported && a.Cache.HitRate != nil { // it is the oracle that has no figure
			reading = "not compared"
		}
		s.cells = append(s.cells, []string{
			a.Name, cmp.Or(a.PrefixCache, "not stated"), percent(a.Cache.HitRate), percent(a.Cache.OracleHitRate), percent(a.Cache.Ceiling), show("%s", a.Control), reading,
		})
		if why := a.Cache.Why; why != "" {
			if arms[why] = append(arms[why], a.Name); len(arms[why]) == 1 {
				s.bullets = append(s.bullets, why)
			}
		}
	}
	for i, why := range s.bullets {
		s.bullets[i] = listed(arms[why], "and") + ": " + why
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
