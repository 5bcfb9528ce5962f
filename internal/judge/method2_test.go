package judge

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Every expected value in this file was worked by hand, with t from a printed table.

func secondMethod() *prereg.Protocol {
	p := protocol()
	p.Method, p.Arms = version.Method2, []prereg.Arm{{Name: "a", Engine: "sim"}, {Name: "b", Engine: "sim"}}
	return p
}

func TestMethod2Interval(t *testing.T) {
	four, alternating := []float64{0.02, 0.04, 0.06, 0.08}, slices.Repeat([]float64{0, 0.02, 0.04, 0.06}, 4)
	saturated, bracketed := knee{limitedBy: rows.LimitedBySaturation}, knee{limitedBy: rows.LimitedBySLO}
	typical := func(modelError float64) func(*prereg.Protocol) {
		return func(p *prereg.Protocol) { p.Sweep.Typical = &prereg.Typical{Error: modelError} }
	}
	for name, c := range map[string]struct {
		change func(*prereg.Protocol)
		knee   knee
		logs   []float64
		half   float64
	}{
		// sd = 0.025820; 3.1824 x 0.025820 / 2
		"saturated knees": {func(*prereg.Protocol) {}, saturated, four, 0.041085},
		// 1.4 times that
		"a few, skewed by their schedules": {func(*prereg.Protocol) {}, bracketed, four, 0.057519},
		// sd = 0.023905; 2.3646 x 0.023905 / sqrt 8, times 1 + 1.5² x (1.96⁴ + 2 x 1.96² - 3) / (18 x 8) = 1.30375
		"more, skewed by their schedules": {func(*prereg.Protocol) {}, bracketed, slices.Repeat(four, 2), 0.026055},
		// sqrt(0.041085² + 1.96² x (0.004² + 0.0005²)), where the last is 1% of the effect
		"typical schedules": {typical(0.004), bracketed, four, 0.041838},
		// sqrt(0.041085² + 1.96² x ((0.3 x 0.025820)² + 0.0005²))
		"typical schedules that agree": {typical(0.1), bracketed, four, 0.043811},
		// 1 / (1/3 + 2/12) = 2 degrees of freedom; 4.3027 x 0.025820 / 2, with 1.96 x 0.0005
		"knees read from strain": {typical(0), knee{limitedBy: rows.LimitedBySLO, fromLine: true}, four, 0.055556},
		// 4.3027 x 0.005 / sqrt 3
		"pairs that agree": {func(*prereg.Protocol) {}, saturated, []float64{0.1, 0.1, 0.1}, 0.012421},
		// Eight blocks, of 0.01 and 0.05 by turns: sd = 0.02 x sqrt(8/7) = 0.021381; 2.3646 x 0.021381 / sqrt 8
		"sixteen turns": {func(p *prereg.Protocol) { p.Arms[0].URL, p.Arms[1].URL = "http://a", "http://b" }, saturated, alternating, 0.017875},
	} {
		p := secondMethod()
		p.Sweep.Pairs = len(c.logs)
		c.change(p)
		knees := slices.Repeat([]knee{c.knee}, len(c.logs))
		r := lastingInterval(p, progress{knees: [][]knee{knees, knees}, readsLow: []float64{0, 0}, gainError: math.Sqrt(1.0 / 12), typical: p.Sweep.Typical != nil}, pairsOf(0, c.logs...))
		near(t, name+", lo", math.Log(r.Estimate / *r.Lo), c.half, 5e-6)
		near(t, name+", hi", math.Log(*r.Hi/r.Estimate), c.half, 5e-6)
	}
}

