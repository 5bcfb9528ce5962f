package judge

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/internal/archive/calc"
	"github.com/pairsweep/pairsweep/internal/archive/ladder"
	"github.com/pairsweep/pairsweep/internal/code"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/rows"
)

const (
	// Parts of the long run are added until their luck, as a standard error, is under leastLuck,
	// or all arms together have played mostPlayed requests.
	leastLuck, fewestParts, mostPlayed = 0.003, twin.CrossingsForSlope, 2_000_000
	// nearby is how far a knee may lie outside the loads that were measured, where it was free to choose them.
	nearby = 1.15
)

// reading is what an arm's twins make of its points. Knees are logs.
type reading struct {
	reader
	// engine is the twin of all the points, and pace its speed over the rounds.
	engine twin.Engine
	pace   float64
	// kept is the SLO less the misses that failed requests use up.
	kept twin.SLO
	// parts has the twin's knee on each part of the long run, and logs the knee that each round gives.
	parts, logs []float64
	slope       twin.Slope
	// early has the knees of the rounds before those.
	early []float64
	// misfit is the twins' on the rounds that they had not seen.
	misfit float64
	// twins has each round's, at that round's pace.
	twins []twin.Engine
	// paces are the logs of those.
	paces []float64
	// oneTwin holds what throughOneTwin has found.
	oneTwin map[*reading][]float64
	// doubts widen its interval, and flags are the others that it raises.
	doubts []widening
	flags  []rows.Code
	// fullAnswers is set when it is of the trace's own answers, which the engine ended early.
	fullAnswers bool
	// promptScale, unless it is 0, replaces the one that the points give.
	promptScale float64
	// byFailures is set when failed requests set the knee.
	byFailures bool
	hold       *rows.Hold
	// holdGap is how far the hold puts the knee from the rounds, if the interval must hold that.
	holdGap float64
	// noKnee is why there is none, and state what the rounds then show, with the load that bounds it.
	noKnee *rows.Code
	state  string
	bound  float64
}

func (r *reading) log() float64 { return calc.Mean(r.logs) }

// code names the arm among its values.
func (a *arm) code(id string, values ...any) rows.Code {
	return code.New(id, append([]any{"arm", a.name()}, values...)...)
}

func (r *reading) refuse(id string, values ...any) {
	r.noKnee, r.state = new(r.code(id, values...)), rows.KneeUnresolved
}

func percent(share float64) string { return fmt.Sprintf("%.1f", 100*share) }

func figure(v float64) string { return fmt.Sprintf("%.4g", v) }

// read replays the stored twins of every arm. It fits nothing.
func read(arms []*arm) []*reading {
	readings := make([]*reading, len(arms))
	for i, a := range arms {
		readings[i] = &reading{reader: reader{arm: a}, state: rows.KneeFound, pace: 1, kept: a.slo}
		readings[i].oneTwin = map[*reading][]float64{}
		readings[i].begin()
	}
	open := slices.DeleteFunc(slices.Clone(readings), func(r *reading) bool { return r.noKnee != nil })
	// All arms play the same parts, so that the luck of those cancels in a ratio.
	lucky := func(r *reading) bool { return len(r.parts) < fewestParts || luckOf(r.parts) > leastLuck*float64(haste) }
	for total := 0; slices.ContainsFunc(open, lucky) && (total < mostPlayed || len(open[0].parts) < fewestParts); {
		for _, r := range open {
			r.playPart()
			total += r.requests
		}
	}
	for _, r := range open {
		r.readRounds()
	}
	open = slices.DeleteFunc(open, func(r *reading) bool { return r.noKnee != nil })
	if findGrowth(open) { // the long run took its pauses from the early rounds too
		return read(arms)
	}
	for _, r := range open {
		r.setAside()
		r.paceTwins()
		r.checkSpeed()
		r.checkLoads()
		r.readPauses()
		r.readHold()
		for _, step := range []func(){
			r.checkCrashes, r.readOpenSizes, r.readShortAnswers, r.readDrafts, r.readGrowth, r.readLimit,
		} {
			if r.noKnee == nil {
				step()
			}
		}
	}
	return readings
}

