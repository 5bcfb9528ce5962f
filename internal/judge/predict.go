package judge

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Question is what a run's twins are asked. What is left at zero is as in the run.
type Question struct {
	TTFT, TPOT time.Duration
	// Traffic is Recorded if it is of recorded messages, whose lengths are estimates.
	Traffic  *rows.Traffic
	Recorded bool
	// At most one of QPS and Users is set. It also decides the unit of the knee.
	QPS   float64
	Users int
}

// Predict asks the twins of a finished sweep, whose certificate is c.
func Predict(p *prereg.Protocol, run rows.Run, e *Evidence, c *rows.Certificate,
	q Question) (answers []rows.ArmPrediction) {
	s := follow(p, run)
	for i := range p.Arms {
		answers = append(answers, e.arm(p, run, s, i).predict(&c.Arms[i], q))
	}
	return answers
}

func (a *arm) predict(certified *rows.Arm, q Question) (answer rows.ArmPrediction) {
	slo, inUsers := a.slo, q.Users > 0 || q.QPS == 0 && a.load.whole()
	slo.TTFT, slo.TPOT = cmp.Or(q.TTFT, slo.TTFT), cmp.Or(q.TPOT, slo.TPOT)
	r := a.certifiedReading(certified)
	asked := r.ask(slo, q, inUsers)
	if answer.Name, asked.measured = a.name(), certified.Knee; certified.Knee != nil {
		answer.Scale, answer.AnswerShare = certified.Knee.Scale, certified.Knee.AnswerShare
	} else if share, short := a.answerShare(); short {
		answer.AnswerShare = share
	}
	var inUsersToo sync.WaitGroup
	if !inUsers && q.QPS == 0 {
		if answer.Users = certified.Users; slo != a.slo || q.Traffic != nil || answer.Users == nil {
			users := r.ask(slo, q, true)
			users.measured, answer.Users = certified.Knee, new(rows.Predicted)
			inUsersToo.Go(func() { *answer.Users = users.foresee(rough) })
		}
	}
	if k := certified.Knee; k != nil && k.Lo != nil && slo == a.slo && q.Traffic == nil && inUsers == a.load.whole() {
		answer.Knee = rows.Predicted{Estimate: k.Estimate, Lo: *k.Lo, Hi: *k.Hi, Unit: k.Unit}
	} else {
		answer.Knee = asked.foresee(thorough)
	}
	if q.QPS > 0 || q.Users > 0 {
		answer.At = asked.atLoad(q.QPS + float64(q.Users))
	}
	inUsersToo.Wait()
	return answer
}

// certifiedReading is as much of a reading as a prediction needs. Its noKnee is set if the twins cannot be asked.
func (a *arm) certifiedReading(certified *rows.Arm) *reading {
	r := &reading{reader: reader{arm: a}, pace: 1, kept: a.slo}
	ofTheSLO := []string{"idle_breaks_slo", "nothing_failed", "nothing_passed", "all_users_served", "no_user_served"}
	if why := certified.NoKnee; why != nil && !slices.Contains(ofTheSLO, why.ID) {
		r.noKnee = why
		return r
	} else if r.begin(); r.play == nil || len(r.rounds) < leastRounds {
		r.refuse("no_rounds")
		return r
	}
	if r.noKnee = nil; a.grewIn(certified.Knees) {
		r.refuse("grew_in_run")
		return r
	}
	for i, points := range r.rounds {
		pace, _ := r.player.Pace(twin.Engine(r.fit.Without[i]), r.slo, pointsOf(r.samplesOf(points...))...)
		r.paces = append(r.paces, math.Log(pace))
	}
	r.paceTwins()
	if k, h := certified.Knee, certified.Hold; k != nil {
		_, short := r.answerShare()
		if r.byFailures = k.Limit == "failures"; h != nil && h.Knee != nil && !h.AsPredicted {
			r.holdGap = math.Log(*h.Knee / k.Estimate)
		}
		r.fullAnswers = short && k.AnswerShare == 0
	}
	return r
}

