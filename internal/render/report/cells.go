package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

func hasFlag(c rows.Cell, ids ...string) bool {
	return slices.ContainsFunc(c.Flags, func(f rows.Flag) bool { return slices.Contains(ids, f.ID) })
}

func cellName(c rows.Cell) string { return fmt.Sprintf("%s.%s.c%d", c.Arm, c.Shape, c.Level) }

// cellHeadline gives each arm's smallest hit, over the cells that a headline may rest on.
func cellHeadline(c rows.Certificate) string {
	if len(c.Parity.Findings) > 0 {
		return "The arms did not take the prompts alike, so they are not compared"
	}
	var parts []string
	for _, arm := range c.Arms {
		if least := judge.FewestCached(c, arm.Name); least != nil {
			parts = append(parts, fmt.Sprintf("%s %.0f", arm.Name, *least))
		} else {
			parts = append(parts, arm.Name+" unknown")
		}
	}
	opening := "Fewest tokens that a request took from cache"
	if c.PrefixTokens != nil {
		opening += fmt.Sprintf(", behind a shared prompt of %d", *c.PrefixTokens)
	}
	return opening + ": " + strings.Join(parts, ", ")
}

// steady prints a median only for runs that have one, and otherwise the runs themselves.
func steady(r rows.Runs) string {
	if r.Median != nil || len(r.Values) == 0 {
		return figure(r.Median)
	}
	runs := make([]string, len(r.Values))
	for i := range r.Values {
		runs[i] = figure(&r.Values[i])
	}
	return "runs " + strings.Join(runs, ", ")
}

func flagIDs(flags []rows.Flag) string {
	ids := make([]string, len(flags))
	for i, f := range flags {
		ids[i] = f.ID
	}
	return strings.Join(ids, ", ")
}

// counts words a tally, such as "reply 12, log 4".
func counts(tally map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(tally)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, tally[name]))
	}
	return strings.Join(parts, ", ")
}

// cellTable has a row for each cell. Every row ends with the cell's flags, and
// the table with any difference of precision, since it sets the arms side by side.
func cellTable(c rows.Certificate, title, fields string, head []string, row func(rows.Cell) []string) section {
	s := section{
		title: Label(c.Rehearsal) + title, source: "certificate.json: cells[]." + fields,
		head: slices.Concat([]string{"arm", "shape", "at once"}, head, []string{"flags"}), bullets: comparisonFlags(c),
	}
	for _, cell := range c.Cells {
		s.cells = append(s.cells, slices.Concat([]string{cell.Arm, cell.Shape, fmt.Sprint(cell.Level)}, row(cell), []string{flagIDs(cell.Flags)}))
	}
	return s
}

func comparisonFlags(c rows.Certificate) (bullets []string) {
	for _, f := range c.Flags {
		if f.ID == "precision_differs" || f.ID == "parity_failed" {
			bullets = append(bullets, "Flag "+f.ID+": "+f.Text)
		}
	}
	return bullets
}

func firstTokens(c rows.Certificate) section {
	s := cellTable(c, "First token", "ttft_ms, tokens_per_s", []string{"TTFT ms", "tokens/s", "requests"}, func(cell rows.Cell) []string {
		return []string{steady(cell.TTFTMs), steady(cell.TokensPerS), fmt.Sprint(cell.Requests)}
	})
	s.figures = []page.Figure{
		cellFigure(c, "TTFT p50, ms", "ttft_ms", func(cell rows.Cell) rows.Runs { return cell.TTFTMs }),
		cellFigure(c, "Output tokens/s", "tokens_per_s", func(cell rows.Cell) rows.Runs { return cell.TokensPerS }),
	}
	return s
}

// bootIntervals is empty for a run that booted each arm once.
func bootIntervals(c rows.Certificate) section {
	if c.PlannedBoots <= len(c.Arms) {
		return section{}
	}
	var level string
	interval := func(b *rows.BootInterval) []string {
		if b == nil {
			return []string{unknown, unknown}
		}
		level = fmt.Sprintf("%.4g%% ", 100*b.Confidence)
		return []string{figure(&b.Estimate), figure(&b.Lo) + " to " + figure(&b.Hi)}
	}
	s := cellTable(c, "From boot to boot", "ttft_ms.boots, tokens_per_s.boots", []string{"TTFT ms", "interval", "tokens/s", "interval"}, func(cell rows.Cell) []string {
		return append(interval(cell.TTFTMs.Boots), interval(cell.TokensPerS.Boots)...)
	})
	s.prose = []string{"Each figure is the geometric mean of the boots' medians, with its " + level + "interval. That takes two boots, and steady runs on every boot."}
	return s
}

func cachedTokens(c rows.Certificate) section {
	head := []string{"prompt tokens", "least cached", "median", "most", "counted from"}
	return cellTable(c, "Tokens from cache", "cached_tokens, cached_sources", head, func(cell rows.Cell) []string {
		if r := cell.CachedTokens; r != nil {
			return []string{show("%.0f", cell.PromptTokens), fmt.Sprint(r.Min), fmt.Sprint(r.Median), fmt.Sprint(r.Max), counts(cell.CachedSources)}
		}
		return []string{show("%.0f", cell.PromptTokens), unknown, unknown, unknown, counts(cell.CachedSources)}
	})
}

