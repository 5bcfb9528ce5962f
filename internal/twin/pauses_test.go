package twin

import (
	"slices"
	"testing"
	"time"
)

func TestPausesHoldUpEveryRequestAndAreFoundAgain(t *testing.T) {
	var p Player
	pt := &Point{Load: Load{Pauses: Pauses{List: []Pause{{1010 * ms, 2 * time.Second}}, Period: 10 * time.Second}}}
	for i := range 75 {
		pt.Requests = append(pt.Requests, Request{Prompt: 100, Output: 3, Wait: time.Duration(i) * 200 * ms})
	}
	timings := slices.Clone(p.Play(plain(), &pt.Load))
	for _, i := range []int{5, 55} { // it arrives 10 ms before a pause, and its prompt takes 20 ms
		if got := timings[i].First - timings[i].At; got != 2020*ms {
			t.Errorf("request %d waited %v", i, got)
		}
	}
	for _, timing := range timings {
		pt.Measured = append(pt.Measured, Measured{Timing: timing})
	}
	want := []Pause{{time.Second, 2020 * ms}, {11 * time.Second, 2020 * ms}}
	if got := p.FindPauses(plain(), pt); !slices.Equal(got, want) {
		t.Errorf("found %v", got)
	}
	if got := p.FindPauses(plain().Faster(0.01), pt); got != nil {
		t.Errorf("a twin that is as slow explains %v", got)
	}

	pt.Requests = append(pt.Requests, Request{Prompt: 20_000, Output: 3, Wait: 25 * time.Second})
	pt.Measured = append(pt.Measured, Measured{Timing: p.Play(plain(), &pt.Load)[75]})
	if got := p.FindPauses(plain(), pt); !slices.Equal(got, want) {
		t.Errorf("beside a prompt that takes as long as a pause, it found %v", got)
	}
}
