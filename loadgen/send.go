package loadgen

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/pairsweep/pairsweep/internal/client/memory"
	"github.com/pairsweep/pairsweep/internal/client/timing"
	"github.com/pairsweep/pairsweep/rows"
)

// lookahead is how many bodies are kept ready. It covers the largest clump of
// simultaneous arrivals in the public traces twice over.
const lookahead = 64

// A request leaves about this much garbage.
const ballastBytes, maxBallastBytes = 48 << 10, 48 << 20

// Plan is one point.
type Plan struct {
	Workload *Workload
	Salt     string
	// Defeated salts each request by itself, so that lengths stay and reuse goes.
	Defeated bool
	// Identify gives each request the id SALT-INDEX, in the header X-Request-Id.
	Identify bool
	// Schedule at QPS gives the send times. No limit of connections or workers delays them.
	Schedule Schedule
	QPS      float64
	// Concurrency, when set, closes the loop instead: that many requests are open at a time.
	Concurrency int
	// Users, when set, plays the workload's conversations instead, until Observe returns false.
	Users *Users
	// EveryToken reads each token as it comes, which costs more and times stalls exactly.
	EveryToken bool
	// Timeout ends a request, counted from its planned time. Zero means no time limit.
	Timeout time.Duration
	// Probe tells a prompt that was cut from one that the tokenizer counts differently.
	Probe rows.Probe
	// Observe, if set, sees each request as it ends, one call at a time.
	// Returning false stops the point and aborts what is open.
	Observe func(rows.Request) bool
	// Begin, if set, is called while the first bodies are being built. It returns
	// when the schedule starts, the zero time for at once, or false to send nothing.
	Begin func() (start time.Time, ok bool)
	// Shards, if above 1, leaves to others every request whose index modulo Shards is not Shard, or every such user.
	Shard, Shards int
}

// Result is what came of a Plan.
type Result struct {
	Started time.Time
	// Requests has a row for everything that was sent, in the schedule's order.
	Requests []rows.Request
	// Errors has the first failure of each outcome, in the engine's words.
	Errors map[string]error
}

// Send runs a point and waits for all of its replies. Ending ctx stops it
// early, and what was open is then recorded as aborted.
func Send(ctx context.Context, target Target, plan Plan) Result {
	s := &sender{Plan: plan, target: target, post: senderOf(target), slots: make(chan struct{}, plan.Concurrency)}
	if s.Shards, s.result.Errors = max(s.Shards, 1), map[string]error{}; plan.Users != nil {
		return sendUsers(ctx, s)
	}
	ctx, stop := context.WithCancel(ctx)
	s.stop, s.rows = stop, newStore(ceilDiv(plan.Workload.Len()-s.Shard, s.Shards))
	ballast := s.settleHeap()
	var encoder sync.WaitGroup
	bodies, primed := make(chan encoded, lookahead), make(chan struct{})
	encoding := ctx
	encoder.Go(func() { s.encode(encoding, bodies, primed) })
	if !s.begin(primed) {
		stop()
	}
	timer := timing.NewAlarm()
	if s.Concurrency == 0 && !s.EveryToken {
		ctx = timing.AllowGathering(ctx)
	}
	sent := 0
	for request := range bodies {
		i := s.Shard + sent*s.Shards
		due, ok := s.await(ctx, timer, i)
		if !ok {
			break
		}
		s.open.Add(1) // not Go, which would cost each request another allocation
		go s.send(ctx, i, due, request)
		runtime.Gosched() // taking the next body wakes the encoder, which would otherwise run before this send
		sent++
	}
	s.open.Wait()
	stop()
	timer.Close()
	encoder.Wait()
	runtime.KeepAlive(ballast)
	s.result.Requests = s.rows.all(sent)
	return s.result
}

type sender struct {
	Plan
	target Target
	post   sendFunc
	stop   context.CancelFunc
	slots  chan struct{} // of a closed loop
	open   sync.WaitGroup

	mu     sync.Mutex
	rows   *store
	result Result
}

// settleHeap does what would otherwise stall the sender during the point. A heap this small
// would be collected several times a second, and the ballast, while it is kept, spaces that out.
func (s *sender) settleHeap() (ballast []byte) {
	s.Workload.PlannedTurn(0) // the first use computes every digest
	garbage := min(s.Workload.Len()*max(ballastBytes, 8*s.Workload.PromptTokensAt(0.5)), maxBallastBytes)
	if memory.Room() > 2*garbage {
		return nil
	}
	ballast = make([]byte, garbage)
	runtime.GC() // allocating the ballast triggers a collection, which must not fall within the point
	return ballast
}

// begin starts the point's clock once all is ready, and reports whether anything is to be sent.
func (s *sender) begin(ready ...<-chan struct{}) (ok bool) {
	if ok = true; s.Begin != nil {
		s.result.Started, ok = s.Begin()
	}
	for _, c := range ready {
		if ok {
			<-c
		}
	}
	if s.result.Started.IsZero() {
		s.result.Started = time.Now()
	}
	return ok
}

