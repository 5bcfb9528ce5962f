package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

const usersAxis = "Users"

// cliffs draws each arm's measured hit rate on the oracle's curve for its cache.
func (f Folder) cliffs() section {
	c := f.Certificate
	if unitOfLoad(c) != rows.UnitUsers {
		return section{}
	}
	s := section{
		title: Label(c.Rehearsal) + "Hit rate against users", source: "certificate.json: arms[].hit_curve, arms[].measured_cliff; " + rows.PointsFile + ": users, conversations",
		head: []string{"arm", "cache, tokens", "oracle's cliff, users", "measured cliff, users"},
	}
	fig := page.Figure{Caption: "The line is the oracle's prediction, and each marker a measured point. The cliff is where the hit rate has fallen halfway to its floor."}
	if note := estimatedCeiling(c.Workload); note != "" {
		s.prose = []string{note}
	}
	var users []float64
	for style, a := range c.Arms {
		chart := page.Chart{Title: a.Name, X: page.Axis{Label: usersAxis + atScale(c), Log: true}, Y: page.Axis{Label: "Hit rate", Percent: true, Include: []float64{0, 1}}}
		oracle, measured := page.Series{Style: page.Neutral, Shape: page.Line}, page.Series{Style: style}
		capacity, predicted := unknownWord, unknownWord
		if a.Serveline != nil && a.Serveline.CapacityTokens != nil {
			capacity = fmt.Sprint(*a.Serveline.CapacityTokens)
		}
		if curve := a.HitCurve; curve != nil {
			for i := range min(len(curve.Users), len(curve.HitRates)) {
				oracle.Points = plot(oracle.Points, float64(curve.Users[i]), &curve.HitRates[i])
			}
			if predicted = "it does not fall"; curve.Cliff != nil {
				predicted = fmt.Sprintf("%.1f", *curve.Cliff)
				chart.Marks = append(chart.Marks, page.Guide{Label: "oracle's cliff " + predicted, At: *curve.Cliff})
			}
		}
		found := unknownWord
		if a.MeasuredCliff != nil {
			found = fmt.Sprintf("%.1f", *a.MeasuredCliff)
			chart.Marks = append(chart.Marks, page.Guide{Label: "measured cliff " + found, At: *a.MeasuredCliff})
		}
		for _, p := range f.Run.Standing().Points {
			if p.Arm == a.Name && p.Users > 0 && p.Result != rows.Void {
				measured.Points = plot(measured.Points, loadOf(p), hitRateOf(p))
			}
		}
		for _, p := range slices.Concat(oracle.Points, measured.Points) {
			users = append(users, p.X)
		}
		chart.Series = []page.Series{oracle, measured}
		fig.Charts, s.cells = append(fig.Charts, chart), append(s.cells, []string{a.Name, capacity, predicted, found})
	}
	for i := range fig.Charts { // one range, so that the arms' cliffs can be compared by eye
		fig.Charts[i].X.Include = users
	}
	return s.with(fig)
}

// speedByUsers joins each arm's mean speed at each number of users.
func (f Folder) speedByUsers() page.Chart {
	chart := page.Chart{X: page.Axis{Label: usersAxis, Log: true}, Y: page.Axis{Label: speedAxis, Include: []float64{0}}}
	if limit := f.Protocol.SLO.TPOT; limit > 0 {
		chart.Guides = []page.Guide{{Label: fmt.Sprintf("SLO: %s a token, at p%g", limit, f.Protocol.SLO.Percentile), At: 1000 / ms(limit)}}
	}
	for style, a := range f.Certificate.Arms {
		line, dots := page.Series{Label: a.Name, Style: style, Shape: page.Line}, page.Series{Style: style}
		byUsers := map[int][]rows.Point{}
		for _, p := range steadyPoints(f.Run, a.Name) {
			if speed := answerSpeed(p); speed != nil && p.Users > 0 {
				byUsers[p.Users], dots.Points = append(byUsers[p.Users], p), plot(dots.Points, loadOf(p), speed)
			}
		}
		for _, n := range slices.Sorted(maps.Keys(byUsers)) {
			line.Points = plot(line.Points, float64(n), mean(byUsers[n], answerSpeed))
		}
		chart.Series = append(chart.Series, line, dots)
	}
	return chart
}
