package report

import (
	"fmt"

	"github.com/pairsweep/pairsweep/rows"
)

// Gates renders gates for a terminal, with what mends each that did not pass.
func Gates(list []rows.Gate) string { return terminal(gates(list)) }

func gates(list []rows.Gate) section {
	s := section{title: "Gates", source: "certificate.json: gates", head: []string{"gate", "result", "reading"}}
	for _, g := range list {
		name, result := g.ID, g.Result
		if g.Arm != "" {
			name += " (" + g.Arm + ")"
		}
		if g.Result != rows.GatePass && !g.Required {
			result += ", not required"
		}
		s.cells = append(s.cells, []string{name, result, string(g.Reading)})
		unasked := g.ID == "tree" && !g.Required // without gates.clean_tree, a protocol need not be in git
		if g.Result != rows.GatePass && g.Mend != "" && !unasked {
			s.bullets = append(s.bullets, fmt.Sprintf("To mend %s: %s", name, g.Mend))
		}
	}
	return s
}

// Workload renders a slice and its audit for a terminal.
func Workload(w rows.Workload) string { return terminal(audit(rows.Certificate{Workload: &w})) }

func audit(c rows.Certificate) section {
	w := c.Workload
	if w == nil {
		return section{}
	}
	s := section{
		title: "Prompt audit", source: "certificate.json: workload",
		head: []string{"counted on", "block references", "distinct blocks", "ceiling", fmt.Sprintf("LRU at %d tokens", w.Audit.CapacityTokens)},
		prose: []string{fmt.Sprintf("%d requests a point, sent as %s; %d tokens served for each trace block of %s; %d skipped, %d clipped.",
			w.PointRequests, w.Form, w.BlockTokens, show("%d", w.TraceBlockTokens), w.Skipped, w.Clipped)},
	}
	row := func(name string, side rows.AuditSide) []string {
		return []string{name, fmt.Sprint(side.BlockReferences), fmt.Sprint(side.DistinctBlocks), percent(&side.Ceiling), percent(&side.LRUHitRate)}
	}
	s.cells = [][]string{row("the trace's ids", w.Audit.IDs), row("the prompts", w.Audit.Prompts)}
	if recorded(w) {
		s.cells, s.prose = [][]string{row("the messages, estimated", w.Audit.Prompts)}, []string{
			fmt.Sprintf("%d requests a point, sent as recorded messages; %d skipped, %d clipped, and %d turns left out for their length.", w.PointRequests, w.Skipped, w.Clipped, w.TurnsLeftOut),
			estimatedCeiling(w),
		}
	} else if w.TraceBlockTokens == nil {
		s.cells = s.cells[1:]
		s.prose = append(s.prose, "The trace has no block ids, so its own reuse is unknown.")
	}
	return s
}

func engines(c rows.Certificate) section {
	s := section{
		title: "Engines, as read back", source: "certificate.json: arms[].serveline",
		head: []string{"arm", "engine", "version", "runtime", "model", "cache", "capacity", "block", "context", "slots", "weights", "KV type"},
	}
	for _, a := range c.Arms {
		if l := a.Serveline; l != nil {
			s.cells = append(s.cells, []string{
				a.Name, l.Engine, show("%s", l.Version), l.Runtime, string(l.Model), yesNo(l.PrefixCache), show("%d", l.CapacityTokens),
				show("%d", l.BlockSize), show("%d", l.Context), show("%d", l.Slots), show("%s", l.Quantization), show("%s", l.KVType),
			})
		}
	}
	return s
}

func energy(c rows.Certificate, run rows.Run) section {
	s := section{
		title: Label(c.Rehearsal) + "Power and energy", source: rows.PointsFile + ": observed.board, joules_per_request, joules_per_token",
		head: []string{"point", "arm", loadHead(c), "mean W", "max C", "J/request", "J/output token", "result"},
	}
	for _, p := range run.Standing().Points {
		if b := p.Observed.Board; b != nil {
			s.cells = append(s.cells, []string{
				fmt.Sprint(p.Seq), p.Arm, loadCell(p), show("%.0f", b.MeanPowerW), show("%.0f", b.MaxTemperatureC),
				figure(p.JoulesPerRequest), figure(p.JoulesPerToken), p.Result,
			})
		}
	}
	return s
}