// addPredictions gives an arm that has a knee those under other SLOs and, if that is by rate, one in users.
// Each has a player of its own, so they are found at once.
func (r *reading) addPredictions(arm *rows.Arm) {
	if len(r.rounds) < leastRounds || r.grew {
		return
	}
	var all sync.WaitGroup
	foresee := func(into *rows.Predicted, asked prediction) {
		asked.measured = arm.Knee
		all.Go(func() { *into = asked.foresee(rough) })
	}
	arm.OtherSLOs = []rows.UnderSLO{{Times: 0.5}, {Times: 2}, {Times: 4}}
	firstPart := r.knee(r.engine.Faster(r.pace), r.kept, firstLongSchedule, math.Exp(r.log()), 0.02)
	for i, under := range arm.OtherSLOs {
		asked := r.ask(loosened(r.slo, under.Times), Question{}, r.load.whole())
		asked.like, asked.likeOnFirstPart = r, firstPart
		foresee(&arm.OtherSLOs[i].Predicted, asked)
	}
	if r.traffic.AsUsers != nil {
		arm.Users = new(rows.Predicted)
		foresee(arm.Users, r.ask(r.slo, Question{}, true))
	}
	all.Wait()
}

// prediction is a reading of the same points, under another SLO, traffic or kind of load.
type prediction struct {
	*reading
	// like, if set, has read the same long run, so that the luck of one part of it cancels.
	like            *reading
	likeOnFirstPart float64
	// measured is the run's own knee, if it has one. No prediction is surer than that.
	measured     *rows.ArmKnee
	otherTraffic bool
}

// ask returns the reading's twins with another long run. Of the question it takes only the traffic.
func (r *reading) ask(slo twin.SLO, q Question, inUsers bool) prediction {
	a, p, traffic := *r.arm, *r.protocol, q.Traffic
	p.Sweep.MinQPS, p.Sweep.MaxQPS, p.Sweep.MaxUsers = 0, 0, 0
	asked := &reading{
		reader: r.reader, engine: r.engine.Faster(r.pace), pace: 1, kept: slo, misfit: r.misfit, paces: r.paces,
		holdGap: r.holdGap, fullAnswers: r.fullAnswers, noKnee: r.noKnee,
	}
	asked.arm, asked.kept.Misses = &a, r.kept.Misses
	a.protocol, a.slo, a.load = &p, slo, byRate{}
	if traffic != nil {
		a.gaps, a.script, p.Workload.Arrivals = nil, nil, strings.Replace(p.Workload.Arrivals, "trace", "poisson", 1)
		asked.takeLengthsOf(q)
	}
	if traffic = cmp.Or(traffic, r.traffic); inUsers {
		if a.load = (byUsers{}); !r.load.whole() {
			p.Workload.Think, p.Workload.MaxThink = prereg.UsualThink, prereg.UsualMaxThink
		}
		traffic = cmp.Or(traffic.AsUsers, traffic)
	} else if r.load.whole() {
		p.Workload.Arrivals = "poisson"
	}
	switch {
	case r.noKnee != nil:
	case r.byFailures:
		asked.refuse("set_by_failures")
	case r.misfit > 2*poorTwin:
		asked.refuse("twin_too_poor", "percent", percent(r.misfit))
	case inUsers && len(traffic.Conversations) == 0:
		asked.refuse("no_conversations")
	case !inUsers && len(traffic.Conversations) > 0:
		asked.refuse("no_rate")
	default:
		r.samplesOf(r.fitted()...) // they are of the run's own traffic, and are kept
		a.Evidence = &Evidence{traffic: traffic, requests: r.Evidence.requests}
		asked.reader = asked.at(asked.lengthsOf(r.fitted()...))
	}
	return prediction{reading: asked, otherTraffic: q.Traffic != nil}
}

// takeLengthsOf drops what the engine's counts showed of the run's own traffic, if the other is not of its kind.
func (r *reading) takeLengthsOf(q Question) {
	switch recorded := r.probe.Recorded != nil; {
	case recorded && !q.Recorded:
		r.counts, r.promptScale, r.engine.HitShare = nil, 1, min(r.engine.HitShare, 1)
	case q.Recorded && !recorded:
		r.promptScale = 1
	}
}

// How many parts of the long run a prediction may play, to bring their luck under leastLuck.
const rough, thorough = 3, 24

