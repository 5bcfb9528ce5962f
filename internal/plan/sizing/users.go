package sizing

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// A run of users is sized by Little's law: N users who think for Z and wait for R send N / (Z + R) turns a second.
// That gives only a place to start and a time. The search finds the knee by itself.

// UsersArm is what the pilot saw of one arm.
type UsersArm struct {
	// Overhead is the time that a boot or a turn takes, apart from its points.
	Overhead time.Duration
	Probe    rows.Probe
	Reuses   bool
	// Curve is nil where the size of its cache is not known.
	Curve *rows.HitCurve

	// burstS is a full engine's time for a cold request of burstTokens.
	burstS, burstTokens float64
}

// TimeBurst fills the engine with cold requests, sending more until the time is long enough to trust.
func (a *UsersArm) TimeBurst(ctx context.Context, e Engine, w *loadgen.Workload, budget time.Duration) error {
	for n := 8; ; n *= 4 {
		head := w.Cycled(n)
		took, err := e.Burst(ctx, head)
		if err != nil || took >= min(budget/200, 10*time.Second) || n >= 512 {
			a.burstS = took.Seconds() / float64(n)
			a.burstTokens, _ = MeanTokens(head)
			return err
		}
	}
}

// tokenS is the engine's time for a prompt token that is not cached.
func (a UsersArm) tokenS() float64 {
	return min(a.Probe.IdleTTFTMs/1000/float64(max(a.Probe.IdlePromptTokens, 1)), 0.9*a.burstS/a.burstTokens)
}

// turnS is the engine's time for a turn of which this share is cached.
func (a UsersArm) turnS(promptTokens, hitRate float64) float64 {
	return a.burstS + a.tokenS()*(promptTokens*(1-hitRate)-a.burstTokens)
}

// keepsPace reports whether answers would meet the limit on time per token beside so many turns a second. Each
// turn that arrives holds an answer up for its prefill, and only so many of those fit into what the limit leaves.
func (a UsersArm) keepsPace(slo prereg.SLO, others, prompt, answer, hitRate float64) bool {
	if slo.TPOT == 0 || answer < 2 {
		return true
	}
	prefillS, decodeS := max(a.tokenS()*prompt*(1-hitRate), 1e-6), max(a.Probe.IdleRequestMs/1000-a.tokenS()*prompt, 0)
	fit := math.Floor(((answer-1)*slo.TPOT.Seconds() - decodeS) / prefillS)
	return distuv.Poisson{Lambda: others * (decodeS + (max(fit, 0)+1)*prefillS)}.CDF(fit) >= slo.Percentile/100
}

// hitRate is what so many users would hit, of a trace with this ceiling.
func (a UsersArm) hitRate(count int, ceiling float64) float64 {
	if !a.Reuses {
		return 0
	} else if a.Curve == nil {
		return ceiling
	}
	i, _ := slices.BinarySearch(a.Curve.Users, count)
	return a.Curve.HitRates[min(i, len(a.Curve.Users)-1)]
}

// usersGuess is an arm near its knee.
type usersGuess struct {
	count int
	// cycleS is the time from one of a user's turns to the next, and joinS that for all users to open.
	cycleS, joinS float64
}

func (a UsersArm) guess(w *loadgen.Workload, thinkS float64, slo prereg.SLO) usersGuess {
	const busyAtKnee = 0.75
	prompt, answer := MeanTokens(w)
	reusable := 0
	for _, n := range ceilingHits(w) {
		reusable += n
	}
	unloadedS := thinkS + a.Probe.IdleRequestMs/1000
	g := usersGuess{count: 1, cycleS: unloadedS + slo.TTFT.Seconds()/4}
	for n := 2; n <= prereg.MaxUsers; n += 1 + n/50 {
		hitRate := a.hitRate(n, float64(reusable)/float64(w.Len())/prompt)
		if float64(n)*a.turnS(prompt, hitRate) > busyAtKnee*g.cycleS {
			break
		} else if pacedS := unloadedS + answer*slo.TPOT.Seconds()/2; !a.keepsPace(slo, float64(n-1)/pacedS, prompt, answer, hitRate) {
			g.cycleS = min(g.cycleS, pacedS)
			break
		}
		g.count = n
	}
	g.joinS = float64(g.count) * a.turnS(prompt, 0)
	return g
}

