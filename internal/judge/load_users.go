package judge

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/code"
	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/internal/workload/trace"
	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// byUsers offers the load as users who wait for each reply, and then think. A point's length is its scored turns.
type byUsers struct{}

func (byUsers) unit() string                 { return rows.UnitUsers }
func (byUsers) whole() bool                  { return true }
func (byUsers) start(s prereg.Sweep) float64 { return float64(s.StartUsers) }
func (byUsers) most() float64                { return prereg.MaxUsers }
func (byUsers) from(int) int                 { return 0 } // the seeded draw spreads users over the conversations
func (byUsers) sameLength() bool             { return false }
func (byUsers) idle(*arm) float64            { return 1 }

func (byUsers) bounds(s prereg.Sweep) (float64, float64) {
	return 1, float64(cmp.Or(s.MaxUsers, prereg.MaxUsers))
}

func (byUsers) offer(step Step, count float64) Step {
	step.Users = cmp.Or(step.Users, int(math.Round(count)))
	return step
}

func (l byUsers) scout(a *arm, step Step, _ time.Duration) Step {
	step = l.offer(step, a.bounded(16))
	step.Requests = cmp.Or(step.Requests, 2*step.Users)
	return step
}

func (byUsers) length(a *arm, e twin.Engine, step Step, within time.Duration) int {
	c := a.crowd(a.lengthsIn(a.fitted()...), step.Users, step.Schedule, within)
	timings := a.player.Play(e, c.Load)
	from := c.opened(timings) + a.protocol.Sweep.Settle
	var scored []twin.Timing
	for _, t := range timings {
		if t.At > from {
			scored = append(scored, t)
		}
	}
	slices.SortFunc(scored, func(a, b twin.Timing) int { return cmp.Compare(a.At, b.At) })
	slowest := time.Duration(0)
	for n, t := range scored {
		// The load outlasts the scored turns by as long as the slowest took, and what is then open must end.
		if slowest = max(slowest, t.End-t.At); t.At+slowest*3/2 > within {
			return n
		}
	}
	return len(scored)
}

// playOf returns the play that a point's request is a turn of. It lacks that turn only in rows that verify refuses.
func (a *arm) playOf(pt *rows.Point, r *rows.Request) (users.Play, *rows.Turn) {
	schedules := map[string]int{rows.PurposeScout: scoutSchedule, rows.PurposeHold: holdSchedule}
	schedule := cmp.Or(schedules[pt.Observed.Purpose], pt.Pair)
	t := cmp.Or(r.Turn, &rows.Turn{})
	return a.conversations().Play(users.Draw{Seed: a.protocol.Seed, Schedule: schedule}, t.User, t.Play), t
}

func (byUsers) place(a *arm, pt *rows.Point, r *rows.Request) int {
	if play, t := a.playOf(pt, r); play.Has(t.Place) {
		return play.Request(t.Place)
	}
	return 0
}

func (byUsers) request(a *arm, b *builder, pt *rows.Point, r *rows.Request) twin.Request {
	if play, t := a.playOf(pt, r); play.Has(t.Place) {
		return b.turn(play, t.User, t.Play, t.Place)
	}
	return b.request(0, 0)
}

func (b *builder) turn(play users.Play, user, number, place int) twin.Request {
	request := b.request(play.Request(place), user<<24+number)
	if play.Opening(place) {
		request.Output = 1
	}
	return request
}

func (a *arm) conversations() *users.Script {
	if a.script == nil {
		list := make([]trace.Conversation, len(a.traffic.Conversations))
		for i, turns := range a.traffic.Conversations {
			for _, t := range turns {
				turn := trace.Turn{Request: t.Request, After: t.After, Think: (*time.Duration)(t.ThinkNs)}
				list[i].Turns = append(list[i].Turns, turn)
			}
		}
		a.script = users.New(list, a.protocol.Workload.Think, a.protocol.Workload.MaxThink)
	}
	return a.script
}

// crowd is a load of users. openings and lasts hold each one's first and last request.
type crowd struct {
	*builder
	openings, lasts []int32
}