func TestTheSaturatedRateLeavesOutTheRampAndTheTail(t *testing.T) {
	_, _, requests := hundred()
	terms := TermsOf(secondMethod(), rows.Boot{Probe: rows.Probe{TokensPerWord: 1}})
	for i := range requests { // ten leave at once, after a slow start of 5 s one leaves every 40 ms, and the last takes a minute
		requests[i].PlannedMs = min(float64(i/10), 1) * (5000 + 40*float64(i))
	}
	requests[99].EndMs = 60_000
	o := rows.Observed{Planned: 100, Concurrency: 10, Purpose: rows.PurposeSaturation}
	near(t, "rate", *Point(terms, o, requests).SaturatedQPS, 25, 1e-9)

	requests[50].Outcome = rows.ErrorEvent
	near(t, "rate with a failure", *Point(terms, o, requests).SaturatedQPS, 24.75, 1e-9)
}

func TestAKneeIsReadFromHowFarAPointLayFromItsLimit(t *testing.T) {
	_, o, requests := hundred()
	terms := TermsOf(secondMethod(), rows.Boot{Probe: rows.Probe{TokensPerWord: 1}})
	for i := range requests { // 80 are scored and 4 may miss, so the one with index 85 decides
		requests[i].PlannedMs, requests[i].TTFTMs, requests[i].EndMs = 100*float64(i), new(20*float64(i)), 20*float64(i)+10
	}
	j := Point(terms, o, requests)
	near(t, "1,700 ms over 2 s", *j.SLORatio, 0.85, 1e-9)
	if j.Result != rows.Pass || *j.Stationary {
		t.Errorf("a point that met its SLO while its wait grew is a %s", j.Result)
	}
	// 10 x 0.85^-0.3
	found := sloSearch{sweep: terms.Sweep, gain: 0.3, logCap: math.Inf(1)}.read([]*rows.Point{{OfferedQPS: 10, Observed: o, Judged: j}})
	near(t, "knee", math.Exp(found.logQPS), 10.4996, 1e-4)
}

func TestWhatTheSecondMethodAlsoVoids(t *testing.T) {
	refuse := func(n int) func(*rows.Observed, []rows.Request) {
		return func(_ *rows.Observed, requests []rows.Request) {
			for i := range n {
				requests[20+i] = rows.Request{Index: 20 + i, PlannedMs: 1000 * float64(20+i), PlannedPromptTokens: 100, Outcome: rows.HTTPStatus, Status: 503}
			}
		}
	}
	for name, c := range map[string]struct {
		change      func(*rows.Observed, []rows.Request)
		first, then string
	}{
		"one refusal":      {refuse(1), rows.Pass, rows.Pass},
		"two refusals":     {refuse(2), rows.Pass, voidTurnedAway},
		"five refusals":    {refuse(5), rows.Fail, voidTurnedAway},
		"five in a repeat": {func(o *rows.Observed, r []rows.Request) { o.Repeat = true; refuse(5)(o, r) }, rows.Fail, rows.Fail},
		"a pause":          {func(o *rows.Observed, _ []rows.Request) { o.PausedMs = 300 }, rows.Pass, "paused"},
		"189 of 200 counted": {func(o *rows.Observed, _ []rows.Request) {
			o.Before.OutputTokens, o.After.OutputTokens = new(0.0), new(189.0)
		}, rows.Pass, voidUsage},
		"190 of 200 counted": {func(o *rows.Observed, _ []rows.Request) {
			o.Before.OutputTokens, o.After.OutputTokens = new(0.0), new(190.0)
		}, rows.Pass, rows.Pass},
		"half a prompt unread": {func(o *rows.Observed, _ []rows.Request) {
			o.Before.PromptTokens, o.After.PromptTokens = new(0.0), new(5000.0)
		}, rows.Pass, voidUsage},
	} {
		first, o, requests := hundred()
		c.change(&o, requests)
		for terms, want := range map[*Terms]string{&first: c.first, new(TermsOf(secondMethod(), rows.Boot{Probe: first.Probe})): c.then} {
			j := Point(*terms, o, requests)
			if got := j.Result; got != want && (got != rows.Void || j.VoidCode.ID != want) {
				t.Errorf("%s, wary %t: got %s %v, want %s", name, terms.Wary, got, j.VoidCode, want)
			}
		}
	}
}

