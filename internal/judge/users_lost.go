package judge

import (
	"time"

	"github.com/pairsweep/pairsweep/rows"
)

// A user who waits sends nothing. Counted once, a turn that hangs would vanish among the many turns of the users
// who are served, and an engine would pass by starving the rest. So a user's wait past the SLO costs turns:
//
//	lost = floor(time overdue within the window / round)
//
// A round is the mean think time and reply of the window's turns, less what they were overdue. Each lost turn
// is scored, as a miss. A reply that is overdue by less than a round loses none.

// A span is a stretch of a point, in ms.
type span struct{ from, to float64 }

// overdue returns when a turn's user waited past the SLO: for the first token, and then for the rest. A failed turn is overdue throughout.
func (t *Terms) overdue(r *rows.Request) (first, rest span) {
	end := r.PlannedMs + r.EndMs
	if !completed(*r) {
		return span{r.PlannedMs, end}, span{}
	}
	over := func(ms float64, limit time.Duration) float64 {
		if within(ms, limit) {
			return 0
		}
		return ms - float64(limit)/float64(time.Millisecond)
	}
	late := over(*r.TTFTMs, t.SLO.TTFT)
	slow := max(over(r.EndMs, t.SLO.E2E)-late, 0)
	if perToken, ok := tpot(*r); ok && !t.buffered {
		slow = max(slow, over(perToken, t.SLO.TPOT)*float64(*r.OutputTokens-1))
	}
	if gap, ok := stall(r); ok && !t.buffered {
		slow = max(slow, over(gap, t.SLO.Stall))
	}
	begun := r.PlannedMs + *r.TTFTMs
	return span{begun - late, begun}, span{end - slow, end}
}

// countLost sets the round of a point whose window is whole, and the turns that its users lost.
func (t *Terms) countLost(requests []rows.Request) {
	var turns, totalMs float64
	for i := range requests {
		if r := &requests[i]; t.window.Holds(r) {
			first, rest := t.overdue(r)
			turns, totalMs = turns+1, totalMs+r.Turn.ThinkMs+r.Turn.CloseMs-(first.to-first.from)-(rest.to-rest.from)
		}
	}
	t.roundMs = max(totalMs/turns, 1)
	for i := range requests {
		t.lost += t.lostTo(&requests[i])
	}
}

// lostTo is the turns that a user lost to one. If that fell due before the window, it is the first of them itself.
func (t *Terms) lostTo(r *rows.Request) int {
	if t.roundMs == 0 || r.Turn == nil || r.Outcome == rows.Aborted || t.meets(*r) {
		return 0
	}
	inWindow := func(s span) float64 { return max(min(s.to, t.window.ToMs)-max(s.from, t.window.FromMs), 0) }
	first, rest := t.overdue(r)
	ms := inWindow(first) + inWindow(rest)
	if !t.window.Holds(r) && ms > 0 && r.PlannedMs+r.EndMs >= t.window.ToMs { // it hung to the end, however short the window
		ms = max(ms, t.roundMs)
	}
	return int(ms / t.roundMs)
}

// missesOf is how many misses a turn that missed stands for.
func (t *Terms) missesOf(r *rows.Request) int {
	if t.window != nil && !t.window.Holds(r) {
		return t.lostTo(r)
	}
	return 1 + t.lostTo(r)
}
