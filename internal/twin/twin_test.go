package twin

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pairsweep/pairsweep/internal/sim"
	"github.com/pairsweep/pairsweep/rows"
)

const ms = time.Millisecond

// plain takes 10 ms a step and 1 ms for ten prompt tokens.
func plain(change ...func(*Engine)) Engine {
	e := Engine{
		Scheduler: rows.SchedulerChunked, ChunkTokens: 1000, Replicas: 1, CacheTokens: Endless, HitShare: 1,
		StepMs: 10, PromptTokenUs: 100,
	}
	for _, c := range change {
		c(&e)
	}
	return e
}

func TestASecondRequestUnderEachScheduler(t *testing.T) {
	// The first is alone until 100 ms, when it has 9 tokens. The second's prompt takes two chunks.
	load := &Load{Stalls: true,
		Requests: []Request{{Prompt: 100, Output: 21}, {Prompt: 1500, Output: 3, Wait: 95 * ms}}}
	for name, c := range map[string]struct {
		change                       func(*Engine)
		firstEnd, stall, secondFirst time.Duration
	}{
		"chunked":       {func(*Engine) {}, 370 * ms, 109900 * time.Microsecond, 270 * ms},
		"prefill first": {func(e *Engine) { e.Scheduler = rows.SchedulerPrefillFirst }, 390 * ms, 180 * ms, 270 * ms},
		"beside":        {func(e *Engine) { e.Scheduler = rows.SchedulerBeside }, 210 * ms, 10 * ms, 245 * ms},
		"one slot":      {func(e *Engine) { e.Slots = 1 }, 220 * ms, 10 * ms, 390 * ms},
		"a small pool":  {func(e *Engine) { e.PoolTokens = 1550 }, 220 * ms, 10 * ms, 390 * ms},
		"two replicas":  {func(e *Engine) { e.Replicas = 2 }, 220 * ms, 10 * ms, 265 * ms},
		"planned ahead": {func(e *Engine) { e.PlansAhead = true }, 370 * ms, 109900 * time.Microsecond, 280 * ms},
		"late replies": {
			func(e *Engine) { e.Scheduler, e.RepliesLate = rows.SchedulerPrefillFirst, true },
			390 * ms, 180 * ms, 280 * ms,
		},
		"a front end": {func(e *Engine) { e.FrontTokenUs = 200 }, 240 * ms, 10 * ms, 565 * ms},
		"speculation": {
			func(e *Engine) { e.SpeculatesUpTo, e.SpeculatedTokens = 4, 4 }, 70 * ms, 10 * ms, 265 * ms,
		},
	} {
		got := new(Player).Play(plain(c.change), load)
		if got[0].End != c.firstEnd || got[0].Stall != c.stall || got[1].First != c.secondFirst {
			t.Errorf("%s: got %+v, want %v %v %v", name, got, c.firstEnd, c.stall, c.secondFirst)
		}
	}
}

func TestAPoolThatFillsPreemptsUnlessAnswersAreReserved(t *testing.T) {
	load := &Load{Stalls: true, Requests: []Request{{Prompt: 100, Output: 300}, {Prompt: 100, Output: 300}}}
	var p Player
	grown := slices.Clone(p.Play(plain(func(e *Engine) { e.PoolTokens, e.CacheTokens = 600, 600 }), load))
	reserved := p.Play(plain(func(e *Engine) { e.PoolTokens, e.ReservesAnswers = 600, true }), load)
	if grown[1].First != grown[0].First || grown[0].Stall != 10*ms || grown[1].Stall < time.Second {
		t.Errorf("the second should start with the first, and then wait for its end: %+v", grown)
	}
	if reserved[1].First < reserved[0].End || reserved[1].Stall != 10*ms {
		t.Errorf("the second should wait for room: %+v", reserved)
	}
}

