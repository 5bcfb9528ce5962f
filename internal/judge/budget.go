package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/archive/point"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// fewestRequests is the shortest point that a budget may give.
	fewestRequests = 12
	// A point's share of the budget, where that of a round's is 1.
	scoutShare, holdShare = 0.5, 2.0
	// closingShare of the budget is kept for drawing the conclusions.
	closingShare = 0.015
)

// mostRequests is where a longer point would add more to the time of a fit than to what it knows.
func mostRequests(step Step) int {
	if step.Purpose == rows.PurposeHold {
		return mostReplayed
	}
	return mostReplayed / 4
}

// shareOf gives a gate a larger scout, so that its candidate meets as many open requests as a long run would bring.
func shareOf(p *prereg.Protocol, step Step) float64 {
	switch {
	case step.Fits:
		return 0
	case step.Purpose == rows.PurposeHold:
		return holdShare
	case step.Purpose == rows.PurposeScout && candidateOf(p) < 0:
		return scoutShare
	}
	return 1
}

// shareBeforeRepeats is the part of its time that a point may take, if it is as likely to have its requests turned
// away, and be repeated, as those before it. No later point could make up for a hold's repeat.
func shareBeforeRepeats(run rows.Run, step Step) float64 {
	kept := slices.DeleteFunc(slices.Clone(run.Points), func(pt rows.Point) bool {
		return pt.Result == rows.Void && pt.VoidCode.ID == point.TurnedAway
	})
	if len(kept) == len(run.Points) {
		return 1
	} else if step.Purpose == rows.PurposeHold {
		return 0.5
	}
	return max(float64(len(kept))/float64(len(run.Points)), 0.5)
}

// idleRequest is how long a request of average size takes with no load.
func (a *arm) idleRequest() time.Duration {
	return max(fromMs(a.probe.IdleRequestMs), time.Millisecond)
}

// serviceTime guesses at the engine's time for each request when it is full, from a probe with no load.
func serviceTime(line rows.Serveline, probe rows.Probe) time.Duration {
	const usualBatch = 32
	batch := min(max(*cmp.Or(line.Slots, new(usualBatch)), 1), usualBatch)
	return max(fromMs(probe.IdleMeanTTFTMs+max(probe.IdleRequestMs-probe.IdleMeanTTFTMs, 0)/float64(batch)),
		time.Microsecond)
}

// LeastBudget is the shortest sweep.budget in which a protocol's rounds can give an answer, on engines like this
// boot's. turn is what one arm's turn costs beyond its points: booting, warming up and stopping.
func LeastBudget(p *prereg.Protocol, boot rows.Boot, turn time.Duration) (least time.Duration) {
	request := fromMs(boot.Probe.IdleRequestMs)
	point := max(fewestRequests*serviceTime(boot.Serveline, boot.Probe), 2*request) + 2*request
	point += 2 * p.Workload.Think // users must be under way before a turn is scored
	shares := float64(p.Sweep.Pairs) + scoutShare + holdShare
	if len(p.Sweep.Ladder) > 0 {
		point, shares = 0, float64(p.Sweep.Pairs)
		for _, qps := range p.Sweep.Ladder {
			point += time.Duration(fewestRequests/qps*1e9) + 2*request
		}
		if p.Sweep.OneRate() { // it does not wait for the last answers
			point = time.Duration(fewestRequests/p.Sweep.Ladder[0]*1e9) + 3*fromMs(boot.Probe.IdleTTFTMs)
		}
	}
	for _, arm := range p.Arms {
		if least += time.Duration(shares*float64(point)) + turn; arm.Booted() {
			least += time.Duration(p.Sweep.Pairs-1) * turn
		}
	}
	return least
}

// timeForShare divides what is left of the budget, less the boots that are to come, among the points that are.
// After trouble has used it up, a point still gets a quarter of what it would have had, so that the run can end.
func (s *sweep) timeForShare(p *prereg.Protocol, run rows.Run, now time.Time) time.Duration {
	spent, turn := timeSpent(p, run, now)
	left := time.Duration(float64(p.Sweep.Budget)*(1-closingShare)) - spent
	shares, plannedShares := 0.0, 0.0
	for i, step := range s.toCome {
		newTurn := i > 0 && (step.Arm != s.toCome[i-1].Arm || step.Pair != s.toCome[i-1].Pair)
		if shares += shareOf(p, step); newTurn && (step.Pair == 1 || p.Arms[step.Arm].Booted()) {
			left -= turn
		}
	}
	for round := 1; round <= s.last; round++ {
		for _, step := range planOf(p, run).turn(round, 0, s.last) {
			plannedShares += shareOf(p, step) * float64(len(p.Arms))
		}
	}
	return time.Duration(max(float64(left)/shares, float64(p.Sweep.Budget)/plannedShares/4))
}

// timeSpent is how long a run has been at work, and turn the mean time that it took to get an engine ready.
func timeSpent(p *prereg.Protocol, run rows.Run, now time.Time) (spent, turn time.Duration) {
	var started, latest time.Time
	points, turns := run.Points, 0
	for _, e := range run.Events {
		for ; len(points) > 0 && points[0].Seq <= e.AfterPoint; points = points[1:] {
			latest = points[0].StartedUTC.Add(time.Duration(points[0].DurationS * 1e9))
		}
		switch b := e.Boot; {
		case e.Start != nil:
			spent, started, latest = spent+latest.Sub(started), e.UTC, e.UTC
		case b != nil:
			for _, arm := range p.Arms {
				if arm.Name == b.Arm && (arm.Booted() || b.Pair == 1) {
					turn, turns = turn+e.UTC.Sub(latest), turns+1
				}
			}
			latest = e.UTC
		}
	}
	return spent + now.Sub(started), turn / time.Duration(max(turns, 1))
}