// crowd scripts so many users, each for at least this long.
func (a *arm) crowd(l lengths, count, schedule int, lasting time.Duration) crowd {
	c, script := crowd{builder: a.builder(l)}, a.conversations()
	lanes, perToken := users.Lanes(count, a.protocol.Shards), max(fromMs(a.probe.IdleTokenMs), time.Microsecond)
	mostTurns := max(longestPart/count, 4)
	for user := 1; user <= count; user++ {
		var before []int32 // what the next play waits for
		if user > lanes {
			before = c.openings[user-1-lanes:][:1]
		}
		began, spent := len(c.Requests), time.Duration(0)
		more := func() bool { return len(c.Requests)-began < 4 || spent < lasting && len(c.Requests)-began < mostTurns }
		c.openings = append(c.openings, int32(began))
		for number := 0; more(); number++ {
			play := script.Play(users.Draw{Seed: a.protocol.Seed, Schedule: schedule}, user, number)
			c.endScope()
			offset, after := len(c.Requests)-play.From, before
			before = nil
			for place := play.From; play.Has(place) && more(); place++ {
				request := c.turn(play, user, number, place)
				for _, earlier := range play.After(place) {
					after = append(after, int32(offset+earlier))
				}
				request.Wait, _ = play.Think(place)
				request.After, after = after, nil
				if len(play.Followers(place)) == 0 {
					before = append(before, int32(len(c.Requests)))
				}
				c.Requests = append(c.Requests, request)
				spent += request.Wait + time.Duration(request.Output)*perToken
			}
		}
		c.lasts = append(c.lasts, int32(len(c.Requests)-1))
	}
	return c
}

// first returns the crowd of its first so many users.
func (c crowd) first(count int) crowd {
	load := *c.Load
	load.Requests = load.Requests[:c.lasts[count-1]+1]
	return crowd{&builder{Load: &load}, c.openings[:count], c.lasts[:count]}
}

// opened is when every user is under way.
func (c crowd) opened(timings []twin.Timing) (at time.Duration) {
	for _, i := range c.openings {
		at = max(at, timings[i].End)
	}
	return at
}

// longRun scores the turns from when the users have settled until the first of them leaves.
func (byUsers) longRun(a *arm, l lengths, requests int) longRun {
	cycle := time.Duration(a.conversations().Summary().MeanThinkS*1e9) + a.idleRequest()
	type key struct{ count, schedule int }
	var all crowd
	var built key
	return func(e twin.Engine, load float64, schedule int) (p played) {
		// Scripting takes as long as playing, so the counts that a search tries near each other share one script.
		count, k := max(int(math.Round(load)), 1), key{1, schedule}
		for k.count < count {
			k.count += k.count/4 + 1
		}
		if k != built {
			const fewestTurns = 20
			all, built = a.crowd(l, k.count, schedule, cycle*time.Duration(max(requests/k.count, fewestTurns))), k
		}
		c := all.first(count)
		c.Pauses = a.pauses
		timings := a.player.Play(e, c.Load)
		from, to := c.opened(timings), time.Duration(math.MaxInt64)
		for _, i := range c.lasts {
			to = min(to, timings[i].End)
		}
		from += (to - from) / 8
		var total time.Duration
		p.requests, p.timings = make([]twin.Request, 0, len(timings)), make([]twin.Timing, 0, len(timings))
		for i, t := range timings {
			if t.At > from && t.At < to {
				p.requests, p.timings = append(p.requests, c.Requests[i]), append(p.timings, t)
				total += c.Requests[i].Wait + t.End - t.At
			}
		}
		p.span, p.cycle = to-from, func(slo twin.SLO) time.Duration {
			inTime := total
			for i, t := range p.timings {
				inTime -= slo.Overdue(t, p.requests[i].Output)
			}
			return max(inTime/time.Duration(max(len(p.timings), 1)), time.Millisecond)
		}
		return p
	}
}

func (byUsers) outside(arm string, above bool, count float64) rows.Code {
	if above {
		return code.New("all_users_served", "arm", arm, "users", int(count))
	}
	return code.New("no_user_served", "arm", arm, "users", int(count))
}
