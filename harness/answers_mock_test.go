package harness_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"
)

// step is the probability of each token that an engine lists at one step of an answer.
type step map[string]float64

// asking is a question of same_answers, as a mock engine sees it.
type asking struct {
	prompt    string
	fromCache bool
	// serial counts the engine's questions.
	serial int
}

// model gives the tokens of one step. An empty step ends the answer.
type model func(q asking, i int) step

func tokenFor(q asking, i int, rank string) string {
	return fmt.Sprintf(" %s%d", rank, crc32.ChecksumIEEE(fmt.Append(nil, q.prompt, i)))
}

func sound(q asking, i int) step {
	return step{tokenFor(q, i, "first"): 0.6, tokenFor(q, i, "second"): 0.3, tokenFor(q, i, "third"): 0.05}
}

func garbage(q asking, i int) step {
	return step{tokenFor(q, i, "junk"): 0.02, tokenFor(q, i, "more"): 0.01}
}

// answerer is a mock engine that also answers questions, and has a cache for them that obeys cache_salt.
type answerer struct {
	model model
	// textOnly gives no log-probabilities, and noCounts no cached tokens.
	textOnly, noCounts bool
	// plain makes it a server of no known kind.
	plain bool
	// measured, if set, takes all other requests, and its counters are served.
	measured *mock
	// before, if set, may answer a question first.
	before func(w http.ResponseWriter, r *http.Request, body map[string]any) (answered bool)

	mu     sync.Mutex
	cache  map[string]bool
	bodies []map[string]any
}

func (a *answerer) handler() http.Handler {
	measured := cmp.Or(a.measured, &mock{prefill: 20 * time.Millisecond, plain: a.plain})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data := sure(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(data))
		var body map[string]any
		switch {
		case r.URL.Path == "/metrics" && a.measured == nil: // the mock's own page says that its cache is off
			http.NotFound(w, r)
		case json.Unmarshal(data, &body) != nil || body["stream"] != false:
			measured.ServeHTTP(w, r)
		case a.before == nil || !a.before(w, r, body):
			a.answer(w, body)
		}
	})
}

func (a *answerer) answer(w http.ResponseWriter, body map[string]any) {
	type object = map[string]any
	a.mu.Lock()
	defer a.mu.Unlock()
	key := fmt.Sprint(body["cache_salt"], body["prompt"])
	q := asking{prompt: body["prompt"].(string), fromCache: a.cache[key], serial: len(a.bodies)}
	if a.bodies = append(a.bodies, body); a.cache == nil {
		a.cache = map[string]bool{}
	}
	a.cache[key] = true

	tokens, chosen, likeliest := []string{}, []float64{}, []step{}
	for i := 0; i < int(body["max_tokens"].(float64)) && len(a.model(q, i)) > 0; i++ {
		best, logs := "", step{}
		for token, p := range a.model(q, i) {
			if logs[token] = math.Log(p); best == "" || logs[token] > logs[best] {
				best = token
			}
		}
		tokens, chosen, likeliest = append(tokens, best), append(chosen, logs[best]), append(likeliest, logs)
	}
	choice, usage := object{"text": strings.Join(tokens, "")}, object{"prompt_tokens": 100}
	if !a.textOnly && body["logprobs"] != nil {
		choice["logprobs"] = object{"tokens": tokens, "token_logprobs": chosen, "top_logprobs": likeliest}
	}
	if !a.noCounts {
		usage["prompt_tokens_details"] = object{"cached_tokens": map[bool]int{true: 96}[q.fromCache]}
	}
	_ = json.NewEncoder(w).Encode(object{"choices": []object{choice}, "usage": usage})
}
