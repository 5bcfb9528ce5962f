package judge

import (
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

func TestARateLimitIsFoundFromTheRequestsThatItRefused(t *testing.T) {
	p, random := prereg.Defaults(), rand.New(rand.NewPCG(53, 0))
	offer := func(fails func(sent []twin.Request) bool) *arm {
		a := &arm{Evidence: NewEvidence(&rows.Traffic{}), protocol: &p}
		a.sent, a.slo.Misses = []*rows.Point{{Seq: 1, StartedUTC: time.Unix(0, 0)}}, 0.05
		a.sent[0].Observed.Repeat = true
		var sent []twin.Request
		for at := 0.0; at < 200; at += random.ExpFloat64() / 2.2 {
			r := rows.Request{PlannedMs: 1000 * at, Outcome: rows.OK, TTFTMs: new(1.0)}
			if sent = append(sent, twin.Request{Wait: fromMs(r.PlannedMs)}); fails(sent) {
				r.Outcome, r.Status = rows.HTTPStatus, http.StatusTooManyRequests
			}
			a.requests[1] = append(a.requests[1], r)
		}
		return a
	}
	// A bucket of 1 turns away x/(1+x) of a Poisson load of x times its rate, and one of 20 next to none under that.
	for burst, knee := range map[float64]float64{1: 2 * 0.05 / 0.95, 20: 2.05} {
		limit := bucket{2, burst}
		a := offer(func(sent []twin.Request) bool {
			return len(limit.admit(nil, sent, 1)) == len(limit.admit(nil, sent[:len(sent)-1], 1))
		})
		found := findBuckets(a.arrivals())
		off := func(b bucket) bool { return math.Abs(b.qps/2-1) > 0.03 }
		wrong := len(found) == 0 || slices.ContainsFunc(found, off)
		if got := a.kneeBehind(limit); wrong || math.Abs(got/knee-1) > 0.1 {
			t.Errorf("%+v is found as %+v, and has a knee of %.3f, want %.3f", limit, found, got, knee)
		}
	}
	byChance := func([]twin.Request) bool { return random.Float64() < 0.1 }
	if found := findBuckets(offer(byChance).arrivals()); len(found) > 0 {
		t.Errorf("failures at random are taken for %+v", found)
	}
	away := func(sent []twin.Request) bool { return sent[len(sent)-1].Wait/(10*time.Second) == 9 }
	if found := findBuckets(offer(away).arrivals()); len(found) > 0 {
		t.Errorf("an outage is taken for %+v", found)
	}
}
