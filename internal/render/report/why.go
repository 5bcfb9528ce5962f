package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/rows"
)

// whySlower sets the arms side by side at equal load. In brief, it has one table and no notes on the method.
func whySlower(c rows.Certificate, run rows.Run, brief bool) []section {
	if !finished(c) {
		return nil
	}
	all := lineups(c, run)
	if brief && len(all) > 1 {
		all = all[:1]
	}
	order, isClear := fastestFirst(c)
	first := section{title: "The arms at equal load"}
	switch {
	case len(c.Arms) == 1:
		first.title = "Under load"
	case isClear && len(c.Arms) == 2:
		first.title = "Why is " + shownName(c, c.Arms[order[1]]) + " slower?"
	case isClear:
		first.title = "Why are some arms slower?"
	}
	if first.title = Label(c.Rehearsal) + first.title; !brief {
		first.prose = []string{kneeLimits(c)}
	}
	var tables []section
	var leads []string
	for _, l := range all {
		tables = append(tables, l.table(c))
		if present := slices.DeleteFunc(slices.Clone(order), func(arm int) bool { return l.readings[arm] == nil }); len(present) > 1 {
			leads = append(leads, l.lead(c, present[len(present)-1], present[0]))
		}
	}
	switch first.prose = append(first.prose, leads...); {
	case len(all) == 0 && len(c.Arms) == 1:
		return nil
	case len(all) == 0:
		first.prose = append(first.prose, "No two arms ran whole points at or around one load, and nothing is extrapolated. The tables of points have each arm at its own loads.")
	case len(leads) > 0 && isClear:
		first.prose = append(first.prose, "That is a lead and not proof: these figures have no intervals.")
	case len(leads) > 0:
		first.prose = append(first.prose, "That is a lead and not proof: these figures have no intervals, and the knees are not clearly apart.")
	}
	if brief {
		if len(tables) > 0 {
			first.head, first.cells, first.prose = tables[0].head, tables[0].cells, append(first.prose, tables[0].prose...)
		}
		return []section{first}
	}
	if len(tables) > 0 {
		last := &tables[len(tables)-1]
		last.source = rows.PointsFile + ": queue_ms, prefill_ms, ttft_ms, tpot_ms, stall_ms, cache, observed.counters_after.preemptions, observed.board"
		last.prose = append(last.prose, "Each figure is a mean over points. Queue and prefill are the engine's own means for a request. They, preemptions and power cover a point's unscored requests too. "+
			"Void and long points, those that stopped early, and those in which over 2% of requests failed are left out.")
	}
	return append([]section{first}, tables...)
}

// fastestFirst orders the arms by their knees, and says whether the judge found the last to be slower than another. It is empty with no answer.
func fastestFirst(c rows.Certificate) (order []int, isClear bool) {
	if r := c.KneeRatio; r != nil {
		if order = []int{1, 0}; r.Estimate < 1 {
			order = []int{0, 1}
		}
		return order, r.Lo != nil && (*r.Lo > 1 || *r.Hi < 1)
	}
	if r := c.Ranking; r != nil {
		for _, name := range r.Order {
			order, isClear = append(order, styleOf(c, name)), !slices.Contains(r.MayBeBest, name)
		}
	}
	return order, isClear
}

func kneeLimits(c rows.Certificate) string {
	var limits []string
	arms := map[string][]string{}
	for _, a := range c.Arms {
		limit := unknownWord
		if a.Knee != nil {
			limit = limitOf(*a.Knee)
		}
		if arms[limit] = append(arms[limit], a.Name); len(arms[limit]) == 1 {
			limits = append(limits, limit)
		}
	}
	for i, limit := range limits {
		limits[i] = "for " + listed(arms[limit], "and") + ", " + limit
	}
	return "The limit that set the knee: " + strings.Join(limits, "; ") + "."
}

// where words the lineup's load.
func (l lineup) where(c rows.Certificate) string {
	switch {
	case l.closed:
		return fmt.Sprintf("With %.0f requests open", l.load)
	case unitOfLoad(c) == rows.UnitUsers:
		return "At " + counted(int(l.load), "user")
	}
	return "At " + figure(&l.load) + " " + rows.UnitRate
}

// lead names the largest difference in the work itself first, since a slower engine's requests wait longer whatever the cause.
func (l lineup) lead(c rows.Certificate, slow, fast int) string {
	opening, other := l.where(c)+", "+c.Arms[slow].Name, c.Arms[fast].Name
	work, waits := behind(l.readings[slow], l.readings[fast], false), behind(l.readings[slow], l.readings[fast], true)
	switch {
	case len(work)+len(waits) == 0:
		return fmt.Sprintf("%s is not a tenth behind %s in any figure that is known.", opening, other)
	case len(work) == 0:
		return fmt.Sprintf("%s is behind %s only in waiting: %s. See how many requests each serves at once, and any figure that is unknown.", opening, other, waits[0])
	}
	text := fmt.Sprintf("%s is furthest behind %s in %s", opening, other, work[0])
	if len(work) > 1 {
		text += fmt.Sprintf(", and next in %s", work[1])
	}
	if len(waits) > 0 {
		text += fmt.Sprintf(". Its waits are longer too: %s", waits[0])
	}
	return text + "."
}

func (l lineup) table(c rows.Certificate) section {
	s := section{head: []string{l.where(c)}}
	var readings []*reading
	var absent, interpolated, unread []string
	var points []rows.Point
	counts := []string{"points read"}
	for i, r := range l.readings {
		name := c.Arms[i].Name
		if r == nil {
			absent = append(absent, name)
			continue
		}
		s.head, readings, points = append(s.head, name), append(readings, r), slices.Concat(points, r.below, r.above)
		if counts = append(counts, fmt.Sprint(len(r.below)+len(r.above))); len(r.above) > 0 {
			interpolated = append(interpolated, fmt.Sprintf("%s between %.4g and %.4g", name, meanLevel(r.below), meanLevel(r.above)))
		}
	}
	for _, m := range measures() {
		row := []string{m.name + ", " + m.unit}
		for _, r := range readings {
			row = append(row, known(r.value(m.of)))
		}
		if slices.ContainsFunc(row[1:], func(cell string) bool { return cell != unknownWord }) {
			s.cells = append(s.cells, row)
		} else {
			unread = append(unread, m.name)
		}
	}
	s.cells = append(s.cells, counts)
	var notes []string
	for _, note := range [][2]string{
		{"Measured%s.", atScale(c)}, {"Interpolated: %s.", strings.Join(interpolated, "; ")},
		{"No points near this load: %s.", listed(absent, "and")}, {"Unknown: %s.", listed(unread, "and")},
	} {
		if note[1] != "" {
			notes = append(notes, fmt.Sprintf(note[0], note[1]))
		}
	}
	if slices.ContainsFunc(points, func(p rows.Point) bool { return p.Users == 0 && p.Observed.Concurrency == 0 }) {
		notes = append(notes, "Completed counts the wait for a point's last answers, so it is under the offered rate even where the engine keeps up.")
	}
	if unitOfLoad(c) == rows.UnitUsers && !slices.Contains(unread, "prefill") {
		notes = append(notes, "Queue and prefill include each user's cold opening turn, and TTFT does not.")
	}
	if notes = append(notes, stallNote(points)...); len(notes) > 0 {
		s.prose = []string{strings.Join(notes, " ")}
	}
	return s
}
