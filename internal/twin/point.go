package twin

import (
	"math"
	"slices"
	"time"
)

// Point is a load that a real engine served.
type Point struct {
	Load
	// Measured has an entry for each request.
	Measured []Measured
	// HitTokens is the engine's count over the whole point, where it gives none for each request.
	HitTokens *int
}

// Measured is the real timing of a request.
type Measured struct {
	Timing
	// GivenUp is set on a request that the client ended. It would have taken until End at least,
	// and First is End too if it had no token by then.
	GivenUp bool
	// Unscored is set on a request that is not held to the SLO.
	Unscored bool
	// MostStall is the longest that a gap between its tokens can have been, or 0 if that is not known.
	MostStall time.Duration
}

// seen is a replayed timing as the client would have seen it.
func (m *Measured) seen(t Timing) Timing {
	if m.GivenUp {
		t.At, t.First, t.End = min(t.At, m.End), min(t.First, m.End), min(t.End, m.End)
	}
	return t
}

// Replay returns the twin's timings of a point, as its client would have seen them. They last until p is next used.
func (p *Player) Replay(e Engine, pt *Point) []Timing {
	played := p.Play(e, &pt.Load)
	for i := range played {
		played[i] = pt.Measured[i].seen(played[i])
	}
	return played
}

// residuals appends the logs of replayed over measured latencies: each request's first token, and the rest of it.
func (p *Player) residuals(list []float64, e Engine, points ...*Point) []float64 {
	for _, pt := range points {
		for i, t := range p.Replay(e, pt) {
			m := &pt.Measured[i]
			// Where in a step a request arrives is chance, so the time of a few steps is no error.
			slack := 5*m.TPOT(pt.Requests[i].Output) + time.Millisecond
			ratio := func(played, measured time.Duration) float64 {
				return math.Log(float64(max(played, 0)+slack) / float64(measured+slack))
			}
			list = append(list, ratio(t.First-t.At, m.First-m.At))
			if m.End > m.First {
				list = append(list, ratio(t.End-t.First, m.End-m.First))
			}
		}
	}
	return list
}

// Misfit is the median share by which a twin misses the latencies of a point.
func (p *Player) Misfit(e Engine, pt *Point) float64 {
	residuals := slices.DeleteFunc(p.residuals(nil, e, pt), func(r float64) bool { return r == 0 }) // both were cut
	if len(residuals) == 0 {
		return 0
	}
	for i, r := range residuals {
		residuals[i] = math.Abs(r)
	}
	return largest(residuals, len(residuals)/2)
}

// farWithin is the share of an SLO under which a point says nothing of it. A first token is then mostly chance,
// and the point is paced on the whole time of its requests.
const farWithin = 0.1

// Pace is the speed at which a twin, on the points' own arrivals, comes as near to the SLO as the engine did.
// It is false if no speed within a factor of 16 does, or if the points have nothing to score.
func (p *Player) Pace(e Engine, slo SLO, points ...*Point) (float64, bool) {
	pace, ok := p.paceOfSlowest(e, slo, points)
	if !slices.ContainsFunc(points, func(pt *Point) bool { return len(pt.Pauses.List) > 0 }) {
		return pace, ok
	}
	// The slowest requests then met a pause, and no speed makes up for one that was timed a little wrong.
	const reach = 1.12
	ofAll, ok := p.paceOfSlowest(e, SLO{E2E: time.Second, Misses: 0.5}, points)
	return min(max(pace, ofAll/reach), ofAll*reach), ok
}

func (p *Player) paceOfSlowest(e Engine, slo SLO, points []*Point) (float64, bool) {
	var strains []float64
	tail := func(timings func(*Point) func(int) Timing) float64 {
		strains = strains[:0]
		for _, pt := range points {
			timing := timings(pt)
			for i := range pt.Measured {
				if !pt.Measured[i].Unscored {
					strains = append(strains, slo.Strain(timing(i), pt.Requests[i].Output))
				}
			}
		}
		return slo.tail(strains)
	}
	asMeasured := func(pt *Point) func(int) Timing { return func(i int) Timing { return pt.Measured[i].Timing } }
	measured := tail(asMeasured)
	if measured < math.Log(farWithin) {
		slo = SLO{E2E: time.Second, Misses: slo.Misses}
		measured = tail(asMeasured)
	}
	const reach, halvings = 16.0, 13
	slow, fast := 1/reach, reach
	for range halvings {
		speed := math.Sqrt(slow * fast)
		replayed := tail(func(pt *Point) func(int) Timing {
			played := p.Replay(e.Faster(speed), pt)
			return func(i int) Timing { return played[i] }
		})
		if replayed >= measured {
			slow = speed
		} else {
			fast = speed
		}
	}
	return math.Sqrt(slow * fast), len(strains) > 0 && slow > 1/reach && fast < reach
}

// Peak returns the most answers that were seen open at once, and the most tokens that they held.
// The engine has at least that many slots, and that large a pool.
func Peak(points []*Point) (answers, tokens int) {
	for _, pt := range points {
		var c cache
		var ends queue
		c.reset(&pt.Load)
		nodes, order := make([]int32, len(pt.Measured)), make([]int32, 0, len(pt.Measured))
		for i, m := range pt.Measured {
			if m.End > m.First {
				order = append(order, int32(i))
			}
		}
		slices.SortStableFunc(order, func(a, b int32) int { return int(pt.Measured[a].First - pt.Measured[b].First) })
		for _, i := range order {
			now, written := pt.Measured[i].First, int64(0)
			for len(ends) > 0 && time.Duration(ends[0].key) <= now {
				c.release(nodes[ends.remove(0).request], 0)
			}
			nodes[i] = c.add(&pt.Requests[i])
			c.hold(nodes[i])
			ends.push(int64(pt.Measured[i].End), i)
			for _, open := range ends {
				if m := &pt.Measured[open.request]; !m.GivenUp {
					share := float64(now-m.First) / float64(m.End-m.First)
					written += int64(share * float64(pt.Requests[open.request].Output))
				}
			}
			answers, tokens = max(answers, len(ends)), max(tokens, int(c.held+written))
		}
	}
	return answers, tokens
}
