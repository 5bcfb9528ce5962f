package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// plot adds a point if its value is known.
func plot(points []page.Point, x float64, y *float64) []page.Point {
	if y == nil {
		return points
	}
	return append(points, page.Point{X: x, Y: *y})
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func sloLine(slo prereg.SLO) page.Guide {
	return page.Guide{Label: fmt.Sprintf("SLO: p%g within %s", slo.Percentile, slo.TTFT), At: ms(slo.TTFT)}
}

func (f Folder) ladderFigure() page.Figure {
	name, quantile := judge.SLOQuantile(f.Protocol.SLO)
	chart := page.Chart{
		X: page.Axis{Label: "Offered requests/s", Log: true}, Y: page.Axis{Label: "TTFT " + name + ", ms", Log: true},
		Guides: []page.Guide{sloLine(f.Protocol.SLO)},
	}
	if unitOfLoad(f.Certificate) == rows.UnitUsers {
		chart.X.Label = usersAxis
	}
	missing := 0
	for style, arm := range f.Certificate.Arms {
		series := []page.Series{{Style: style}, {Style: style, Shape: page.Hollow}, {Style: style, Shape: page.Crossed}}
		for _, p := range f.Run.Standing().Points {
			kind := slices.Index([]string{rows.Pass, rows.Fail, rows.Void}, p.Result)
			if p.Arm != arm.Name || p.Observed.Concurrency > 0 || kind < 0 { // a closed loop has no offered rate
				continue
			}
			y := quantile(p.TTFTMs)
			if series[kind].Name, series[kind].Points = arm.Name, plot(series[kind].Points, loadOf(p), y); y == nil {
				missing++
			}
		}
		chart.Series = append(chart.Series, series...)
	}
	caption := "A filled marker is a point that passed, an open one failed, and a cross was void. A point under the line can still " +
		"fail, when it breaks another limit or its requests do not complete. The latency of one that stopped early is a lower bound."
	if missing > 0 {
		caption += fmt.Sprintf(" %d points have no latency to draw.", missing)
	}
	return page.Figure{Charts: []page.Chart{chart}, Caption: caption, Source: rows.PointsFile + ": offered_qps, users, ttft_ms, result"}
}

func ratioFigure(c rows.Certificate) page.Figure {
	chart := page.Chart{
		X: page.Axis{Label: "Pair"}, Y: page.Axis{Label: c.Arms[1].Name + " over " + c.Arms[0].Name, Log: true},
		Guides: []page.Guide{{Label: "no difference", At: 1}},
	}
	ratios, brackets := page.Series{Name: "A pair's ratio", Style: page.Neutral}, page.Series{Name: "What its knees' ranges allow", Style: page.Neutral, Shape: page.Ranges}
	for _, p := range c.Pairs {
		x := float64(p.Pair)
		chart.X.Ticks = append(chart.X.Ticks, page.Tick{At: x, Label: fmt.Sprint(p.Pair)})
		if p.Ratio != nil {
			ratios.Points, brackets.Points = plot(ratios.Points, x, p.Ratio), plot(plot(brackets.Points, x, p.Lo), x, p.Hi)
		}
	}
	chart.Series = []page.Series{brackets, ratios}
	if r := c.KneeRatio; r != nil && r.Lo != nil {
		x := float64(len(c.Pairs) + 1)
		chart.X.Ticks = append(chart.X.Ticks, page.Tick{At: x, Label: "all"})
		chart.Guides = append(chart.Guides, page.Guide{At: *r.Lo, To: *r.Hi})
		chart.Series = append(chart.Series,
			page.Series{Name: fmt.Sprintf("%.4g%% interval", 100*r.Confidence), Style: 2, Shape: page.Ranges, Points: plot(plot(nil, x, r.Lo), x, r.Hi)},
			page.Series{Name: "Pooled ratio", Style: 2, Points: plot(nil, x, &r.Estimate)})
	}
	return page.Figure{Charts: []page.Chart{chart}, Source: "certificate.json: pairs, knee_ratio"}
}

// byPoint draws one figure of every point that stands, in the order that they ran.
func (f Folder) byPoint(label string, of func(rows.Point) *float64) page.Chart {
	chart := page.Chart{X: page.Axis{Label: "Point, in the order run"}, Y: page.Axis{Label: label, Include: []float64{0}}}
	for style, arm := range f.Certificate.Arms {
		s := page.Series{Name: arm.Name, Style: style}
		for _, p := range f.Run.Standing().Points {
			if p.Arm == arm.Name {
				s.Points = plot(s.Points, float64(p.Seq), of(p))
			}
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

func (f Folder) hitFigure() page.Figure {
	chart := f.byPoint("Hit rate", func(p rows.Point) *float64 { return p.Cache.HitRate })
	oracle := page.Series{Name: "Oracle", Style: page.Neutral, Shape: page.Hollow}
	ceiling := page.Series{Name: "Ceiling", Style: page.Neutral, Shape: page.Crossed}
	for _, p := range f.Run.Standing().Points {
		if x := float64(p.Seq); p.Cache.ReusableTokens > 0 {
			oracle.Points, ceiling.Points = plot(oracle.Points, x, p.Cache.OracleHitRate), plot(ceiling.Points, x, p.Cache.Ceiling)
		}
	}
	chart.Y.Percent, chart.Series = true, append([]page.Series{ceiling, oracle}, chart.Series...)
	caption := "All three rates are over a point's completed requests, so those of a point that stopped early cover less of the slice. "
	return page.Figure{Charts: []page.Chart{chart}, Source: rows.PointsFile + ": cache", Caption: strings.TrimSpace(caption + estimatedCeiling(f.Certificate.Workload))}
}

func (f Folder) powerFigure() page.Figure {
	board := func(p rows.Point) *rows.Board { return cmp.Or(p.Observed.Board, &rows.Board{}) }
	return page.Figure{Source: rows.PointsFile + ": observed.board, joules_per_token", Charts: []page.Chart{
		f.byPoint("Mean power, W", func(p rows.Point) *float64 { return board(p).MeanPowerW }),
		f.byPoint("Highest temperature, C", func(p rows.Point) *float64 { return board(p).MaxTemperatureC }),
		f.byPoint("Joules an output token", func(p rows.Point) *float64 { return p.JoulesPerToken }),
	}}
}

// kneeSection shows why a knee is where it is: the requests of the points nearest to it.
func (f Folder) kneeSection() (section, error) {
	c := f.Certificate
	fig := page.Figure{
		Source:  rows.RequestsFile + ": planned_ms, ttft_ms, end_ms",
		Caption: "Each dot is a request, in the arm's last boot with a knee and a load offered. One that got no token is drawn at the time that it had waited.",
	}
	type place struct{ chart, series int }
	places, longest := map[int]place{}, 0
	for _, arm := range f.Certificate.Arms {
		for _, k := range slices.Backward(arm.Knees) {
			if k.State != rows.KneeFound {
				continue
			}
			chart := page.Chart{
				Title: fmt.Sprintf("%s, %s %d: a knee of %s %s%s", arm.Name, roundName(c), k.Pair, kneeRange(k, unitOfLoad(c)), unitOfLoad(c), atScale(c)),
				X:     page.Axis{Label: "Seconds into the point"}, Y: page.Axis{Label: "TTFT, ms", Include: []float64{0}},
				Guides: []page.Guide{sloLine(f.Protocol.SLO)},
				Series: []page.Series{{Name: "Highest pass", Style: 2, Shape: page.Dots}, {Name: "Lowest fail", Style: 3, Shape: page.Crossed}},
			}
			var nearest [2]*rows.Point // the highest pass and the lowest fail
			for _, p := range f.Run.Standing().Points {
				side := slices.Index([]string{rows.Pass, rows.Fail}, p.Result)
				if side >= 0 && p.Arm == arm.Name && p.Pair == k.Pair && p.Observed.Purpose == "" && (nearest[side] == nil || (loadOf(p) > loadOf(*nearest[side])) == (side == 0)) {
					nearest[side] = &p
				}
			}
			if nearest == [2]*rows.Point{} {
				continue
			}
			for side, p := range nearest {
				if p != nil {
					places[p.Seq], longest = place{len(fig.Charts), side}, max(longest, p.Observed.Planned, p.Sent)
				}
			}
			fig.Charts = append(fig.Charts, chart)
			break
		}
	}
	if len(places) == 0 {
		return section{}, nil
	}
	const mostDots = 800
	every := max(1, (longest+mostDots-1)/mostDots)
	err := rows.EachRequest(f.Rows, len(f.Run.Points), func(r rows.Request) {
		if at, ok := places[r.Point]; ok && r.Index%every == 0 {
			s := &fig.Charts[at.chart].Series[at.series]
			s.Points = plot(s.Points, r.PlannedMs/1000, cmp.Or(r.TTFTMs, &r.EndMs))
		}
	})
	if every > 1 {
		fig.Caption += fmt.Sprintf(" One request in %d is drawn.", every)
	}
	return section{title: Label(f.Certificate.Rehearsal) + "Near the knee", figures: []page.Figure{fig}}, err
}
