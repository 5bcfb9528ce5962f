package sizing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/prereg"
)

// Plan is the pilot's settings, and what to expect of a run with them.
type Plan struct {
	Settings []prereg.Setting
	Expected time.Duration
	Points   int
	// HalfWidth is half of the interval, as a share, and Detectable the smallest knee ratio that
	// the run tells from 1, four times in five. They are nil when it will give no interval.
	HalfWidth, Detectable *float64
	// Predicted is the ratio that the arms' hits alone would give. It is nil where a cache's size is not known.
	Predicted *float64
	// Notes say how the run stands to the real traffic, and Warnings what may disappoint.
	Notes, Warnings []string
}

// Plan chooses the settings, once all arms have been measured.
func (p *Planner) Plan(ctx context.Context) (*Plan, error) {
	c, err := p.choose(ctx, true)
	if err != nil {
		return nil, err
	}
	if !c.time.known() {
		return nil, p.Doc.Errorf("slo", "even unloaded, and with the shortest prompts allowed, the engine would miss it: loosen it, or leave slo.ttft for the pilot to set")
	}
	if c, err = p.keepEffect(ctx, c); err != nil {
		return nil, err
	}
	plan := &Plan{Expected: c.time.of(c.protocol.Sweep.Pairs)}
	if need := c.spent + time.Duration(margin*float64(plan.Expected)); need > p.Budget {
		return nil, fault.BadInput.Errorf("the smallest run that this protocol allows needs a budget of %s on these engines, and it has %s: raise the budget, or leave more settings to the pilot",
			(need + time.Minute).Truncate(time.Minute), p.Budget)
	}
	scheduleSD, err := p.register(c)
	if err != nil {
		return nil, err
	}
	points, half, sd := p.forecast(c, scheduleSD)
	if p.pacedBelowModel() {
		points = pointsToBracket * len(p.Protocol.Arms) * c.protocol.Sweep.Pairs
	}
	if plan.Points = points; half != nil {
		plan.HalfWidth, plan.Detectable = new(math.Expm1(*half)), new(detectable(&c.protocol, *half, *sd))
	}
	if p.knowsCaches() && len(p.Protocol.Arms) == 2 {
		plan.Predicted = &c.scale.ServedRatio
	}
	plan.Settings, plan.Warnings = c.settings, p.warnings(c, plan)
	plan.Notes, err = p.notes(ctx, c)
	return plan, err
}

// register adds the typical schedules and the record of the scale. It returns the scatter that the model cannot see in those schedules.
func (p *Planner) register(c *candidate) (scheduleSD float64, err error) {
	var settings []prereg.Setting
	if p.choosesSchedules(c) {
		var chosen *prereg.Typical
		if chosen, scheduleSD = typical(c.costs, c.work, &c.protocol); chosen != nil {
			chosen.Bias = c.shortBias
			settings = append(settings, prereg.Setting{Path: "sweep.typical", Value: chosen})
		}
	}
	if p.FindsKnees && p.mayScale() && (c.scale.FullHitRate+c.scale.ServedHitRate > 0 || judge.SliceDiffers(c.scale)) {
		settings = append(settings, prereg.Setting{Path: "scale", Value: c.scale})
	}
	return scheduleSD, p.set(c, settings...)
}

