package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// scoredRuns returns the runs of a cell that count, and how many were void.
func scoredRuns(points []rows.Point, arm, shape string, level int) (runs []rows.Point, void int) {
	for _, pt := range points {
		switch c := pt.Observed.Cell; {
		case c == nil || pt.Run == nil || pt.Arm != arm || c.Shape != shape || c.Level != level || c.Warmup:
		case pt.Result == rows.Void:
			void++
		default:
			runs = append(runs, pt)
		}
	}
	return runs, void
}

// summariseCells lists every cell of the protocol, whether or not it was reached.
func summariseCells(p *prereg.Protocol, points []rows.Point) []rows.Cell {
	var cells []rows.Cell
	for _, arm := range p.Arms {
		for _, shape := range p.Cells.Shapes {
			for _, level := range p.Cells.Levels {
				cells = append(cells, summariseCell(p, points, rows.Cell{Arm: arm.Name, Shape: shape, Level: level}))
			}
		}
	}
	return cells
}

func summariseCell(p *prereg.Protocol, points []rows.Point, c rows.Cell) rows.Cell {
	runs, void := scoredRuns(points, c.Arm, c.Shape, c.Level)
	c.Points, c.CachedSources, c.RanBefore, c.Flags = []int{}, map[string]int{}, ranBefore(points, runs), []rows.Flag{}
	ttftsByPair, speedsByPair := map[int][]float64{}, map[int][]float64{}
	var medians, extremes []float64
	var prompt, failed, early int
	for _, pt := range runs {
		c.Points, c.Requests = append(c.Points, pt.Seq), c.Requests+pt.OK
		failed, early = failed+pt.Observed.Planned-pt.OK, early+pt.Run.EarlyStops
		for event, n := range pt.Observed.LogEvents {
			if c.LogEvents == nil {
				c.LogEvents = map[string]int{}
			}
			c.LogEvents[event] += n
		}
		for source, n := range pt.Run.CachedSources {
			c.CachedSources[source] += n
		}
		if pt.OK == 0 || pt.Run.TokensPerS == nil {
			continue
		}
		prompt += *pt.Tokens.Prompt
		ttftsByPair[pt.Pair], speedsByPair[pt.Pair] = append(ttftsByPair[pt.Pair], *pt.TTFTMs.P50), append(speedsByPair[pt.Pair], *pt.Run.TokensPerS)
		if r := pt.Run.CachedTokens; r != nil {
			medians, extremes = append(medians, r.Median), append(extremes, r.Min, r.Max)
		}
	}
	c.TTFTMs, c.TokensPerS = overBoots(p, ttftsByPair), overBoots(p, speedsByPair)
	ttfts, speeds := c.TTFTMs.Values, c.TokensPerS.Values
	c.PromptTokens = ratio(float64(prompt), float64(c.Requests))
	if len(medians) > 0 && len(medians) == len(ttfts) {
		c.CachedTokens = &rows.Range{Min: slices.Min(extremes), Median: rangeOf(medians).Median, Max: slices.Max(extremes)}
	}

	addFlag(&c.Flags, c.Requests < p.Cells.MinRequests, rows.CellThin, "requests", c.Requests, "least", p.Cells.MinRequests)
	addFlag(&c.Flags, len(ttfts) > 0 && c.TTFTMs.Median == nil, rows.CellUnsteady, "runs", listed(ttfts))
	addFlag(&c.Flags, len(speeds) > 0 && c.TokensPerS.Median == nil, rows.CellUnsteadySpeed, "runs", listed(speeds))
	addFlag(&c.Flags, early > 0, rows.CellEarlyStop, "answers", early, "requests", c.Requests)
	addFlag(&c.Flags, failed > 0, rows.CellFailures, "requests", failed)
	addFlag(&c.Flags, void > 0, rows.CellVoidRuns, "runs", void)
	for _, m := range p.Writeup.NotForHeadline {
		addFlag(&c.Flags, cmp.Or(m.Arm, c.Arm) == c.Arm && cmp.Or(m.Shape, c.Shape) == c.Shape && cmp.Or(m.Level, c.Level) == c.Level, rows.CellNotForHeadline, "reason", m.Reason)
	}
	return c
}

// overRuns gives a median only to runs that are steady. Runs that move one way
// throughout are allowed half the spread, since they show a trend and not noise.
func overRuns(values []float64, maxSpread float64) rows.Runs {
	runs := rows.Runs{Values: append([]float64{}, values...)}
	r := rangeOf(values)
	if r == nil {
		return runs
	}
	if len(values) > 1 {
		runs.Spread = ratio(r.Max-r.Min, r.Median)
	}
	if len(values) > 2 && (slices.IsSorted(values) || slices.IsSortedFunc(values, func(a, b float64) int { return cmp.Compare(b, a) })) {
		maxSpread /= 2
	}
	if runs.Spread == nil || *runs.Spread <= maxSpread {
		runs.Median = &r.Median
	}
	return runs
}

func listed(values []float64) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = strconv.FormatFloat(v, 'f', 1, 64)
	}
	return strings.Join(words, ", ")
}

// ranBefore names the other cells that a boot had served before the first of these runs.
func ranBefore(points, runs []rows.Point) []string {
	names := []string{}
	if len(runs) == 0 {
		return names
	}
	name := func(c *rows.CellRun) string { return fmt.Sprintf("%s.c%d", c.Shape, c.Level) }
	for _, pt := range points {
		if c := pt.Observed.Cell; c != nil && pt.Boot == runs[0].Boot && pt.Seq < runs[0].Seq && name(c) != name(runs[0].Observed.Cell) {
			names = append(names, name(c))
		}
	}
	return slices.Compact(names)
}

func flagged(c rows.Cell, ids ...string) bool {
	return slices.ContainsFunc(c.Flags, func(f rows.Flag) bool { return slices.Contains(ids, f.ID) })
}

// FewestCached is an arm's smallest hit, over the cells that a headline may rest on. It is nil if any of theirs is unknown.
func FewestCached(c rows.Certificate, arm string) (least *float64) {
	for _, cell := range c.Cells {
		switch {
		case cell.Arm != arm || flagged(cell, rows.CellThin, rows.CellNotForHeadline):
		case cell.CachedTokens == nil:
			return nil
		case least == nil || cell.CachedTokens.Min < *least:
			least = &cell.CachedTokens.Min
		}
	}
	return least
}
