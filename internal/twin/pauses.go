package twin

import (
	"cmp"
	"slices"
	"time"
)

// Pause is a time in which an engine stands still.
type Pause struct{ At, Lasts time.Duration }

// Pauses are in order, and do not overlap. They recur every Period, unless that is 0.
type Pauses struct {
	List   []Pause
	Period time.Duration
}

// Total is how long they last together.
func (ps Pauses) Total() (total time.Duration) {
	for _, p := range ps.List {
		total += p.Lasts
	}
	return total
}

// Rarer returns them with the time between each two multiplied.
func (ps Pauses) Rarer(times float64) (rarer Pauses) {
	var paused time.Duration
	stretch := func(at time.Duration) time.Duration { return time.Duration(float64(at-paused)*times) + paused }
	for _, p := range ps.List {
		rarer.List = append(rarer.List, Pause{stretch(p.At), p.Lasts})
		paused += p.Lasts
	}
	rarer.Period = stretch(ps.Period)
	return rarer
}

// worked is how long the engine has run when the clock shows this time. A replay counts in that.
func (ps *Pauses) worked(clock time.Duration) (worked time.Duration) {
	if len(ps.List) == 0 {
		return clock
	}
	if ps.Period > 0 {
		worked, clock = clock/ps.Period*(ps.Period-ps.Total()), clock%ps.Period
	}
	for _, p := range ps.List {
		worked -= min(max(clock-p.At, 0), p.Lasts)
	}
	return worked + clock
}

// clock is the reverse of worked.
func (ps *Pauses) clock(worked time.Duration) (clock time.Duration) {
	if len(ps.List) == 0 {
		return worked
	}
	if each := ps.Period - ps.Total(); each > 0 {
		clock, worked = worked/each*ps.Period, worked%each
	}
	for _, p := range ps.List {
		if worked > p.At {
			worked += p.Lasts
		}
	}
	return clock + worked
}

// FindPauses returns the times in which a request waited, and the engine gave nothing to anyone, for far longer
// than its twin needs for those requests.
func (p *Player) FindPauses(e Engine, pt *Point) (pauses []Pause) {
	const shortest = 200 * time.Millisecond
	measured := make([]Timing, len(pt.Measured))
	for i, m := range pt.Measured {
		measured[i] = m.Timing
	}
	found := slices.DeleteFunc(silences(measured), func(s silence) bool { return s.until-s.waited < shortest })
	if len(found) == 0 {
		return nil
	}
	steady := *pt
	steady.Pauses = Pauses{}
	played := p.Replay(e, &steady)
	own := silences(played)
	for _, s := range found {
		usual := longestFor(s, measured, played, own)
		flowed := func(m Measured) bool {
			return m.First <= s.waited && m.End >= s.until && m.MostStall > 0 && m.MostStall < (s.until-s.waited)/2
		}
		if s.until-s.waited > 2*usual+shortest && !slices.ContainsFunc(pt.Measured, flowed) {
			began := (s.since + s.waited) / 2
			pauses = append(pauses, Pause{began, s.until - began})
		}
	}
	// Silences that fill most of a point were its work, done in longer steps than this twin takes.
	last := slices.MaxFunc(measured, func(a, b Timing) int { return cmp.Compare(a.End, b.End) })
	if 2*(Pauses{List: pauses}).Total() > last.End {
		return nil
	}
	return pauses
}

// longestFor is the longest of a twin's silences while those requests wait on it, which waited in a measured one.
func longestFor(s silence, measured, played []Timing, own []silence) (longest time.Duration) {
	from, to := never, time.Duration(0)
	for i, t := range measured {
		if t.At < s.until && t.First >= s.until {
			from, to = min(from, played[i].At), max(to, played[i].First)
		}
	}
	for _, o := range own {
		if o.until > from && o.waited < to {
			longest = max(longest, o.until-o.waited)
		}
	}
	return longest
}

// silence is a time in which requests were open and none got its first token or ended.
// Some request has waited for its first token from a moment within it.
type silence struct{ since, waited, until time.Duration }

func silences(timings []Timing) (list []silence) {
	type event struct {
		at            time.Duration
		open, waiting int
	}
	events := make([]event, 0, 3*len(timings))
	for _, t := range timings {
		events = append(events, event{t.At, 1, 1}, event{t.First, 0, -1}, event{t.End, -1, 0})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	var s silence
	open, waiting := 0, 0
	for _, e := range events {
		switch arrives := e.open > 0; {
		case !arrives && waiting > 0:
			list = append(list, silence{s.since, s.waited, e.at})
			fallthrough
		case !arrives || open == 0:
			s.since, s.waited = e.at, e.at
		case waiting == 0:
			s.waited = e.at
		}
		open, waiting = open+e.open, waiting+e.waiting
	}
	return list
}
