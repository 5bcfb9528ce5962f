package sizing

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/plan/virtual"
	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
)

// Planner fits a protocol to its engines and a budget. Call Measure for each arm, and then Plan.
type Planner struct {
	// Doc says what the author stated, and Protocol is its meaning with paths that can be opened.
	Doc      *prereg.Document
	Protocol prereg.Protocol
	// Budget is for the pilot and the run together, and Spent says how much of it has gone.
	Budget time.Duration
	Spent  func() time.Duration
	// LimitTokens is the longest request that every arm is known to take so far, or 0.
	LimitTokens func() int
	TokenIDs    bool
	// Recorded is set for recorded messages, whose planned lengths are estimates.
	Recorded bool
	// FindsKnees is set when more pairs would tell more.
	FindsKnees bool
	Say        func(string)

	// profiles holds the arms that have been timed, by their places.
	profiles map[int]*Profile
	slices   map[sliceKey]*loadgen.Slice
	// unaffordable holds the time of each run at full length that did not fit.
	unaffordable []time.Duration
}

type sliceKey struct {
	requests, skip int
	sample         string
}

// candidate is the protocol under one design.
type candidate struct {
	settings []prereg.Setting
	protocol prereg.Protocol
	work     *loadgen.Workload
	// promptScale is its prompts' length over the trace's, and caches are the arms' as served.
	promptScale float64
	limitTokens int
	caches      []Cache
	scale       prereg.Scale
	costs       [][]virtual.Cost
	// logKnees is minus infinity for an arm that would pass at no rate.
	logKnees []float64
	// shortBias is the share by which the model reads a knee too high on its points. It is 0 until the design is refined.
	shortBias float64
	time      runTime
	// spent is what had gone of the budget when it was sized. The margin covers the planning that follows.
	spent time.Duration
}

func sliceOf(w prereg.Workload) sliceKey { return sliceKey{w.Requests, w.Skip, w.Sample} }

func (p *Planner) slice(ctx context.Context, key sliceKey) (*loadgen.Slice, error) {
	if p.slices[key] == nil {
		spec := p.Protocol.Workload
		spec.Requests, spec.Skip, spec.Sample = key.requests, key.skip, key.sample
		slice, err := loadgen.ReadSlice(ctx, spec, p.Protocol.Seed, nil)
		if err != nil {
			return nil, err
		}
		if p.slices == nil {
			p.slices = map[sliceKey]*loadgen.Slice{}
		}
		p.slices[key] = slice
	}
	return p.slices[key], nil
}

// traceBlockTokens is the trace's own block, once a slice has been read.
func (p *Planner) traceBlockTokens() int {
	for _, slice := range p.slices {
		return slice.BlockTokens()
	}
	return 0
}

// arms returns the profiles, with the first standing in for one that is yet to be timed.
func (p *Planner) arms() (arms []Profile) {
	for i := range p.Protocol.Arms {
		arms = append(arms, *cmp.Or(p.profiles[i], p.profiles[0]))
	}
	return arms
}

// overhead is the time of a pair, apart from its points.
func (p *Planner) overhead() (total time.Duration) {
	for _, arm := range p.arms() {
		total += arm.Overhead
	}
	return total
}

// unsteadiest returns the most that any arm's speed wandered, and the latest that the client was on any.
func (p *Planner) unsteadiest() (scatter, lagMs float64) {
	for _, arm := range p.arms() {
		scatter, lagMs = max(scatter, arm.scatter), max(lagMs, arm.lagMs)
	}
	return scatter, lagMs
}

// searches reports whether the run looks for its knees, by a method that has long points and typical schedules.
func (p *Planner) searches() bool { return p.Protocol.Sweep.Confirm != nil }

