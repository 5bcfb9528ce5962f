package judge

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/archive/certify"
	"github.com/pairsweep/pairsweep/rows"
)

// Two more things that can become of a flag that the archive raises.
const (
	// caveat is a note that most runs of some rig would have. It goes among what the run does not prove.
	caveat = "caveat"
	// dropped is one that this method has no need of.
	dropped = "dropped"
)

// measuredFlags are raised by the archive on its own rules, and in this method by the reading that measures them.
func measuredFlags() []string { return []string{"answers_short", "speculation_on_made_up_words"} }

// effectOf is the table of a sweep's flags. The certificate carries each one's effect, and rules, receipts, reports and
// verify read it there. Every caveat is a note.
func effectOf(flag string) string {
	return map[string]string{
		"answers_differ":      rows.Notes,
		"cached_count_false":  rows.Notes,
		"card_slowed":         rows.Notes,
		"cards_differ":        rows.Notes,
		"engine_crashed":      rows.Notes,
		"history_rewritten":   rows.Notes,
		"models_differ":       rows.Notes,
		"pairs_redone":        rows.Notes,
		"precision_differs":   rows.Notes,
		"stream_buffered":     rows.Notes,
		"tokens_differ":       rows.Notes,
		"tokens_hidden":       rows.Notes,
		"wait_outside_engine": rows.Notes,
		"work_differs":        rows.Notes,

		"answers_extended":             rows.Widens,
		"cache_size_unknown":           rows.Widens,
		"engine_grew":                  rows.Widens,
		"engine_pauses":                rows.Widens,
		"hold_differed":                rows.Widens,
		"knee_from_errors":             rows.Widens,
		"poor_twin":                    rows.Widens,
		"rate_limit_unsettled":         rows.Widens,
		"slowdown_differs":             rows.Widens,
		"speculation_on_made_up_words": rows.Widens,
		"speed_changed":                rows.Widens,

		"bridge_collision":   rows.WithdrawsKnee,
		"cards_changed":      rows.WithdrawsKnee,
		"control_failed":     rows.WithdrawsKnee,
		"drafts_uncounted":   rows.WithdrawsKnee,
		"fleet_resized":      rows.WithdrawsKnee,
		"outages_repeated":   rows.WithdrawsKnee,
		"speed_unsteady":     rows.WithdrawsKnee,
		"too_uncertain":      rows.WithdrawsKnee,
		"slower_serves_more": rows.WithdrawsRatio,
		"answers_short":      rows.WithdrawsCost,
		"counts_unknown":     rows.WithdrawsCost,

		"several_servers":   caveat,
		"traffic_unchecked": caveat,
		"voids_one_sided":   dropped, // outages_repeated says when that flatters an arm
	}[flag]
}

// sortFlags gives each flag that the archive has raised its effect. Those that a reading measures are left to it.
func sortFlags(f certify.Facts) {
	c, raised := f.Certificate, f.Certificate.Flags
	c.Flags = []rows.Flag{}
	for _, flag := range raised {
		switch effect := effectOf(flag.ID); {
		case effect == dropped, slices.Contains(measuredFlags(), flag.ID):
		case effect == caveat:
			c.DoesNotProveCodes = append(c.DoesNotProveCodes, codeOf(flag))
		default:
			raise(f, codeOf(flag))
		}
	}
}

func codeOf(f rows.Flag) rows.Code {
	return rows.Code{ID: f.ID, Values: *cmp.Or(f.Values, new(rows.Values))}
}

// raise adds a flag. One that several arms raise stands once, with the first one's figures and all their names.
func raise(f certify.Facts, c rows.Code) {
	flags := &f.Certificate.Flags
	if i := slices.IndexFunc(*flags, func(other rows.Flag) bool { return other.ID == c.ID }); i >= 0 {
		values := *(*flags)[i].Values
		values["also"] = strings.TrimPrefix(values["also"]+" and "+c.Values["arm"], " and ")
		return
	}
	flag := rows.Flag{ID: c.ID, Effect: effectOf(c.ID)}
	if c.Values != nil {
		flag.Values = new(maps.Clone(c.Values))
	}
	*flags = append(*flags, flag)
}

