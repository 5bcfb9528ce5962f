package main

import (
	"cmp"
	"math"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// plainSearch is what card time is measured against. It starts at the arm's
// last knee (in the first pair, at the other arm's or at start_qps), gallops by
// 1, 2, 4... rungs, and bisects. The boots and rungs are the real search's.
func plainSearch(p *prereg.Protocol, run rows.Run) (judge.Step, bool) {
	step, ok := judge.Next(p, run)
	if !ok {
		return step, false
	}
	var pass, fail *rows.Point
	taken, ownKnee, anyKnee := 0, 0.0, p.Sweep.StartQPS
	for i := range run.Points {
		pt := &run.Points[i]
		own := pt.Arm == p.Arms[step.Arm].Name
		switch {
		case own && pt.Pair == step.Pair && pt.Result == rows.Pass:
			taken, pass = taken+1, pt
		case own && pt.Pair == step.Pair:
			taken, fail = taken+1, pt
		case pt.Result != rows.Pass: // a boot's last pass is its highest
		case own:
			ownKnee = pt.OfferedQPS
		default:
			anyKnee = pt.OfferedQPS
		}
	}
	var rung int
	switch {
	case taken == 0: // half a step up from a pass is the middle of its bracket
		rung = step.Rung + int(math.Round(math.Log(cmp.Or(ownKnee, anyKnee)/step.QPS)/math.Log1p(p.Sweep.Step)+0.5))
	case fail == nil:
		rung = pass.Rung + 1<<(taken-1)
	case pass == nil:
		rung = fail.Rung - 1<<(taken-1)
	default:
		rung = pass.Rung + (fail.Rung-pass.Rung+1)/2
	}
	step.QPS, step.Rung = step.QPS*math.Pow(1+p.Sweep.Step, float64(rung-step.Rung)), rung
	return step, true
}