func TestAPrefixIsHeldOnceAndForgottenFromItsEnd(t *testing.T) {
	shared := Request{Prompt: 1000, Output: 50, Prefix: 1}
	load := &Load{Prefixes: []Prefix{{}, {Tokens: 900}}, Requests: []Request{shared, shared, shared}}
	e := plain(func(e *Engine) { e.PoolTokens, e.CacheTokens, e.HitStepTokens = 1400, 1400, 16 })
	if got := new(Player).Play(e, load); got[2].First >= got[0].End || got[0].Hit != 0 || got[2].Hit != 896 {
		t.Errorf("all three should run at once: %+v", got)
	}
	other := Request{Prompt: 999, Output: 2, Wait: time.Second}
	shared.Wait = 2 * time.Second
	load.Requests[1], load.Requests[2] = other, shared
	if got := new(Player).Play(e, load); got[2].Hit != 400 {
		t.Errorf("1,000 tokens of another request leave 400 of the prefix: %+v", got)
	}
}

func TestARequestWaitsForThoseBeforeIt(t *testing.T) {
	load := &Load{Requests: []Request{
		{Prompt: 100, Output: 5}, {Prompt: 100, Output: 9},
		{Prompt: 100, Output: 1, After: []int32{0, 1}, Wait: time.Second},
	}}
	if got := new(Player).Play(plain(), load); got[2].At != got[1].End+time.Second || got[2].End != got[2].At+20*ms {
		t.Errorf("got %+v", got)
	}
}

func randomLoad(rng *rand.Rand, n int, rate float64) *Load {
	l, at := &Load{Prefixes: []Prefix{{}, {Tokens: 64}, {Parent: 1, Tokens: 128}}}, 0.0
	for range n {
		at += rng.ExpFloat64() / rate
		l.Requests = append(l.Requests, Request{
			Prompt: 200 + int32(800*rng.ExpFloat64()), Output: 1 + int32(100*rng.ExpFloat64()),
			Prefix: rng.Int32N(3), Wait: time.Duration(at * 1e9),
		})
	}
	return l
}

func TestEveryRequestEndsAndFreesItsMemory(t *testing.T) {
	rng, p := rand.New(rand.NewPCG(1, 2)), new(Player)
	schedulers := []string{rows.SchedulerChunked, rows.SchedulerPrefillFirst, rows.SchedulerBeside}
	for range 500 {
		e := plain(func(e *Engine) {
			e.Scheduler, e.ChunkTokens, e.Replicas = schedulers[rng.IntN(3)], 64<<rng.IntN(6), 1+rng.IntN(3)
			e.Slots, e.PoolTokens, e.CacheTokens = rng.IntN(2)*rng.IntN(9), rng.IntN(2)*rng.IntN(9000), rng.IntN(9000)
			e.ReservesAnswers, e.PlansAhead, e.ReadsPrefixOnce = rng.IntN(2) == 0, rng.IntN(2) == 0, rng.IntN(2) == 0
			e.SpeculatesUpTo, e.SpeculatedTokens, e.ContextNs = 4*rng.IntN(2), 2.7, 50
		})
		load := randomLoad(rng, 80, 1+20*rng.Float64())
		for i, got := range p.Play(e, load) {
			if got.At != load.Requests[i].Wait || got.First < got.At || got.End < got.First || got.End == 0 {
				t.Fatalf("%+v: request %d: %+v", e, i, got)
			}
		}
		for _, s := range p.servers {
			if s.cache.held != 0 || s.answers != 0 || s.reserved != 0 || s.context != 0 {
				t.Fatalf("%+v: %d held, %d of answers and %d of context are left", e, s.cache.held, s.answers,
					s.context)
			}
		}
	}
}

// measured has the simulated engine, which shares no code with the twin, serve a load with no reuse.
func measured(c sim.Config, l *Load) *Point {
	pt, jobs := &Point{Load: Load{Requests: l.Requests}}, make([]sim.Job, len(l.Requests))
	for i := range jobs {
		r := &pt.Requests[i]
		r.Prefix, r.HitKnown = 0, true
		jobs[i] = sim.Job{Arrival: r.Wait, PromptTokens: int(r.Prompt), OutputTokens: int(r.Output)}
	}
	sim.Play(c, jobs)
	for _, j := range jobs {
		pt.Measured = append(pt.Measured, Measured{Timing: Timing{At: j.Arrival, First: j.FirstToken, End: j.End}})
	}
	return pt
}

