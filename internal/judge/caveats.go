package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// flags lists what was seen in this run that should make a reader doubt its result.
func flags(p *prereg.Protocol, s progress, run rows.Run, c *rows.Certificate) []rows.Flag {
	list := []rows.Flag{}
	flag := func(set bool, id, text string) {
		if set {
			list = append(list, rows.Flag{ID: id, Text: text})
		}
	}
	flag(c.Reconciliation == rows.BridgeCollision, "bridge_collision",
		"Cache hits were above what the prompts allow, so the result is not evidence about this workload.")
	flag(slices.ContainsFunc(c.Arms, func(a rows.Arm) bool { return a.Control != nil && *a.Control == "failed" }), "control_failed",
		"An arm that should reuse nothing showed cache hits.")
	flag(slices.ContainsFunc(run.Points, func(pt rows.Point) bool { return crashed(pt.Observed) }), "engine_crashed",
		"An engine crashed, restarted or hung under load. That point failed, and the run went on with a new boot.")
	flag(c.SupersededPoints > 0, "pairs_redone", fmt.Sprintf(
		"The run was resumed. %d points of pairs that were cut short are in the rows and do not count.", c.SupersededPoints))
	sizes := map[string]int{}
	flag(slices.ContainsFunc(run.Boots(), func(b rows.Boot) bool {
		sizes[b.Arm] = cmp.Or(sizes[b.Arm], b.Serveline.Servers)
		return sizes[b.Arm] != b.Serveline.Servers
	}), "fleet_resized", "A fleet did not have the same number of servers throughout, so its knees are not all of one fleet.")
	if text := precisionGap(c.Arms); text != "" {
		flag(true, "precision_differs", text)
	}
	if p.Cells != nil {
		flag(len(c.Parity.Findings) > 0, "parity_failed", "The arms did not take the same prompts alike, so no comparison of them stands: "+strings.Join(c.Parity.Findings, "; ")+".")
		flag(slices.ContainsFunc(c.Cells, func(cell rows.Cell) bool { return flagged(cell, rows.CellUnscored) }), "first_tokens_unscored",
			fmt.Sprintf("First tokens are not scored: rule %s, the check of the client's clock, was not confirmed.", p.Cells.ClockRule))
	}
	if p.Bench != prereg.BenchSweep {
		return list
	}
	flag(c.Parity.Equal != nil && !*c.Parity.Equal, "tokens_differ",
		"The arms counted the same prompts differently, by over 1%: their tokenizers or templates differ, and so does their work.")
	anyKnee := func(test func(knee) bool) bool {
		return slices.ContainsFunc(slices.Concat(s.knees[0], s.knees[1]), test)
	}
	anyProbe := func(test func(rows.Probe) bool) bool {
		return slices.ContainsFunc(run.Boots(), func(b rows.Boot) bool { return test(b.Probe) })
	}
	flag(anyProbe(func(pr rows.Probe) bool { return pr.IdleTTFTMs > p.SLO.TTFT.Seconds()*1000 }), "idle_misses",
		"Unloaded requests use over half of the SLO's allowed misses, so a knee measures the longest prompts and not the load.")
	flag(anyKnee(func(k knee) bool {
		return k.pass != nil && k.pass.E2EMs.P50 != nil && k.pass.DurationS*1000 < 10**k.pass.E2EMs.P50
	}), "short_points", "A knee's passing point lasted under ten median latencies. Knees from such points read a few percent high.")
	flag(anyKnee(func(k knee) bool {
		return k.pass != nil && k.pass.AchievedQPS != nil && *k.pass.AchievedQPS < 0.85*k.pass.OfferedQPS
	}), "backlog_left",
		"A knee's passing point completed requests at under 85% of the offered rate: much work was left when sending ended, so a longer point may not sustain that rate.")
	flag(anyKnee(func(k knee) bool {
		return k.fail != nil && !crashed(k.fail.Observed) && 2*k.fail.Failed > k.fail.Misses
	}), "knee_from_errors",
		"At a knee most misses were failed requests, not slow ones: see the failures of its lowest failing point.")
	flag(anyKnee(func(k knee) bool { return k.ragged }), "ragged_ladder",
		"A rung passed above one that failed, and the knee's bracket was widened to hold both.")
	flag(anyProbe(func(pr rows.Probe) bool { return !pr.Settled }), "warmup_unsettled", "Latency was still moving when a warm-up ended.")
	return list
}

