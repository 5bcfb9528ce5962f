package judge

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// progress is where a sweep stands.
type progress struct {
	// knees holds each arm's knee in each pair that it has begun or should begin next.
	knees [2][]knee
	// first holds the arm that went first in each of those pairs.
	first []int
	next  Step
	done  bool
	// hopeless is set when it is done before its last pair, because the rest could give nothing.
	hopeless bool
	// long holds what the long points showed of each arm's knee. The first method has none.
	long [2]longRun
	// gainError is the standard error of the log of the gain.
	gainError float64
	// typical is set while the pairs run on the schedules that the pilot chose.
	typical bool
}

// knee is one boot's bracket, with the points at its ends.
type knee struct {
	state      string
	pass, fail *rows.Point
	// ragged is set when a fixed ladder passed above a rung that failed.
	ragged bool
	// The second method estimates the knee from its points. bracket then stands in for pass and fail.
	bracket      *rows.Bracket
	limitedBy    string
	saturatedQPS *float64
	// unsaturated is set when the boot's top rate was wanted and could not be measured.
	unsaturated bool
	// rounding is the variance that a knee has from being only bracketed.
	rounding float64
	// fromLine is set when the SLO's knee was read from the points' strain.
	fromLine bool
}

func (k knee) ends() rows.Bracket {
	if k.bracket != nil {
		return *k.bracket
	}
	return rows.Bracket{Lo: rate(k.pass), Hi: rate(k.fail)}
}

// logRate is the best single figure for a knee: the middle of its bracket, or its one known end.
func (k knee) logRate() (float64, bool) {
	var ends []float64
	for _, qps := range []*float64{k.ends().Lo, k.ends().Hi} {
		if qps != nil {
			ends = append(ends, math.Log(*qps))
		}
	}
	return stat.Mean(ends, nil), len(ends) > 0
}

// pointsByBoot returns the points that count, by pair and arm.
func pointsByBoot(p *prereg.Protocol, run rows.Run) map[[2]int][]*rows.Point {
	byBoot := map[[2]int][]*rows.Point{}
	points := run.Standing().Points
	for i := range points {
		pt := &points[i]
		for arm := range p.Arms {
			if p.Arms[arm].Name == pt.Arm && !abandoned(pt.Observed) {
				byBoot[[2]int{pt.Pair, arm}] = append(byBoot[[2]int{pt.Pair, arm}], pt)
			}
		}
	}
	return byBoot
}
