package oracle

import (
	"cmp"
	"container/heap"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/workload/trace"
	"github.com/pairsweep/pairsweep/internal/workload/users"
)

// MaxUsers is the largest count that HitsByUsers takes.
const MaxUsers = 100_000

const (
	defaultThink = 5 * time.Second
	defaultReply = time.Second
	// leastFall is the smallest fall in the hit rate that counts as a cliff.
	leastFall = 0.01
)

// UsersOptions describe a cache and its users. 0 takes the default.
type UsersOptions struct {
	BlockTokens     int     // tokens served for each trace block; by default the trace's own size
	TokenScale      float64 // the engine's prompt tokens for each of those, as where they are estimates; by default 1
	CapacityTokens  int
	Step            int // the engine's block size
	MaxOutputTokens int // by default answers are not capped
	Seed            uint64
	Think           time.Duration // the mean of the waits that the trace does not give
	MaxThink        time.Duration // by default waits are not capped
	Reply           time.Duration // how long every reply takes
	// PrefillTPS, if set, puts one queue ahead of the replies, which computes so many uncached tokens a second.
	// Under load every turn then waits for all the others, so the cliff comes sooner and is steeper.
	PrefillTPS float64
	// Users are the counts to predict. By default they rise from 1 until the hit rate is near its floor.
	Users []int
}

// Check says what is wrong with the counts and times, if anything.
func (o UsersOptions) Check() error {
	const mostCounts = 100
	if len(o.Users) > mostCounts {
		return fmt.Errorf("%d counts of users are given; give at most %d", len(o.Users), mostCounts)
	}
	for _, n := range o.Users {
		if n < 1 || n > MaxUsers {
			return fmt.Errorf("a count of users is %d; give 1 to %s", n, Grouped(MaxUsers))
		}
	}
	if !(o.PrefillTPS >= 0) || math.IsInf(o.PrefillTPS, 0) {
		return fmt.Errorf("the prefill speed is %v; give tokens a second, above zero", o.PrefillTPS)
	}
	for _, d := range [...]time.Duration{o.Think, o.MaxThink, o.Reply} {
		if d < 0 || d > 24*time.Hour {
			return fmt.Errorf("a think or reply time is %v; give a positive time of at most 24h", d)
		}
	}
	return nil
}

// UsersCurve is the hit rate against the number of users, as a share of prompt tokens. It has no points if the trace has no blocks.
type UsersCurve struct {
	Points []UsersPoint `json:"points"`
	// Best is the hit rate of one user, and Floor the part of it that comes from the openings that conversations share.
	Best  *float64 `json:"best_hit_rate"`
	Floor *float64 `json:"floor_hit_rate"`
	// Cliff is the count at which the rate is halfway between the two. It is nil if the
	// rate has under a point to fall, or has not fallen so far by the largest count.
	Cliff       *float64 `json:"cliff_users"`
	Assumptions []string `json:"assumptions"`
}

// UsersPoint is the prediction for one count.
type UsersPoint struct {
	Users   int     `json:"users"`
	HitRate float64 `json:"hit_rate"`
}

// HitsByUsers plays the trace's conversations as a run's users would, through a cache that evicts as vLLM's does.
// Counts that Check refuses are left out.
func HitsByUsers(t *trace.Trace, o UsersOptions) (curve UsersCurve) {
	if !t.HasIDs || !slices.ContainsFunc(t.Requests, func(r trace.Request) bool { return len(r.Blocks) > 0 && r.InputTokens > 0 }) {
		return curve
	}
	o.BlockTokens, o.TokenScale, o.Step = cmp.Or(o.BlockTokens, t.BlockTokens), cmp.Or(o.TokenScale, 1), cmp.Or(o.Step, defaultStep)
	o.CapacityTokens, o.Think, o.Reply = cmp.Or(o.CapacityTokens, DefaultCapacityTokens), cmp.Or(o.Think, defaultThink), cmp.Or(o.Reply, defaultReply)
	c := crowd{t, o, users.New(t.Conversations(), o.Think, o.MaxThink), t.Openings(), t.SharedBlocks()}
	for _, opening := range c.openings {
		c.shared = min(c.shared, opening.Blocks)
	}
	best, floor := c.play(1)
	curve.Best, curve.Floor, curve.Assumptions = &best, &floor, c.assumptions()
	counts := o.Users
	if len(counts) == 0 {
		counts = []int{1}
		for n := 2; n+n/2 <= MaxUsers; n *= 2 {
			counts = append(counts, n, n+n/2)
		}
	}
	above := UsersPoint{1, best}
	for _, n := range slices.Compact(slices.Sorted(slices.Values(counts))) {
		if n < 1 || n > MaxUsers {
			continue
		}
		p := c.point(n)
		curve.Points = append(curve.Points, p)
		if half := (best + floor) / 2; p.HitRate > half {
			above = p
		} else if curve.Cliff == nil && best-floor >= leastFall {
			curve.Cliff = new(c.crossing(above, p, half))
		}
		if len(o.Users) == 0 && n >= 8 && (p.HitRate-floor < (best-floor)/10 || best-floor < leastFall) {
			break
		}
	}
	return curve
}

// A crowd is a trace, ready to be played by any number of users.
type crowd struct {
	trace    *trace.Trace
	options  UsersOptions
	script   *users.Script
	openings []trace.Opening
	shared   int // the blocks that all openings have
}

