package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/rows"
)

// interval names the run's intervals by their confidence.
func (f Folder) interval() string {
	switch {
	case f.Certificate.KneeRatio != nil:
		return fmt.Sprintf("%.4g%% interval", 100*f.Certificate.KneeRatio.Confidence)
	case f.Protocol != nil:
		return fmt.Sprintf("%.4g%% interval", 100*f.Protocol.Sweep.Confidence)
	}
	return "interval"
}

// limits says in plain words what it takes to sustain a load.
func (f Folder) limits() []string {
	if f.Protocol == nil {
		return nil
	}
	slo := f.Protocol.SLO
	parts := []string{fmt.Sprintf("get their first token within %s", slo.TTFT)}
	if slo.TPOT > 0 {
		parts = append(parts, fmt.Sprintf("average at most %s a token", slo.TPOT))
	}
	if slo.Stall > 0 {
		parts = append(parts, fmt.Sprintf("never stall for over %s", slo.Stall))
	}
	if slo.E2E > 0 {
		parts = append(parts, fmt.Sprintf("end within %s", slo.E2E))
	}
	return []string{fmt.Sprintf("A load is sustained when the engine keeps up and %g%% of requests %s.", slo.Percentile, listed(parts, "and"))}
}

func (kneeView) opening(f Folder) opening {
	c := f.Certificate
	var o opening
	switch len(c.Arms) {
	case 1:
		o = f.capacity()
	case 2:
		o = f.margin()
	default:
		o = f.contest()
	}
	o.sentences, o.glance = append(o.sentences, f.limits()...), o.glance.with(f.answerFigure())
	return o
}

// sustains words an arm's knee, which it must have.
func (f Folder) sustains(a rows.Arm) string {
	c := f.Certificate
	knee, _ := kneeOf(a)
	value, span := knee.asLoad(unitOfLoad(c))
	interval := "no interval"
	if knee.bounded() {
		interval = f.interval() + " " + span
	}
	return fmt.Sprintf("sustains %s %s (%s)%s", value, unitOfLoad(c), interval, atScale(c))
}

// capacity opens the report of one arm.
func (f Folder) capacity() opening {
	a := f.Certificate.Arms[0]
	k := a.Knee
	if k == nil {
		return opening{}
	}
	return opening{lead: shownName(f.Certificate, a) + " " + f.sustains(a) + ".", sentences: []string{
		"It is limited by " + limitOf(*k) + "." + lasting(*k),
		fmt.Sprintf("Tokens a second at that load: prompts %s, output %s, and one answer %s by itself.",
			known(k.PromptTokensPerS), known(k.OutputTokensPerS), known(k.UserTokensPerS)),
		f.millionTokens(*k),
	}}
}

func (f Folder) millionTokens(k rows.ArmKnee) string {
	cost, energy := "unknown (it needs price_per_hour_usd)", "unknown (it needs a card's power readings)"
	if k.Scale != 1 {
		return "The cost and energy of a million tokens are unknown, since the prompts were not at full length."
	}
	if f.Protocol != nil && judge.AnswersShrunk(f.Protocol, f.Certificate.Workload) {
		return "The cost and energy of a million tokens are unknown, since the answers were cut short. Run the pilot, or set workload.answers to recorded."
	}
	if k.USDPerMillionTokens != nil {
		cost = "$" + figure(k.USDPerMillionTokens)
	}
	if k.KWhPerMillionTokens != nil {
		energy = figure(k.KWhPerMillionTokens) + " kWh"
	}
	return fmt.Sprintf("For a million output tokens with their prompts, the cost is %s and the energy %s.", cost, energy)
}