// encoded is a request that is ready to send.
type encoded struct {
	body            []byte
	maxOutputTokens int
}

// encode builds the bodies in order, and closes primed once it is as far ahead as it may be.
func (s *sender) encode(ctx context.Context, bodies chan<- encoded, primed chan<- struct{}) {
	defer close(bodies)
	ready := sync.OnceFunc(func() { close(primed) })
	defer ready()
	for i := s.Shard; i < s.Workload.Len(); i += s.Shards {
		if i/s.Shards == lookahead {
			ready()
		}
		prompt := s.Workload.Prompt(s.Salt, i, s.Defeated)
		select {
		case bodies <- encoded{s.target.Encode(prompt), prompt.MaxOutputTokens}:
		case <-ctx.Done():
			return
		}
	}
}

// await blocks until request i is due, and returns that time.
func (s *sender) await(ctx context.Context, timer *timing.Alarm, i int) (due time.Time, ok bool) {
	if s.Concurrency > 0 {
		select {
		case s.slots <- struct{}{}:
		case <-ctx.Done():
		}
		return time.Now(), ctx.Err() == nil
	}
	due = s.result.Started.Add(s.Schedule.At(i, s.QPS))
	return due, timer.Until(ctx, due)
}

func (s *sender) send(ctx context.Context, i int, due time.Time, request encoded) {
	defer s.open.Done()
	row := s.Workload.Planned(i, s.Defeated)
	row.Turn = s.Workload.PlannedTurn(i)
	_, err := s.exchange(ctx, s.Workload.items[i%len(s.Workload.items)], &row, due, request)
	s.record(row, err)
	if s.Concurrency > 0 {
		<-s.slots
	}
}

// exchange sends a request that is due, and completes its row.
func (s *sender) exchange(ctx context.Context, it item, row *rows.Request, due time.Time, request encoded) (_ Reply, err error) {
	limited, cancel := withTimeLimit(ctx, due, s.Timeout)
	defer cancel()
	if s.Identify {
		limited = timing.WithRequestID(limited, timing.RequestID(s.Salt, row.Index))
	}
	lag := time.Since(due)
	reply := s.post(limited, request.body, request.maxOutputTokens)
	lag = max(lag, reply.Sent.Sub(due))

	row.PlannedMs, row.SendLagMs, row.EndMs = millis(due.Sub(s.result.Started)), millis(lag), millis(reply.End.Sub(due))
	if reply.Finish == rows.FinishRepeat && reply.PromptTokens == nil {
		rate := s.Probe.TokensPerWord
		if s.Probe.Recorded != nil {
			rate = s.Probe.Recorded.TokensPerEstimate
		}
		reply.PromptTokens = new(s.Probe.OverheadTokens + int(math.Round(float64(row.PlannedPromptTokens)*rate)))
	}
	reply.fill(row, due)
	row.Outcome, err = s.outcome(limited, it, *row, reply)
	return reply, err
}

// withTimeLimit returns a context that ends timeout after start. A zero timeout sets no limit.
func withTimeLimit(ctx context.Context, start time.Time, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, start.Add(timeout))
}

// outcome adds what only the sender knows: why a reply was ended, and how long its prompt was.
func (s *sender) outcome(limited context.Context, it item, row rows.Request, reply Reply) (string, error) {
	switch ended := limited.Err(); {
	case reply.Outcome == rows.NoConnection && s.Timeout != 0 && errors.Is(ended, context.DeadlineExceeded):
		return rows.Timeout, fmt.Errorf("no complete answer in %s", s.Timeout)
	case reply.Outcome == rows.NoConnection && ended != nil:
		return rows.Aborted, nil //nolint:nilerr // the harness ended it, which is no failure
	case reply.Outcome != rows.OK:
		return reply.Outcome, reply.Err
	case s.Probe.NoCounts && row.TTFTMs != nil:
	case row.PromptTokens == nil || row.OutputTokens == nil || row.TTFTMs == nil:
		return rows.Malformed, errors.New("the reply finished with no token counts")
	case s.Workload.cutShort(s.Probe, it, *row.PromptTokens):
		return rows.CutPrompt, fmt.Errorf("the engine counted %d tokens in a prompt of %d: it cut the prompt", *row.PromptTokens, row.PlannedPromptTokens)
	}
	return rows.OK, nil
}

func (s *sender) record(row rows.Request, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Users != nil { // their number is not known beforehand
		s.result.Requests = append(s.result.Requests, row)
	} else {
		s.rows.put(row.Index/s.Shards, row)
	}
	if err != nil && s.result.Errors[row.Outcome] == nil {
		s.result.Errors[row.Outcome] = err
	}
	if s.Observe != nil && !s.Observe(row) {
		s.stop()
	}
}
