package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pairsweep/pairsweep/internal/workload/words"
)

const (
	textBytes    = 1e9
	textTargetMB = 300
)

// measureText writes a large file of recorded messages, and returns the cost of its report and of loading a slice of it.
func (b bench) measureText(ctx context.Context, asLog bool) (report, slice cost, err error) {
	path := filepath.Join(b.dir, "messages.jsonl")
	self, err := os.Executable()
	if err = cmp.Or(err, writeMessages(path, asLog)); err != nil {
		return report, slice, err
	}
	if report, err = timed(exec.CommandContext(ctx, filepath.Join(b.dir, "pairsweep"), "oracle", path, "--json")); err != nil {
		return report, slice, err
	}
	slice, err = timed(exec.CommandContext(ctx, self, "-load", path))
	return report, slice, err
}

// writeMessages writes conversations of 1 to 15 turns, with questions of 100 words and replies of 200 on average. A log
// has a line for each request, with its history. Otherwise a line is a conversation, and no text but the system prompt comes twice.
func writeMessages(path string, asLog bool) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer f.Close()
	w, rng, list := bufio.NewWriterSize(f, 1<<20), rand.New(rand.NewPCG(1, 1)), words.List()
	say := func(history []byte, role string, mean int) []byte {
		history = fmt.Appendf(history, `,{"role":%q,"content":"`, role)
		for range 1 + rng.IntN(2*mean) {
			history = append(append(history, ' '), list[rng.IntN(len(list))]...)
		}
		return append(history, `"}`...)
	}
	system := say(nil, "system", 100)[1:]
	var history []byte
	for written, second := 0, 1_700_000_000; written < textBytes; {
		history = append(history[:0], system...)
		for left := 1 + rng.IntN(15); left > 0; left-- {
			if history = say(history, "user", 100); asLog {
				n, _ := fmt.Fprintf(w, `{"timestamp":%d,"body":{"messages":[%s]}}`+"\n", second, history)
				written, second = written+n, second+1
			}
			history = say(history, "assistant", 200)
		}
		if !asLog {
			n, _ := fmt.Fprintf(w, `{"messages":[%s]}`+"\n", history)
			written += n
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return nil
}
