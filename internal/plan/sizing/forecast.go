package sizing

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/plan/virtual"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// BootNoise is the scatter in an engine's speed from boot to boot that a forecast assumes. One boot cannot show it.
	BootNoise = 0.01
	// power is the chance with which a run must find an effect for it to be called detectable.
	power = 0.8
	// rougher is how much more an engine that batches scatters than the queue that stands in for it.
	rougher = 1.15
	// margin is kept in hand, because a forecast rests on a queue standing in for the engine.
	margin = 1.25
	// pointsToBracket is what a visit takes where its knee cannot be read from one point.
	pointsToBracket = 5
)

// runTime is a run's length: a part that it has whatever its pairs, and a part for each pair.
type runTime struct{ fixed, eachPair time.Duration }

func (t runTime) known() bool { return t.eachPair > 0 }

func (t runTime) of(pairs int) time.Duration { return t.fixed + time.Duration(pairs)*t.eachPair }

func (t runTime) pairsWithin(budget time.Duration) int {
	return int((float64(budget)/margin - float64(t.fixed)) / float64(t.eachPair))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// roughTimeAt is the time of one arm, whose knee is at this rate, from the points that the searches take in simulation.
func roughTimeAt(p *prereg.Protocol, requests int, qps float64, overhead time.Duration) runTime {
	const pointsOnRungs, pointsByStrain, pointsToLearn = 3.7, 1.3, 2
	point := seconds(float64(requests) / qps)
	t := runTime{eachPair: overhead}
	switch confirm := p.Sweep.Confirm; {
	case len(p.Sweep.Ladder) > 0:
		for _, qps := range p.Sweep.Ladder {
			t.eachPair += seconds(float64(requests) / qps)
		}
	case confirm == nil:
		t.eachPair += time.Duration(pointsOnRungs * float64(point))
	default:
		points := pointsByStrain
		if judge.Bracketed(p.SLO, 1) {
			points = pointsToBracket
		}
		t.fixed, t.eachPair = time.Duration(confirm.Repeats+pointsToLearn)*point, overhead+time.Duration(points*float64(point))
	}
	return t
}

// Rough is the time of a run whose knees are near start_qps, with no pilot to go on.
func Rough(p *prereg.Protocol, requests int, boot time.Duration) time.Duration {
	return time.Duration(len(p.Arms)) * roughTimeAt(p, requests, p.Sweep.StartQPS, boot).of(p.Sweep.Pairs)
}

func (p *Planner) roughTime(c *candidate) (total runTime) {
	for i, arm := range p.arms() {
		t := roughTimeAt(&c.protocol, c.work.Len(), math.Exp(c.logKnees[i])/p.stretch(), arm.Overhead)
		total.fixed, total.eachPair = total.fixed+t.fixed, total.eachPair+t.eachPair
	}
	return total
}

// play runs a protocol on the arms' queues, with the scatter that was measured and that which is assumed.
// scheduleSD is added to each pair's log ratio, as a change of speed for each visit.
func (p *Planner) play(c *candidate, protocol prereg.Protocol, trial int, scheduleSD float64) virtual.Outcome {
	noise := rand.New(rand.NewPCG(protocol.Seed, uint64(trial)))
	if protocol.Sweep.Typical == nil {
		protocol.Seed += uint64(trial)
	}
	rig := virtual.Rig{Protocol: &protocol, Workload: c.work, Arms: make([]virtual.Model, len(protocol.Arms)), Slots: map[int]*int{}}
	boot := 1.0 // the speed of the boot that is being visited
	for i, arm := range p.arms() {
		if arm.Cache.Slots > 0 && !arm.Cache.Routed {
			rig.Slots[i] = &arm.Cache.Slots
		}
		queue := virtual.Queue(c.costs[i])
		rig.Arms[i] = func(requests []rows.Request, depth int, speed float64) {
			if protocol.Arms[i].Booted() {
				speed *= boot
			}
			queue(requests, depth, speed*math.Exp(arm.scatter*noise.NormFloat64()))
		}
	}
	return rig.Sweep(func(int) float64 {
		// Near a knee the rate changes by about this many times the share that speed does.
		const leverage = 1.3
		boot = math.Exp(BootNoise * noise.NormFloat64())
		return math.Exp(scheduleSD / math.Sqrt2 / leverage * noise.NormFloat64())
	})
}

// playedTime takes a run's time from the real search, played on the model. Its later pairs give the time of each.
func (p *Planner) playedTime(c *candidate) (t runTime) {
	const trials, pairs, learning = 4, 10, 4
	if p.pacedBelowModel() { // the model would search for another knee, and may need no more than a closed loop
		return p.roughTime(c)
	}
	protocol := c.protocol
	protocol.Sweep.Pairs, protocol.Sweep.Typical = pairs, nil
	if judge.Bracketed(protocol.SLO, p.lowestLoad(c)) { // the model's own knee may be higher. A limit that never binds has it bracketed too
		protocol.SLO.E2E = cmp.Or(protocol.SLO.E2E, protocol.Sweep.Timeout)
	}
	var all, later float64
	for trial := range trials {
		for _, point := range p.play(c, protocol, trial, 0).Run.Points {
			if all += point.DurationS / trials; point.Pair > learning && point.Observed.Purpose != rows.PurposeConfirmation {
				later += point.DurationS / trials / (pairs - learning)
			}
		}
	}
	return runTime{fixed: seconds(p.stretch() * max(all-pairs*later, 0)), eachPair: seconds(p.stretch()*later) + p.overhead()}
}

// stretch is how many times longer than the model's the points will take.
func (p *Planner) stretch() (times float64) {
	for _, arm := range p.arms() {
		times = max(times, arm.stretch())
	}
	return times
}

// forecast returns a run's points. If it would have an interval, it also returns the median half-width as a log, and the scatter
// of the pairs' log ratios. scheduleSD is the scatter that the model cannot see in its typical schedules.
func (p *Planner) forecast(c *candidate, scheduleSD float64) (points int, halfWidth, logSD *float64) {
	trials := 24
	if len(c.protocol.Arms) != 2 { // there is no one ratio to forecast
		trials = 1
	}
	var halves, scatters []float64
	for trial := range trials {
		run := p.play(c, c.protocol, trial, scheduleSD).Run
		points += len(run.Points)
		protocol := c.protocol
		if protocol.Rules = nil; protocol.Sweep.Typical == nil {
			protocol.Seed += uint64(trial)
		}
		if r := judge.Certify(&protocol, nil, run).KneeRatio; r != nil && r.Lo != nil {
			halves, scatters = append(halves, math.Log(*r.Hi/r.Estimate)), append(scatters, *r.LogSD)
		}
	}
	if len(halves) == 0 || len(c.protocol.Sweep.Ladder) > 0 {
		return points / trials, nil, nil
	}
	return points / trials, new(rougher * *judge.Quantiles(halves).P50), new(rougher * *judge.Quantiles(scatters).P50)
}

// detectable is the smallest ratio that a run whose pairs scatter by sd tells from 1, four times in five.
func detectable(p *prereg.Protocol, halfWidth, sd float64) float64 {
	t := distuv.StudentsT{Sigma: 1, Nu: float64(p.Sweep.Pairs - 1)}
	return math.Exp(halfWidth + t.Quantile(power)*sd/math.Sqrt(float64(p.Sweep.Pairs)))
}
