package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// What an engine or its host did that its costs do not explain: pauses, changes of speed, crashes and outages.

// findPauses gives each of an arm's points the pauses that a twin cannot explain, and its long run those of its
// rounds and its hold, again and again. It reports whether any point's changed.
func (a *arm) findPauses(e twin.Engine) (changed bool) {
	a.pauses = twin.Pauses{}
	for _, s := range a.samplesOf(append(pointers(a.scout), a.scored()...)...) {
		if s.Point == nil {
			continue
		}
		found := a.player.FindPauses(e, s.Point)
		changed, s.Pauses.List = changed || !slices.Equal(found, s.Pauses.List), found
		if s.row == a.scout || s.row.Pair <= a.earlyRounds { // an engine may compile on its first large batch
			continue
		}
		lasted := s.Measured[len(s.Measured)-1].At
		for _, pause := range found {
			a.pauses.List = append(a.pauses.List, twin.Pause{At: a.pauses.Period + pause.At, Lasts: pause.Lasts})
			lasted = max(lasted, pause.At+pause.Lasts)
		}
		a.pauses.Period += lasted + time.Millisecond
	}
	return changed
}

func (a *arm) pausedShare() float64 {
	return float64(a.pauses.Total()) / float64(max(a.pauses.Period, 1))
}

// readPauses allows for how few pauses were seen: they may come more often, or less.
func (r *reading) readPauses() {
	seen := r.pauses
	if len(seen.List) == 0 || r.byFailures || r.noKnee != nil {
		return
	}
	w := widening{flag: "engine_pauses", inRatio: own, values: []any{
		"pauses", len(seen.List), "paused_percent", percent(r.pausedShare()),
	}}
	times := float64(float32(math.Exp(2 / math.Sqrt(float64(len(seen.List))))))
	for _, r.pauses = range []twin.Pauses{seen.Rarer(times), seen.Rarer(1 / times)} {
		r.reach(&w, r.engine)
	}
	r.pauses, r.doubts = seen, append(r.doubts, w)
}

// checkSpeed looks at how the engine's speed differed between rounds. The mean of a speed that changes says
// little of what it will be later, so the interval must hold the slowest round.
func (r *reading) checkSpeed() {
	const changed, unsteady = 0.1, math.Ln2
	spread := slices.Max(r.paces) - slices.Min(r.paces)
	values := []any{"times", figure(math.Round(100*math.Exp(spread)) / 100)}
	switch half := scatterWidth(r.logs, r.protocol.Sweep.Confidence); {
	case r.byFailures:
	case spread > unsteady:
		r.flag("speed_unsteady", values...)
	case spread > changed+r.misfit:
		below := max(r.log()-slices.Min(r.logs)-half, 0)
		r.doubts = append(r.doubts, widening{below, 0, cancels, "speed_changed", values, true})
	}
}

// checkWait notes a point on which most of the wait for first tokens was spent where the engine's clocks do not run.
func (r *reading) checkWait() {
	for _, pt := range r.scored() {
		var firsts []float64
		for _, request := range r.Evidence.requests[pt.Seq] {
			if point.Completed(&request) && request.TTFTMs != nil {
				firsts = append(firsts, *request.TTFTMs)
			}
		}
		if pt.QueueMs == nil || pt.PrefillMs == nil || len(firsts) == 0 {
			continue
		}
		inside, all := *pt.QueueMs+*pt.PrefillMs, calc.Mean(firsts)
		if all > 2*inside && fromMs(all-inside) > r.slo.TTFT/5 {
			r.flag("wait_outside_engine", "point", pt.Seq, "ms", figure(all), "inside_ms", figure(inside))
			return
		}
	}
}

// crashes returns the points on which the engine gave way, the lowest load first and its scout last.
func (a *arm) crashes() []*rows.Point {
	points := slices.SortedStableFunc(slices.Values(a.scored()), func(p, q *rows.Point) int {
		return cmp.Compare(*ladder.Load(p), *ladder.Load(q))
	})
	return slices.DeleteFunc(append(points, pointers(a.scout)...), func(p *rows.Point) bool {
		return !point.Crashed(p.Observed)
	})
}

// checkCrashes withdraws a knee at which the long run has as many requests open as the engine died of.
func (r *reading) checkCrashes() {
	for _, pt := range r.crashes() {
		atKnee := r.play(r.engine.Faster(r.pace), float64(float32(math.Exp(r.log()))), firstLongSchedule)
		if r.openAtWorst(pt) <= mostOpen(atKnee.timings) {
			r.refuseForCrash(pt)
			return
		}
	}
}

func (r *reading) refuseForCrash(pt *rows.Point) {
	r.refuse("crashed_below_knee", "load", figure(*ladder.Load(pt)), "unit", r.load.unit(), "open", r.openAtWorst(pt))
}

// openAtWorst is the most requests that a point had open before one failed.
func (a *arm) openAtWorst(pt *rows.Point) int {
	var timings []twin.Timing
	failedAt := time.Duration(math.MaxInt64)
	for i := range a.requests[pt.Seq] {
		r := &a.requests[pt.Seq][i]
		m := measuredOf(r, math.Inf(1))
		if m.At > failedAt {
			break
		} else if timings = append(timings, m.Timing); r.Outcome != rows.OK {
			failedAt = min(failedAt, m.End)
		}
	}
	return mostOpen(timings)
}

func mostOpen(timings []twin.Timing) (most int) {
	begins, ends := make([]time.Duration, len(timings)), make([]time.Duration, len(timings))
	for i, t := range timings {
		begins[i], ends[i] = t.At, t.End
	}
	slices.Sort(begins)
	slices.Sort(ends)
	for i, at := range begins {
		ended, _ := slices.BinarySearch(ends, at)
		most = max(most, i+1-ended)
	}
	return most
}

// checkOutages withdraws the knee of an arm that often turned requests away, and not when the point was repeated.
// Only its better points would count.
func (r *reading) checkOutages(standing rows.Run) {
	const often = 3
	outages, away := 0, false
	for i := range standing.Points {
		if pt := &standing.Points[i]; pt.Arm == r.name() {
			if away && pt.Result != rows.Void && pt.Failed == 0 {
				outages++
			}
			away = pt.Result == rows.Void && (away || pt.VoidCode.ID == point.TurnedAway)
		}
	}
	if outages >= often && (r.play == nil || r.limit().knee == 0) { // a bucket refills in the wait for a repeat
		r.flag("outages_repeated", "points", outages)
	}
}
