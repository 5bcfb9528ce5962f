package engines

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/pairsweep/pairsweep/rows"
)

// logQuiet is how long a log must be silent to count as caught up.
const logQuiet = 100 * time.Millisecond

// runnerLog is what one kind of runner logs about its cache.
type runnerLog struct {
	// prompt matches the line with which it starts on a request, and must be among
	// the dialect's watched lines. No event is logged at a more talkative level, so
	// one such line shows that an event with no line did not happen.
	// Its groups are tokens, and either cached or task.
	prompt *regexp.Regexp
	// reuse, if set, matches later lines with the groups task and cached. Only a
	// task's first is its hit: the others are its progress through the prompt.
	reuse *regexp.Regexp
	// events are the text of each kind's line.
	events map[string]*regexp.Regexp
}

// WatchLog starts counting the cache events in a booted engine's log. Call it
// just before a run, and call stop once, just after it, with all of that run's requests.
// Each waits up to two seconds for the log to catch up.
//
// stop returns a count for every kind of event that this log can show, or nil if
// it can show none. It also gives a request with no cached count the log's, where
// every way of matching the lines with the requests gives the same one.
func (e *Engine) WatchLog() (stop func(requests []rows.Request) map[string]int) {
	var tallies []*tally
	for _, runner := range e.dialect.runners {
		tallies = append(tallies, newTally(runner))
	}
	if e.instance == nil || tallies == nil {
		return func([]rows.Request) map[string]int { return nil }
	}
	e.catchUp()
	untap := e.log.Tap(func(line string) {
		for _, t := range tallies {
			t.read(line)
		}
	})
	return func(requests []rows.Request) map[string]int {
		e.catchUp()
		untap()
		for _, t := range tallies {
			if e.log.Count(t.prompt) > 0 {
				tie(t.prompts, requests)
				return t.counts
			}
		}
		return nil
	}
}

// catchUp waits until the log is silent and, if it shows prompts, has one for each answer so far.
func (e *Engine) catchUp() {
	for deadline := time.Now().Add(logLag); time.Now().Before(deadline); {
		before := e.log.Lines()
		time.Sleep(logQuiet)
		prompts := 0
		for _, runner := range e.dialect.runners {
			prompts += e.log.Count(runner.prompt)
		}
		if e.log.Lines() == before && (prompts == 0 || prompts >= int(e.answered.Load())) {
			return
		}
	}
}

// loggedPrompt is a request as the runner saw it.
type loggedPrompt struct {
	task   string
	tokens int
	cached *int
}

// tally is one window of a runner's log.
type tally struct {
	runnerLog
	counts  map[string]int
	prompts []loggedPrompt
}

func newTally(runner runnerLog) *tally {
	t := &tally{runnerLog: runner, counts: map[string]int{}}
	for kind := range runner.events {
		t.counts[kind] = 0
	}
	return t
}

func (t *tally) read(line string) {
	for kind, event := range t.events {
		if event.MatchString(line) {
			t.counts[kind]++
		}
	}
	if started, ok := parsePrompt(t.prompt, line); ok {
		t.prompts = append(t.prompts, started)
	} else if reused, ok := parsePrompt(t.reuse, line); ok {
		if i := slices.IndexFunc(t.prompts, func(p loggedPrompt) bool { return p.task == reused.task && p.cached == nil }); i >= 0 {
			t.prompts[i].cached = reused.cached
		}
	}
}

func parsePrompt(pattern *regexp.Regexp, line string) (p loggedPrompt, ok bool) {
	if pattern == nil {
		return p, false
	}
	match := pattern.FindStringSubmatch(line)
	for i, value := range match {
		switch n, err := strconv.Atoi(value); {
		case err != nil:
		case pattern.SubexpNames()[i] == "task":
			p.task = value
		case pattern.SubexpNames()[i] == "tokens":
			p.tokens = n
		case pattern.SubexpNames()[i] == "cached":
			p.cached = &n
		}
	}
	return p, match != nil
}

// tie matches a window's prompts, in the log's order, with its requests. No line
// names its request, so only the prompt's length and the order can tell them apart.
func tie(prompts []loggedPrompt, requests []rows.Request) {
	var sent []*rows.Request
	for i := range requests {
		sent = append(sent, &requests[i])
	}
	// The order tells only when every request has one line, and every line a request.
	if len(prompts) != len(sent) || slices.ContainsFunc(sent, func(r *rows.Request) bool { return r.Outcome != rows.OK }) {
		tieByLength(prompts, sent)
		return
	}
	// A runner starts on a prompt between its sending and its first token. Where
	// none of those spans is open, the lines so far are those of the requests so far.
	slices.SortStableFunc(sent, func(a, b *rows.Request) int { return cmp.Compare(a.PlannedMs, b.PlannedMs) })
	from, open := 0, 0.0
	for i, r := range sent {
		open = max(open, r.PlannedMs+*cmp.Or(r.TTFTMs, &r.EndMs))
		if next := i + 1; next == len(sent) || sent[next].PlannedMs > open {
			tieByLength(prompts[from:next], sent[from:next])
			from = next
		}
	}
}

// tieByLength fills in the requests of each length that has enough lines, all with one hit.
func tieByLength(prompts []loggedPrompt, requests []*rows.Request) {
	hits := map[int][]*int{}
	for _, p := range prompts {
		hits[p.tokens] = append(hits[p.tokens], p.cached)
	}
	alike := map[int][]*rows.Request{}
	for _, r := range requests {
		if r.PromptTokens != nil {
			alike[*r.PromptTokens] = append(alike[*r.PromptTokens], r)
		}
	}
	for tokens, group := range alike {
		lines := hits[tokens]
		if len(lines) < len(group) || slices.ContainsFunc(lines, func(hit *int) bool { return hit == nil || *hit != *lines[0] }) {
			continue
		}
		for _, r := range group {
			if r.CachedTokens == nil {
				r.CachedTokens, r.CachedSource = new(*lines[0]), rows.CachedInLog
			}
		}
	}
}