// luckOf is the standard error of the mean over the parts of the long run.
func luckOf(parts []float64) float64 { return stat.StdDev(parts, nil) / math.Sqrt(float64(len(parts))) }

// begin takes up the twin, and finds the reasons for which no load needs to be tried on it.
func (r *reading) begin() {
	if r.protocol.Sweep.OneRate() {
		r.refuse(rows.OneRate)
		return
	} else if r.fit == nil {
		r.refuse("run_unfinished")
		r.state = rows.KneeUnfinished
		return
	}
	samples := r.samplesOf(r.fitted()...)
	rounds := samples[len(samples)-len(slices.Concat(r.rounds...)):]
	share, alwaysFails := r.failsAtAnyLoad(r.samplesOf(r.scored()...))
	switch {
	case alwaysFails && !r.hopeless():
		r.refuse("requests_fail", "percent", percent(share))
		return
	case r.fit.Twin == nil || len(pointsOf(samples)) == 0 || len(r.fit.Without) != len(r.rounds):
		r.refuseForNoTwin()
		return
	}
	r.reader, r.engine = r.arm.reader(r.lengthsIn(r.fitted()...), pointsOf(samples), 1), twin.Engine(*r.fit.Twin)
	r.kept.Misses -= r.background(rounds)
	r.findPauses(r.engine)
	const farOff = 0.5
	idle := r.idle(r.engine)
	switch excess, probed := idle.excess(r.slo), r.probeStrain(idle); {
	case excess > 0 && probed <= 1 && excess-math.Log(probed) > farOff && r.pausedShare() == 0:
		r.refuse("twin_contradicted")
	case idle.excess(r.kept) > 0:
		r.refuseForIdle(idle)
	case r.hopeless(): // under an SLO that has since been loosened
		r.refuse("needs_new_run")
	}
}

func pointers[T any](v *T) []*T {
	return slices.DeleteFunc([]*T{v}, func(v *T) bool { return v == nil })
}

func (r *reading) refuseForNoTwin() {
	if crashes := r.crashes(); len(crashes) > 0 {
		r.refuseForCrash(crashes[0])
	} else {
		r.refuse("no_twin")
	}
}

// refuseForIdle says what the idle engine can keep, each limit taken by itself.
func (r *reading) refuseForIdle(idle played) {
	keeps := func(slo twin.SLO) string {
		slo.Misses = r.kept.Misses
		idle.cycle, idle.refused = nil, 0
		return fmt.Sprintf("%.0f", math.Ceil(1000*math.Exp(idle.excess(slo))))
	}
	values := []any{"keeps_ttft_ms", keeps(twin.SLO{TTFT: 1e9})}
	if r.slo.TPOT > 0 {
		values = append(values, "keeps_tpot_ms", keeps(twin.SLO{TPOT: 1e9}))
	}
	if share := r.pausedShare(); share > 0 {
		values = append(values, "paused_percent", percent(share))
	}
	r.refuse("idle_breaks_slo", values...)
}

func (r *reading) playPart() {
	guess, doubt := *ladder.Load(r.rounds[len(r.rounds)-1][0]), 0.15
	if len(r.parts) > 0 {
		guess, doubt = math.Exp(calc.Mean(r.parts)), 0.02
	}
	knee := r.search(r.engine, r.kept, firstLongSchedule+len(r.parts), &r.slope).Knee(guess, doubt)
	r.parts = append(r.parts, math.Log(knee))
}

