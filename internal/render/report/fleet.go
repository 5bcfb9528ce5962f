package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

func fleetSections(c rows.Certificate) (sections []section) {
	beside := section{
		title: Label(c.Rehearsal) + "Fleets, over the points in which every request completed", source: "certificate.json: arms[].fleet",
		head:  []string{"arm", "servers", "server hit rate", "uncached tokens", "mean TTFT ms", "queue ms", "prefill ms", "success"},
		prose: []string{"The times are by the servers' own clocks, at each arm's own rates. Success is over all points that were not void."},
	}
	for _, a := range c.Arms {
		f := a.Fleet
		if f == nil {
			continue
		}
		beside.cells = append(beside.cells, []string{
			a.Name, fmt.Sprint(len(f.Servers)), percent(f.Server.Share), uncached(*f),
			figure(f.MeanTTFTMs), figure(f.MeanQueueMs), figure(f.MeanPrefillMs), percent(f.SuccessShare),
		})
		of := Label(c.Rehearsal) + a.Name + ": "
		for _, s := range []section{
			servers(of+"servers", *f).with(serverFigure(*f)), agreement(of+"predicted and delivered reuse", *f),
			routing(of+"routing quality", *f), conclusion(of+"agreement", *f),
		} {
			s.source = "certificate.json: arms[].fleet"
			sections = append(sections, s)
		}
	}
	if sections == nil {
		return nil
	}
	return append([]section{beside}, sections...)
}

// fleetPoints sets the arms side by side at each rate.
func fleetPoints(c rows.Certificate, run rows.Run) section {
	s := section{
		title: Label(c.Rehearsal) + "Fleets, point by point", source: rows.PointsFile + ": fleet",
		head: []string{"point", "arm", "offered/s", "TTFT p95 ms", "queue ms", "prefill ms", "uncached tokens", "success", "predicted", "delivered", "server", "agreement"},
	}
	for _, p := range run.Standing().Points {
		if f := p.Fleet; f != nil {
			s.cells = append(s.cells, []string{
				fmt.Sprint(p.Seq), p.Arm, offered(p), figure(p.TTFTMs.P95), figure(f.MeanQueueMs), figure(f.MeanPrefillMs), uncached(*f),
				percent(f.SuccessShare), percent(f.Predicted.Share), percent(f.Delivered.Share), percent(f.Server.Share), f.Verdict,
			})
		}
	}
	return s
}

// uncached gives the total too, since two arms seldom complete the same number of requests.
func uncached(f rows.Fleet) string {
	if f.UncachedTokens == nil || f.Server.CachedTokens == nil {
		return show("%d", f.UncachedTokens)
	}
	return fmt.Sprintf("%d of %d", *f.UncachedTokens, *f.UncachedTokens+*f.Server.CachedTokens)
}

func servers(title string, f rows.Fleet) section {
	s := section{title: title, head: []string{"server", "role", "prompt tokens", "share of load", "hit rate", "change"}}
	for _, server := range f.Servers {
		s.cells = append(s.cells, []string{server.Name, server.Role, show("%d", server.PromptTokens), percent(server.LoadShare), percent(server.Hits.Share), server.Change})
	}
	return s
}

func serverFigure(f rows.Fleet) page.Figure {
	chart := page.Chart{X: page.Axis{Label: "Server"}, Y: page.Axis{Label: "Share", Percent: true, Include: []float64{0}}}
	load, hits := page.Series{Name: "Share of load", Style: 2}, page.Series{Name: "Hit rate", Style: 3, Shape: page.Hollow}
	for i, s := range f.Servers {
		x := float64(i + 1)
		chart.X.Ticks = append(chart.X.Ticks, page.Tick{At: x, Label: fmt.Sprint(i + 1)})
		load.Points, hits.Points = plot(load.Points, x, s.LoadShare), plot(hits.Points, x, s.Hits.Share)
	}
	chart.Series = []page.Series{load, hits}
	return page.Figure{Charts: []page.Chart{chart}, Caption: "Servers are in the table's order.", Source: "certificate.json: arms[].fleet.servers"}
}

func shareRow(name string, s rows.Share) []string {
	if s.Share == nil {
		return []string{name, "unavailable", unknown, unknown, s.Unavailable}
	}
	return []string{name, percent(s.Share), show("%d", s.CachedTokens), show("%d", s.TotalTokens), ""}
}

func agreement(title string, f rows.Fleet) section {
	s := section{
		title: title, head: []string{"share", "value", "tokens", "of", "note"},
		cells: [][]string{shareRow("predicted", f.Predicted), shareRow("delivered", f.Delivered), shareRow("server", f.Server)},
	}
	for _, r := range f.Roles {
		s.cells = append(s.cells, shareRow(r.Role+", predicted", r.Predicted), shareRow(r.Role+", server", r.Server))
	}
	if f.GapPP != nil {
		s.prose = []string{fmt.Sprintf("The gap is %.1f points. Cohorts match: %s; %d tokens are unaccounted for, beside %s failed and %s usage-less responses.",
			*f.GapPP, yesNo(f.CohortsMatch), *f.UnaccountedTokens, show("%d", f.FailedResponses), show("%d", f.UsagelessResponses))}
	}
	if m := f.Matched; m != nil {
		s.cells = append(s.cells, shareRow("matched, predicted", m.Predicted), shareRow("matched, delivered", m.Delivered))
		s.prose = append(s.prose, fmt.Sprintf("The matched cohort of %d requests has a shortfall of %d tokens. Left out: %d failed, %d usage-less, %d with no prediction, %d with no response.",
			m.Requests, m.ShortfallTokens, m.Failed, m.Usageless, m.NoPrediction, m.NoResponse))
	}
	return s
}

func routing(title string, f rows.Fleet) section {
	return section{title: title, head: []string{"share", "value", "tokens", "of", "note"}, cells: [][]string{
		shareRow("picker: chosen over best predicted", f.Routing.Picker), shareRow("filters: best predicted over best available", f.Routing.Filters),
	}}
}

func conclusion(title string, f rows.Fleet) section {
	s := section{title: title, bullets: slices.Clone(f.Notes), prose: []string{fmt.Sprintf(
		"Verdict: %s. Comparable: %s (tokenizer %s; block %s in the router, %v in the servers).",
		f.Verdict, yesNo(f.Comparable), cmp.Or(f.Tokenizer, unknown), show("%d", f.RouterBlockSize), f.ServerBlockSizes)}}
	for _, lead := range f.Leads {
		s.bullets = append(s.bullets, "A lead to check, and not a cause: "+lead)
	}
	return s
}
