package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/render/writeup"
	"github.com/pairsweep/pairsweep/rows"
)

// Terms returns what a page that quotes the run must keep to, under its latest amendment.
func (f Folder) Terms() writeup.Terms {
	latest := f.Certificate
	if n := len(f.Seconds); n > 0 {
		latest = f.Seconds[n-1].Certificate
	}
	t := writeup.Terms{Original: f.Results(), Figures: figuresOf(f.Certificate, latest, nil)}
	if first := f; len(f.Seconds) > 0 {
		first.Seconds = nil
		t.FirstReading = first.Results()
	}
	for _, s := range f.Seconds {
		second := writeup.Need{Label: "Note", Text: "second reading"}
		for _, figure := range figuresOf(s.Certificate, latest, []writeup.Need{second}) {
			if !slices.ContainsFunc(t.Figures, func(first writeup.Figure) bool {
				return first.Name == figure.Name && first.Value == figure.Value && slices.Equal(first.Words, figure.Words) &&
					slices.Equal(first.Needs, figure.Needs[1:])
			}) {
				figure.Later = true
				t.Figures = append(t.Figures, figure)
			}
		}
	}
	// An amendment can add to what is forbidden, and cannot take back what was registered.
	for _, c := range []rows.Certificate{f.Certificate, latest} {
		if c.Writeup != nil {
			t.Forbidden = append(t.Forbidden, c.Writeup.Forbidden...)
		}
	}
	slices.Sort(t.Forbidden)
	t.Forbidden = slices.Compact(t.Forbidden)
	return t
}

func flagNeeds(flags []rows.Flag) (needs []writeup.Need) {
	for _, f := range flags {
		needs = append(needs, writeup.Need{Label: "Flag " + f.ID, Text: f.Text, Short: f.ID})
	}
	return needs
}

// figuresOf lists what a page may quote of one reading. The marks on cells, and the conditions, are also latest's.
func figuresOf(c, latest rows.Certificate, always []writeup.Need) (list []writeup.Figure) {
	if c.Rehearsal {
		always = append(always, writeup.Need{Label: "Label", Text: rows.Rehearsal, Anywhere: true})
	} else if c.Exploratory {
		always = append(always, writeup.Need{Label: "Label", Text: "exploratory", Anywhere: true})
	}
	add := func(f writeup.Figure, value *float64, needs ...writeup.Need) {
		if value != nil {
			f.Value, f.Needs = *value, slices.Concat(always, needs)
			list = append(list, f)
		}
	}
	ofRun := flagNeeds(c.Flags)
	ofHits := flagNeeds(slices.DeleteFunc(slices.Clone(c.Flags), func(f rows.Flag) bool {
		return !slices.Contains([]string{"bridge_collision", "control_failed", "parity_failed", "tokens_differ"}, f.ID)
	}))
	addEstimate := func(f writeup.Figure, e estimate) {
		name := f.Name
		for i, v := range []*float64{&e.value, e.lo, e.hi} {
			f.Name = name + "." + []string{"estimate", "lo", "hi"}[i]
			add(f, v, ofRun...)
		}
	}
	for i, a := range c.Arms {
		if r, ok := ratioOf(c, a.Name); ok && len(c.Arms) == 2 {
			addEstimate(writeup.Figure{Name: "knee_ratio", Unit: writeup.Ratio}, r)
		} else if ok {
			addEstimate(writeup.Figure{Name: fmt.Sprintf("comparisons[%d]", i-1), Unit: writeup.Ratio}, r)
		}
		add(writeup.Figure{Name: "arms." + a.Name + ".knee_qps", Unit: writeup.PerSecond, Subject: a.Name}, a.KneeQPS, ofRun...)
		if knee, _ := kneeOf(a); a.Knee != nil {
			unit := map[string]writeup.Unit{rows.UnitRate: writeup.PerSecond, rows.UnitUsers: writeup.None}[a.Knee.Unit]
			addEstimate(writeup.Figure{Name: "arms." + a.Name + ".knee", Unit: unit, Subject: a.Name}, knee)
		}
		add(writeup.Figure{Name: "arms." + a.Name + ".hit_rate", Unit: writeup.Share, Subject: a.Name}, a.Cache.HitRate, ofHits...)
	}
	for i, cell := range c.Cells {
		for _, flag := range latest.Cells[i].Flags {
			if flag.ID == rows.CellNotForHeadline && !slices.ContainsFunc(cell.Flags, func(own rows.Flag) bool { return own.ID == flag.ID && own.Text == flag.Text }) {
				cell.Flags = append(slices.Clip(cell.Flags), flag)
			}
		}
		cellFigures(cell, func(f writeup.Figure, value float64, flags []rows.Flag) {
			add(f, &value, slices.Concat(ofRun, flagNeeds(flags))...)
		})
	}
	for _, v := range c.Verdicts {
		var needs []writeup.Need
		if v.InstrumentGap != "" {
			needs = append(needs, writeup.Need{Label: "Flag", Text: "instrument gap"})
		}
		add(writeup.Figure{Name: "the verdict of " + v.ID, Words: []string{v.ID, v.Verdict}, Other: []string{rows.Confirmed, rows.Refuted, rows.Undecided, rows.VoidVerdict}}, new(0.0), needs...)
	}
	for _, condition := range slices.Concat(conditions(c), conditions(latest)) {
		add(writeup.Figure{Name: condition.Figure, Unit: unitOf(condition.Figure)}, judge.Figure(&c, condition.Figure), conditionNeeds(&c, condition)...)
	}
	return list
}

