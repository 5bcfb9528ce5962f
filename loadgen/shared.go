package loadgen

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/trace"
	"github.com/pairsweep/pairsweep/internal/words"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// maxPrefixBytes bounds a shared prompt's file. A million tokens of prose fit.
const maxPrefixBytes = 8 << 20

// Prefix is the shared prompt of a bench: the user's text, or words to be generated.
type Prefix struct {
	text                   string
	tokens, questionTokens int
}

// ReadPrefix returns the shared prompt that cells describe.
func ReadPrefix(cells prereg.Cells) (*Prefix, error) {
	p := &Prefix{tokens: cells.PrefixTokens, questionTokens: cells.QuestionTokens}
	if cells.PrefixFile == "" {
		return p, nil
	}
	var err error
	if p.text, err = readText(cells.PrefixFile); err != nil {
		return nil, fault.BadInput.Errorf("cannot use %s as the shared prompt: %w", cells.PrefixFile, err)
	}
	const bytesPerToken = 3 // on the safe side, until an engine has counted it
	p.tokens = ceilDiv(len(p.text), bytesPerToken)
	return p, nil
}

// readText gives the same text however an editor saved it: in UTF-8, with LF, and with no blank end.
func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer f.Close()
	decoded, err := trace.DecodeText(f)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(decoded, maxPrefixBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxPrefixBytes:
		return "", fmt.Errorf("it is over %d MiB, the limit", maxPrefixBytes>>20)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("it is not UTF-8 or UTF-16 text; save it as UTF-8")
	}
	text := strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff")), " \t\n")
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// Digest identifies the shared prompt, as a slice's digest does a trace.
func (p *Prefix) Digest() string {
	sum := sha256.Sum256([]byte(cmp.Or(p.text, fmt.Sprintf("\x00generated %d", p.tokens))))
	return hex.EncodeToString(sum[:])
}

// Generated reports whether the prompt is made of the bridge's words, so that its length is known beforehand.
func (p *Prefix) Generated() bool { return p.text == "" }

// shared is how a workload of questions behind one prompt makes its requests.
type shared struct {
	Prefix
	// salt makes the generated prompt and the question that is repeated.
	salt string
	// repeat sends that question, in place of new ones.
	repeat bool
}

// Workload returns one request: the shared prompt and its standing question, as text.
func (p *Prefix) Workload(spec prereg.Workload, salt string) *Workload {
	spec.Repeats = 1
	w := &Workload{spec: spec, words: words.List(), shared: &shared{Prefix: *p, salt: salt}}
	return w.Questions(1, true)
}

// Questions returns n requests behind w's shared prompt. With repeat set each
// asks the standing question, and otherwise one that depends on the point's salt.
func (w *Workload) Questions(n int, repeat bool) *Workload {
	c, s := *w, *w.shared
	it := item{prompt: s.tokens + s.questionTokens, output: w.spec.MaxOutputTokens, reusable: s.tokens}
	if s.repeat = repeat; repeat {
		it.reusable = it.prompt
	}
	c.shared, c.items = &s, slices.Repeat([]item{it}, n)
	return &c
}

// CountedAs returns w with the length of a user's shared prompt as an engine counted it.
func (w *Workload) CountedAs(probe rows.Probe) *Workload {
	if w.shared == nil || w.shared.Generated() || probe.Prefix == nil || probe.Prefix.Tokens == nil {
		return w
	}
	c, s := *w, *w.shared
	s.tokens = max(int(float64(*probe.Prefix.Tokens-probe.OverheadTokens)/probe.TokensPerWord), 1)
	c.shared = &s
	return c.Questions(len(w.items), s.repeat)
}

// Opening returns the one-token request that puts the shared prompt and its standing question in the cache.
func (w *Workload) Opening() Prompt {
	p := w.Questions(1, true).Prompt("", 0, false)
	p.MaxOutputTokens = 1
	return p
}

func (w *Workload) prefixText() string {
	if s := w.shared; s.Generated() {
		return w.filler(s.salt, s.tokens, 0).Text
	}
	return w.shared.text
}

func (w *Workload) sharedPrompt(salt string, i int) Prompt {
	if w.shared.repeat {
		salt, i = w.shared.salt, 0
	}
	p := w.render(blockWords(nil, newKey(salt, 1), uint32(i), w.shared.questionTokens), w.spec.MaxOutputTokens)
	p.Text = w.prefixText() + p.Text
	return p
}

// sharedHits predicts the hits behind a prompt that is cached: whole steps, short of the last token.
func (w *Workload) sharedHits(stepTokens int) []int {
	it := w.items[0]
	return slices.Repeat([]int{min(it.reusable, it.prompt-1) / stepTokens * stepTokens}, w.Len())
}
