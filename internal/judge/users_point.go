package judge

import (
	"math"

	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/rows"
)

// A closed loop slows down and never diverges, so a point of users passes on its SLO alone.

// setConversations counts a point of users, and gives it the rates of its window. Before that
// the users are still joining, and after it they are leaving.
func setConversations(t *Terms, j *rows.Judged, whole bool, requests []rows.Request) {
	c := &rows.Conversations{LostTurns: t.lost}
	abandoned := map[[2]int]bool{}
	cached, prompt := new(0), new(0)
	var ok, good float64
	for i := range requests {
		r := &requests[i]
		if r.Turn == nil {
			continue
		}
		if r.Turn.After == nil {
			c.Begun++
		}
		if r.Turn.Capped {
			c.ThinksCapped++
		}
		if r.Outcome != rows.OK && r.Outcome != rows.Aborted {
			abandoned[[2]int{r.Turn.User, r.Turn.Play}] = true
		}
		if t.window.Holds(r) && completed(*r) {
			if ok++; t.meets(*r) {
				good++
			}
			cached, prompt = add(cached, r.CachedTokens), add(prompt, r.PromptTokens)
		}
	}
	c.Abandoned, j.Conversations, j.AchievedQPS, j.GoodputQPS = len(abandoned), c, nil, nil
	if !whole {
		return
	}
	c.ScoredS = math.Max(t.window.ToMs-t.window.FromMs, 0.001) / 1000
	j.AchievedQPS, j.GoodputQPS = ratio(ok, c.ScoredS), ratio(good, c.ScoredS)
	if cached != nil && prompt != nil && t.Probe.FreshCachedTokens == 0 {
		c.HitRate = ratio(float64(*cached), float64(*prompt))
	}
}

// withWindow returns the terms of one point of users, and whether it ran to the end of its window.
func (t Terms) withWindow(o rows.Observed, requests []rows.Request) (Terms, bool) {
	window, whole := users.WindowOf(*o.Users, o.Planned, requests)
	if t.window = &window; whole {
		t.countLost(requests)
	}
	return t, whole
}
