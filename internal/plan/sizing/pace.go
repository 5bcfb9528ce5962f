package sizing

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The model is a queue before the first token. It does not know that answers slow down
// under load, so whether a limit on their pace sets a lower knee is tried on the engine.

// timePace offers falling rates from the model's knee, until the answers keep their limits.
func (p *Planner) timePace(ctx context.Context, e Engine, c *candidate, arm int, profile *Profile) error {
	const step, mostTries, fewestRequests = 0.5, 6, 20
	slo := c.protocol.SLO
	if !p.searches() || slo.TPOT+slo.E2E == 0 {
		return nil
	}
	began := p.Spent()
	for try := range mostTries {
		qps := math.Exp(c.logKnees[arm] - step*float64(try))
		n := min(max(int(min(p.Budget/100, time.Minute).Seconds()*qps), fewestRequests), c.work.Len())
		requests, err := e.Offer(ctx, c.work.Cycled(n), qps, true)
		if err != nil || keepPace(slo, requests) {
			return err
		}
		// The knee is taken to lie halfway to the next rate.
		if profile.paceDrop = step * (float64(try) + 0.5); p.Spent()-began > p.Budget/20 {
			break
		}
	}
	return nil
}

// keepPace reports whether enough answers met the limits on TPOT and on their whole time.
func keepPace(slo prereg.SLO, requests []rows.Request) bool {
	slow := 0
	for _, r := range requests {
		gaps := float64(*cmp.Or(r.OutputTokens, &r.PlannedOutputTokens) - 1)
		if slo.TPOT > 0 && gaps > 0 && r.EndMs-*r.TTFTMs > gaps*ms(slo.TPOT) || slo.E2E > 0 && r.EndMs > ms(slo.E2E) {
			slow++
		}
	}
	return 100*float64(slow) <= (100-slo.Percentile)*float64(len(requests))
}

// stretch is how many times lower than the model's an arm's knee was seen to be.
func (p *Profile) stretch() float64 { return max(1+p.longerBy, math.Exp(p.paceDrop)) }

// pacedKnees are a candidate's log knees, lowered where the answers' pace sets them.
func (p *Planner) pacedKnees(c *candidate) (logs []float64) {
	for i, arm := range p.arms() {
		logs = append(logs, c.logKnees[i]-arm.paceDrop)
	}
	return logs
}

// lowestLoad is the least share of its top rate at which an arm is expected to have its knee.
func (p *Planner) lowestLoad(c *candidate) float64 {
	lowest := 1.0
	for i, arm := range p.arms() {
		meanMs, _ := workMs(c.costs[i])
		lowest = min(lowest, math.Exp(c.logKnees[i])/arm.stretch()*meanMs/1000)
	}
	return lowest
}

// pacedBelowModel reports whether the answers' pace sets some arm's knee, so that the model speaks of another one.
func (p *Planner) pacedBelowModel() bool {
	for _, arm := range p.arms() {
		if arm.paceDrop > 0 {
			return true
		}
	}
	return false
}
