package engines

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pairsweep/pairsweep/engines/internal/wire"
	"github.com/pairsweep/pairsweep/internal/retry"
	"github.com/pairsweep/pairsweep/rows"
)

// exitGrace is how long after an engine stops answering its exit may be seen.
const exitGrace = 2 * time.Second

// Check says what has gone wrong with the engine since the last Check. It is nil
// while the engine is alive, and when ctx ends first. It takes bounded time, and
// a fault's detail quotes nothing that the engine wrote.
//
// An engine that hangs with its health route at 200 passes: its requests time out.
func (e *Engine) Check(ctx context.Context) *rows.Fault {
	e.checking.Lock()
	defer e.checking.Unlock()
	var found *rows.Fault
	_ = retry.Do(ctx, retry.Check, func(ctx context.Context) (bool, error) { // found has the result
		if found = e.runtimeFault(ctx); found == nil {
			return false, nil
		}
		return found.Kind == rows.FaultRuntimeOff, errors.New(string(found.Detail))
	})
	if found == nil {
		found = e.healthFault(ctx)
	}
	if found == nil {
		found = e.restartFault(ctx)
	}
	if found == nil && e.watcher.check != nil {
		found = e.watcher.check(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return found
}

func (e *Engine) runtimeFault(ctx context.Context) *rows.Fault {
	if e.instance == nil {
		return nil
	}
	return e.instance.Fault(ctx)
}

func (e *Engine) healthFault(ctx context.Context) *rows.Fault {
	route := e.dialect.health
	if e.client.Layout.OnlyAPI {
		route = "/v1/models"
	}
	err := e.client.Get(ctx, route, nil)
	kind, detail := rows.FaultCrash, rows.Text("the engine refuses or drops connections")
	switch status := wire.Status(err); {
	case err == nil, status != 0 && (status < 500 || status == http.StatusNotImplemented): // a gateway may lack the route
		return nil
	case wire.ClientLimited(err):
		return &rows.Fault{Kind: rows.FaultClient, Detail: "this machine is out of open files or ports"}
	case status != 0:
		detail = rows.Text(fmt.Sprintf("the engine answers %s with status %d", route, status))
		if retry.Busy(status) { // a gateway's 502 says that the engine is gone
			kind = rows.FaultUnavailable
		}
	case errors.Is(err, context.DeadlineExceeded):
		detail = rows.Text(fmt.Sprintf("the engine did not answer %s within %s", route, wire.AskTimeout))
	}
	if e.awaitExit(ctx) {
		if found := e.runtimeFault(ctx); found != nil {
			return found
		}
	}
	return &rows.Fault{Kind: kind, Detail: detail}
}

// awaitExit reports whether a booted engine that has just failed is exiting, which says more than its failure.
func (e *Engine) awaitExit(ctx context.Context) bool {
	if e.instance == nil {
		return false
	}
	select {
	case <-e.Gone():
		return true
	case <-ctx.Done():
	case <-time.After(exitGrace):
	}
	return false
}

// restartFault compares the counters with those of the last Check. With several API
// servers vLLM prints no start time, but its totals still fall back to zero.
func (e *Engine) restartFault(ctx context.Context) *rows.Fault {
	now, _ := e.Counters(ctx) // a scrape that fails shows no restart, and the next one will
	if now == nil {
		return nil
	}
	before := e.checked
	if e.checked = now; before == nil {
		return nil
	}
	if sign := restartBetween(before, now); sign != "" {
		return &rows.Fault{Kind: rows.FaultRestart, Detail: sign}
	}
	return nil
}

// restartBetween returns what shows that two readings are not of one process, or "".
func restartBetween(before, now *rows.Counters) rows.Text {
	less := func(a, b *float64) bool { return a != nil && b != nil && *a < *b }
	switch {
	case less(now.ProcessStartUnix, before.ProcessStartUnix), less(before.ProcessStartUnix, now.ProcessStartUnix):
		return "the engine's start time changed"
	case less(now.PromptTokens, before.PromptTokens), less(now.OutputTokens, before.OutputTokens), less(now.QueriesTokens, before.QueriesTokens):
		return "the engine's token totals went down"
	}
	return ""
}
