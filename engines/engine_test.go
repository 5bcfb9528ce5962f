package engines

import (
	"testing"

	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
)

func TestSmoke(t *testing.T) {
	e, err := Boot(t.Context(), prereg.Arm{Engine: "sim", PrefixCache: "on", CapacityTokens: 4096, Slots: 3, Quantization: "fp8"}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Stop(t.Context())
	t.Log(e.ReadBack(), e.Send(t.Context(), e.Encode(loadgen.Prompt{TokenIDs: []int32{1, 2}, MaxOutputTokens: 2})), e.Check(t.Context()))
}
