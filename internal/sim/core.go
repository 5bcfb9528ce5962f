package sim

import (
	"slices"
	"time"
)

// Job is one request. Its times count from the engine's start.
type Job struct {
	Arrival time.Duration
	// Hashes identify the prompt's whole blocks, each with all that precedes it.
	Hashes                     []uint64
	PromptTokens, OutputTokens int

	// The engine fills in the rest.
	CachedTokens              int
	Admitted, FirstToken, End time.Duration

	computed, generated int
	held                []int32
}

// BlockHashes returns the Hashes of a prompt.
func BlockHashes(tokens []int32, blockSize int) []uint64 {
	const offset, prime = 14695981039346656037, 1099511628211 // FNV-1a, a token at a time
	hashes := make([]uint64, 0, len(tokens)/blockSize)
	h := uint64(offset)
	for i, t := range tokens {
		if h = (h ^ uint64(t)) * prime; (i+1)%blockSize == 0 {
			hashes = append(hashes, h)
		}
	}
	return hashes
}

// totals are the engine's counters since it started.
type totals struct{ queries, hits, prompt, generated, finished int }

// core is the scheduler. A step costs one pass over the weights, a little for
// each running request, and the prompt tokens in it. A request reserves all of
// its blocks when it is admitted, so none is ever preempted.
type core struct {
	Config
	pool             *pool
	now              time.Duration
	waiting, running []*Job
	batch            []*Job // those that get a token when the planned step ends
	totals           totals
}

func newCore(c Config) *core { return &core{Config: c, pool: newPool(c.Blocks)} }

func (c *core) idle() bool { return len(c.waiting)+len(c.running) == 0 }

// plan schedules the next step and moves the core's time to its end.
func (c *core) plan() {
	if len(c.running) == 0 {
		c.now = max(c.now, c.waiting[0].Arrival)
	}
	c.batch = c.batch[:0]
	budget, prefill := c.MaxBatchSize, 0
	for i := 0; budget > 0 && (i < len(c.running) || c.admit()); i++ {
		j := c.running[i]
		n := min(j.PromptTokens-j.computed, budget)
		if n > 0 && c.PrefixCache {
			for b := j.computed / c.BlockSize; b < (j.computed+n)/c.BlockSize; b++ {
				c.pool.publish(j.held[b], j.Hashes[b])
			}
		}
		j.computed, prefill, budget = j.computed+n, prefill+n, budget-max(n, 1)
		if j.computed == j.PromptTokens {
			c.batch = append(c.batch, j)
		}
	}
	seconds := (1+c.BatchCost*float64(len(c.running)-1))/c.DecodeTPS + float64(prefill)/c.PrefillTPS
	c.now += time.Duration(seconds / c.SpeedFactor * float64(time.Second))
}

// admit starts the oldest waiting job, if it has arrived and there is room.
func (c *core) admit() bool {
	if len(c.waiting) == 0 || c.waiting[0].Arrival > c.now || len(c.running) >= c.MaxSeqs {
		return false
	}
	j := c.waiting[0]
	var hits []int32
	if c.PrefixCache {
		hits = c.pool.match(j.Hashes[:(j.PromptTokens-1)/c.BlockSize]) // the last token is always computed
		hits = hits[:len(hits)-len(hits)%max(c.CacheStep/c.BlockSize, 1)]
	}
	stored := j.PromptTokens + j.OutputTokens - 1 // nothing attends to the last output token
	held, ok := c.pool.reserve(hits, (stored+c.BlockSize-1)/c.BlockSize)
	if !ok {
		return false
	}
	j.held, j.Admitted, j.CachedTokens = held, c.now, len(hits)*c.BlockSize
	j.computed = j.CachedTokens
	if c.PrefixCache {
		c.totals.queries += j.PromptTokens
		c.totals.hits += j.CachedTokens
	}
	c.waiting, c.running = c.waiting[1:], append(c.running, j)
	return true
}

// finish ends the planned step: each job in the batch gets one token.
func (c *core) finish() {
	for _, j := range c.batch {
		c.totals.generated++
		if j.generated++; j.generated == 1 {
			j.FirstToken = c.now
			c.totals.prompt += j.PromptTokens
		}
		if j.generated == j.OutputTokens {
			j.End = c.now
			c.totals.finished++
			c.retire(j)
		}
	}
}

func (c *core) retire(j *Job) {
	c.pool.release(j.held)
	j.held = nil
	c.running = without(c.running, j)
}

// abort drops a job whose client has gone.
func (c *core) abort(j *Job) {
	c.waiting, c.batch = without(c.waiting, j), without(c.batch, j)
	c.retire(j)
}

func without(jobs []*Job, j *Job) []*Job {
	if i := slices.Index(jobs, j); i >= 0 {
		return slices.Delete(jobs, i, i+1)
	}
	return jobs
}

// Play serves jobs on a fresh engine, with no clock, and fills in their
// results. They must be in order of arrival, and each must fit the context.
func Play(c Config, jobs []Job) {
	e := newCore(c)
	for i := range jobs {
		e.waiting = append(e.waiting, &jobs[i])
	}
	for !e.idle() {
		e.plan()
		e.finish()
	}
}
