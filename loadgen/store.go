package loadgen

import (
	"encoding/json"
	"io"
	"runtime/debug"
	"unique"

	"github.com/klauspost/compress/flate"

	"github.com/pairsweep/pairsweep/internal/client/memory"
	"github.com/pairsweep/pairsweep/rows"
)

// store holds a point's rows as they come, in any order.
//
// Those of a large point are kept compressed until it ends. Rows are full of pointers: were a million
// of them live, each garbage collection would stall the sender, and the heap would grow to twice their size.
type store struct {
	rows   []rows.Request
	packed chunks
	writer *flate.Writer
	lines  *json.Encoder
}

// chunks is a queue of bytes that lets go of each part once it is read.
type chunks [][]byte

func (c *chunks) Write(p []byte) (int, error) {
	if last := len(*c) - 1; last >= 0 && len(p) <= cap((*c)[last])-len((*c)[last]) {
		(*c)[last] = append((*c)[last], p...)
	} else {
		*c = append(*c, append(make([]byte, 0, 1<<20), p...))
	}
	return len(p), nil
}

func (c *chunks) Read(p []byte) (int, error) {
	if len(*c) == 0 {
		return 0, io.EOF
	}
	n := copy(p, (*c)[0])
	if (*c)[0] = (*c)[0][n:]; len((*c)[0]) == 0 {
		(*c)[0], *c = nil, (*c)[1:]
	}
	return n, nil
}

type placed struct {
	Place int
	Row   *rows.Request
}

func newStore(size int) *store {
	s := &store{}
	if size <= memory.LargePoint {
		s.rows = make([]rows.Request, size)
		return s
	}
	s.writer, _ = flate.NewWriter(&s.packed, flate.BestSpeed) // the level is valid
	s.lines = json.NewEncoder(s.writer)
	return s
}

func (s *store) put(place int, r rows.Request) {
	if s.writer == nil {
		s.rows[place] = r
	} else if err := s.lines.Encode(placed{place, &r}); err != nil {
		panic(err) // a row has only finite numbers, and the buffer takes everything
	}
}

// all returns the first n rows, each of which has been put.
func (s *store) all(n int) []rows.Request {
	if s.writer == nil {
		return s.rows[:n]
	}
	s.writer.Close()
	defer memory.Begin(n)()
	all, lines := make([]rows.Request, n), json.NewDecoder(flate.NewReader(&s.packed))
	counts, times, streams := memory.Shared[int]{}, memory.Shared[float64]{}, memory.Shared[rows.Stream]{}
	for i := range n {
		if i%memory.LargePoint == 0 {
			debug.FreeOSMemory()
		}
		var p placed
		if err := lines.Decode(&p); err != nil {
			panic(err) // it reads what put wrote
		}
		counts.Point(&p.Row.PromptTokens, &p.Row.OutputTokens, &p.Row.CachedTokens, &p.Row.ReasoningTokens)
		times.Point(&p.Row.TTFTMs, &p.Row.ReadLagMs)
		streams.Point(&p.Row.Stream)
		if c := p.Row.Server; c != nil {
			times.Point(&c.Load, &c.Queue, &c.Prompt, &c.Generation, &c.Total)
		}
		for _, text := range []*string{&p.Row.Outcome, &p.Row.Finish, &p.Row.CachedSource} {
			*text = unique.Make(*text).Value()
		}
		all[p.Place] = *p.Row
	}
	return all
}
