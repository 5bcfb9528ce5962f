package judge

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// progress is where a sweep stands.
type progress struct {
	// knees holds each arm's knee in each pair that it has begun or should begin next.
	knees [][]knee
	// first holds the arm that went first in each of those pairs.
	first []int
	// last is the pair that it ends with. It is the protocol's, unless the first stage has brought it forward.
	last  int
	stage stage
	next  Step
	done  bool
	// hopeless is set when it is done before its last pair, because the rest could give nothing.
	hopeless bool
	// long holds what the long points showed of each arm's knee. The first method has none.
	long []longRun
	// gainError is the standard error of the log of the gain.
	gainError float64
	// readsLow holds how much too low noise has made each arm's mean knee, as a log.
	readsLow []float64
	// flatLoad is set when a knee lies so far under its saturated rate that the points are too short for it. It is the share of that rate.
	flatLoad float64
	// typical is set while the pairs run on the schedules that the pilot chose.
	typical bool
}

func newProgress(p *prereg.Protocol) progress {
	arms := len(p.Arms)
	return progress{knees: make([][]knee, arms), long: make([]longRun, arms), readsLow: make([]float64, arms), last: p.Sweep.Pairs}
}

// endPair decides, after a pair, how many more there will be.
func (s *progress) endPair(p *prereg.Protocol, pair int) {
	s.fixLength(p, pair)
	s.hopeless = pair < s.last && s.wasted(p)
}

// wasted reports whether more pairs would give nothing: a knee lies outside the search's
// range, so there can be no ratio, and no rule could read the bound that is left.
func (s progress) wasted(p *prereg.Protocol) bool {
	outside := func(k knee) bool { return k.state == rows.KneeAtLeast || k.state == rows.KneeBelow }
	if len(p.Sweep.Ladder) > 0 || !slices.ContainsFunc(slices.Concat(s.knees...), outside) {
		return false
	}
	readsBound := func(r prereg.Rule) bool { return strings.Contains(r.Confirmed+r.Refuted, "knee_ratio_bound") }
	return len(p.Arms) != 2 || !slices.ContainsFunc(p.Rules, readsBound) || bound(pairRatios(p, s)) == nil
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
	// unsaturated is set when the boot's top rate could not be measured, and may be under the knee.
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
	return rows.Bracket{Lo: loadOf(k.pass), Hi: loadOf(k.fail)}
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

// foundLogs returns the logs of the knees that were found.
func foundLogs(knees []knee) (logs []float64) {
	for _, k := range knees {
		if log, _ := k.logRate(); k.state == rows.KneeFound {
			logs = append(logs, log)
		}
	}
	return logs
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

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