func TestAShortPointReadsAQueueHigh(t *testing.T) {
	// 1.5 x 2² / (2 x 30)
	point := &rows.Point{Judged: rows.Judged{DurationS: 30, TTFTMs: rows.Quantiles{P95: new(1900.0)}}}
	near(t, "bias", queueBias(prereg.SLO{TTFT: 2 * time.Second, Percentile: 95}, []knee{{state: rows.KneeFound, pass: point, limitedBy: rows.LimitedBySLO}}), 0.1, 1e-9)
}

func probedVisit(apart, rise float64) *visit {
	probe := &rows.Point{OfferedQPS: math.Exp(apart), Judged: rows.Judged{SLORatio: new(math.Exp(rise))}}
	return &visit{probe: probe, line: &line{}}
}

func TestTheGainIsWeighedAgainstTheUsualOne(t *testing.T) {
	visits := []*visit{probedVisit(-0.1, -0.4), {}, probedVisit(0.1, 0.6)}
	// The slope is 5 and each probe is 0.1 off it. The variance is (0.02 / (0.02 x 25) + 0.3² / 2) / 2 = 0.0425,
	// so the trust is 0.36 / 0.4025 = 0.89441.
	quiet := fitGain(visits, 0)
	near(t, "0.2^0.89441 x 0.3^0.10559", quiet.gain, 0.20875, 1e-5)
	near(t, "sqrt(0.89441 x 0.0425)", quiet.spread, 0.19497, 1e-5)
	// With a scatter of 0.1 it is (0.04 + 2 x 0.01 / 0.02) / 2 = 0.52, and the trust 0.40909.
	near(t, "sqrt(0.40909 x 0.52)", fitGain(visits, 0.1).spread, 0.46122, 1e-5)
}

func TestAFarReadingStandsWhereNoiseCouldHaveMadeIt(t *testing.T) {
	points := []*rows.Point{{OfferedQPS: 10, Judged: rows.Judged{Result: rows.Fail, SLORatio: new(math.Exp(0.8))}}}
	s := sloSearch{sweep: prereg.Sweep{MinQPS: 1, MaxQPS: 100}, gain: 0.3, logCap: math.Inf(1)}
	if found := s.read(points); found.state != rows.KneeUnfinished {
		t.Errorf("on a quiet engine it is %s", found.state)
	}
	s.noise = 0.1
	near(t, "10 x exp(-0.24)", math.Exp(s.read(points).logQPS), 7.8663, 1e-4)
}

func TestASearchGivesAFirstGainUntilAProbeDoes(t *testing.T) {
	at := func(qps, strain float64) *rows.Point {
		return &rows.Point{OfferedQPS: qps, Judged: rows.Judged{SLORatio: new(math.Exp(strain))}}
	}
	searched := &visit{open: []*rows.Point{at(10, -0.2), at(10.4, 0.6)}}
	near(t, "a slope of 0.8 over log 1.04, and one of 1/0.3 that weighs 0.002", fitGain([]*visit{searched}, 0).gain, 0.12388, 1e-5)
	near(t, "as with the probe alone", fitGain([]*visit{searched, probedVisit(0.1, 0.5)}, 0).gain, fitGain([]*visit{probedVisit(0.1, 0.5)}, 0).gain, 0)
}

func TestAModelWithTheWrongHitRateIsRefuted(t *testing.T) {
	for measured, want := range map[float64]bool{0.10: false, 0.12: false, 0.13: true, 0.08: true} {
		v := &visit{open: []*rows.Point{{Judged: rows.Judged{Cache: rows.Cache{HitRate: &measured}}}}}
		if got := refutesModel(&prereg.Scale{ServedHitRate: 0.1}, &visit{}, v); got != want {
			t.Errorf("%g against 0.1: %t", measured, got)
		}
	}
	if refutesModel(&prereg.Scale{ServedHitRate: 0.1}, &visit{open: []*rows.Point{{}}}) {
		t.Error("an engine that reports no hits refuted it")
	}
}

