package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
)

// Each arm has its own fit, and points hardly tell some forms and costs apart. So the twins of two equal arms can
// carry like points to unlike knees, in every round alike. Reading both arms through one twin leaves that out.

// throughOneTwin returns the log ratios to another arm that each one's twin gives, where it explains both.
func (r *reading) throughOneTwin(base *reading) (logs []float64) {
	if logs, known := r.oneTwin[base]; known || r.byFailures || base.byFailures {
		return logs
	}
	if log, ok := r.through(base); ok {
		logs = append(logs, log-base.log())
	}
	if log, ok := base.through(r); ok {
		logs = append(logs, r.log()-log)
	}
	r.oneTwin[base] = logs
	return logs
}

// through returns the knee that another arm's twin gives on this arm's rounds, with this arm's sizes and hits.
// It is false if that twin misses them by clearly more than their own do.
func (r *reading) through(other *reading) (log float64, ok bool) {
	e, own := other.engine, r.engine
	if e.Replicas != own.Replicas {
		return 0, false
	}
	e.CacheTokens, e.HitShare, e.HitStepTokens = own.CacheTokens, own.HitShare, own.HitStepTokens
	e.Routing = own.Routing
	if known, its := r.known(), other.known(); known.Slots != its.Slots || known.PoolTokens != its.PoolTokens {
		e.Slots, e.PoolTokens = own.Slots, own.PoolTokens
	}
	var paces, misfits []float64
	for _, round := range r.rounds[r.earlyRounds:] {
		points := pointsOf(r.samplesOf(round...))
		pace, found := r.player.Pace(e, r.slo, points...)
		if paces = append(paces, math.Log(pace)); !found {
			return 0, false
		}
		for _, pt := range points {
			misfits = append(misfits, r.player.Misfit(e.Faster(float64(float32(pace))), pt))
		}
	}
	if calc.Mean(misfits) > 1.5*max(r.misfit, other.misfit)+leastError/2 {
		return 0, false
	}
	e = e.Faster(float64(float32(math.Exp(calc.Mean(paces)))))
	return r.kneeOf(e, r.lengthsOf(slices.Concat(r.rounds...)...), 0), true
}
