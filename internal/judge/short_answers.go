package judge

import (
	"cmp"
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// answerShare is the engine's answers over the planned ones, and whether they were to be longer.
func (a *arm) answerShare() (share float64, short bool) {
	const whole = 0.98
	share = a.lengthsIn(a.fitted()...).output
	return share, share < whole && a.protocol.Workload.Answers != prereg.AnswersNatural
}

// lengthsOf returns the lengths at which a reading takes some points.
func (r *reading) lengthsOf(points ...*rows.Point) lengths {
	l := r.lengthsIn(points...)
	if r.fullAnswers {
		l.output = 1
	}
	l.prompt = cmp.Or(r.promptScale, l.prompt)
	return l
}

// readShortAnswers reads the knee again on the trace's own answers, where the engine ended them early. It keeps that
// one if the twin is good, has seen contexts as long, and the points leave it little room.
func (r *reading) readShortAnswers() {
	const leastShare, mostDoubt = 0.1, 0.15
	share, short := r.answerShare()
	if !short {
		return
	}
	values := []any{"arms", r.name(), "answers_percent", percent(share)}
	if full := *r; share >= leastShare && r.misfit <= poorTwin && !r.byFailures && r.sawFullContexts() {
		full.fullAnswers, full.parts, full.logs, full.twins, full.paces = true, nil, nil, nil, nil
		full.slope = twin.Slope{}
		full.doubts = slices.DeleteFunc(slices.Clone(r.doubts), func(w widening) bool { return w.inRatio == shared })
		full.reader = r.at(full.lengthsOf(r.fitted()...))
		if full.idle(r.engine).excess(r.kept) <= 0 {
			for range r.parts {
				full.playPart()
			}
			if full.readRounds(); full.noKnee == nil {
				full.setAside()
				full.paceTwins()
			}
			full.readOpenSizes()
			// Each round's twin lacks that round, so their scatter is a jackknife's.
			shifts := minus(full.logs, r.logs)
			by := math.Hypot(scatterWidth(shifts, r.protocol.Sweep.Confidence)*float64(len(shifts)-1),
				r.misfit*calc.Mean(shifts))
			if below, _ := full.widened(shared); len(shifts) > 1 && by+below <= mostDoubt {
				values = append(values, "knee", figure(math.Exp(r.log())), "unit", r.load.unit())
				full.doubts = append(full.doubts, widening{by, by, own, "answers_extended", values, true})
				if h := r.hold; h != nil && h.Knee != nil {
					*h.Knee *= math.Exp(calc.Mean(shifts))
				}
				*r = full
				return
			}
		}
	}
	r.flag("answers_short", "arms", r.name(), "percent", percent(share))
}

// sawFullContexts reports whether a tenth of the answers had a context as long as a full answer's on average.
// Otherwise the points cannot tell the cost of a step from that of its context.
func (r *reading) sawFullContexts() bool {
	share, _ := r.answerShare()
	var seen, full []float64
	for _, pt := range pointsOf(r.samplesOf(r.fitted()...)) {
		for _, request := range pt.Requests {
			prompt, half := float64(request.Prompt), float64(request.Output)/2
			seen, full = append(seen, prompt+half), append(full, prompt+half/share)
		}
	}
	slices.Sort(seen)
	return seen[len(seen)*9/10] >= calc.Mean(full)
}
