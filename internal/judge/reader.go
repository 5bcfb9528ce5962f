package judge

import (
	"cmp"
	"math"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// The long run is played in parts, each on another schedule. A part is long beside the requests that are open at once.
const shortestPart, longestPart, partPerOpen = 20_000, 400_000, 150

// haste divides the long run's length.
var haste = 1

// Hasten makes the long run a tenth as long, or whole again. It is for tests that take hundreds of sweeps through
// other things than their estimates. No sweep may be under way, and a run verifies only as it was made.
func Hasten(on bool) { haste = map[bool]int{false: 1, true: 10}[on] }

// reader plays an arm's long run.
type reader struct {
	*arm
	requests int
	play     longRun
}

// reader's parts are the usual length over shorter.
func (a *arm) reader(l lengths, points []*twin.Point, shorter int) reader {
	open, _ := twin.Peak(points)
	requests := min(max(shortestPart/shorter, partPerOpen*open), longestPart) / haste
	return reader{a, requests, a.load.longRun(a, l, requests)}
}

// at returns a reader of the same run at other lengths.
func (r reader) at(l lengths) reader {
	r.play = r.load.longRun(r.arm, l, r.requests)
	return r
}

// idle plays the trace with no queue.
func (r reader) idle(e twin.Engine) played { return r.play(e, r.load.idle(r.arm), firstLongSchedule) }

// knee is the highest load at which a twin keeps up and keeps an SLO, on one part of the long run.
func (r reader) knee(e twin.Engine, slo twin.SLO, schedule int, guess, doubt float64) float64 {
	return r.search(e, slo, schedule, nil).Knee(guess, doubt)
}

// top is the highest load that a twin keeps up with, however slowly it answers.
func (r reader) top(e twin.Engine, guess, doubt float64) float64 {
	return r.knee(e, twin.SLO{Misses: r.slo.Misses}, firstLongSchedule, guess, doubt)
}

func (r reader) search(e twin.Engine, slo twin.SLO, schedule int, slope *twin.Slope) twin.Search {
	_, most := r.load.bounds(r.protocol.Sweep)
	return twin.Search{
		Excess: func(load float64) float64 { return r.play(e, load, schedule).excess(slo) },
		Whole:  r.load.whole(), Least: r.load.idle(r.arm), Most: min(4*cmp.Or(most, math.Inf(1)), r.load.most()),
		Slope: slope,
	}
}

// tokenMs is a twin's median time for a token at a load, or 0 if no answer has two.
func (r reader) tokenMs(e twin.Engine, load float64) float64 {
	return *cmp.Or(r.play(e, float64(float32(load)), firstLongSchedule).latencies(r.slo, 0).TPOTMs.P50, new(0.0))
}

// latencies sums up some requests. failed is the share of others that failed, and so missed the SLO.
func (p played) latencies(slo twin.SLO, failed float64) rows.Latencies {
	var firsts, perToken []float64
	for i, t := range p.timings {
		if firsts = append(firsts, (t.First-t.At).Seconds()*1000); p.requests[i].Output > 1 {
			perToken = append(perToken, t.TPOT(p.requests[i].Output).Seconds()*1000)
		}
	}
	strains, within := p.strains(slo), 0
	for _, strain := range strains {
		if strain <= 1 {
			within++
		}
	}
	return rows.Latencies{
		TTFTMs: calc.Quantiles(firsts), TPOTMs: calc.Quantiles(perToken),
		WithinSLO: (1 - failed - p.refused) * float64(within) / float64(max(len(strains), 1)),
	}
}

// means returns the mean tokens of a prompt, of its hit and of an answer.
func (p played) means() (prompt, hit, output float64) {
	for i, r := range p.requests {
		prompt, hit, output = prompt+float64(r.Prompt), hit+float64(p.timings[i].Hit), output+float64(r.Output)
	}
	n := float64(max(len(p.requests), 1))
	return prompt / n, hit / n, output / n
}

// limit names the part of the SLO that most requests break, or is empty if the SLO is kept.
func (p played) limit(slo twin.SLO) (name string) {
	if len(p.timings) == 0 || slo.Excess(p.strains(slo)) <= 0 {
		return ""
	}
	most := 0
	for _, part := range []struct {
		name string
		slo  twin.SLO
	}{
		{"ttft", twin.SLO{TTFT: slo.TTFT}}, {"tpot", twin.SLO{TPOT: slo.TPOT}},
		{"e2e", twin.SLO{E2E: slo.E2E}}, {"stall", twin.SLO{Stall: slo.Stall}},
	} {
		misses := 0
		for i, t := range p.timings {
			if part.slo.Strain(t, p.requests[i].Output) > 1 {
				misses++
			}
		}
		if misses > most {
			name, most = part.name, misses
		}
	}
	return name
}
