package judge

import "testing"

// The rows are of one vLLM with a simulated card, against itself. One arm's stored twin pays for an answer's token
// as for a prompt's, and the other's nothing, and both match their points.
func TestTwinsThatDifferOnlyBeyondTheirPointsDoNotMakeEqualArmsDiffer(t *testing.T) {
	readings := read(armsOf(t, zippedRows(t, "paced.zip", "a-a")))
	if r := readings[1].over(readings[0], 0.95); r.Estimate < 1.08 || *r.Lo > 1 {
		t.Errorf("the ratio is %.3f, from %.3f", r.Estimate, *r.Lo)
	}
}