func conditions(c rows.Certificate) []rows.Condition {
	return cmp.Or(c.Writeup, &rows.Writeup{}).Conditions
}

// cellFigures gives each figure of a cell with the flags that bear on it.
func cellFigures(cell rows.Cell, add func(writeup.Figure, float64, []rows.Flag)) {
	cached := []float64{}
	if r := cell.CachedTokens; r != nil {
		cached = []float64{r.Min, r.Median, r.Max}
	}
	quotable := func(r rows.Runs) []float64 {
		if b := r.Boots; b != nil {
			return append(slices.Clip(r.Values), *r.Median, b.Estimate, b.Lo, b.Hi)
		} else if r.Median != nil {
			return append(slices.Clip(r.Values), *r.Median)
		}
		return r.Values
	}
	for _, kind := range []struct {
		field     string
		values    []float64
		unrelated []string
	}{
		{"ttft_ms", quotable(cell.TTFTMs), []string{rows.CellUnsteadySpeed, rows.CellEarlyStop}},
		{"tokens_per_s", quotable(cell.TokensPerS), []string{rows.CellUnsteady, rows.CellUnscored}},
		{"cached_tokens", cached, []string{rows.CellUnsteady, rows.CellUnsteadySpeed, rows.CellUnscored, rows.CellEarlyStop}},
	} {
		f := writeup.Figure{Name: fmt.Sprintf("cells.%s.%s", cellName(cell), kind.field), Unit: unitOf(kind.field), Subject: cell.Arm}
		flags := slices.DeleteFunc(slices.Clone(cell.Flags), func(flag rows.Flag) bool { return slices.Contains(kind.unrelated, flag.ID) })
		for _, flag := range flags {
			if flag.ID == rows.CellNotForHeadline {
				f.NoHeading = flag.Text
			}
		}
		for _, v := range kind.values {
			add(f, v, flags)
		}
	}
}

// unitOf reads a figure's unit from its name.
func unitOf(name string) writeup.Unit {
	for _, u := range []struct {
		part string
		unit writeup.Unit
	}{
		{"knee_ratio", writeup.Ratio}, {"_ms", writeup.Millis}, {"_per_s", writeup.PerSecond}, {"_qps", writeup.PerSecond},
		{"_tokens", writeup.Tokens}, {"_rate", writeup.Share}, {"ceiling", writeup.Share}, {"_share", writeup.Share},
	} {
		if strings.Contains(name, u.part) {
			return u.unit
		}
	}
	return writeup.None
}
