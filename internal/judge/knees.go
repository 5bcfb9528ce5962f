package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/certify"
	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/archive/point"
	v2 "github.com/pairsweep/pairsweep/internal/archive/v2"
	"github.com/pairsweep/pairsweep/internal/code"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// knees asks how much load each arm sustains.
type knees struct {
	evidence *Evidence
	// forReaders adds each arm's curve and predictions.
	forReaders bool
}

func (q knees) certify(p *prereg.Protocol, gaps map[string]string, run rows.Run) rows.Certificate {
	f := v2.Begin(p, gaps, run)
	addAnswerShares(f)
	q.Conclude(f)
	return v2.Finish(f, q)
}

func (knees) Next(p *prereg.Protocol, run rows.Run) (Step, bool) { return Next(p, run) }

func (q knees) Conclude(f certify.Facts) {
	p, c := f.Protocol, f.Certificate
	s := follow(p, f.Run)
	arms := make([]*arm, len(p.Arms))
	for i := range arms {
		arms[i] = q.evidence.arm(p, f.Run, s, i)
		if !s.done || q.evidence.traffic == nil { // to look early would find differences that are not there
			arms[i].fit = nil
		}
	}
	sortFlags(f)
	readings := read(arms)
	progress := ladder.Progress{First: s.first, Last: s.last, Done: s.done}
	for _, r := range readings {
		r.raiseFlags(f)
		progress.Knees = append(progress.Knees, r.byRound())
	}
	progress.SetKnees(f)
	for i, r := range readings {
		r.describe(f, &c.Arms[i], q.forReaders)
	}
	if c.Parity, c.PlannedBoots = parity(f, arms), len(arms)*s.last; c.Workload != nil {
		c.LeftOut = cmp.Or(c.Workload.LeftOut, &rows.LeftOut{})
	}
	if ladder.TokensDiffer(f) {
		raise(f, code.New("tokens_differ"))
	}
	if mayCompare(f, progress, readings) {
		compare(c, readings)
		c.HitPrice = hitPrice(f, readings)
	}
	if s.done {
		c.Latency = latencies(f, arms)
	}
	progress.SetVerdicts(f)
	checkCandidate(f, readings)
}

// mayCompare reports whether the arms' knees may be given a ratio. If not, it gives the certificate the reason.
func mayCompare(f certify.Facts, progress ladder.Progress, readings []*reading) bool {
	c, workTolerance := f.Certificate, f.Protocol.Sweep.WorkTolerance
	if i := slices.IndexFunc(readings, (*reading).hopeless); i >= 0 {
		c.KneeRatioCode = readings[i].noKnee
		return false
	}
	short := slices.IndexFunc(readings, func(r *reading) bool {
		_, short := r.answerShare()
		return short && !r.fullAnswers
	})
	if short < 0 || v2.ModelChoosesWork(f.Protocol) { // each knee is then for the work that the protocol asks for
		workTolerance = math.Inf(1)
	}
	whyNoKnee := func(name string, _ rows.Knee) rows.Code {
		return *readings[point.ArmIndex(f.Protocol, name)].noKnee
	}
	switch extended := slices.IndexFunc(readings, func(r *reading) bool { return r.fullAnswers }); {
	case !progress.MayCompare(f, workTolerance, whyNoKnee):
		if readings[0].load.whole() { // with no two knees, nothing shows that more users are not from slower answers
			c.KneeRatioBound = nil
		}
	case short >= 0 && extended >= 0:
		c.KneeRatioCode = new(readings[short].code("lengths_differ", "other_arm", readings[extended].name()))
	default:
		flagSlowerWinner(f, readings)
		c.KneeRatioCode = firstFlag(f, func(flag rows.Flag) bool { return flag.Effect == rows.WithdrawsRatio })
	}
	if c.KneeRatioCode != nil && c.KneeRatioBound == nil {
		for i, pair := range c.Pairs {
			c.Pairs[i] = rows.PairRatio{Pair: pair.Pair, First: pair.First}
		}
	}
	return c.KneeRatioCode == nil
}

func (knees) Caveats(f certify.Facts) {
	running := !slices.ContainsFunc(f.Protocol.Arms, prereg.Arm.Booted)
	if !running { // these_processes says it, and more
		f.URLCaveat()
	}
	f.CacheCaveats()
	f.RoundCaveats(leastRounds, enoughRounds)
	f.Caveat(running, "these_processes")
	f.Caveat(f.Protocol.Sweep.OneRate(), "other_load")
	f.Caveat(!f.Protocol.Sweep.OneRate(), "read_through_twin")
	f.Caveat(!f.Protocol.Sweep.OneRate(), "other_slo")
}

// byRound returns the knee that each finished round gives.
func (r *reading) byRound() []ladder.Knee {
	list, logs := make([]ladder.Knee, len(r.rounds)), slices.Concat(r.early, r.logs)
	for i := range list {
		list[i] = ladder.Knee{State: r.state, Bracket: &rows.Bracket{}}
		switch r.state {
		case rows.KneeFound:
			list[i].Bracket.Lo, list[i].Bracket.Hi = new(math.Exp(logs[i])), new(math.Exp(logs[i]))
		case rows.KneeAtLeast:
			list[i].Bracket.Lo = &r.bound
		case rows.KneeBelow:
			list[i].Bracket.Hi = &r.bound
		case rows.KneeUnfinished:
			list[i].State = rows.KneeUnresolved
		}
	}
	return list
}