// PlanUsers chooses the SLO, the start, the settling time, the turns of a point and the pairs. It keeps what the protocol states.
func PlanUsers(doc *prereg.Document, w *loadgen.Workload, arms []UsersArm, budget, spent time.Duration) (*Plan, error) {
	p, plan := doc.Protocol, &Plan{}
	set := func(path string, value any) bool {
		if !doc.States(path) {
			plan.Settings = append(plan.Settings, prereg.Setting{Path: path, Value: value, Comment: "set by the pilot"})
		}
		return !doc.States(path)
	}
	idleMs := 0.0
	for _, arm := range arms {
		idleMs = max(idleMs, arm.Probe.IdleTTFTMs)
	}
	if limit := time.Duration(rounded(max(4*idleMs, 100), 1)) * time.Millisecond; set("slo.ttft", limit) {
		p.SLO.TTFT = limit
	} else if idleMs > ms(p.SLO.TTFT) {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("A long prompt takes %.0f ms with no load and no hit, which is over the SLO. The knee is then where the cache begins to miss.", idleMs))
	}
	summary := w.Script().Summary()
	guesses, cycleS := make([]usersGuess, len(arms)), 0.0
	for i, arm := range arms {
		guesses[i] = arm.guess(w, summary.MeanThinkS, p.SLO)
		if cycleS = max(cycleS, guesses[i].cycleS); arm.Curve != nil && arm.Curve.Cliff != nil {
			plan.Notes = append(plan.Notes, fmt.Sprintf("The oracle expects the hit rate of %s to fall off at about %.0f users.", p.Arms[i].Name, *arm.Curve.Cliff))
		}
	}
	if settle := seconds(rounded(2*cycleS, 2)).Round(time.Millisecond); set("sweep.settle", settle) {
		p.Sweep.Settle = settle
	}
	if start := guesses[0].count; doc.States("sweep.max_users") {
		set("sweep.start_users", min(start, p.Sweep.MaxUsers))
	} else {
		set("sweep.start_users", start)
	}
	plan.Notes = append(plan.Notes,
		fmt.Sprintf("Provisional: %s may serve about %d users. That comes from a model, and the run will measure it.", p.Arms[0].Name, guesses[0].count),
		fmt.Sprintf("A user's turn comes round about every %.3g s, so a point needs about %.3g s to settle once all have joined.", cycleS, 2*cycleS))
	turns, pairs, t := fitUsers(doc, &p, arms, guesses, budget-spent)
	if plan.Expected = t.of(pairs); spent+time.Duration(margin*float64(plan.Expected)) > budget {
		return nil, fault.BadInput.Errorf("the smallest run of users that this protocol allows needs a budget of %s on these engines, and it has %s: raise the budget, or shorten the waits with workload.think or max_think",
			roundUp(spent+time.Duration(margin*float64(plan.Expected))), budget)
	}
	plan.Points = len(arms) * int(pointsToFindUsers+float64(pairs)*pointsOfUsers)
	set("sweep.turns", turns)
	set("sweep.pairs", pairs)
	return plan, nil
}

// An arm's first search takes so many more points than each later one.
const pointsToFindUsers, pointsOfUsers = 3.0, 3.0

// fitUsers returns the longest point of which enough pairs fit the time, or else the shortest.
func fitUsers(doc *prereg.Document, p *prereg.Protocol, arms []UsersArm, guesses []usersGuess, left time.Duration) (turns, pairs int, t runTime) {
	const fewest, enough, most = 4, 6, 16
	choices := []int{1200, 600, 400, 300, 200, 120, 60}
	if doc.States("sweep.turns") {
		choices = []int{p.Sweep.Turns}
	}
	for _, turns = range choices {
		t = runTime{}
		for i, g := range guesses {
			point := seconds(g.joinS + p.Sweep.Settle.Seconds() + g.cycleS*(1+float64(users.ScoredTurns(turns, g.count))/float64(g.count)))
			t.fixed += time.Duration(pointsToFindUsers * float64(point))
			t.eachPair += time.Duration(pointsOfUsers*float64(point)) + arms[i].Overhead
		}
		if pairs = t.pairsWithin(left); doc.States("sweep.pairs") && pairs >= p.Sweep.Pairs || !doc.States("sweep.pairs") && pairs >= enough {
			break
		}
	}
	if doc.States("sweep.pairs") {
		return turns, p.Sweep.Pairs, t
	}
	return turns, max(fewest, min(pairs, most)/2*2), t
}