func TestAnswersUnderWayHideABacklog(t *testing.T) {
	point := &rows.Point{Judged: rows.Judged{DurationS: 100, SLORatio: new(0.5), E2EMs: rows.Quantiles{P50: new(10_000.0)}}}
	for limitedBy, want := range map[string]float64{rows.LimitedBySLO: 0.06, rows.LimitedBySaturation: 0.015} {
		near(t, limitedBy, heldBias([]knee{{state: rows.KneeFound, pass: point, limitedBy: limitedBy}}), want, 1e-9)
	}
}

func TestAShortPointTakesItsEnergyFromTheCounter(t *testing.T) {
	terms := TermsOf(secondMethod(), rows.Boot{})
	for name, c := range map[string]struct{ seconds, sampled, counter, want float64 }{
		"an H100 from idle to 700 W": {3, 1810, 2100, 2100},
		"a long point":               {60, 41_700, 42_000, 41_700},
		"a counter that is far off":  {10, 3000, 9000, 0},
		"a counter that reads low":   {3, 1810, 1400, 0},
		"too short for the counter":  {1, 400, 700, 0},
	} {
		got := terms.joulesOf(&rows.Board{EnergyJ: &c.sampled, CounterEnergyJ: &c.counter, MeanPowerW: new(c.sampled / c.seconds)})
		if (got == nil) != (c.want == 0) || got != nil && *got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAnEngineWithFewSlotsGetsAShallowLoop(t *testing.T) {
	p := secondMethod()
	p.Sweep.Timeout = time.Minute
	for want, line := range map[int]rows.Serveline{8: {Slots: new(1)}, 16: {Slots: new(3)}, 64: {Slots: new(1), Servers: 2}} {
		if got := newDepths(p).follow(0, rows.Boot{Serveline: line}, nil).depth; got != want {
			t.Errorf("with %d slots on %d servers the depth is %d", *line.Slots, line.Servers, got)
		}
	}
}

func TestAnEstimatedHitRateFlagsOnlyARunThatWasShrunk(t *testing.T) {
	for prompts, want := range map[float64]bool{1: false, 0.5: true} {
		p := &prereg.Protocol{Scale: &prereg.Scale{Prompts: prompts, FullHitRate: 0.1, ServedHitRate: 0.1, FullRatio: 1.1, ServedRatio: 1.1}}
		c := &rows.Certificate{Arms: []rows.Arm{{Cache: rows.Cache{HitRate: new(0.13)}}}}
		if got, values := scaleChangesReuse(facts{protocol: p, certificate: c}, progress{}); got != want {
			t.Errorf("at %g of the lengths: %v, %v", prompts, got, values)
		}
	}
}

func TestADepthIsGivenUpOnlyAfterTwoFailuresRunning(t *testing.T) {
	p := &prereg.Protocol{Arms: make([]prereg.Arm, 1), Sweep: prereg.Sweep{Timeout: time.Minute}}
	failed := &rows.Point{Observed: rows.Observed{Concurrency: 8}, Judged: rows.Judged{Result: rows.Fail}}
	slow := rows.Quantiles{P50: new(8000.0)}
	filled := &rows.Point{Rung: trialRung, Observed: failed.Observed, Judged: rows.Judged{Result: rows.Pass, SaturatedQPS: new(1.0), TTFTMs: slow, E2EMs: slow}}
	for want, points := range map[int][]*rows.Point{8: {failed, filled, failed}, 4: {filled, failed, failed}} {
		if got := newDepths(p).follow(0, rows.Boot{}, points).depth; got != want {
			t.Errorf("the next loop keeps %d open, want %d", got, want)
		}
	}
}