// knowsCaches reports whether the hits of every arm that reuses can be predicted. Those of equal caches need not be.
func (p *Planner) knowsCaches() bool {
	arms := p.arms()
	for _, arm := range arms {
		if c := arm.Cache; c.Reuses && (c.Routed || c.CapacityTokens+c.Slots == 0) {
			return !c.Routed && !slices.ContainsFunc(arms, func(other Profile) bool { return other.Cache != c })
		}
	}
	return true
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func (p *Planner) notes(ctx context.Context, c *candidate) (notes []string, err error) {
	say := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	spec := c.protocol.Workload
	prompt, answer := MeanTokens(c.work)
	full, err := p.fullLength(ctx, referenceRequests)
	if err != nil {
		return nil, err
	}
	fullPrompt, fullAnswer := MeanTokens(full)
	shrunk := c.promptScale < 1
	if shrunk {
		say("Prompts were shrunk to 1/%.3g of their length: %.0f tokens on average, where the trace has %.0f. Answers have %.0f tokens, where it has %.0f. "+
			"That can keep a ratio, but the rates are not those of your traffic.", 1/c.promptScale, prompt, fullPrompt, answer, fullAnswer)
	} else {
		say("Prompts keep their real lengths, %.0f tokens on average, and answers have %.0f. On the whole trace they have %.0f and %.0f.", prompt, answer, fullPrompt, fullAnswer)
	}
	if p.Doc.States("workload.max_output_tokens") {
		say("Answers are capped at %d tokens, as the protocol states. Leave max_output_tokens out to have them follow the trace.", spec.MaxOutputTokens)
	}
	for i, arm := range p.arms() {
		switch name, served := p.Protocol.Arms[i].Name, c.caches[i].CapacityTokens; {
		case !shrunk || !arm.Cache.Settable || !arm.Cache.Reuses:
		case arm.Cache.Stated:
			say("The cache of %d tokens that %s states stands for one of %d at full length.", served, name, p.fullCaches(c)[i].CapacityTokens)
		default:
			say("The cache of %s was shrunk too, from %d tokens to %d.", name, arm.Cache.CapacityTokens, served)
		}
	}
	if s := c.scale; s.FullHitRate+s.ServedHitRate > 0 {
		bound := map[bool]string{false: "at most "}[p.knowsCaches()]
		say("The hit rate is %s%s on the whole trace at full length, and %s%s as served.", bound, percent(s.FullHitRate), bound, percent(s.ServedHitRate))
	}
	if spec.ReuseCacheTokens > 0 {
		say("To match them, reuse was thinned to what a cache of %d tokens keeps at full length.", spec.ReuseCacheTokens)
	}
	if shrunk && p.FindsKnees {
		budget, longest, err := p.fullLengthBudget(ctx, c)
		if err != nil {
			return nil, err
		}
		if say("A budget of about %s would run the real lengths.", roundUp(budget)); c.limitTokens > 0 && longest > c.limitTokens {
			say("That also needs a context and a cache of %d tokens, and these engines take %d.", longest, c.limitTokens)
		}
	}
	if scatter, _ := p.unsteadiest(); scatter > 0 {
		say("An engine's speed wandered by %s from one short stretch to the next.", percent(scatter))
	}
	return notes, nil
}

// fullLengthBudget is the budget at which the pilot would keep the trace's own lengths, and the longest request that the engines must then take.
func (p *Planner) fullLengthBudget(ctx context.Context, c *candidate) (budget time.Duration, longestTokens int, err error) {
	var least design
	for _, d := range designs(p.traceBlockTokens(), p.keepsLengths()) {
		if d.blockTokens == p.traceBlockTokens() {
			least = d
		}
	}
	whole := &candidate{protocol: c.protocol, caches: p.fullCaches(c)}
	if whole.work, err = p.fullLength(ctx, least.requests); err != nil {
		return 0, 0, err
	}
	whole.protocol.Sweep.Confirm = &prereg.Confirm{Repeats: longRepeats(least.requests)}
	hits := hitsOf(whole.work, p.traceBlockTokens(), whole.caches)
	for i, arm := range p.arms() {
		const usualShare = 0.75 // of its top rate, at which an engine has its knee
		mean, _ := workMs(arm.costs(whole.work, hits[i], whole.caches[i]))
		whole.logKnees = append(whole.logKnees, math.Log(usualShare*1000/mean))
	}
	needed := p.roughTime(whole).of(least.leastPairs)
	if len(p.unaffordable) > 0 { // those were sized with the repeats that they need
		needed = max(needed, slices.Min(p.unaffordable))
	}
	return p.Spent() + time.Duration(margin*float64(needed)), whole.work.LongestTokens(), nil
}

// roundUp words a time as --budget takes it.
func roundUp(d time.Duration) string {
	if d > 2*time.Hour {
		return fmt.Sprintf("%.0fh", math.Ceil(d.Hours()))
	}
	return fmt.Sprintf("%.0fm", math.Ceil(d.Minutes()))
}

func (p *Planner) warnings(c *candidate, plan *Plan) (list []string) {
	warn := func(format string, args ...any) { list = append(list, fmt.Sprintf(format, args...)) }
	arms, sweep := p.arms(), c.protocol.Sweep
	if ratio := c.scale.ServedRatio; plan.Detectable != nil && arms[0].Cache.Reuses != arms[1].Cache.Reuses && max(ratio, 1/ratio) < *plan.Detectable {
		warn("The reuse in this slice can give an effect of about %s at most, and the run can detect only %s. A larger budget, or a trace with more reuse, would help.",
			percent(max(ratio, 1/ratio)-1), percent(*plan.Detectable-1))
	}
	if plan.HalfWidth != nil && sweep.Precision > 0 && *plan.HalfWidth > 1.5*sweep.Precision {
		warn("The protocol asks for +-%s, and this budget gives about +-%s, so a rule may read UNDECIDED even for equal engines. A larger budget, or a steadier machine, would help.",
			percent(sweep.Precision), percent(*plan.HalfWidth))
	}
	if s := c.protocol.Scale; s != nil && judge.ScaleMatters(*s) {
		warn("The ratio may be over 2 points from that of the real traffic, so the result will be flagged scale_changes_reuse. The model gives %.3f as served and %.3f at full length.", s.ServedRatio, s.FullRatio)
	} else if judge.TooShortToVouch(&c.protocol) {
		warn("On so few requests the ratio may be over 2 points from that of the real traffic, so the result will be flagged scale_changes_reuse.")
	}
	if s := c.protocol.Scale; s != nil && judge.SliceDiffers(*s) {
		warn("A request of this slice takes %.2f times the work of the trace's mean one, so the result will be flagged slice_differs. A larger budget runs more of the trace.", s.Work)
	}
	if sweep.Typical != nil && judge.ReadsHigh(sweep.Typical.Bias) {
		warn("Points of %d requests are too short: the model reads a knee %s too high on them, so the result will be flagged knee_too_short.", c.work.Len(), percent(sweep.Typical.Bias))
	} else if load := p.lowestLoad(c); p.searches() && judge.TooShortAtLoad(load, c.work.Len()) {
		warn("A knee seems to lie at %.0f%% of its engine's top rate. Points of %d requests are too short for that, so the result may be flagged knee_too_short. More repeats would help.", 100*load, c.work.Len())
	} else if p.searches() && !judge.LongEnough(sweep.Confirm.Repeats, c.work.Len()) {
		warn("The budget has no room for a point that is long enough, so the result will be flagged knee_unconfirmed or knee_too_short.")
	}
	if p.Doc.States("slo.ttft") && c.protocol.SLO.TTFT < ttftLimit(c, arms)/3 {
		warn("An SLO of %s is tight for these prompts: the knee may measure the longest of them, and not the load.", c.protocol.SLO.TTFT)
	}
	if p.pacedBelowModel() {
		warn("Answers become too slow for the SLO before first tokens do, from about %g requests/s. The pilot has no model of that, so the run may take longer and its interval be wider than it says.",
			rounded(math.Exp(slices.Min(p.pacedKnees(c))), 2))
	}
	if _, lag := p.unsteadiest(); lag > ms(sweep.MaxSendLag)/2 {
		warn("This machine sent or read %.0f ms late (p99), and a point is void above %s. Close what else is running, run pairsweep from another machine, or raise sweep.max_send_lag.", lag, sweep.MaxSendLag)
	}
	return list
}
