// Package trace reads request traces in the formats that people publish and
// gives them all one shape: arrival times, lengths and chained block ids.
//
// A block's identity is its whole prefix, so a request is a path in a tree of
// blocks. The reader streams its input into that tree and keeps only the end of
// each path. Memory therefore follows distinct blocks and not references, and a
// trace from a pipe can still be sorted, sampled and walked many times.
//
// Whatever the reader assumes, reorders or leaves out is in the trace's notes.
package trace

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"
)

// Request is one request of a trace.
type Request struct {
	At           time.Duration // since the slice's first request, in whole microseconds
	InputTokens  int
	OutputTokens int
	// Blocks are dense ids from 0 in order of first appearance. They are
	// chained: an equal id means an equal whole prefix. Requests may share them, so they must not be changed.
	Blocks []uint32
}

// Trace is a slice of a trace with every request spelled out.
type Trace struct {
	Requests    []Request
	BlockTokens int // the trace's own block size; 0 with no ids
	HasIDs      bool
	HasTimes    bool
	Format      string
	Notes       []string // the size and unit used, and anything sorted or left out
	// Cautions are those of the notes that doubt the reading.
	Cautions []string
	// TurnsLeftOut counts the turns that Options.MaxTokens took from the slice's conversations.
	TurnsLeftOut int `json:",omitempty"`

	conversations []Conversation // nil if they are to be inferred
	// Only for recorded messages.
	text     *recorded
	tree     *tree
	timeUnit string
	paths    []path
}

// The ways to choose Options.Requests requests.
const (
	SampleFirst         = "first"
	SampleConversations = "conversations"
)

// Options choose a slice and override what the reader would infer.
type Options struct {
	Requests    int    // 0 takes all
	Sample      string // "" means SampleFirst
	Skip        int    // for SampleFirst: leave out this many of the earliest
	Seed        uint64 // for SampleConversations
	MinTurns    int    // for SampleConversations: leave out shorter conversations
	BlockTokens int    // overrides the trace's own block size
	TimeUnit    string // "", "s", "ms", "us", "ns" or "d"
	// MaxTokens, unless 0, ends each conversation of recorded messages before its first turn whose
	// estimated prompt and answer are longer. It does nothing to other traces.
	MaxTokens int
	// Fields gives the file's own name for a field, such as n_in for input_length. A nested key is written with dots.
	Fields map[string]string
	// Method1 reads the trace as the first method did, with a caution where that is wrong.
	Method1 bool
	// FallbackBlockTokens is used when no block size fits the lengths and id
	// counts. Without it such a trace is refused.
	FallbackBlockTokens int
	Stdin               io.Reader    // what "-" reads; nil means os.Stdin
	Progress            func(string) // may be nil
}

func (o Options) check() error {
	_, knownUnit := unitNamed(o.TimeUnit)
	switch {
	case o.Requests < 0:
		return fmt.Errorf("the request count is %d; give a positive number, or 0 for all", o.Requests)
	case o.Skip < 0 || o.Skip > 0 && (o.Requests == 0 || o.Sample == SampleConversations):
		return fmt.Errorf("skipping %d requests needs a positive number, a request count and sampling by %s", o.Skip, SampleFirst)
	case o.MaxTokens < 0:
		return fmt.Errorf("the most tokens in a turn is given as %d; give a positive number, or 0 for no limit", o.MaxTokens)
	case o.BlockTokens < 0 || o.BlockTokens > MaxBlockTokens:
		return fmt.Errorf("the trace's block size is given as %d; give 1 to %d tokens", o.BlockTokens, MaxBlockTokens)
	case o.Sample != "" && o.Sample != SampleFirst && o.Sample != SampleConversations:
		return fmt.Errorf("unknown sampling %q; use %s or %s", o.Sample, SampleFirst, SampleConversations)
	case o.MinTurns < 0 || o.MinTurns > 1 && o.Sample != SampleConversations:
		return fmt.Errorf("a minimum of %d turns needs a positive number and sampling by %s", o.MinTurns, SampleConversations)
	case o.TimeUnit != "" && !knownUnit:
		return fmt.Errorf("unknown time unit %q; use s, ms, us, ns or d", o.TimeUnit)
	case o.Method1 && len(o.Fields) > 0:
		return errors.New("pairsweep-method/1 reads a trace by its usual names only; for workload.fields, seal a copy of the protocol")
	}
	return CheckFields(o.Fields)
}

// IsPath reports whether name is a file or folder, as opposed to standard input
// or a built-in or public trace.
func IsPath(name string) bool {
	return name != "-" && !strings.HasPrefix(name, builtinPrefix) && !strings.HasPrefix(name, publicPrefix)
}

// Load reads a slice of the named trace: a file, a folder of WEKA files, "-",
// "builtin:synthetic" or one of PublicNames. A trace with fewer requests than
// asked for is returned whole, with a note.
func Load(ctx context.Context, name string, o Options) (*Trace, error) {
	return loadKeeping(ctx, name, o, newKeeper(name, o, maxKept))
}

func loadKeeping(ctx context.Context, name string, o Options, k *keeper) (*Trace, error) {
	s, err := read(ctx, name, o, k)
	if err != nil {
		return nil, err
	}
	t, err := s.Trace()
	if err == nil && s.text != nil {
		if t.text, err = k.recorded(ctx, name, o); err == nil {
			t.text.Digest = s.text.digest
		}
	}
	if err != nil {
		return nil, fmt.Errorf("trace %s: %w", name, err)
	}
	return t, nil
}

// Digest is the hex SHA-256 of the slice's content. It does not depend on the
// file's name, format, encoding or spelling of ids.
func (t *Trace) Digest() string {
	if t.text != nil {
		return t.text.Digest
	}
	return digest(t.BlockTokens, slices.Values(t.Requests))
}

// digest hashes varints: the block size, then for each request its time in
// microseconds, its lengths, its block count, and a start and length for each
// stretch of consecutive ids. Seals hold this value, so it must never change.
func digest(blockTokens int, requests iter.Seq[Request]) string {
	h := sha256.New()
	buf := binary.AppendVarint([]byte("pairsweep-trace/1\n"), int64(blockTokens))
	h.Write(buf)
	for r := range requests {
		buf = buf[:0]
		for _, v := range [...]int64{r.At.Microseconds(), int64(r.InputTokens), int64(r.OutputTokens), int64(len(r.Blocks))} {
			buf = binary.AppendVarint(buf, v)
		}
		for ids := r.Blocks; len(ids) > 0; {
			n := 1
			for n < len(ids) && ids[n] == ids[n-1]+1 {
				n++
			}
			buf = binary.AppendVarint(binary.AppendVarint(buf, int64(ids[0])), int64(n))
			ids = ids[n:]
		}
		h.Write(buf)
	}
	return hex.EncodeToString(h.Sum(nil))
}
