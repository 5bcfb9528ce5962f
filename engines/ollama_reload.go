package engines

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pairsweep/pairsweep/engines/internal/host"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/rows"
)

// slowLoad is the load_duration from which a reply that came alone is suspected of a reload.
const slowLoad = time.Second

// servedSpan is the span in which Ollama worked on a request, after its wait for the model.
type servedSpan struct {
	from, to time.Time
	load     time.Duration
}

// reloadWatcher looks for signs that Ollama loaded the model again, which empties its cache.
type reloadWatcher struct {
	sender *Sender
	log    *host.Log
	// loaded is the model as it was first listed, and logged how many loads the log has shown.
	loaded loadedModel
	logged int

	mu    sync.Mutex
	spans []servedSpan
	// lookup is the least load_duration so far. Ollama reads the model's header for each request, on the CPU,
	// which takes up to a few tenths of a second.
	lookup time.Duration
}

func (r *reloadWatcher) saw(reply loadgen.Reply) {
	t := reply.Server
	if t.Load == nil || t.Total == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spans = append(r.spans, servedSpan{reply.End.Add(*t.Load - *t.Total), reply.End, *t.Load})
	r.lookup = min(cmp.Or(r.lookup, *t.Load), *t.Load)
}

func (r *reloadWatcher) check(ctx context.Context) *rows.Fault {
	r.mu.Lock()
	spans, lookup := r.spans, r.lookup
	r.spans = nil
	r.mu.Unlock()

	var detail string
	switch logged := r.log.Count(ollamaLoad); {
	case logged > r.logged:
		detail, r.logged = "Ollama's log shows that it loaded a model again", logged
	case logged == 0: // with no log to go by
		if load := reloadIn(spans, lookup); load > 0 {
			detail = fmt.Sprintf("a request waited %.1f s for Ollama to load the model", load.Seconds())
		}
	}
	switch now, err := ollamaModel(ctx, r.sender, "/api/ps"); {
	case err != nil: // whether it answers at all has been checked
	case now == nil:
		detail = "Ollama has unloaded the model"
	case now.Digest != r.loaded.Digest || now.Context != r.loaded.Context:
		detail = "Ollama now holds the model with another digest or context than at the start"
	}
	if detail == "" {
		return nil
	}
	return &rows.Fault{Kind: rows.FaultReload, Detail: rows.Text(detail)}
}

// reloadIn returns the longest wait that can only have been a reload, or 0. In overload load_duration also holds time
// in the scheduler's queue, but then other requests are being served meanwhile, and during a reload none is.
// The lookups of a burst hold each other up too, even on an idle engine.
func reloadIn(spans []servedSpan, lookup time.Duration) (load time.Duration) {
	for _, suspect := range spans {
		during := suspect.from.Add(-slowLoad / 2)
		busy := func(s servedSpan) bool { return s.from.Before(during) && s.to.After(during) }
		if suspect.load < max(slowLoad, load) || slices.ContainsFunc(spans, busy) {
			continue
		}
		others := -1
		for _, s := range spans {
			if s.came().Before(suspect.came().Add(slowLoad)) && s.from.After(suspect.came()) {
				others++
			}
		}
		if suspect.load >= slowLoad+2*time.Duration(others)*lookup {
			load = suspect.load
		}
	}
	return load
}

func (s servedSpan) came() time.Time { return s.from.Add(-s.load) }
