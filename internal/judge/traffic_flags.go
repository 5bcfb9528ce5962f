package judge

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// concludeTraffic carries into the certificate what an arm's points showed of its server's ways.
func concludeTraffic(f facts) {
	c := f.certificate
	for i := range c.Arms {
		var drafted, accepted int
		for _, pt := range f.standing.Points {
			if s := pt.Speculation; s != nil && pt.Arm == c.Arms[i].Name && pt.Result != rows.Void {
				drafted, accepted = drafted+s.DraftedTokens, accepted+s.AcceptedTokens
			}
		}
		c.Arms[i].Speculation = speculation(drafted, accepted)
	}
	for _, id := range []string{flagBuffered, flagShort, flagUncounted, flagHidden, flagReplicated, flagFalseCached, flagSpeculation, flagRewritten} {
		arms := slices.DeleteFunc(slices.Clone(c.Arms), func(a rows.Arm) bool { return !usuallyFlagged(f.run, a.Name, id) })
		if len(arms) == 0 {
			continue
		}
		var names []string
		for _, a := range arms {
			names = append(names, a.Name)
		}
		values := append(quotedBy(id, f, arms[0]), "arms", strings.Join(names, " and "))
		addFlag(&c.Flags, true, id, values...)
	}
	work := unequalWork(f)
	addFlag(&c.Flags, work != nil, "work_differs", work...)
}

// usuallyFlagged reports whether at least a third of an arm's points have a flag. One busy moment can raise it on a single point.
func usuallyFlagged(run rows.Run, arm, id string) bool {
	var all, flagged int
	for i := range run.Points {
		if pt := &run.Points[i]; pt.Arm == arm && pt.OK > 0 {
			if all++; slices.Contains(pt.Flags, id) {
				flagged++
			}
		}
	}
	return flagged > 0 && 3*flagged >= all
}

func quotedBy(id string, f facts, arm rows.Arm) []any {
	percent := func(share *float64) string {
		if share == nil {
			return "an unknown "
		}
		return fmt.Sprintf("%.0f", 100**share)
	}
	switch id {
	case flagShort:
		return []any{"percent", percent(arm.OutputShare)}
	case flagRewritten:
		var kept *float64
		for _, b := range f.run.Boots() {
			if b.Arm == arm.Name && b.Probe.Recorded != nil && kept == nil {
				kept = b.Probe.Recorded.KeptShare
			}
		}
		return []any{"percent", percent(arm.Cache.HitRate), "ceiling", percent(arm.Cache.Ceiling), "kept", percent(kept)}
	}
	return nil
}

// modelChoosesWork reports whether the protocol lets the arms do different work, which is then flagged and not refused.
func modelChoosesWork(p *prereg.Protocol) bool {
	return p.Workload.Answers == prereg.AnswersNatural || p.Workload.History == prereg.HistoryLive
}

// unequalWork returns a flag's values if the model's own answers made the arms' work differ.
func unequalWork(f facts) []any {
	c := f.certificate
	if !modelChoosesWork(f.protocol) {
		return nil
	}
	tokens, differ := armTokens(f.protocol, f.standing.Points), false
	var each []string
	for i, arm := range c.Arms {
		for _, share := range []*float64{divide(arm.OutputShare, c.Arms[0].OutputShare), divide(tokens[i].PromptShare, tokens[0].PromptShare)} {
			differ = differ || share != nil && math.Abs(*share-1) > f.protocol.Sweep.WorkTolerance
		}
		if arm.OutputShare != nil && tokens[i].PromptShare != nil {
			each = append(each, fmt.Sprintf("%s took %.0f%% of the planned prompt tokens and gave %.0f%% of the output", arm.Name, 100**tokens[i].PromptShare, 100**arm.OutputShare))
		}
	}
	if !differ {
		return nil
	}
	return []any{"shares", strings.Join(each, "; ")}
}

// trafficCaveats are those of the slice's own kind.
func trafficCaveats(f facts, w *rows.Workload, list *caveatList) {
	spec := f.protocol.Workload
	list.add(w.TurnsLeftOut > 0, "turns_left_out", "turns", w.TurnsLeftOut, "tokens", spec.MaxRequestTokens)
	list.add(spec.Answers == prereg.AnswersNatural, "natural_answers", "tokens", spec.MaxOutputTokens)
	if u := w.Users; u != nil {
		drawn, mean, capped, waits := u.Drawn > 0 || u.Waits == 0, spec.Think, u.Capped, u.Waits
		if drawn && spec.MaxThink > 0 { // each play draws anew, so only the points tell how many were capped
			mean = time.Duration(users.DrawnMeanS(spec.Think, spec.MaxThink) * float64(time.Second)).Round(100 * time.Microsecond)
			capped, waits = cappedWaits(f.standing.Points)
		}
		list.add(drawn, "thinks_drawn", "drawn", u.Drawn, "waits", u.Waits, "mean", mean)
		list.add(capped > 0, "thinks_capped", "capped", capped, "waits", waits, "limit", spec.MaxThink)
		list.add(spec.History == prereg.HistoryLive, "live_history")
		list.add(true, "users_traffic", "conversations", u.Conversations)
	}
	list.add(w.Form == rows.FormMessages, "recorded_traffic", "requests", w.TraceRequests)
	list.add(w.Form != rows.FormMessages && w.Users == nil, "other_traffic", "requests", w.TraceRequests, "arrivals", spec.Arrivals)
}

// cappedWaits counts the waits of the points that max_think shortened, and all of them. An opening turn has none.
func cappedWaits(points []rows.Point) (capped, waits int) {
	for i := range points {
		if p := &points[i]; p.Conversations != nil {
			capped, waits = capped+p.Conversations.ThinksCapped, waits+max(p.Sent-p.Users, p.Conversations.ThinksCapped)
		}
	}
	return capped, waits
}
