package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestATruncatedColumnIsZeroFromThereOn(t *testing.T) {
	for _, kept := range []int{0, 1, pageItems, pageItems + 7, 5 * pageItems} {
		var c column[int]
		const set = 3 * pageItems
		for i := range set {
			c.set(i, i+1)
		}
		c.truncate(kept)
		c.set(6*pageItems, 1) // which must not bring an old page back
		for i := range 6 * pageItems {
			want := 0
			if i < min(kept, set) {
				want = i + 1
			}
			if got := c.get(i); got != want {
				t.Fatalf("with %d kept, value %d is %d, want %d", kept, i, got, want)
			}
		}
	}
}

func TestAColumnOfZerosTakesNoPages(t *testing.T) {
	var c column[int]
	for i := range 3 * pageItems {
		c.set(i, 0)
	}
	if len(c) > 0 {
		t.Errorf("it has %d pages", len(c))
	}
}

// Dropping a transcript's history moves the turns after it, of whatever kind.
func TestTurnsKeepWhatIsKnownOfThemWhenHistoryIsDropped(t *testing.T) {
	var lines []string
	for turn := range 3 {
		lines = append(lines, "{"+exchanges(0, 0, turn, sameReply)+"}")
	}
	for turn := range 2 {
		lines = append(lines, `{"body":{`+exchanges(1, 0, turn, "")+"}}")
	}
	for turn := range 2 {
		lines = append(lines, fmt.Sprintf(`{"conversation_id":"c","role":"user","content":"ask %d","delay_seconds":7}`, turn),
			`{"conversation_id":"c","role":"assistant","content":"a"}`)
	}
	tr := mustLoad(t, strings.Join(lines, "\n"), Options{})
	var turns []int
	for _, c := range tr.Conversations() {
		turns = append(turns, len(c.Turns))
	}
	if !slices.Equal(turns, []int{3, 2, 2}) {
		t.Fatalf("got %s", shape(tr))
	}
	if think := tr.Conversations()[2].Turns[1].Think; think == nil || *think != 7*time.Second {
		t.Errorf("the think time is %v", think)
	}
}