// choosesSchedules reports whether the pilot registers typical schedules, and with them its model's bias.
func (p *Planner) choosesSchedules(c *candidate) bool {
	arrivals := p.Protocol.Workload.Arrivals
	if p.pacedBelowModel() || p.Protocol.SLO.Stall > 0 { // what is typical for the queue need not be so for these limits
		return false
	}
	return p.searches() && c.work.Len() >= judge.FewestModelledRequests && !p.Doc.States("sweep.typical") && (arrivals == "poisson" || arrivals == "gamma")
}

// set applies settings, in place of any earlier ones for the same keys. It leaves out those that the author stated.
func (p *Planner) set(c *candidate, settings ...prereg.Setting) error {
	for _, s := range settings {
		if s.Comment = "set by the pilot"; !p.Doc.States(s.Path) {
			c.settings = append(slices.DeleteFunc(slices.Clone(c.settings), func(old prereg.Setting) bool { return old.Path == s.Path }), s)
		}
	}
	doc, err := p.Doc.With(c.settings...)
	if err == nil {
		c.protocol = doc.Protocol
	}
	return err
}

// rebuild applies settings that change the workload.
func (p *Planner) rebuild(ctx context.Context, c *candidate, settings ...prereg.Setting) error {
	if err := p.set(c, settings...); err != nil {
		return err
	}
	spec := c.protocol.Workload
	slice, err := p.slice(ctx, sliceOf(spec))
	if err == nil {
		c.work, err = slice.Workload(spec, c.limitTokens, p.TokenIDs)
	}
	return err
}

// fit applies a design to the author's own sample.
func (p *Planner) fit(ctx context.Context, d design) (*candidate, error) {
	return p.fitSample(ctx, d, p.Protocol.Workload.Sample)
}

// fitSample applies a design, with blocks halved until the longest request fits every arm. Answers shrink with the prompts.
func (p *Planner) fitSample(ctx context.Context, d design, sample string) (*candidate, error) {
	spec := p.Protocol.Workload
	if !p.Doc.States("workload.requests") {
		spec.Requests = d.requests
	}
	slice, err := p.slice(ctx, sliceKey{spec.Requests, spec.Skip, sample})
	if err != nil {
		return nil, err
	}
	c := &candidate{limitTokens: p.LimitTokens()}
	scalesAnswers := p.mayScale() && !p.Doc.States("workload.max_output_tokens")
	const smallest = 4
	for size := min(d.blockTokens, slice.BlockTokens()); ; size = max(1<<(bits.Len(uint(size-1))-1), smallest) {
		spec.BlockTokens = cmp.Or(p.Protocol.Workload.BlockTokens, size)
		if c.promptScale = float64(spec.BlockTokens) / float64(slice.BlockTokens()); scalesAnswers {
			spec.AnswerScale, spec.MaxOutputTokens = cmp.Or(p.Protocol.Workload.AnswerScale, min(c.promptScale, 1)), 1<<20
		}
		if c.work, err = slice.Workload(spec, c.limitTokens, p.TokenIDs); err == nil {
			break
		} else if p.Protocol.Workload.BlockTokens != 0 || size <= smallest {
			return nil, err
		}
	}
	settings := []prereg.Setting{{Path: "workload.block_tokens", Value: spec.BlockTokens}, {Path: "workload.requests", Value: slice.Len()}}
	if sample != p.Protocol.Workload.Sample {
		settings = append(settings, prereg.Setting{Path: "workload.sample", Value: sample})
	}
	if scalesAnswers {
		longest := 1
		for i := range c.work.Len() {
			longest = max(longest, c.work.Planned(i, false).PlannedOutputTokens)
		}
		settings = append(settings, prereg.Setting{Path: "workload.answer_scale", Value: spec.AnswerScale}, prereg.Setting{Path: "workload.max_output_tokens", Value: longest})
	}
	if repeats := (d.requests + slice.Len() - 1) / slice.Len(); slice.Len() < min(d.requests, 300) && !p.Doc.States("workload.requests") {
		settings = append(settings, prereg.Setting{Path: "workload.repeats", Value: repeats}) // one pass of a short trace is too short a point
	}
	return c, p.rebuild(ctx, c, settings...)
}