func TestAFitFindsAnotherEnginesCostsSlotsAndPace(t *testing.T) {
	for slots, rate := range map[int]float64{256: 3, 4: 1.2} {
		c, rng, p := sim.Default(), rand.New(rand.NewPCG(3, 4)), new(Player)
		c.PrefixCache, c.MaxSeqs, c.Blocks = false, slots, 1<<20
		e := p.Fit(Known{}, []*Point{measured(c, randomLoad(rng, 150, rate)),
			measured(c, randomLoad(rng, 150, rate*1.3))}, nil)
		if math.Abs(e.PromptTokenUs/250-1) > 0.03 || slots == 4 && e.Slots != 4 || !e.Playable() {
			t.Errorf("%d slots: got %+v", slots, e)
		}
		c.SpeedFactor = 0.9
		unseen := measured(c, randomLoad(rng, 300, rate))
		pace, ok := p.Pace(e, SLO{TTFT: 2 * time.Second, Misses: 0.05}, unseen)
		if misfit := p.Misfit(e.Faster(pace), unseen); !ok || math.Abs(pace-0.9) > 0.01 || misfit > 0.03 {
			t.Errorf("%d slots: the pace is %.3f, and the misfit %.3f", slots, pace, misfit)
		}
	}
}

func TestHitsBoundACacheOfUnknownSize(t *testing.T) {
	// Each of 20 prompts of 1,000 tokens comes again, the latest first, so the hits end where the cache did.
	pt := &Point{Load: Load{Prefixes: make([]Prefix, 21)}}
	for i := range int32(40) {
		prefix := min(i+1, 40-i)
		pt.Prefixes[prefix].Tokens = 1000
		pt.Requests = append(pt.Requests,
			Request{Prompt: 1001, Output: 2, Prefix: prefix, Wait: time.Duration(i) * time.Second})
	}
	for truth, open := range map[int]bool{8000: false, 50_000: true} {
		var p Player
		pt.Measured = nil
		for i := range pt.Requests {
			pt.Requests[i].HitKnown = false
		}
		for i, timing := range p.Play(plain(func(e *Engine) { e.CacheTokens = truth }), &pt.Load) {
			pt.Requests[i].Hit, pt.Requests[i].HitKnown = timing.Hit, true
			pt.Measured = append(pt.Measured, Measured{Timing: timing})
		}
		_, least, most := p.MatchHits(plain(), []*Point{pt}, 0)
		if from, to := least.CacheTokens, most.CacheTokens; from > truth || to < truth || (to == Endless) != open {
			t.Errorf("a cache of %d reads as %d to %d", truth, from, to)
		}
		if told, _, most := p.MatchHits(plain(), []*Point{pt}, truth); told.CacheTokens != truth || most != told {
			t.Errorf("a cache that tells its %d tokens reads as %d to %d", truth, told.CacheTokens, most.CacheTokens)
		}
	}
}

func TestASearchFindsTheCrossingOrItsBound(t *testing.T) {
	for _, knee := range []float64{0.02, 3.7, 41.3, 900} {
		for _, whole := range []bool{false, true} {
			s := Search{Excess: func(load float64) float64 { return math.Log(load / knee) }, Whole: whole, Least: 1,
				Most: 500}
			if got, want := s.Knee(10, 0.02), min(max(knee, 1), 500); math.Abs(got/want-1) > 1e-6 {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	}
}

func TestSearchesThatShareASlopeNeedFewerTrials(t *testing.T) {
	var slope Slope
	trials := 0
	for n := range 40 {
		knee := 10 * math.Exp(0.03*math.Sin(float64(n)))
		s := Search{Least: 1, Most: 500, Slope: &slope, Excess: func(load float64) float64 {
			trials++
			return math.Pow(load/knee, 4) - 1
		}}
		if got := s.Knee(10, 0.02); math.Abs(got/knee-1) > 0.001 {
			t.Errorf("got %v, want %v", got, knee)
		}
	}
	if trials > 80 {
		t.Errorf("40 searches took %d trials", trials)
	}
}

func BenchmarkPlay(b *testing.B) {
	load, p := randomLoad(rand.New(rand.NewPCG(5, 6)), 20_000, 8), new(Player)
	for b.Loop() {
		p.Play(plain(), load)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(load.Requests)), "ns/request")
}