// firstFlag returns the code of the first flag that passes a test, or nil.
func firstFlag(f certify.Facts, test func(rows.Flag) bool) *rows.Code {
	if i := slices.IndexFunc(f.Certificate.Flags, test); i >= 0 {
		return new(codeOf(f.Certificate.Flags[i]))
	}
	return nil
}

// concerns reports whether a flag names an arm, or names none.
func (a *arm) concerns(flag rows.Flag) bool {
	v := codeOf(flag).Values
	named := v["arm"] + " " + v["arms"] + " " + v["also"]
	names := strings.Fields(strings.NewReplacer(",", "", " and ", " ").Replace(named))
	return len(names) == 0 || slices.Contains(names, a.name())
}

// flagged reports whether an arm has a flag.
func (a *arm) flagged(f certify.Facts, id string) bool {
	return firstFlag(f, func(flag rows.Flag) bool { return flag.ID == id && a.concerns(flag) }) != nil
}

// withdrawn returns the first of an arm's flags that has an effect, or nil.
func (a *arm) withdrawn(f certify.Facts, effect string) *rows.Code {
	return firstFlag(f, func(flag rows.Flag) bool { return flag.Effect == effect && a.concerns(flag) })
}

// flag notes one of the reading's own, and withdraws its knee if the table says so.
func (r *reading) flag(id string, values ...any) {
	if r.flags = append(r.flags, r.code(id, values...)); effectOf(id) == rows.WithdrawsKnee && r.claims() {
		r.refuse(id, values...)
	}
}

// claims reports whether the reading still gives a knee, or a bound on one.
func (r *reading) claims() bool {
	return r.noKnee == nil || r.state == rows.KneeAtLeast || r.state == rows.KneeBelow
}

// flagWithNoKnee raises what would have gone into a knee, since a bound or a latency may stand in its place.
func (r *reading) flagWithNoKnee() {
	raised := func(id string) bool {
		return slices.ContainsFunc(r.flags, func(c rows.Code) bool { return c.ID == id })
	}
	if share, short := r.answerShare(); short && !raised("answers_short") {
		r.flag("answers_short", "arms", r.name(), "percent", percent(share))
	}
	if r.known().Speculates && r.probe.Recorded == nil && !raised("drafts_uncounted") {
		if r.flag("speculation_on_made_up_words", "arms", r.name()); r.claims() {
			r.state = rows.KneeUnresolved
		}
	}
}

// noticeable is the least widening that is flagged, as a log. A smaller one is in the interval all the same.
const noticeable = 0.02

// raiseFlags ends a reading: it takes in the flags of the run, and adds its own.
func (r *reading) raiseFlags(f certify.Facts) {
	if why := r.withdrawn(f, rows.WithdrawsKnee); why != nil && r.state != rows.KneeUnfinished {
		r.noKnee, r.state = why, rows.KneeUnresolved
	}
	r.checkOutages(f.Standing)
	r.checkWait()
	if r.noKnee == nil {
		r.readSlowdown(f)
		r.checkWidth()
	}
	if r.noKnee != nil {
		r.flagWithNoKnee()
	}
	for _, c := range r.flags {
		raise(f, c)
	}
	if r.noKnee != nil {
		return
	}
	widens := func(id string, raised bool, by float64, values ...any) {
		if raised {
			raise(f, r.code(id, append(values, "percent", percent(math.Expm1(by)))...))
		}
	}
	widens("poor_twin", r.misfit > poorTwin, r.misfit)
	widens("knee_from_errors", r.byFailures, failureDoubt)
	widens("hold_differed", math.Abs(r.holdGap) > noticeable, math.Abs(r.holdGap))
	for _, d := range r.doubts {
		by := max(d.below, d.above)
		widens(d.flag, d.flag != "" && (by > noticeable || d.always), by, d.values...)
	}
}
