package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

// refutingGap is how far under the rounds a hold that missed its SLO must put the knee, to withdraw it.
const refutingGap = 0.05

// readHold sets the hold against the twin, which was fitted before it.
func (r *reading) readHold() {
	row := r.armRows.hold
	if row == nil {
		return
	}
	s := r.samplesOf(row)[0]
	r.hold = &rows.Hold{Point: row.Seq, Load: *ladder.Load(row), Requests: row.Sent, DurationS: row.DurationS}
	if s.Point != nil {
		predicted := r.player.Replay(r.engine.Faster(r.pace), s.Point)
		r.hold.Predicted = scored(s.Point, func(i int) twin.Timing { return predicted[i] }).latencies(r.slo, 0)
		measured := scored(s.Point, func(i int) twin.Timing { return s.Measured[i].Timing })
		r.hold.Measured = measured.latencies(r.slo, s.failed)
	}
	byFailures := r.byFailures
	log, _, ok := r.kneeFrom(r.engine, []*rows.Point{row}, 0)
	if r.byFailures = byFailures; !ok {
		if r.noKnee == nil {
			r.refuseForNoTwin()
		}
		return
	}
	// One more round would fall within this of the mean.
	n, gap := float64(len(r.logs)), log-r.log()
	allowed := math.Hypot(scatterWidth(r.logs, r.protocol.Sweep.Confidence)*math.Sqrt(n+1), r.allowance()+leastError)
	luckOfPauses, _ := r.widened(own)
	allowed += 2 * luckOfPauses // it has a quarter of the run's time
	measured, predicted := r.hold.Measured.WithinSLO, r.hold.Predicted.WithinSLO
	// However much the rounds scatter, a load just under the knee cannot fail most requests.
	collapsed := gap < -refutingGap && measured < 0.5 && predicted > 0.75
	r.hold.Knee, r.hold.AsPredicted = new(math.Exp(log)), math.Abs(gap) <= allowed && !collapsed
	if r.hold.AsPredicted {
		return
	}
	r.holdGap = gap
	if gap < -refutingGap && measured < 1-r.slo.Misses && (r.noKnee == nil || r.state == rows.KneeAtLeast) {
		r.refuse("hold_refuted", "load", figure(r.hold.Load), "knee", figure(math.Exp(r.log())),
			"hold_knee", figure(*r.hold.Knee), "unit", r.load.unit())
	}
}

// scored returns the requests of a point that are held to the SLO and were seen to their end, with these timings.
func scored(pt *twin.Point, timing func(i int) twin.Timing) (p played) {
	for i, m := range pt.Measured {
		if !m.Unscored && !m.GivenUp {
			p.requests, p.timings = append(p.requests, pt.Requests[i]), append(p.timings, timing(i))
		}
	}
	return p
}