// keepsLengths reports whether the run is about rates, which do not survive shorter prompts as a ratio does.
func (p *Planner) keepsLengths() bool {
	return len(p.Protocol.Arms) == 1 || p.Doc.States("slo.ttft") || p.Doc.States("slo.tpot") || p.Doc.States("slo.e2e")
}

// mayScale reports whether the protocol's method has the keys that keep a shrunken run like the real one.
func (p *Planner) mayScale() bool { return p.Protocol.Method != version.Method1 }

// prepare is fitSample with the caches shrunk to match.
func (p *Planner) prepare(ctx context.Context, d design, sample string) (*candidate, error) {
	c, err := p.fitSample(ctx, d, sample)
	if err != nil {
		return nil, err
	}
	return c, p.shrinkCaches(c)
}

// choose returns the most telling design that fits what is left of the budget, or else the cheapest.
// Unless it is the final choice it goes by a rough time, and leaves the reuse as it is.
func (p *Planner) choose(ctx context.Context, final bool) (c *candidate, err error) {
	for _, d := range designs(p.traceBlockTokens(), p.keepsLengths()) {
		var fits bool
		if c, fits, err = p.try(ctx, d, final); fits || err != nil {
			return c, err
		}
	}
	if final && c.time.known() { // the rough time may have been too high
		last := designs(p.traceBlockTokens(), false)
		if c, err = p.refine(ctx, c, last[len(last)-1]); err == nil {
			_, err = p.size(c, last[len(last)-1], p.playedTime)
		}
	}
	return c, err
}

// try sizes a design, and reports whether it fits.
func (p *Planner) try(ctx context.Context, d design, final bool) (c *candidate, fits bool, err error) {
	if c, err = p.prepare(ctx, d, p.Protocol.Workload.Sample); err != nil {
		return nil, false, err
	}
	if fits, err = p.size(c, d, p.roughTime); fits && final {
		if c, err = p.refine(ctx, c, d); err == nil {
			fits, err = p.size(c, d, p.playedTime)
		}
	}
	return c, fits, err
}

// refine matches the lengths and the reuse, and lengthens a point on which the model reads the knee too high.
func (p *Planner) refine(ctx context.Context, c *candidate, d design) (_ *candidate, err error) {
	if !p.mayScale() {
		return c, nil
	}
	if err := p.matchLengths(ctx, c); err != nil {
		return nil, err
	}
	if c, err = p.matchReuse(ctx, d, c); err != nil || !p.searches() {
		return c, err
	}
	const mostBias, mostRequests = 0.02, 2400
	for {
		if err := p.model(c); err != nil {
			return nil, err
		}
		c.shortBias = shortBias(c.costs, c.work, &c.protocol)
		if c.shortBias <= mostBias || d.shortConfirm || 2*c.work.Len() > mostRequests || p.Doc.States("workload.repeats") {
			return c, nil
		}
		if err := p.rebuild(ctx, c, prereg.Setting{Path: "workload.repeats", Value: 2 * c.protocol.Workload.Repeats}); err != nil {
			return nil, err
		}
	}
}

// model sets a candidate's SLO, and finds its costs and knees.
func (p *Planner) model(c *candidate) error {
	arms := p.arms()
	if err := p.set(c, prereg.Setting{Path: "slo.ttft", Value: ttftLimit(c, arms)}); err != nil {
		return err
	}
	hits := hitsOf(c.work, c.protocol.Workload.BlockTokens, c.caches)
	c.costs, c.logKnees = make([][]virtual.Cost, len(arms)), make([]float64, len(arms))
	for i, arm := range arms {
		c.costs[i] = arm.costs(c.work, hits[i], c.caches[i])
		c.logKnees[i] = meanLogKnee(c.costs[i], c.work, &c.protocol, 16)
	}
	return nil
}

