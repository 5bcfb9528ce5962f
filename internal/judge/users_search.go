package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// usersMethod brackets each boot's knee between a number of users that passes and one that fails.
func usersMethod() method {
	return method{
		follow: followUsers, interval: bracketInterval, summarise: summariseUsers, caveats: lastingCaveats,
		flags: []kneeFlag{
			{"stopped_without_knee", stoppedWithoutKnee},
			{"tokens_differ", tokensDiffer},
			{"knee_drifted", kneeDrifted},
			{"knee_from_errors", anyKnee(setByErrors)},
			{"warmup_unsettled", anyProbe(func(p rows.Probe) bool { return !p.Settled })},
		},
	}
}

func summariseUsers(f facts, s progress) {
	setArmKnees(f, s)
	for i := range f.certificate.Arms {
		arm := &f.certificate.Arms[i]
		arm.KneeQPS, arm.HitCurve = nil, hitCurveOf(f.run, arm.Name)
		arm.MeasuredCliff = cliffOf(arm.HitCurve, f.standing.Points, arm.Name).crossing()
	}
}

func followUsers(p *prereg.Protocol, run rows.Run) progress {
	s, byBoot := newProgress(p), pointsByBoot(p, run)
	for pair := 1; pair <= s.last; pair++ {
		arms := roundOrder(p, pair)
		s.first = append(s.first, arms[0])
		for _, arm := range arms {
			points := byBoot[[2]int{pair, arm}]
			v := newVisit(points)
			k, users := searchUsers(p.Sweep, s.guessUsers(p, pair, arm), v.open)
			if k.state == rows.KneeUnfinished && v.voids > p.Sweep.VoidRepeats {
				k.state, users = rows.KneeUnresolved, 0
			}
			s.knees[arm], s.next = append(s.knees[arm], k), Step{Pair: pair, Arm: arm, Rung: len(v.open), Users: users, Schedule: pair}
			if k.state == rows.KneeFound && pair == s.last && v.voids <= p.Sweep.VoidRepeats {
				s.next.Rung, s.next.Users = probeRung, cliffProbe(p, run, arm, k, points)
			}
			if s.next.Users > 0 {
				return s
			}
		}
		if s.endPair(p, pair); s.hopeless {
			break
		}
	}
	s.next, s.done = Step{}, true
	return s
}

// usersGuess is where a search starts, and how far its first leap goes, both as logs.
type usersGuess struct{ logUsers, leap float64 }

// guessUsers goes by the arm's earlier knees. A search on a noisy engine ends near its start, which
// would hide that noise from the interval. So the start is moved at random, and what sticks shows as scatter.
func (s *progress) guessUsers(p *prereg.Protocol, pair, arm int) usersGuess {
	const blindLeap, leastLeap = 0.4, 0.08
	logs := foundLogs(s.knees[arm])
	if len(logs) == 0 {
		if others := foundLogs(slices.Concat(s.knees...)); len(others) > 0 {
			return usersGuess{mean(others), blindLeap}
		}
		return usersGuess{math.Log(float64(p.Sweep.StartUsers)), blindLeap}
	}
	leap := leastLeap
	if len(logs) > 1 {
		leap = max(leap, stat.StdDev(logs, nil))
	}
	return usersGuess{mean(logs) + leap*(2*draw(p, 3, pair*len(p.Arms)+arm)-1), leap}
}

// searchUsers returns a visit's knee, or the users of the point that it needs next. It leaps, twice
// as far each time up to a doubling, until it has a pass and a fail. Then it halves what lies between them.
func searchUsers(sweep prereg.Sweep, g usersGuess, points []*rows.Point) (k knee, next int) {
	for _, p := range points {
		if p.Result == rows.Pass && (k.pass == nil || p.Users > k.pass.Users) {
			k.pass = p
		} else if p.Result == rows.Fail && (k.fail == nil || p.Users < k.fail.Users) {
			k.fail = p
		}
	}
	between := func(logUsers float64, least, most int) int { return min(max(inRungs(math.Exp(logUsers)), least), most) }
	leap := min(g.leap*math.Exp2(float64(len(points)-1)), math.Ln2)
	switch k.state = rows.KneeUnfinished; {
	case len(points) == 0:
		next = between(g.logUsers, 1, sweep.MaxUsers)
	case k.fail == nil && k.pass.Users >= sweep.MaxUsers:
		k.state = rows.KneeAtLeast
	case k.fail == nil:
		next = between(math.Log(float64(k.pass.Users))+leap, k.pass.Users+1, sweep.MaxUsers)
	case k.pass == nil && k.fail.Users <= 1:
		k.state = rows.KneeBelow
	case k.pass == nil:
		next = between(math.Log(float64(k.fail.Users))-leap, 1, k.fail.Users-1)
	case k.pass.Users >= k.fail.Users: // only points judged again under other limits can cross
		k.state = rows.KneeUnresolved
	case k.fail.Users == k.pass.Users+1 || float64(k.fail.Users) <= float64(k.pass.Users)*(1+sweep.Step):
		k.state, k.limitedBy = rows.KneeFound, rows.LimitedBySLO
	default:
		next = between(math.Log(float64(k.pass.Users*k.fail.Users))/2, k.pass.Users+1, k.fail.Users-1)
	}
	return k, next
}
