package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The second method takes a boot's knee as the lower of its saturated rate and the rate at which it
// breaks the SLO. An arm's first visit measures both. A later one is mostly a single point, of the kind that binds.

// lastingSweep is a sweep by the second method, as its points are replayed.
type lastingSweep struct {
	protocol *prereg.Protocol
	// boots holds each arm's first.
	boots []rows.Boot
	// pointRequests is the length of a point of the search.
	pointRequests int
	depths        *depths
	gain          gainFit
	// visits holds each arm's finished ones, by pair.
	visits [][]*visit
	// before is the arm that went before the one whose visit is being read. The first of a pair has itself.
	before   int
	progress progress
}

func followLasting(p *prereg.Protocol, run rows.Run) progress {
	l := &lastingSweep{
		protocol: p, boots: make([]rows.Boot, len(p.Arms)), pointRequests: p.Workload.Requests * p.Workload.Repeats,
		depths: newDepths(p), gain: fitGain(nil, 0), visits: make([][]*visit, len(p.Arms)), progress: newProgress(p),
	}
	if w := run.Workload(); w != nil {
		l.pointRequests = max(w.PointRequests, 1)
	}
	for _, e := range slices.Backward(run.Events) {
		if b := e.Boot; b != nil {
			if arm := slices.IndexFunc(p.Arms, func(a prereg.Arm) bool { return a.Name == b.Arm }); arm >= 0 {
				l.boots[arm] = *b
			}
		}
	}
	l.progress.typical = p.Sweep.Typical != nil
	l.progress.done = l.replay(pointsByBoot(p, run))
	l.progress.gainError, l.progress.flatLoad = l.gain.spread, l.flatLoad()
	for arm := 0; l.progress.done && arm < len(p.Arms); arm++ {
		l.progress.readsLow[arm] = l.readsLow(arm, len(l.visits[arm]))
	}
	return l.progress
}

func (l *lastingSweep) replay(byBoot map[[2]int][]*rows.Point) (done bool) {
	p, s := l.protocol, &l.progress
	for pair := 1; pair <= s.last; pair++ {
		arms := roundOrder(p, pair)
		s.first = append(s.first, arms[0])
		for place, arm := range arms {
			l.before = arms[max(place-1, 0)]
			points := byBoot[[2]int{pair, arm}]
			v := newVisit(points)
			v.top = l.depths.follow(arm, l.boots[arm], v.closed)
			var k knee
			if len(p.Sweep.Ladder) > 0 {
				k, s.next = l.climbAndCap(arm, v, points)
			} else if k, s.next = l.search(pair, arm, v); k.state == rows.KneeUnfinished && v.voids > p.Sweep.VoidRepeats {
				k.state = rows.KneeUnresolved
			}
			s.knees[arm] = append(s.knees[arm], k)
			if k.state != rows.KneeUnfinished {
				l.remember(pair, arm, v)
				if s.next, done = l.confirm(pair, arm, v); done {
					continue
				}
			}
			s.next.Pair, s.next.Arm = pair, arm
			if s.next.Purpose == "" {
				s.next.Schedule = l.scheduleOf(pair)
			}
			return false
		}
		if pair == 1 && refutesModel(p.Scale, slices.Concat(l.visits...)...) {
			s.typical = false
		}
		if s.endPair(p, pair); s.hopeless {
			break
		}
	}
	s.next = Step{}
	return true
}

// remember takes in a finished visit. If it tells more of the gain, or is in the first or the last pair, every knee is read again.
func (l *lastingSweep) remember(pair, arm int, v *visit) {
	if l.visits[arm] = append(l.visits[arm], v); v.probe == nil && 1 < pair && pair < l.progress.last {
		return
	}
	l.gain = fitGain(slices.Concat(l.visits...), l.scatter(pair))
	for arm, visits := range l.visits {
		for i, v := range visits {
			if k := &l.progress.knees[arm][i]; v.line != nil {
				v.place(k, v.line.centre.logKnee(l.gain.gain))
			}
		}
	}
}

func (l *lastingSweep) saturate(v *visit) (knee, Step) {
	// A shallow loop completes its requests in waves, and a single wave says little.
	least, slice := 2*min(v.top.depth, UsualDepth), max(l.pointRequests/l.protocol.Workload.Repeats, 1)
	step := SaturationStep(v.top.depth, slice)
	step.Requests = max(step.Requests, ramp(v.top.depth)+(least+slice-1)/slice*slice)
	if trial := SaturationStep(v.top.depth, v.top.depth); v.top.doubtful && 2*trial.Requests <= step.Requests {
		trial.Rung = trialRung
		step = trial
	}
	return knee{state: rows.KneeUnfinished}, step
}

// search returns a visit's knee, or the point that it needs next.
func (l *lastingSweep) search(pair, arm int, v *visit) (knee, Step) {
	sweep := l.protocol.Sweep
	logGuess, guessed := l.guess(pair, arm)
	beside, _ := l.aimedAt(pair, l.before)
	wantsTop, room := v.top.depth > 0, l.sloHasRoom(pair, arm)
	if wantsTop && len(v.open) == 0 && (room || v.top.atLeast == 0 && (!guessed || len(v.closed) > 0 || l.topMatters(pair, arm))) {
		return l.saturate(v)
	}
	s := sloSearch{sweep: sweep, gain: l.gain.gain, logCap: math.Inf(1), beside: beside.strain, noise: l.noise(pair), guessed: guessed}
	s.steepFrom, s.bracket = l.steepFrom(arm, v), bracketingFor(sweep.Step, l.scatter(pair))
	if v.top.qps != nil {
		s.logCap = math.Log(*v.top.qps)
	}
	found := sloKnee{state: rows.KneeUnfinished}
	switch {
	case len(v.open) > 0:
		found = s.read(v.open)
	case !guessed:
		found.logQPS = s.within(l.firstRate(pair, arm, v))
	case room && s.logCap <= math.Log(sweep.MaxQPS):
		found = sloKnee{state: rows.KneeFound, logQPS: math.Inf(1)}
	case v.top.qps != nil && l.progress.knees[arm][pair-2].limitedBy == rows.LimitedBySaturation:
		found.logQPS = s.within(s.logCap)
	case l.visits[arm][pair-2].line == nil: // a knee that has to be bracketed is rounded, and a seeded shift makes that noise
		found.logQPS = s.within(logGuess + (draw(l.protocol, 2, len(l.visits)*pair+arm)-0.5)*s.bracket.width)
	default:
		found.logQPS = s.within(logGuess)
	}
	if wantsTop && (found.state == rows.KneeUnfinished || found.state == rows.KneeFound) && l.mayBeTop(arm, v, found.logQPS) {
		return l.saturate(v)
	} else if found.state == rows.KneeUnfinished {
		return knee{state: found.state}, Step{Rung: len(v.open), QPS: math.Exp(found.logQPS)}
	}
	k := knee{state: found.state, saturatedQPS: v.top.qps, rounding: found.rounding, fromLine: found.line != nil}
	v.line = found.line
	k.unsaturated = !wantsTop && v.top.qps == nil && l.aboveLoops(arm, v, found.logQPS)
	if k.pass, k.fail = bracketOf(v.open); k.state == rows.KneeFound {
		v.place(&k, found.logQPS)
	}
	if k.fromLine && k.limitedBy == rows.LimitedBySLO && v.probe == nil && l.gain.due(pair) {
		apart := l.gain.nextApart(l.scatter(pair), takesTurns(l.protocol))
		return knee{state: rows.KneeUnfinished}, Step{Rung: probeRung, QPS: math.Exp(s.probe(v.line.last, apart))}
	}
	return k, Step{}
}
