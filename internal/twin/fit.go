package twin

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/pairsweep/pairsweep/rows"
)

// Known is what an engine says of itself. What is 0 is inferred.
type Known struct {
	// Slots and PoolTokens are those of each of its Replicas.
	Slots, PoolTokens, Replicas int
	HitStepTokens               int
	// Speculates is set if it decodes with a draft, and SpeculatedTokens if it counted what a step then gives.
	Speculates       bool
	SpeculatedTokens float64
	// IdleTTFT is that of a request with no load. No delay on the way or in the front end can be longer.
	IdleTTFT time.Duration
}

// Fit returns the twin that best explains some points. earlier, if not nil, was fitted to some of them.
func (p *Player) Fit(known Known, points []*Point, earlier *Engine) Engine {
	f := p.fitter(known, points)
	f.points = latest(points)
	plain := Engine{
		Scheduler: rows.SchedulerChunked, ChunkTokens: 2048, Replicas: max(known.Replicas, 1),
		Slots: known.Slots, PoolTokens: known.PoolTokens, HitStepTokens: known.HitStepTokens, HitShare: 1,
	}
	plain.CacheTokens = cmp.Or(plain.PoolTokens, Endless)
	s := &f.scales
	best := f.improve(plain.withPrices(prices{
		costStep: s[costStep] / 4, costFloor: s[costFloor] / 2, costPromptToken: s[costPromptToken] / 2,
		costAttention: s[costAttention] / 8, costAnswerToken: s[costPromptToken] / 2, costContext: s[costContext] / 8,
	}), 6)
	if s[costFrontRequest] == s[costLatency] { // answers came whole, so all that was seen is a queue
		best = best.or(f.improve(plain.withPrices(prices{costFrontRequest: s[costFrontRequest]}), 6))
	}
	if solved, ok := regress(points); ok {
		f.solved = &solved
		best = best.or(f.improve(plain.withPrices(solved), 6))
	}
	if earlier != nil {
		best = best.or(f.improve(plain.withPrices(earlier.prices()), 3))
		if again := f.improve(*earlier, 3); again.loss < clearly*best.loss {
			best = again
		}
	}
	traits := forms(known, points)
	if first := f.reform(best, traits); first.loss < best.loss/2 { // its early choices were made on a poor twin
		best = f.reform(first, traits)
	} else {
		best = first
	}
	if best.loss > good {
		if other := f.otherQueues(plain, known); other.loss < best.loss {
			best = f.reform(other, traits)
		}
	}
	if routed := f.reroute(best); routed.Routing != best.Routing {
		best = f.reform(routed, traits)
	} else {
		best = routed
	}
	f.points = points
	e, _, _ := p.MatchHits(f.improve(best.Engine, 8).Engine, points, known.PoolTokens)
	return e
}

// otherQueues starts from engines whose requests wait in the front end, for a reader of prompts, or for a slot.
// Those are too far from the usual one for a fit to get there.
func (f fitter) otherQueues(plain Engine, known Known) fitted {
	step, promptToken := f.scales[costStep], f.scales[costPromptToken]
	front := plain.withPrices(prices{costStep: step, costFrontRequest: float64(known.IdleTTFT)})
	beside := plain.withPrices(prices{costStep: step, costPromptToken: promptToken})
	beside.Scheduler = rows.SchedulerBeside
	best := f.improve(front, 5).or(f.improve(beside, 5))
	if open, _ := Peak(f.points); known.Slots == 0 {
		plain.Slots = max(open/plain.Replicas, 1)
		best = best.or(f.improve(plain.withPrices(prices{costStep: step, costPromptToken: promptToken / 2}), 5))
	}
	return best
}

// good is the loss of a twin that misses a request by under 2%.
const good = 0.015

// clearly is the most that a change of form may leave of the loss, since any change moves it by chance.
const clearly = 0.94

// reform tries each trait's alternatives in turn.
func (f fitter) reform(best fitted, traits [][]func(*Engine)) fitted {
	for _, alternatives := range traits {
		from := best
		for _, change := range alternatives {
			e := from.Engine
			if change(&e); e == from.Engine {
				continue
			}
			// The costs so far may have been bent to make up for the wrong form.
			if f.solved != nil && e.prices() == from.prices() {
				e = f.at(e).or(f.at(e.withPrices(*f.solved))).Engine
			}
			tried := f.improveOn(e, 3, from.loss)
			if e.withPrices(from.prices()) == from.Engine { // the same form, from other costs
				best = best.or(tried)
				continue
			} else if tried.loss >= clearly*from.loss {
				continue
			}
			// The gain may have come from the further steps alone.
			if from = from.or(f.improve(from.withPrices(tried.prices()), 2)); tried.loss < clearly*from.loss {
				best = best.or(tried)
			}
			best = best.or(from)
		}
	}
	return best
}

