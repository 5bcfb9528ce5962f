package source

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pairsweep/pairsweep/prereg"
)

// The pages are whole, from llm-d-router 1.0.0 behind Envoy 1.40 and from two vLLM 0.33 servers on the paced card.
// Each router had just started, and all but one were then sent ten chats of five turns, one request at a time.
func TestPagesOfARealEndpointPicker(t *testing.T) {
	archive, err := zip.OpenReader("testdata/llm-d-router-1.0.0.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	for setup, c := range map[string]struct {
		tokenizer, want, says string
		publishers            int
	}{
		"precise": {"vllm", "agrees: 14128 of 21386, 14128 and 14128 of 21386", "Matched by construction", 2},
		// Its subscribers dial a port on which no server publishes.
		"wrong-port": {"vllm", "server higher: 0 of 21394, 11456 and 11456 of 21394", "subscribers", 0},
		// It started after both servers had cached the template's first block, and was sent a short run.
		"late-start": {
			"vllm", "server higher: 8048 of 26407, 11360 and 11360 of 26407", "before the router started", 2,
		},
		// The router's defaults. Before its first request it prints none of the totals.
		"approximate": {"estimate", "no verdict: 21760 of 33681, 14112 and 14112 of 21384", "four bytes", 0},
	} {
		pages := func(when string) (paths []string) {
			for _, endpoint := range []string{"router", "server1", "server2"} {
				paths = append(paths, filepath.Join(dir, setup, endpoint+"-"+when+".txt"))
			}
			return paths
		}
		result := compare(t, Inputs{
			Fleet:  prereg.Fleet{Tokenizer: c.tokenizer, BlockSize: 16},
			Before: pages("before"), After: pages("after"), Sent: 50, Query: Query{Window: 1},
		})
		f, publishers := result.Fleet, 0
		got := fmt.Sprintf("%s: %d of %d, %d and %d of %d", f.Verdict, *f.Predicted.CachedTokens,
			*f.Predicted.TotalTokens, *f.Delivered.CachedTokens, *f.Server.CachedTokens, *f.Server.TotalTokens)
		for _, index := range result.Index {
			publishers += *index.Publishers
		}
		said := fmt.Sprint(f.Notes, f.Leads)
		if got != c.want || publishers != c.publishers || !strings.Contains(said, c.says) {
			t.Errorf("%s: %s, with events from %d servers: %s", setup, got, publishers, said)
		}
	}
}
