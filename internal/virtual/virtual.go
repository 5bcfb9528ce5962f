// Package virtual runs the real search and judge on a model of an engine, with
// no clock and no network. The pilot forecasts a run with it, and the tests
// compare intervals with a knee that is known.
package virtual

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Model serves a point whose requests arrive at their PlannedMs, running speed
// times as fast as it normally does. It sets each request's *TTFTMs and EndMs.
type Model func(requests []rows.Request, speed float64)

// Rig is a protocol with a model for each arm.
type Rig struct {
	Protocol *prereg.Protocol
	Workload *loadgen.Workload
	Arms     [2]Model
}

// Outcome is a sweep on a Rig.
type Outcome struct {
	Run rows.Run
	// EngineSeconds is how long the points kept an engine at work.
	EngineSeconds float64
}

// Sweep runs the protocol. speed gives each boot's speed, by its place in the run from 0.
func (r Rig) Sweep(speed func(boot int) float64) Outcome {
	var out Outcome
	out.Run.Events = []rows.Event{{Start: &rows.Start{Rehearsal: true}}}
	var last judge.Step
	var schedule loadgen.Schedule
	boots, bootSpeed := 0, 0.0
	for step, ok := judge.Next(r.Protocol, out.Run); ok; step, ok = judge.Next(r.Protocol, out.Run) {
		if step.Pair != last.Pair {
			schedule = r.Workload.Schedule(r.Protocol.Seed, step.Pair)
		}
		if step.Pair != last.Pair || step.Arm != last.Arm {
			boots, bootSpeed = boots+1, speed(boots)
		}
		last = step
		point := rows.Point{Seq: len(out.Run.Points) + 1, Pair: step.Pair, Arm: r.Protocol.Arms[step.Arm].Name, Rung: step.Rung, OfferedQPS: step.QPS}
		point.Judged = r.point(step.Arm, schedule, step.QPS, bootSpeed)
		out.Run.Points = append(out.Run.Points, point)
		out.EngineSeconds += point.DurationS
	}
	out.Run.Events = append(out.Run.Events, rows.Event{End: &rows.End{How: rows.Finished}})
	return out
}

// Knee is an arm's noise-free knee on a pair's schedule, to a tenth of a percent.
func (r Rig) Knee(arm, pair int) float64 {
	schedule := r.Workload.Schedule(r.Protocol.Seed, pair)
	lo, hi := r.Protocol.Sweep.MinQPS, r.Protocol.Sweep.MaxQPS
	for hi/lo > 1.001 {
		if mid := math.Sqrt(lo * hi); r.point(arm, schedule, mid, 1).Result == rows.Pass {
			lo = mid
		} else {
			hi = mid
		}
	}
	return math.Sqrt(lo * hi)
}

func (r Rig) point(arm int, schedule loadgen.Schedule, qps, speed float64) rows.Judged {
	spec := r.Protocol.Arms[arm]
	requests, ttfts := make([]rows.Request, len(schedule)), make([]float64, len(schedule))
	for i := range requests {
		q := &requests[i]
		*q = r.Workload.Planned(i, spec.PrefixCache == prereg.CacheDefeated)
		q.PlannedMs, q.Outcome = schedule[i]/qps*1000, rows.OK
		q.TTFTMs, q.PromptTokens, q.OutputTokens = &ttfts[i], &q.PlannedPromptTokens, &q.PlannedOutputTokens
	}
	r.Arms[arm](requests, speed)
	terms := judge.TermsOf(r.Protocol, rows.Boot{Arm: spec.Name, Probe: rows.Probe{TokensPerWord: 1}})
	if judge.StopsEarly(r.Protocol) {
		requests = stopEarly(requests, terms.Hope(len(requests)))
	}
	return judge.Point(terms, rows.Observed{Planned: len(schedule)}, requests)
}

// stopEarly cuts a point where the harness would have: as the miss ends that leaves no hope.
func stopEarly(requests []rows.Request, hope func(rows.Request) bool) []rows.Request {
	end := func(i int) float64 { return requests[i].PlannedMs + requests[i].EndMs }
	order := make([]int, len(requests))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(end(a), end(b)) })
	last := slices.IndexFunc(order, func(i int) bool { return !hope(requests[i]) })
	if last < 0 {
		return requests
	}
	stop := end(order[last])
	for _, i := range order[last+1:] {
		requests[i].Outcome, requests[i].EndMs = rows.Aborted, stop-requests[i].PlannedMs
	}
	sent, _ := slices.BinarySearchFunc(requests, stop, func(r rows.Request, t float64) int { return cmp.Compare(r.PlannedMs, t) })
	return requests[:sent]
}
