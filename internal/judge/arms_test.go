package judge

import (
	"math"
	"slices"
	"testing"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// withKnees is a sweep whose arms were saturated at e to the power of these.
func withKnees(logs ...[]float64) (*prereg.Protocol, progress) {
	p := secondMethod()
	p.Arms, p.Sweep.Pairs = slices.Repeat(p.Arms[:1], len(logs)), len(logs[0])
	s := newProgress(p)
	s.first = make([]int, p.Sweep.Pairs)
	for arm := range logs {
		for _, log := range logs[arm] {
			top := new(math.Exp(log))
			s.knees[arm] = append(s.knees[arm], knee{state: rows.KneeFound, limitedBy: rows.LimitedBySaturation, bracket: &rows.Bracket{Lo: top, Hi: top}})
		}
	}
	return p, s
}

func TestEachArmTakesEachPlaceAsOften(t *testing.T) {
	for arms := 1; arms <= 8; arms++ {
		p, _ := withKnees(make([][]float64, arms)...)
		taken := map[[2]int]int{}
		for pair := 1; pair <= 2*arms; pair++ {
			for place, arm := range roundOrder(p, pair) {
				taken[[2]int{place, arm}]++
			}
		}
		for key, n := range taken {
			if n != 2 || len(taken) != arms*arms {
				t.Fatalf("of %d arms, arm %d took place %d %d times", arms, key[1], key[0], n)
			}
		}
	}
}

func TestComparisonsShareTheAllowedError(t *testing.T) {
	flat, rising := make([]float64, 4), []float64{0.02, 0.04, 0.06, 0.08}
	p, s := withKnees(flat, rising, flat)
	// Each of the three has 5%/3, so t is 4.8567: times 0.025820 / 2.
	for _, arms := range [][]int{{0, 1}, {1, 2}} {
		r := s.estimate(p, arms...)
		near(t, "half-width", math.Log(*r.Hi/r.Estimate), 0.062700, 5e-6)
	}
	own := s.estimate(p, 1)
	near(t, "an arm by itself", math.Log(*own.Hi/own.Estimate), 0.041085, 5e-6)
}

func TestTheFirstStageFixesTheLengthAndTheLeastWidth(t *testing.T) {
	p, s := withKnees(make([]float64, 6), slices.Repeat([]float64{-0.03, 0.03}, 3))
	p.Sweep.Precision, s.last = 0.02, 40
	// sd = 0.032863; (2.5706 x 0.032863 / 0.019803)² = 18.2
	if s.fixLength(p, 6); s.last != 20 {
		t.Fatalf("the last pair is %d", s.last)
	}
	p, later := withKnees(make([]float64, 20), make([]float64, 20))
	later.stage = s.stage
	near(t, "2.5706 x 0.032863 / sqrt 20", math.Log(*later.estimate(p, 0, 1).Hi), 0.018890, 5e-6)
}

func TestAKneeThatMovesDuringTheRunIsFlagged(t *testing.T) {
	for want, cases := range map[bool][][]float64{
		true:  {{0, -0.06, -0.1, -0.16, -0.2, -0.24}},
		false: {{0, -0.01, -0.02, -0.03, -0.04, -0.05}, {0.1, -0.1, 0.1, -0.1, -0.2, 0}, {0, -0.2, -0.4}, {0, 0, 0, 0}},
	} {
		for _, logs := range cases {
			p, s := withKnees(logs)
			if got, values := kneeDrifted(facts{protocol: p}, s); got != want {
				t.Errorf("%v: raised is %v, with %v", logs, got, values)
			}
		}
	}
}
