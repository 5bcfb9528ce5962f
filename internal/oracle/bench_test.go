package oracle

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pairsweep/pairsweep/internal/trace"
)

// repeated writes the Mooncake conversation trace copies times over, with fresh
// ids and later times in each copy, and returns the file and its size.
func repeated(b *testing.B, copies int) (string, int64) {
	b.Helper()
	t, err := trace.Load(b.Context(), filepath.Join(os.Getenv("PAIRSWEEP_TRACES"), "mooncake_conversation.jsonl"), trace.Options{})
	if err != nil {
		b.Skipf("set PAIRSWEEP_TRACES to a folder that holds the trace: %v", err)
	}
	f, err := os.Create(filepath.Join(b.TempDir(), "repeated.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w := bufio.NewWriter(f)
	var ids []byte
	for n := range int64(copies) {
		for _, r := range t.Requests {
			ids = ids[:0]
			for _, id := range r.Blocks {
				ids = strconv.AppendInt(append(ids, ", "...), int64(id)+n*200_000, 10)
			}
			fmt.Fprintf(w, `{"timestamp": %d, "input_length": %d, "output_length": %d, "hash_ids": [%s]}`+"\n",
				r.At.Milliseconds()+n*3_600_000, r.InputTokens, r.OutputTokens, ids[2:])
		}
	}
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
	size, _ := f.Seek(0, io.SeekCurrent)
	return f.Name(), size
}

// BenchmarkOracle times whole jobs, parsing included. At 40 copies the targets
// are 1.5 s for a policy and 4 s for the report, and at 400 copies 13 times that.
// The larger input takes 1.7 GB of disk; -short leaves it out.
func BenchmarkOracle(b *testing.B) {
	for _, copies := range []int{40, 400} {
		b.Run(fmt.Sprintf("x%d", copies), func(b *testing.B) {
			if copies > 40 && testing.Short() {
				b.Skip("-short")
			}
			path, size := repeated(b, copies)
			for _, job := range append(policies(), "report") {
				b.Run(job, func(b *testing.B) {
					b.SetBytes(size)
					b.ReportAllocs()
					for b.Loop() {
						s, err := trace.Read(b.Context(), path, trace.Options{})
						if err != nil {
							b.Fatal(err)
						}
						if job == "report" {
							report(b, s, Settings{CapacityTokens: 4096 * 512})
						} else if err := replay(b, s, fmt.Sprintf(`{"block_size": 512, "cache_capacity_blocks": 4096, "policy": %q}`, job)).WriteJSON(io.Discard); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
