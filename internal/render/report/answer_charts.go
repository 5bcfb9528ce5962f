package report

import (
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

// answerFigure draws each arm's knee, and then its margin over the baseline.
func (f Folder) answerFigure() page.Figure {
	c := f.Certificate
	unit := unitOfLoad(c)
	loads := page.Chart{Title: "Load sustained", X: page.Axis{Label: unit + atScale(c)}}
	margins := page.Chart{Title: "Against " + c.Arms[0].Name, X: page.Axis{Label: "less or more load than " + c.Arms[0].Name, Percent: true}}
	row := func(a rows.Arm, e estimate, value string) page.Row {
		return page.Row{Name: shownName(c, a), Value: value, Style: styleOf(c, a.Name), At: e.value, Lo: e.lo, Hi: e.hi}
	}
	for _, a := range ranked(c) {
		if knee, ok := kneeOf(a); ok {
			loads.Rows = append(loads.Rows, row(a, knee, withSpan(knee.asLoad(unit))))
		}
		if r, ok := ratioOf(c, a.Name); ok {
			margins.Rows = append(margins.Rows, row(a, r.change(), withSpan(r.asMargin())))
		} else if a.Name == c.Arms[0].Name && (c.KneeRatio != nil || len(c.Comparisons) > 0) {
			margins.Rows = append(margins.Rows, row(a, estimate{}, "baseline"))
		}
	}
	fig := page.Figure{Charts: []page.Chart{loads, margins}, Source: "certificate.json: arms[].knee, knee_ratio, comparisons"}
	bounded := func(r page.Row) bool { return r.Lo != nil }
	if slices.ContainsFunc(slices.Concat(loads.Rows, margins.Rows), bounded) {
		fig.Caption = fmt.Sprintf("Each black line is a %s.", f.interval())
	}
	if slices.ContainsFunc(margins.Rows, bounded) {
		fig.Caption += fmt.Sprintf(" Judge a difference by its margin, which is taken %[1]s by %[1]s: it is clear when its line does not reach 0%%.", roundName(c))
	}
	return fig
}

// answerSpeed is the tokens a second of a point's median answer.
func answerSpeed(p rows.Point) *float64 {
	if ms := p.TPOTMs.P50; ms != nil && *ms > 0 {
		return new(1000 / *ms)
	}
	return nil
}

const speedAxis = "Tokens/s for one user"

// tradeOff draws what each arm gives one user against what it gives all.
func (f Folder) tradeOff() section {
	c := f.Certificate
	if len(c.Arms) < 2 || !slices.ContainsFunc(c.Arms, func(a rows.Arm) bool { return a.Knee != nil }) {
		return section{}
	}
	chart := page.Chart{X: page.Axis{Label: "Output tokens/s in all", Include: []float64{0}}, Y: page.Axis{Label: speedAxis, Include: []float64{0}}}
	var atKnees []page.Series
	for style, a := range c.Arms {
		dots := page.Series{Style: style, Shape: page.Dots}
		for _, p := range steadyPoints(f.Run, a.Name) {
			if rate := completedRate(p); rate != nil && p.Tokens.Output != nil {
				dots.Points = plot(dots.Points, *rate*float64(*p.Tokens.Output)/float64(p.OK), answerSpeed(p))
			}
		}
		if k := a.Knee; k != nil && k.OutputTokensPerS != nil && k.UserTokensPerS != nil {
			atKnees = append(atKnees, page.Series{Label: a.Name, Style: style, Points: plot(nil, *k.OutputTokensPerS, k.UserTokensPerS)})
		} else {
			dots.Label = a.Name
		}
		chart.Series = append(chart.Series, dots)
	}
	chart.Series = append(chart.Series, atKnees...)
	return section{title: Label(c.Rehearsal) + "Speed for one user against throughput"}.with(page.Figure{
		Charts: []page.Chart{chart}, Source: "certificate.json: arms[].knee; " + rows.PointsFile + ": tpot_ms, achieved_qps, tokens",
		Caption: "Up and to the right is better. A large marker is an arm at its knee" + atScale(c) + ", and a small one is one of its points, within the SLO or not. " +
			"Speed is that of the median answer once it has begun, so it leaves out the wait for the first token.",
	})
}