// kneeOf is the knee of another twin, or of other lengths. It is set against the first twin's on one part
// of the long run, whose luck then cancels.
func (r *reading) kneeOf(e twin.Engine, l lengths, part int) float64 {
	part %= min(len(r.parts), fewestParts) // the knees of the later ones are less exact
	own := r.reader
	if all := r.lengthsOf(r.fitted()...); math.Abs(l.prompt/all.prompt-1)+math.Abs(l.output/all.output-1) > 0.002 {
		own = own.at(l)
	}
	knee := own.search(e, r.kept, firstLongSchedule+part, &r.slope).Knee(math.Exp(r.parts[part]), 0.02)
	return math.Log(knee) - r.parts[part] + calc.Mean(r.parts)
}

// kneeFrom paces a twin on some points that it was not fitted to, and returns its knee and its pace.
// Each has its own lengths, so that where the model or the text chooses those, their noise is in the scatter.
func (r *reading) kneeFrom(e twin.Engine, points []*rows.Point, part int) (log, pace float64, ok bool) {
	samples := r.samplesOf(points...)
	log, pace = math.Inf(1), 1
	if replayed := pointsOf(samples); len(replayed) > 0 {
		if pace, ok = r.player.Pace(e, r.slo, replayed...); ok {
			log = r.kneeOf(e.Faster(pace), r.lengthsOf(points...), part)
		}
	}
	limit, fails := r.failureLimit(r.samplesOf(slices.Concat(r.rounds...)...))
	for _, s := range slices.Backward(samples) { // on a ladder, the lowest rung on which any failed
		if s.failed > r.slo.Misses || fails && s.served > 0 {
			limit, fails = r.servedLimit(s), true
		}
	}
	if fails && math.Log(limit) < log {
		log, ok, r.byFailures = math.Log(limit), true, true
	} else if qps := r.limit().knee; ok && qps > 0 && qps < nearby*math.Exp(log) { // it takes many of the misses
		r.byFailures = true
	}
	return log, pace, ok
}

func (r *reading) readRounds() {
	for i, points := range r.rounds {
		log, pace, ok := r.kneeFrom(twin.Engine(r.fit.Without[i]), points, i)
		if !ok { // to leave the round out would keep only the better ones
			r.refuseForNoTwin()
			return
		}
		r.logs, r.paces = append(r.logs, log), append(r.paces, math.Log(pace))
	}
}

// paceTwins gives each round's twin the pace that was found for it, and sees how far it then misses that round.
func (r *reading) paceTwins() {
	var misfits []float64
	for i, points := range r.rounds[len(r.early):] {
		e := twin.Engine(r.fit.Without[len(r.early)+i]).Faster(float64(float32(math.Exp(r.paces[i]))))
		r.twins = append(r.twins, e)
		for _, pt := range pointsOf(r.samplesOf(points...)) {
			misfits = append(misfits, r.player.Misfit(e, pt))
		}
	}
	r.pace = float64(float32(math.Exp(calc.Mean(r.paces))))
	if len(misfits) > 0 {
		r.misfit = calc.Mean(misfits)
	}
}

// checkLoads withdraws a knee that lies outside the loads that were measured.
func (r *reading) checkLoads() {
	lowest, highest, knee := math.Inf(1), 0.0, math.Exp(r.log())
	for _, pt := range r.scored() {
		lowest, highest = min(lowest, *ladder.Load(pt)), max(highest, *ladder.Load(pt))
	}
	least, most := r.load.bounds(r.protocol.Sweep)
	low, high := max(lowest/nearby, least), highest*nearby
	if most > 0 {
		high = min(high, most)
	}
	if len(r.protocol.Sweep.Ladder) > 0 {
		low, high = lowest, highest
	}
	switch crashes := r.crashes(); {
	case r.noKnee != nil:
	case len(crashes) > 0 && *ladder.Load(crashes[0]) <= knee:
		r.refuseForCrash(crashes[0])
	case knee > high:
		r.noKnee, r.state, r.bound = new(r.load.outside(r.name(), true, highest)), rows.KneeAtLeast, highest
	case knee < low:
		r.noKnee, r.state, r.bound = new(r.load.outside(r.name(), false, lowest)), rows.KneeBelow, lowest
	}
}