// foresee finds the knee. Its interval holds the doubt about the twin's speed, which may count for more or less than
// in the run, and all that widens a measured knee.
func (p prediction) foresee(mostParts int) rows.Predicted {
	if p.noKnee == nil {
		if idle := p.idle(p.engine); idle.excess(p.kept) > 0 {
			p.refuseForIdle(idle)
		}
	}
	if p.noKnee != nil {
		return rows.Predicted{Unit: p.load.unit(), Refusal: rows.Refusal{Refused: p.noKnee}}
	}
	log, luck := p.playLongRun(mostParts)
	if why := p.beyondMeasured(p.play(p.engine, float64(float32(math.Exp(p.parts[0]))),
		firstLongSchedule)); why != nil {
		return rows.Predicted{Unit: p.load.unit(), Refusal: rows.Refusal{Refused: why}}
	}
	rivals := p.rivals(log)
	if by := max(rivals.below, rivals.above); by > mostUnsettled {
		why := p.code("costs_unsettled", "percent", percent(math.Expm1(by)))
		return rows.Predicted{Unit: p.load.unit(), Refusal: rows.Refusal{Refused: &why}}
	}
	var speed widening
	p.reach(&speed, p.engine.Faster(1/p.speedDoubt()))
	p.readOpenSizes()
	if e := p.engine; e.AnswerTokenUs < e.PromptTokenUs/2 && e.Scheduler != rows.SchedulerBeside {
		hidden := widening{inRatio: own} // a small batch hides the arithmetic of its tokens behind reading the weights
		e.StepMs, e.FloorMs, e.AnswerTokenUs = 0, e.StepMs+e.FloorMs, e.PromptTokenUs
		p.reach(&hidden, e)
		p.doubts = append(p.doubts, widening{below: hidden.below, inRatio: own})
	}
	p.readPauses()
	p.doubts = append(p.doubts, rivals)
	below, above := p.widened(shared, own)
	half := math.Hypot(math.Hypot(speed.below, 2*luck), math.Hypot(p.misfit+leastError, longRunError))
	below, above = half+below-min(p.holdGap, 0), half+above+max(p.holdGap, 0)
	if k := p.measured; k != nil && k.Lo != nil {
		below, above = max(below, math.Log(k.Estimate / *k.Lo)), max(above, math.Log(*k.Hi/k.Estimate))
	}
	return rows.Predicted{
		Estimate: math.Exp(log), Lo: math.Exp(log - below), Hi: math.Exp(log + above), Unit: p.load.unit(),
	}
}

// speedDoubt is the factor by which the engine's mean speed may differ from the twin's.
func (p prediction) speedDoubt() float64 {
	return float64(float32(math.Exp(scatterWidth(p.paces, p.protocol.Sweep.Confidence))))
}

func (p prediction) playLongRun(mostParts int) (log, luck float64) {
	guess, doubt := 1/p.idleRequest().Seconds(), 1.0
	if p.like != nil {
		guess, doubt = math.Exp(p.like.log()), 0.1
		p.parts = []float64{math.Log(p.knee(p.engine, p.kept, firstLongSchedule, guess, doubt))}
		luck = luckOf(p.like.parts) * math.Sqrt(float64(len(p.like.parts))) / 2
		return p.like.log() + p.parts[0] - math.Log(p.likeOnFirstPart), luck
	} else if p.load.whole() {
		guess = 16
	}
	p.parts = []float64{math.Log(p.knee(p.engine, p.kept, firstLongSchedule, guess, doubt))}
	for len(p.parts) < rough || len(p.parts) < mostParts && luckOf(p.parts) > leastLuck {
		p.playPart()
	}
	return calc.Mean(p.parts), luckOf(p.parts)
}

// atLoad gives the latencies at a load, and at the speeds between which the engine's lies.
func (p prediction) atLoad(load float64) *rows.AtLoad {
	at := &rows.AtLoad{Load: load, Unit: p.load.unit()}
	if p.noKnee != nil && p.noKnee.ID != "idle_breaks_slo" {
		at.Refused = p.noKnee
		return at
	}
	play := func(speed float64) *rows.Latencies {
		var all played
		for part := range rough {
			one := p.play(p.engine.Faster(speed), load, firstLongSchedule+part)
			if one.backlog > fallsBehind || one.refused > p.slo.Misses || len(one.timings) == 0 {
				if speed == 1 { // that rests on where it is full
					top := p.top(p.engine, load, 0.5)
					at.Refused = p.beyondMeasured(p.play(p.engine, float64(float32(0.9*top)), firstLongSchedule))
				}
				return nil
			}
			all.requests, all.timings = append(all.requests, one.requests...), append(all.timings, one.timings...)
			all.refused += one.refused / rough
			if part == 0 && speed == 1 {
				at.Refused = p.beyondMeasured(one)
			}
		}
		return new(all.latencies(p.slo, p.slo.Misses-p.kept.Misses))
	}
	latencies := play(1)
	if at.Refused != nil {
		return at
	}
	if at.Latencies, at.KeepsUp = latencies, new(latencies != nil); latencies != nil {
		doubt := math.Exp(math.Hypot(math.Log(p.speedDoubt()), p.misfit+leastError) + math.Abs(p.holdGap))
		at.Best, at.Worst = play(doubt), play(1/doubt)
	}
	return at
}