// doesNotProve lists the conclusions that this run's design cannot carry.
func doesNotProve(p *prereg.Protocol, c *rows.Certificate) []string {
	var list []string
	say := func(set bool, format string, args ...any) {
		if set {
			list = append(list, fmt.Sprintf(format, args...))
		}
	}
	anyArm := func(test func(rows.Arm) bool) bool { return slices.ContainsFunc(c.Arms, test) }
	say(c.Rehearsal, "Anything about a real engine or GPU: this is a %s on the simulated engine.", rows.Rehearsal)
	say(c.Exploratory, "That the rules were fixed beforehand: the protocol had no seal.")
	if w := c.Workload; w != nil {
		if w.TraceBlockTokens == nil {
			say(true, "Anything about the trace's reuse: it has no block ids, so its prompts were made to share nothing.")
		} else {
			say(w.BlockTokens != *w.TraceBlockTokens, "The result at the trace's real prompt lengths: each block of %d tokens was served as %d.", *w.TraceBlockTokens, w.BlockTokens)
		}
		say(w.OutputsCapped > 0, "The result at the trace's real answer lengths: %d of %d answers were capped at %d tokens.", w.OutputsCapped, w.TraceRequests, p.Workload.MaxOutputTokens)
		say(w.Skipped+w.Clipped > 0, "The result for the longest requests: %d were skipped and %d clipped.", w.Skipped, w.Clipped)
		say(true, "The result on other traffic: it is one slice of %d requests, with made-up words and %s arrivals.", w.TraceRequests, p.Workload.Arrivals)
	}
	if first := c.Arms[0].Serveline; first != nil {
		several := anyArm(func(a rows.Arm) bool { return a.Serveline != nil && a.Serveline.Model != first.Model })
		say(!several, "The result for any other model: one was measured.")
		say(several, "That the difference comes from the engines: the arms name different models.")
	}
	say(precisionGap(c.Arms) != "", "That the arms give answers of equal quality: their weight quantisation or KV type differs.")
	if cells := p.Cells; cells != nil {
		say(true, "That the result holds from boot to boot: each arm was booted once, and its cells ran in one order.")
		say(true, "Any sustainable rate: a closed loop sends a request only when another has ended.")
		say(true, "Why a cell was slow or fast: log counts say what happened, and not what caused it.")
		say(!cells.OnTrace(), "The result for another prompt length, or for real questions: there was one shared prompt, and the questions were made-up words.")
	}
	say(p.Cells == nil && anyArm(func(a rows.Arm) bool { return a.Serveline != nil && a.Serveline.Runtime == "url" }),
		"That the result holds from boot to boot: an engine given by URL was never restarted, so the interval leaves that scatter out.")
	say(anyArm(func(a rows.Arm) bool { return a.PrefixCache == prereg.CacheDefeated }),
		"What turning the cache off would do: reuse was defeated with unique prompts while the cache kept running.")
	say(anyArm(func(a rows.Arm) bool { return a.Cache.HitsTokens == nil }), "That the cache explains the result: an arm has no hit rate.")
	if n := p.Sweep.Pairs; p.Bench == prereg.BenchSweep {
		say(n < minPairs, "Any difference between the arms: under %d pairs there is no interval, and the run is a consistency check.", minPairs)
		say(n >= minPairs && n < 6, "A small difference: %d pairs give a wide interval that leans on their scatter being normal.", n)
		say(n >= minPairs && n%2 == 1, "That slow drift cancelled: with %d pairs one arm went first more often.", n)
		say(true, "The ratio under another SLO, or the ratio of the engines' speeds: a knee depends on its limits.")
	}
	say(!c.GPUChecked, "What hardware ran it, or that nothing else was using that: no GPU was checked.")
	return list
}

// precisionGap words a known difference in the arms' weights or KV types, or returns "".
func precisionGap(arms []rows.Arm) string {
	var parts []string
	for _, kind := range []struct {
		name string
		of   func(*rows.Serveline) *rows.Text
	}{
		{"weight quantisation", func(s *rows.Serveline) *rows.Text { return s.Quantization }},
		{"KV type", func(s *rows.Serveline) *rows.Text { return s.KVType }},
	} {
		var each []string
		values := map[string]bool{}
		for _, a := range arms {
			if a.Serveline != nil && kind.of(a.Serveline) != nil {
				value := string(*kind.of(a.Serveline))
				if dtype := a.Serveline.DType; dtype != nil && (value == "none" || value == "auto") {
					value = strings.Replace(string(*dtype), "float", "f", 1) // as llama.cpp spells it
				}
				each, values[strings.ToLower(value)] = append(each, a.Name+" "+value), true
			}
		}
		if len(values) > 1 {
			parts = append(parts, kind.name+" ("+strings.Join(each, ", ")+")")
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "The arms differ in " + strings.Join(parts, " and ") + "."
}