// Refit moves the costs of a twin to suit some points, and keeps its form.
func (p *Player) Refit(known Known, e Engine, points []*Point) Engine {
	return p.fitter(known, points).improve(e, 3).Engine
}

// latest returns the last of the points that together have enough requests to choose a form by, and the first.
// That one is short, and may be the only one that was left to run down to a batch of one.
func latest(points []*Point) []*Point {
	const enough = 1200
	requests := 0
	for i := len(points) - 1; i > 1; i-- {
		if requests += len(points[i].Requests); requests >= enough {
			return slices.Concat(points[:1], points[i:])
		}
	}
	return points
}

// forms lists what a fit may change besides the costs. Each entry holds the alternatives for one trait.
func forms(known Known, points []*Point) (traits [][]func(*Engine)) {
	trait := func(applies bool, alternatives ...func(*Engine)) {
		if applies {
			traits = append(traits, alternatives)
		}
	}
	each := func(change func(*Engine, int), values ...int) (alternatives []func(*Engine)) {
		for _, v := range values {
			alternatives = append(alternatives, func(e *Engine) { change(e, v) })
		}
		return alternatives
	}
	scheduler := func(name string, late bool) func(*Engine) {
		return func(e *Engine) { e.Scheduler, e.RepliesLate = name, late }
	}
	open, held := Peak(points)
	shares, hitsKnown := false, false
	for _, pt := range points {
		shares, hitsKnown = shares || len(pt.Prefixes) > 1, hitsKnown || pt.HitTokens != nil || pt.Requests[0].HitKnown
	}
	trait(shares && !hitsKnown, func(e *Engine) { e.HitShare = 1 - e.HitShare })
	trait(known.Slots == 0, func(e *Engine) { e.Slots = 0 }, func(e *Engine) { e.Slots = max(open/e.Replicas, 1) })
	trait(known.PoolTokens == 0, func(e *Engine) { e.PoolTokens = 0 },
		func(e *Engine) { e.PoolTokens = held / e.Replicas })
	trait(true, scheduler(rows.SchedulerChunked, false), scheduler(rows.SchedulerPrefillFirst, false),
		scheduler(rows.SchedulerPrefillFirst, true), scheduler(rows.SchedulerBeside, false))
	trait(known.Replicas == 0, each((*Engine).divide, 1, 2, 3, 4, 8)...)
	trait(true, each(func(e *Engine, tokens int) { e.ChunkTokens = tokens }, 512, 2048, 8192)...)
	trait(true, func(e *Engine) { e.ChunkTokens = max(e.ChunkTokens/2, 64) }, func(e *Engine) { e.ChunkTokens *= 2 })
	trait(true, func(e *Engine) { // reading the weights hides the arithmetic of a small batch
		e.StepMs, e.FloorMs = (e.StepMs+e.FloorMs)*0.2, (e.StepMs+e.FloorMs)*0.8
		e.AnswerTokenUs = e.PromptTokenUs
	})
	trait(true, func(e *Engine) { e.PlansAhead = !e.PlansAhead })
	trait(known.PoolTokens == 0 || 2*held > known.PoolTokens,
		func(e *Engine) { e.ReservesAnswers = !e.ReservesAnswers })
	trait(shares, func(e *Engine) { e.ReadsPrefixOnce = !e.ReadsPrefixOnce })
	trait(known.Speculates, each(func(e *Engine, answers int) {
		e.SpeculatesUpTo, e.SpeculatedTokens = answers, min(cmp.Or(known.SpeculatedTokens, 2.5), 64)
	}, 4, 8, 16, 32, 1<<20)...)
	return traits
}

// divide makes so many replicas, which together hold and compute as much as before.
func (e *Engine) divide(replicas int) {
	was, costs := e.Replicas, e.costs()
	e.Slots, e.PoolTokens, e.Replicas = (e.Slots*was+replicas-1)/replicas, e.PoolTokens*was/replicas, replicas
	for _, k := range []int{costPromptToken, costAnswerToken, costSample, costAttention, costContext, costDraft} {
		*costs[k].value = min(*costs[k].value*(float64(replicas)/float64(was)), dearest(k)/2/float64(costs[k].unit))
	}
}

