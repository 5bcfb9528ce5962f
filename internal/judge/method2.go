package judge

import (
	"fmt"
	"math"
	"strings"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// method2 takes a knee that lasts, and reads it from how far each point lay from its limit.
func method2() method {
	return method{
		follow: followLasting, interval: lastingInterval, summarise: setArmKnees, caveats: lastingCaveats,
		flags: []kneeFlag{
			{"stopped_without_knee", stoppedWithoutKnee},
			{"tokens_differ", tokensDiffer},
			{"idle_misses", idleMisses},
			{"knee_too_short", kneeTooShort},
			{"knee_unconfirmed", kneeUnconfirmed},
			{"knee_drifted", kneeDrifted},
			{"saturation_unknown", anyKnee(func(k knee) bool { return k.unsaturated && (k.state == rows.KneeFound || k.state == rows.KneeAtLeast) })},
			{"scale_changes_reuse", scaleChangesReuse},
			{"slice_differs", sliceDiffers},
			{"knee_from_errors", anyKnee(setByErrors)},
			{"ragged_ladder", anyKnee(func(k knee) bool { return k.ragged })},
			{"warmup_unsettled", anyProbe(func(p rows.Probe) bool { return !p.Settled })},
		},
	}
}

func stoppedWithoutKnee(f facts, s progress) (bool, []any) {
	values := []any{"pairs", len(s.first), "registered", f.protocol.Sweep.Pairs}
	if f.protocol.Workload.Load == prereg.LoadUsers {
		values = append(values, "users", true)
	}
	return s.hopeless, values
}

func kneeTooShort(f facts, s progress) (bool, []any) {
	var arms []string
	for i, long := range s.long {
		if long.lasts != nil && !*long.lasts {
			arms = append(arms, f.certificate.Arms[i].Name)
		}
	}
	if bias := modelBias(f.protocol, s.typical, s.knees); arms == nil && ReadsHigh(bias) {
		return true, []any{"model_percent", fmt.Sprintf("%.1f", 100*bias)}
	} else if arms == nil && s.flatLoad > 0 {
		return true, []any{"load_percent", fmt.Sprintf("%.0f", 100*s.flatLoad), "least", fewestLightRequests}
	}
	return arms != nil, []any{"arms", strings.Join(arms, " and "), "requests", s.long[0].requests}
}

// kneeUnconfirmed is raised on a knee that no long enough point has tried. A ladder has no long points.
func kneeUnconfirmed(f facts, s progress) (bool, []any) {
	if short, _ := kneeTooShort(f, s); short { // which says more
		return false, nil
	}
	for i, long := range s.long {
		knee, confirm := f.certificate.Arms[i].Knee, f.protocol.Sweep.Confirm
		if knee != nil && confirm != nil && (long.lasts == nil || !LongEnough(confirm.Repeats, long.requests/confirm.Repeats)) {
			return true, []any{"least", leastLongRequests}
		}
	}
	return false, nil
}

// ScaleMatters reports whether shrinking a workload may have moved its ratio by over 2 points.
// The pilot's model of other lengths is off by a share of the effect, so a large one cannot be vouched for at all.
func ScaleMatters(s prereg.Scale) bool {
	const points, modelError = 0.02, 0.12
	doubt := 0.0
	if s.Prompts != 1 {
		doubt = modelError * max(math.Abs(s.FullRatio-1), math.Abs(s.ServedRatio-1))
	}
	return math.Abs(s.ServedRatio-s.FullRatio)+doubt > points
}

// FewestModelledRequests is the shortest point that the pilot's model can speak for. On a
// shorter one a handful of requests decide the knee, and a queue cannot tell which.
const FewestModelledRequests = 150

// TooShortToVouch reports whether a run was shrunk to so few requests that a matching hit rate
// does not carry its ratio: that then depends on which of its few long prompts happen to hit.
func TooShortToVouch(p *prereg.Protocol) bool {
	if p.Scale == nil || p.Scale.Prompts == 1 || p.Scale.FullRatio == 1 {
		return false
	}
	if t := p.Sweep.Typical; t != nil {
		return ReadsHigh(t.Bias)
	}
	requests := p.Workload.Requests * p.Workload.Repeats
	return requests > 0 && requests < FewestModelledRequests
}

func scaleChangesReuse(f facts, _ progress) (bool, []any) {
	if f.protocol.Scale == nil {
		return false, nil
	}
	// The model serves one request at a time. The hits that the engine really gave have the last word.
	s, measured := *f.protocol.Scale, -1.0
	for _, arm := range f.certificate.Arms {
		if rate := arm.Cache.HitRate; rate != nil && arm.Control == nil {
			measured = max(measured, *rate)
		} else if arm.Control == nil { // the model's rate may be this arm's
			measured = -1
			break
		}
	}
	// At full length, what the model gets wrong it gets wrong of the real traffic too.
	if measured >= 0 && s.ServedHitRate > 0 && s.Prompts != 1 {
		s.ServedRatio, s.ServedHitRate = math.Pow(s.ServedRatio, measured/s.ServedHitRate), measured
	}
	values := []any{
		"served_percent", fmt.Sprintf("%.1f", 100*s.ServedHitRate), "full_percent", fmt.Sprintf("%.1f", 100*s.FullHitRate),
		"served_ratio", fmt.Sprintf("%.3f", s.ServedRatio), "full_ratio", fmt.Sprintf("%.3f", s.FullRatio),
	}
	if !ScaleMatters(s) && TooShortToVouch(f.protocol) {
		return true, append(values, "short", true)
	}
	return ScaleMatters(s), values
}

// SliceDiffers reports whether a slice's requests are so much lighter or heavier than the trace's that its knee is not the trace's.
func SliceDiffers(s prereg.Scale) bool { return s.Work > 0 && math.Abs(math.Log(s.Work)) > mostBias }

func sliceDiffers(f facts, _ progress) (bool, []any) {
	s := f.protocol.Scale
	if s == nil || !SliceDiffers(*s) {
		return false, nil
	}
	return true, []any{"work", fmt.Sprintf("%.2f", s.Work), "knee", fmt.Sprintf("%.2f", 1/s.Work)}
}

func lastingCaveats(f facts, list *caveatList) {
	pairCaveats(f, list)
	list.add(takesTurns(f.protocol), "these_processes")
	if f.protocol.Sweep.Typical != nil {
		list.add(followLasting(f.protocol, f.run).typical, "typical_schedules")
	}
}