// size sets the rates, the long points and as many pairs as fit. It reports whether those are enough for the design.
func (p *Planner) size(c *candidate, d design, timeOf func(*candidate) runTime) (fits bool, err error) {
	if err := p.model(c); err != nil {
		return false, err
	}
	if c.time = (runTime{}); len(c.protocol.Sweep.Ladder) == 0 {
		if math.IsInf(slices.Min(c.logKnees), 0) { // shorter prompts may meet the author's SLO
			return false, nil
		}
		if err := p.set(c, append(p.rates(p.pacedKnees(c)), p.longPoints(c, d)...)...); err != nil {
			return false, err
		}
	}
	c.time = timeOf(c)
	c.spent = p.Spent()
	pairs := c.time.pairsWithin(p.Budget - c.spent)
	if !p.FindsKnees || p.Doc.States("sweep.pairs") {
		return pairs >= c.protocol.Sweep.Pairs, nil
	}
	const mostBooted, mostTurns, wandering = 32, 64, 0.04
	most := mostTurns
	scatter, _ := p.unsteadiest()
	if slices.ContainsFunc(p.Protocol.Arms, prereg.Arm.Booted) {
		if most = mostBooted; d.fewBoots {
			d.leastPairs = 4
		}
	} else if scatter > wandering && d.leastPairs > 4 && !d.fewTurns {
		d.leastPairs *= 3 // only short turns let the arms share the engine's swings
	}
	// Where boots take most of the time, smaller points would buy hardly any more pairs.
	bootsAlone := runTime{eachPair: max(p.overhead(), time.Millisecond)}.pairsWithin(p.Budget - c.spent)
	least := max(min(d.leastPairs, bootsAlone*d.leastPairs/20), 4)
	if pairs < least && c.promptScale == 1 {
		p.unaffordable = append(p.unaffordable, c.time.of(least))
	}
	return pairs >= least, p.set(c, prereg.Setting{Path: "sweep.pairs", Value: max(min(pairs, most)/2*2, 4)})
}

// longRepeats is how many times longer the shortest point is that can clear a knee.
func longRepeats(pointRequests int) int {
	repeats := 1
	for !judge.LongEnough(repeats, pointRequests) {
		repeats++
	}
	return repeats
}

// longPoints lets a failed confirmation search on only where the time that is kept in hand would cover that.
// It spends none on a knee that the model will have flagged whatever they show.
func (p *Planner) longPoints(c *candidate, d design) []prereg.Setting {
	if !p.searches() || p.Doc.States("sweep.confirm") {
		return nil
	}
	n := c.work.Len()
	confirm := prereg.Confirm{Repeats: longRepeats(n), Points: 3}
	if d.noConfirm || judge.ReadsHigh(c.shortBias) && p.choosesSchedules(c) {
		confirm = prereg.Confirm{Points: 1}
	} else if d.shortConfirm {
		confirm = prereg.Confirm{Repeats: min(longRepeats(n), 6), Points: 1}
	}
	return []prereg.Setting{{Path: "sweep.confirm", Value: confirm}}
}

// rates starts the search at the baseline's knee, and widens it if another arm's lies far off.
func (p *Planner) rates(logKnees []float64) []prereg.Setting {
	qps := func(logKnee float64) float64 { return rounded(math.Exp(logKnee), 3) }
	start, lowest, highest, sweep := qps(logKnees[0]), qps(slices.Min(logKnees)), qps(slices.Max(logKnees)), p.Protocol.Sweep
	if p.Doc.States("sweep.min_qps") {
		start = max(start, sweep.MinQPS)
	}
	if p.Doc.States("sweep.max_qps") {
		start = min(start, sweep.MaxQPS)
	}
	settings := []prereg.Setting{{Path: "sweep.start_qps", Value: start}}
	if lowest < start/2 {
		settings = append(settings, prereg.Setting{Path: "sweep.min_qps", Value: lowest / 8})
	}
	if highest > start*4 {
		settings = append(settings, prereg.Setting{Path: "sweep.max_qps", Value: highest * 32})
	}
	return settings
}