// margin opens the report of two arms.
func (f Folder) margin() opening {
	c := f.Certificate
	o := opening{lead: f.marginLead()}
	for _, a := range slices.Backward(c.Arms) {
		if _, ok := kneeOf(a); !ok {
			continue
		}
		text := shownName(c, a) + " " + f.sustains(a)
		k := a.Knee
		if k == nil {
			o.sentences = append(o.sentences, text+".")
			continue
		}
		text += ", limited by " + limitOf(*k) + "." + lasting(*k)
		if k.OutputTokensPerS != nil {
			text += " It then writes " + figure(k.OutputTokensPerS) + " tokens a second."
		}
		if k.USDPerMillionTokens != nil || k.KWhPerMillionTokens != nil {
			text += " " + f.millionTokens(*k)
		}
		o.sentences = append(o.sentences, text)
	}
	return o
}

func (f Folder) marginLead() string {
	c := f.Certificate
	a, b := shownName(c, c.Arms[0]), shownName(c, c.Arms[1])
	if c.KneeRatio == nil {
		return ""
	}
	r, _ := ratioOf(c, c.Arms[1].Name)
	value, lo, hi := r.percents()
	value, lo, hi = strings.TrimPrefix(value, "-"), strings.TrimPrefix(lo, "-"), strings.TrimPrefix(hi, "-")
	way, less, load := "more", "less", "load"
	if unitOfLoad(c) == rows.UnitUsers {
		less, load = "fewer", "users"
	}
	if r.value < 1 {
		way = less
	}
	switch {
	case !r.bounded():
		return fmt.Sprintf("%s sustained %s%% %s %s than %s%s, with no interval: in %s that may be chance.",
			b, value, way, load, a, atScale(c), counted(c.KneeRatio.Pairs, "pair"))
	case *r.lo <= 1 && *r.hi >= 1:
		return fmt.Sprintf("No clear difference. %s sustains between %s%% %s and %s%% more %s than %s (%s)%s.", b, lo, less, hi, load, a, f.interval(), atScale(c))
	case r.value < 1:
		lo, hi = hi, lo
	}
	return fmt.Sprintf("%s sustains %s%% %s %s than %s (%s %s%% to %s%% %[3]s)%[9]s.", b, value, way, load, a, f.interval(), lo, hi, atScale(c))
}

// contest opens the report of three arms or more.
func (f Folder) contest() opening {
	c := f.Certificate
	o := opening{glance: f.ranking()}
	switch r := c.Ranking; {
	case r == nil:
	case r.Best != nil:
		o.lead = fmt.Sprintf("%s is the best of the %d arms. It %s.", *r.Best, len(c.Arms), f.sustains(c.Arms[styleOf(c, *r.Best)]))
		if margin, ok := ratioOf(c, *r.Best); ok {
			o.sentences = []string{fmt.Sprintf("Against the baseline, %s, that is %s.", c.Arms[0].Name, withSpan(margin.asMargin()))}
		}
	default:
		o.lead = fmt.Sprintf("No clear winner among the %d arms: %s may be the best.", len(c.Arms), listed(r.MayBeBest, "or"))
		first := ranked(c)[0]
		o.sentences = []string{fmt.Sprintf("%s reads highest. It %s.", first.Name, f.sustains(first))}
	}
	return o
}

// limitOf says what keeps a knee from being higher.
func limitOf(k rows.ArmKnee) string {
	slo, named := map[string]string{
		"ttft": "the wait for the first token", "tpot": "the time per token", "e2e": "the time for a whole answer",
		"stall": "stalls within answers", "failures": "failed requests",
	}[k.Limit]
	if !named {
		slo = "the SLO"
	}
	switch k.LimitedBy {
	case rows.LimitedBySaturation:
		return "the top rate at which it completes requests"
	case rows.LimitedByBoth:
		return slo + " in some boots and its top rate in others"
	}
	return slo
}

// lasting warns of a knee that a longer point did not bear out.
func lasting(k rows.ArmKnee) string {
	switch {
	case k.Lasts == nil || *k.Lasts:
		return ""
	case k.LongQPS != nil:
		return " On longer points it sustained only " + figure(k.LongQPS) + "."
	}
	return " On longer points it did not sustain that."
}
