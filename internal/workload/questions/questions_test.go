package questions

import (
	"strings"
	"testing"
)

func TestPromptsFollowFromTheSaltAndShareNoOpening(t *testing.T) {
	openings := map[string]bool{}
	for _, salt := range []string{"a", "b", "a"} {
		short, long := Prompts(salt, 1), Prompts(salt, 10)
		for i, prompt := range short {
			opening, passage, _ := strings.Cut(prompt, "\n\n")
			openings[opening] = true
			if len(prompt) < 350 || len(prompt) > 430 || len(long[i]) < 3500 || !strings.HasSuffix(long[i], passage) {
				t.Errorf("question %d has %d bytes, and %d at ten passages", i, len(prompt), len(long[i]))
			}
		}
	}
	if len(openings) != 20 {
		t.Errorf("two salts gave %d openings", len(openings))
	}
}
