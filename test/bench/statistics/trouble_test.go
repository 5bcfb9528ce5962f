package main

import (
	"math"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The bench in small. The seeds are fixed, so nothing here passes or fails by chance.
// The judge counts the time of its own fits against the budget, so the sweeps run in virtual time.

// smallWorld has few requests a second, so its sweeps are quick. Its truths are known to about 1%.
func smallWorld(t *testing.T, slo string, arms ...design) (w *world, truths []float64) {
	t.Parallel()
	traffic := shape{
		requests: 1000, block: 64, turns: 2, gapS: 20, shared: 128, first: 900, more: 80, answer: 60, spread: 0.5,
	}
	w = sure(newWorld(t.Context(), setting{name: t.Name(), traffic: traffic, slo: slo, arms: arms, pointNoise: 0.005}))
	for _, d := range arms {
		truths = append(truths, sure(w.kneeOf(d, 1, 60_000, sure(w.kneeOf(d, 0, 3000, 2, 2)), 1.03)))
	}
	return w, truths
}

// certified logs a sweep, to be seen if the test fails.
func certified(t *testing.T, s *sweep, truths []float64) (c rows.Certificate) {
	synctest.Test(t, func(*testing.T) { c = s.certify() })
	s.describe(t.Output(), s.p.Seed, c, truths)
	return c
}

func near(k *rows.ArmKnee, truth float64) bool {
	return k != nil && math.Abs(math.Log(k.Estimate/truth)) < 0.05
}

func TestTheIntervalsCoverTheTruthWithinTheBudget(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large, large.with(speed(1.2)))
	var r result
	synctest.Test(t, func(*testing.T) { r = (&bench{out: t.Output(), sweeps: 1, verbose: true}).measure(w, truths, 0) })
	if r.knees.covered != 2 || r.ratio.covered != 1 || r.ratio.different != 1 || r.spent[0] > mostSpent {
		t.Errorf("%+v", r)
	}
}

func TestAKneeOnAFlatCurveDoesNotStayWhereItWasSought(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s, tpot: 45ms", large)
	for _, start := range []float64{truths[0] / 10, truths[0] * 10} {
		s := w.newSweep(1)
		s.p.Sweep.StartQPS = start
		if c := certified(t, s, truths); !near(c.Arms[0].Knee, truths[0]) {
			t.Errorf("from %.2f the knee is not near %.2f", start, truths[0])
		}
	}
}

func TestFailuresInOneScoutDoNotMakeEqualArmsDiffer(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large, large)
	s := w.newSweep(1)
	s.meddle = func(step judge.Step, _ *engine, requests []rows.Request) {
		for i := 0; i < len(requests) && step.Arm == 0 && step.Purpose == rows.PurposeScout; i += 2 {
			requests[i].Outcome = rows.ErrorEvent
		}
	}
	if r := certified(t, s, truths).KneeRatio; r == nil || *r.Lo > 1 || *r.Hi < 1 {
		t.Error("the ratio does not cover 1")
	}
}

func TestAnEngineThatSlowsInItsHoldKeepsNoKnee(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large)
	s := w.newSweep(1)
	s.meddle = func(step judge.Step, e *engine, _ []rows.Request) {
		if step.Pair == s.p.Sweep.Pairs { // its last round is over
			e.speed = 0.75
		}
	}
	if arm := certified(t, s, truths).Arms[0]; arm.Knee != nil || arm.NoKnee.ID != "hold_refuted" {
		t.Error("the hold did not refute the knee")
	}
}

func TestAnEngineThatGrowsIsReadAtTheSizeThatItReached(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large)
	s := w.newSweep(1)
	s.meddle = func(step judge.Step, e *engine, _ []rows.Request) {
		if e.speed = 1; step.Pair < 2 {
			e.speed = 0.6
		}
	}
	c := certified(t, s, truths)
	grew := slices.ContainsFunc(c.Flags, func(f rows.Flag) bool { return f.ID == "engine_grew" })
	if !near(c.Arms[0].Knee, truths[0]) || !grew {
		t.Errorf("the knee is not near %.2f, or engine_grew is not raised", truths[0])
	}
}

func TestARateLimitAndSlowRequestsShareTheMissesWithinTheBudget(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large.with(limit(5, 6)))
	s := w.newSweep(1)
	c := certified(t, s, truths)
	if !near(c.Arms[0].Knee, truths[0]) || s.clock > mostSpent*s.budget().Seconds() {
		t.Errorf("the knee is not near %.2f, or it took %.0f s", truths[0], s.clock)
	}
}

func TestNoisyPointsWidenTheRatio(t *testing.T) {
	w, truths := smallWorld(t, "ttft: 3s", large, large)
	w.pointNoise = 0.08
	w.protocol.Sweep.Confirm = &prereg.Confirm{} // a hold that noisy may take the knee away
	if r := certified(t, w.newSweep(1), truths).KneeRatio; r == nil || *r.Lo > 0.97 || *r.Hi < 1.03 {
		t.Error("the ratio does not reach 3% to each side of 1")
	}
}

func TestAWithheldKneeIsNotCovered(t *testing.T) {
	w := &world{setting: setting{arms: []design{small}}}
	var r result
	for _, arm := range []rows.Arm{
		{Knee: &rows.ArmKnee{Estimate: 2, Lo: new(1.9), Hi: new(2.1)}}, {NoKnee: &rows.Code{ID: "hold_refuted"}},
	} {
		r.add(&sweep{world: w}, rows.Certificate{Arms: []rows.Arm{arm}}, []float64{2})
	}
	const want = "0.0% | 0.0% | 5.0% | 50.0% | 50.0%, 1 hold_refuted"
	if got, missed := r.knees.cells(), r.misses(w.setting); got != want || len(missed) != 1 {
		t.Errorf("%s, and it missed %v", got, missed)
	}
}
