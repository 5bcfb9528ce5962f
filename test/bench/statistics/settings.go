package main

// The traffic.
var (
	mooncake = shape{
		like: "mooncake_conversation.jsonl", requests: 12_000, block: 512, turns: 1.6, gapS: 200, shared: 512,
		first: 5500, more: 400, answer: 230, spread: 1,
	}
	chat = shape{
		requests: 6000, block: 64, turns: 3.5, gapS: 30, shared: 128, first: 150, more: 50, answer: 90, spread: 0.9,
	}
	agents = shape{
		requests: 3000, block: 128, turns: 25, gapS: 5, shared: 2048, first: 1500, more: 300, answer: 70, spread: 0.8,
	}
	sharedPrefix = shape{requests: 4000, block: 128, turns: 1, shared: 8192, first: 200, answer: 100, spread: 0.6}
	essays       = shape{requests: 3000, block: 64, turns: 1, first: 400, answer: 600, spread: 0.5}
	// These are for tuning alone.
	support = shape{
		requests: 5000, block: 64, turns: 5, gapS: 20, shared: 1024, first: 100, more: 80, answer: 140, spread: 0.7,
	}
	documents = shape{
		requests: 8000, block: 256, turns: 2, gapS: 60, shared: 256, first: 3500, more: 150, answer: 180, spread: 0.9,
	}
	stories = shape{requests: 2500, block: 64, turns: 1, first: 250, answer: 800, spread: 0.6}
	helpers = shape{
		requests: 2500, block: 128, turns: 15, gapS: 8, shared: 1024, first: 2500, more: 400, answer: 100, spread: 0.7,
	}
)

// small and large are vLLM on an RTX 3090, with Qwen2.5 of 1.5B and of 7B.
var (
	small = design{
		parameters: 1.543e9, kvBytes: 28672, attentionFlops: 4 * 28 * 1536, speed: 1,
		chunk: 2048, pool: 600_000, slots: 256, replicas: 1,
	}
	large = design{
		parameters: 7.07e9, kvBytes: 57344, attentionFlops: 4 * 28 * 3584, speed: 1,
		chunk: 2048, pool: 90_000, slots: 256, replicas: 1,
	}
)

// change alters a design.
type change func(*design)

func (d design) with(changes ...change) design {
	for _, c := range changes {
		c(&d)
	}
	return d
}

func speed(times float64) change  { return func(d *design) { d.speed = times } }
func pool(tokens float64) change  { return func(d *design) { d.pool = tokens } }
func chunk(tokens float64) change { return func(d *design) { d.chunk = tokens } }
func replicas(n int) change       { return func(d *design) { d.replicas = n } }
func drafts(n float64) change     { return func(d *design) { d.drafts = n } }
func prefillFirst(d *design)      { d.prefillFirst = true }
func beside(d *design)            { d.beside = true }
func pads(d *design)              { d.pads = true }
func hidesPool(d *design)         { d.hidesPool = true }
func hidesHits(d *design)         { d.hidesHits = true }

func slots(n int, tells bool) change { return func(d *design) { d.slots, d.tellsSlots = n, tells } }
func front(s, tokenS float64) change { return func(d *design) { d.frontS, d.frontTokenS = s, tokenS } }

// The twin has no form for these.

func pauses(s, everyS float64) change { return func(d *design) { d.pauseS, d.pauseEveryS = s, everyS } }
func swings(share, s float64) change  { return func(d *design) { d.swing, d.swingS = share, s } }
func tires(share, s float64) change   { return func(d *design) { d.tires, d.tireS = share, s } }
func scales(most, at int) change      { return func(d *design) { d.replicas, d.scaleAt = most, at } }
func limit(qps, burst float64) change { return func(d *design) { d.limitQPS, d.burst = qps, burst } }

func (d design) misfit() bool { return d.pauseS+d.swing+d.tires+d.limitQPS > 0 || d.scaleAt > 0 }

func capacity(name string, traffic shape, slo string, d design) setting {
	return setting{name: name, traffic: traffic, slo: slo, arms: []design{d}, pointNoise: 0.01}
}

// pair has half the point noise: with 1%, not even an exact twin could read a ratio to 1.5% in six rounds.
func pair(name string, traffic shape, slo string, a, b design) setting {
	return setting{name: name, traffic: traffic, slo: slo, arms: []design{a, b}, pointNoise: 0.005}
}

func inUsers(s setting) setting { s.users = true; return s }
func booted(s setting) setting  { s.booted = true; return s }

