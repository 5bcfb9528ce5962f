package report

import (
	"strings"
	"testing"

	"github.com/pairsweep/pairsweep/rows"
)

func TestOnlyAProtocolThatAsksForACheckoutIsToldToMakeOne(t *testing.T) {
	for _, required := range []bool{false, true} {
		text := Gates([]rows.Gate{{ID: "tree", Result: rows.GateUnavailable, Required: required, Mend: "run git init"}})
		if strings.Contains(text, "git init") != required {
			t.Errorf("required is %v:\n%s", required, text)
		}
	}
}