func (c crowd) point(n int) UsersPoint {
	rate, _ := c.play(n)
	return UsersPoint{n, rate}
}

// crossing narrows two counts down before it interpolates, so that the cliff does not depend on the counts asked for.
func (c crowd) crossing(above, below UsersPoint, rate float64) float64 {
	for below.Users-above.Users > max(1, above.Users/50) {
		if p := c.point((above.Users + below.Users) / 2); p.HitRate > rate {
			above = p
		} else {
			below = p
		}
	}
	return float64(above.Users) + float64(below.Users-above.Users)*(above.HitRate-rate)/(above.HitRate-below.HitRate)
}

func (c crowd) assumptions() []string {
	w, some := c.script.Summary(), ""
	if most := slices.MaxFunc(c.openings, func(a, b trace.Opening) int { return a.Blocks - b.Blocks }).Blocks; most > c.shared {
		some = fmt.Sprintf(", and up to %s more that three or more open with", Grouped(most-c.shared))
	}
	list := []string{
		fmt.Sprintf("Each user plays one of the %s conversations after another. One that is played again is new to the cache, but for the %s blocks that all share%s.", Grouped(w.Conversations), Grouped(c.shared), some),
		fmt.Sprintf("Every reply takes %v, however many users there are, and a request that is running or queued holds no room.", c.options.Reply),
	}
	if c.options.PrefillTPS > 0 {
		list[1] = fmt.Sprintf("Turns queue for a prefill of %.0f uncached tokens a second, and their replies then take %v. A request that is running or queued holds no room.", c.options.PrefillTPS, c.options.Reply)
	}
	if w.Drawn > 0 || w.Waits == 0 {
		list = append(list, fmt.Sprintf("The trace gives %s of %s think times. The others are exponential with a mean of %v, from seed %d.", Grouped(w.Waits-w.Drawn), Grouped(w.Waits), c.options.Think, c.options.Seed))
	}
	if c.options.MaxThink > 0 {
		drawn := ""
		if w.Drawn > 0 || w.Waits == 0 {
			drawn = fmt.Sprintf(" and %.1f%% of those drawn, whose mean is then %.3g s",
				100*math.Exp(-c.options.MaxThink.Seconds()/c.options.Think.Seconds()), users.DrawnMeanS(c.options.Think, c.options.MaxThink))
		}
		list = append(list, fmt.Sprintf("Think times are capped at %v, which shortens %s of those recorded%s.", c.options.MaxThink, Grouped(w.Capped), drawn))
	}
	return list
}

// A visit is one conversation as one user plays it.
type visit struct {
	users.Play
	user, number int
	unsent       int
	arrived      map[int]int // for a turn that waits for several, how many have ended
	held         []*stretch
}

func (c crowd) visit(user, number int) *visit {
	v := &visit{Play: c.script.Play(users.Draw{Seed: c.options.Seed}, user, number), user: user, number: number}
	for v.Has(v.From + v.unsent) {
		v.unsent++
	}
	return v
}

// play returns the hit rate of n users once they have settled, and what the shared blocks alone give of it.
func (c crowd) play(n int) (rate, floor float64) {
	settling, scored := 4*n, max(20_000, 8*n)
	cache := newUsersCache(c.trace, c.options, c.shared)
	var due dueTurns
	reply := c.options.Reply.Seconds()
	for user := range n {
		v := c.visit(user+1, 0)
		heap.Push(&due, dueTurn{reply * float64(user) / float64(n), v, v.From})
	}
	var prompts, hits, shared int
	prefilled := 0.0 // when the queue is next free
	for sent := 0; sent < settling+scored; sent++ {
		turn := heap.Pop(&due).(dueTurn)
		v := turn.visit
		i := v.Request(turn.place)
		prompt, hit, common := cache.serve(c.trace.Requests[i], c.openings[i].Blocks, &v.held)
		if sent >= settling {
			prompts, hits, shared = prompts+prompt, hits+hit, shared+common
		}
		if prefilled = max(prefilled, turn.at); c.options.PrefillTPS > 0 {
			prefilled += float64(prompt-hit) / c.options.PrefillTPS
		}
		schedule := func(v *visit, place int) {
			think, _ := v.Think(place)
			heap.Push(&due, dueTurn{prefilled + reply + think.Seconds(), v, place})
		}
		for _, place := range v.Followers(turn.place) {
			if waits := len(v.After(place)); waits > 1 {
				if v.arrived == nil {
					v.arrived = map[int]int{}
				}
				if v.arrived[place]++; v.arrived[place] < waits {
					continue
				}
			}
			schedule(v, place)
		}
		if v.unsent--; v.unsent == 0 {
			schedule(c.visit(v.user, v.number+1), 0)
		}
	}
	return float64(hits) / float64(max(prompts, 1)), float64(shared) / float64(max(prompts, 1))
}

type dueTurn struct {
	at    float64 // s
	visit *visit
	place int
}

type dueTurns []dueTurn

func (h dueTurns) Len() int           { return len(h) }
func (h dueTurns) Less(i, j int) bool { return h[i].at < h[j].at }
func (h dueTurns) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *dueTurns) Push(x any)        { *h = append(*h, x.(dueTurn)) }

func (h *dueTurns) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