// judgedSettings hold the method to its targets. None of its constants may be chosen on them.
func judgedSettings() []setting {
	const tight, usual, loose = "ttft: 4s", "ttft: 8s", "ttft: 30s"
	const chatty, agile = "ttft: 2s, tpot: 50ms", "ttft: 3s, tpot: 80ms"
	pausing, swinging := large.with(pauses(1.5, 40)), small.with(swings(0.05, 170))
	return []setting{
		capacity("Mooncake, tight", mooncake, tight, small),
		capacity("Mooncake", mooncake, usual, small),
		capacity("Mooncake, loose", mooncake, loose, small),
		capacity("Mooncake, 7B in a small pool", mooncake, loose, large),
		capacity("chat", chat, chatty, large),
		capacity("chat, first token only", chat, "ttft: 2s", large),
		inUsers(capacity("users", agents, agile, small)),
		inUsers(capacity("users, on the cache's cliff", agents, agile, small.with(pool(250_000)))),
		capacity("a pool that preempts", essays, "ttft: 5s, tpot: 60ms", large.with(pool(40_000))),
		capacity("a long shared prefix", sharedPrefix, chatty, large),
		capacity("prefill first", mooncake, "ttft: 8s, tpot: 100ms", small.with(prefillFirst, chunk(8192))),
		capacity("four slots", chat, "ttft: 5s", large.with(slots(4, true), chunk(512))),
		capacity("eight slots, untold", mooncake, usual, small.with(slots(8, false))),
		capacity("prefill beside decoding", mooncake, usual, small.with(beside)),
		capacity("padded batches", chat, chatty, large.with(pads)),
		capacity("a slow front end", chat, "ttft: 1s, tpot: 50ms", small.with(front(0.04, 20e-6))),
		capacity("speculation", chat, chatty, large.with(drafts(3))),
		capacity("two replicas", mooncake, usual, small.with(replicas(2))),
		capacity("unknown pool", mooncake, usual, small.with(hidesPool)),
		capacity("unknown pool and hits", chat, chatty, large.with(hidesPool, hidesHits)),
		pair("equal by URL, Mooncake", mooncake, usual, small, small),
		pair("equal by URL, chat", chat, chatty, large, large),
		pair("10% faster by URL", mooncake, usual, small, small.with(speed(1.1))),
		pair("two schedulers by URL", chat, chatty, large, large.with(prefillFirst)),
		booted(pair("equal, booted", mooncake, usual, small, small)),
		booted(pair("a larger pool, booted", mooncake, usual, small, small.with(pool(2_000_000)))),

		capacity("pauses, chat", chat, chatty, pausing),
		capacity("pauses, Mooncake", mooncake, usual, small.with(pauses(4, 60))),
		inUsers(capacity("pauses, users", agents, agile, small.with(pauses(1, 20)))),
		capacity("drift, Mooncake", mooncake, usual, swinging),
		capacity("drift, chat", chat, chatty, large.with(swings(0.08, 250))),
		capacity("drift, as a card heats up", mooncake, usual, small.with(tires(0.08, 120))),
		capacity("an autoscaler, chat", chat, chatty, large.with(scales(3, 16))),
		capacity("an autoscaler, Mooncake", mooncake, usual, small.with(scales(2, 6))),
		capacity("a rate limit, chat", chat, chatty, large.with(limit(3, 20))),
		capacity("a rate limit, Mooncake", mooncake, usual, small.with(limit(0.7, 10))),
		pair("equal by URL, with pauses", chat, chatty, pausing, pausing),
		pair("equal by URL, with drift", mooncake, usual, swinging, swinging),
		pair("a rate limit on one arm", chat, chatty, large, large.with(limit(3.3, 30))),
	}
}

// tuningSettings are those to choose the method's constants on.
func tuningSettings() []setting {
	const patient, brisk = "ttft: 5s", "ttft: 1500ms, tpot: 40ms"
	quick, strong := small.with(speed(1.3), pool(400_000)), large.with(speed(1.5), pool(120_000), chunk(4096))
	pausing := quick.with(pauses(2.5, 50))
	return []setting{
		capacity("documents", documents, patient, quick),
		capacity("support, padded behind a front end", support, brisk, strong.with(pads, front(0.02, 10e-6))),
		capacity("a small pool, prefill first", documents, "ttft: 15s", strong.with(prefillFirst, pool(60_000))),
		inUsers(capacity("helpers", helpers, "ttft: 2s, tpot: 60ms", quick)),
		pair("15% faster by URL", support, brisk, strong, strong.with(speed(1.725))),
		booted(pair("equal, booted", documents, patient, quick, quick)),

		capacity("pauses", support, brisk, strong.with(pauses(0.8, 25))),
		capacity("drift", documents, patient, quick.with(swings(0.06, 210))),
		capacity("drift, as a card heats up", support, brisk, strong.with(tires(0.06, 90))),
		capacity("an autoscaler", support, brisk, strong.with(scales(2, 12))),
		capacity("a rate limit", documents, patient, quick.with(limit(2, 15))),
		pair("equal by URL, with pauses", documents, patient, pausing, pausing),
		capacity("long answers in a tight pool", stories, "ttft: 4s, tpot: 45ms", strong.with(pool(50_000))),
		capacity("support, unknown pool and hits", support, brisk, strong.with(hidesPool, hidesHits)),
		capacity("support, unknown pool", support, brisk, strong.with(hidesPool)),
		capacity("a rate limit with a small burst", support, brisk, strong.with(limit(2.5, 4))),
		capacity("a rate limit near the knee", support, brisk, strong.with(limit(3.1, 25))),
		capacity("an autoscaler of four", support, brisk, strong.with(scales(4, 14))),
		capacity("a rate limit on slow traffic", documents, "ttft: 15s", strong.with(limit(0.4, 12))),
	}
}