func spreads(c rows.Certificate) section {
	head := []string{"TTFT spread", "speed spread", "ran before it on that boot"}
	return cellTable(c, "Spreads", "ttft_ms.spread, tokens_per_s.spread, ran_before", head, func(cell rows.Cell) []string {
		speed := percent(cell.TokensPerS.Spread)
		if hasFlag(cell, rows.CellEarlyStop) {
			speed += " (not a speed spread)"
		}
		return []string{percent(cell.TTFTMs.Spread), speed, strings.Join(cell.RanBefore, ", ")}
	})
}

func logCounts(c rows.Certificate) section {
	s := cellTable(c, "Log counts", "log_events", []string{"events in the scored runs"}, func(cell rows.Cell) []string {
		return []string{cmp.Or(counts(cell.LogEvents), unknown)}
	})
	s.prose, s.bullets = []string{"These are counts of log lines, and not causes. A dash is an engine whose log shows no such events."}, nil
	return s
}

func runByRun(c rows.Certificate, run rows.Run) section {
	s := section{
		title: Label(c.Rehearsal) + "Run by run", source: rows.PointsFile + ": observed.cell, ttft_ms, run",
		head: []string{"point", "arm", "shape", "at once", "run", "ok", "TTFT p50 ms", "tokens/s", "seconds", "result", "note"},
	}
	for _, p := range run.Standing().Points {
		if cell := p.Observed.Cell; cell != nil && p.Run != nil {
			s.cells = append(s.cells, []string{
				fmt.Sprint(p.Seq), p.Arm, cell.Shape, fmt.Sprint(cell.Level), runName(*cell), fmt.Sprintf("%d/%d", p.OK, p.Observed.Planned),
				figure(p.TTFTMs.P50), figure(p.Run.TokensPerS), figure(&p.DurationS), p.Result, why(p),
			})
		}
	}
	return s
}

func runName(c rows.CellRun) string {
	if c.Warmup {
		return fmt.Sprint(c.Run, " (warm-up)")
	}
	return fmt.Sprint(c.Run)
}

func flaggedCells(c rows.Certificate) section {
	s := section{title: "Flagged cells", source: "certificate.json: cells[].flags", head: []string{"cell", "flag", "why"}}
	for _, cell := range c.Cells {
		for _, f := range cell.Flags {
			s.cells = append(s.cells, []string{cellName(cell), f.ID, f.Text})
		}
	}
	if len(s.cells) == 0 {
		s.prose = []string{"None."}
	}
	return s
}

func instrument(c rows.Certificate) section {
	s := section{
		title: "Parity, cache step and clock", source: "parity.json; certificate.json: arms[].cache_step, arms[].clock_gap_ms",
		head:    []string{"arm", "prefix tokens", "block reported", "step logged", "step probed", "step confirmed", "checkpoint at the prompt's end", "client less server, ms"},
		bullets: c.Parity.Findings,
	}
	for i, a := range c.Arms {
		step := cmp.Or(a.CacheStep, &rows.CacheStep{})
		s.cells = append(s.cells, []string{
			a.Name, show("%d", c.Parity.Arms[i].PrefixTokens), show("%d", step.Reported), show("%d", step.Logged),
			show("%d", step.Probed), show("%d", step.Confirmed), yesNo(step.CheckpointAtPrefix), show("%.2f", a.ClockGapMs),
		})
	}
	return s
}

func crossings(c rows.Certificate) section {
	s := section{title: Label(c.Rehearsal) + "Where one arm overtakes another", source: "certificate.json: crossings"}
	for _, x := range c.Crossings {
		s.prose = append(s.prose, fmt.Sprintf("On %s, %s has fewer tokens/s than %s at %d at once, and more at %d.", x.Shape, x.Overtaker, x.Overtaken, x.Behind, x.Ahead))
		s.bullets = comparisonFlags(c)
	}
	return s
}

// cellFigure draws every scored run, and joins only the medians of cells that are steady.
func cellFigure(c rows.Certificate, label, field string, of func(rows.Cell) rows.Runs) page.Figure {
	f := page.Figure{Source: "certificate.json: cells[]." + field, Caption: "Each marker is a scored run. Lines join the medians of steady cells."}
	var shapes []string
	var all []float64
	for _, cell := range c.Cells {
		if all = append(all, of(cell).Values...); !slices.Contains(shapes, cell.Shape) {
			shapes = append(shapes, cell.Shape)
		}
	}
	for _, shape := range shapes {
		chart := page.Chart{Title: shape, X: page.Axis{Label: "Requests at once", Log: true}, Y: page.Axis{Label: label, Log: true, Include: all}}
		for style, arm := range c.Arms {
			runs, medians := page.Series{Name: arm.Name, Style: style, Shape: page.Hollow}, page.Series{Style: style, Shape: page.Line}
			for _, cell := range c.Cells {
				if cell.Arm != arm.Name || cell.Shape != shape {
					continue
				}
				x := float64(cell.Level)
				if style == 0 {
					chart.X.Ticks = append(chart.X.Ticks, page.Tick{At: x, Label: fmt.Sprint(cell.Level)})
				}
				for _, v := range of(cell).Values {
					runs.Points = append(runs.Points, page.Point{X: x, Y: v})
				}
				medians.Points = plot(medians.Points, x, of(cell).Median)
			}
			chart.Series = append(chart.Series, medians, runs)
		}
		f.Charts = append(f.Charts, chart)
	}
	return f
}