// fitter moves a twin's costs so that its replays of some points come nearer to what was measured.
type fitter struct {
	*Player
	points []*Point
	// scales are the costs' units, and most their limits.
	scales, most prices
	// solved are the costs that the regression gave, if it gave any.
	solved *prices
}

func (p *Player) fitter(known Known, points []*Point) fitter {
	f := fitter{Player: p, points: points, scales: scalesOf(points)}
	for k := range f.most {
		f.most[k] = dearest(k) / 2
	}
	// Users who saturate an engine keep its queue at one length, and a delay would explain that as well.
	if known.IdleTTFT > 0 {
		for _, k := range []int{costLatency, costFrontRequest} {
			f.most[k] = min(f.most[k], 1.25*float64(known.IdleTTFT))
		}
	}
	return f
}

func (f fitter) at(e Engine) fitted { return fitted{e, loss(f.residuals(nil, e, f.points...))} }

type fitted struct {
	Engine
	loss float64
}

func (a fitted) or(b fitted) fitted {
	if b.loss < a.loss {
		return b
	}
	return a
}

// outlier is the residual beyond which a request counts for less and less.
const outlier = 0.15

// loss is Cauchy's, since a few requests are always far off: in a queue, a small error can change their order.
func loss(residuals []float64) (sum float64) {
	for _, r := range residuals {
		sum += math.Log(1 + r*r/(outlier*outlier))
	}
	return sum / float64(max(len(residuals), 1))
}

// improve takes up to so many steps of Levenberg-Marquardt, keeping every cost at 0 or above.
// A replay is not smooth, so the derivatives are over wide differences.
func (f fitter) improve(e Engine, steps int) fitted { return f.improveOn(e, steps, math.Inf(1)) }

// improveOn gives up once the steps that are left would not bring the loss under another's, at the pace of the last.
func (f fitter) improveOn(e Engine, steps int, other float64) fitted {
	residuals := f.residuals(nil, e, f.points...)
	best, damping := fitted{e, loss(residuals)}, 0.003
	var moved []float64
	for left := steps - 1; left >= 0; left-- {
		from := best
		curvature, slope := f.linearise(best.Engine, residuals)
		at := best.prices()
		for try := 0; try < 4 && best.loss == from.loss; try++ {
			damped := mat.NewSymDense(costCount, nil)
			damped.CopySym(curvature)
			scaled, next := make([]float64, costCount), at
			for k := range at {
				damped.SetSym(k, k, curvature.At(k, k)*(1+damping)+damping/100)
				scaled[k] = at[k] / f.scales[k]
			}
			for k, change := range nonNegative(damped, slope, scaled) {
				next[k] = min(max(at[k]+change*f.scales[k], 0), f.most[k])
			}
			moved = f.residuals(moved[:0], e.withPrices(next), f.points...)
			if l := loss(moved); l < best.loss {
				best, damping, residuals, moved = fitted{e.withPrices(next), l}, damping/4, moved, residuals
			} else {
				damping *= 8
			}
		}
		if best.loss > 0.99*from.loss || best.loss*math.Pow(best.loss/from.loss, float64(left)) > other {
			break
		}
	}
	return best
}

// linearise returns the normal equations of a step, in units of each cost's scale.
func (f fitter) linearise(e Engine, residuals []float64) (*mat.SymDense, *mat.VecDense) {
	const difference, steepest = 0.03, 1.0
	n := len(residuals)
	jacobian, weighted, roots := mat.NewDense(costCount, n, nil), mat.NewVecDense(n, nil), make([]float64, n)
	for i, r := range residuals {
		roots[i] = 1 / math.Sqrt((1+r*r/(outlier*outlier))*float64(n))
		weighted.SetVec(i, -r*roots[i])
	}
	for k := range costCount {
		if k == costDraft && e.SpeculatesUpTo == 0 {
			continue
		}
		moved := e.prices()
		by := difference * max(moved[k]/f.scales[k], 0.5)
		moved[k] += by * f.scales[k]
		row := f.residuals(jacobian.RawRowView(k)[:0], e.withPrices(moved), f.points...)
		for i := range row {
			row[i] = min(max(row[i]-residuals[i], -steepest), steepest) / by * roots[i]
		}
	}
	var curvature mat.SymDense
	var slope mat.VecDense
	curvature.SymOuterK(1, jacobian)
	slope.MulVec(jacobian, weighted)
	return &curvature, &slope
}
