package judge

import (
	"fmt"
	"testing"

	"github.com/pairsweep/pairsweep/prereg"
)

func TestACellsIntervalCountsEachBootOnce(t *testing.T) {
	p := &prereg.Protocol{Cells: &prereg.Cells{MaxSpread: 0.25}, Sweep: prereg.Sweep{Confidence: 0.95}}
	// The logs of 50, 100 and 200 have the deviation ln 2, and t is 4.3027: 100 × 2^(±4.3027/√3).
	runs := overBoots(p, map[int][]float64{1: {50, 49, 51}, 2: {100, 99, 101}, 3: {200, 199, 201}})
	if b := runs.Boots; fmt.Sprintf("%v %.1f %.2f %.1f %g %g", b.Medians, b.Estimate, b.Lo, b.Hi, *runs.Median, *runs.Spread) != "[50 100 200] 100.0 17.87 559.5 100 0.04" {
		t.Errorf("got %+v in %+v", b, runs)
	}
	if runs := overBoots(p, map[int][]float64{1: {50, 49, 51}}); runs.Boots != nil || *runs.Median != 50 {
		t.Errorf("one boot: %+v", runs)
	}
	if runs := overBoots(p, map[int][]float64{1: {50, 49, 51}, 2: {50, 60, 90}}); runs.Boots != nil || runs.Median != nil {
		t.Errorf("a boot whose runs climb: %+v", runs)
	}
}
