// Package choice is the one place that says what kind of run a protocol is.
//
// A run is three choices. Each stage has one table that turns a choice into the
// code for it, so a new kind of prompt, load or question is a value here and a
// new file in each stage that it concerns.
package choice

import "github.com/pairsweep/pairsweep/prereg"

// Prompts is where the prompts come from.
type Prompts int

// The sources of prompts.
const (
	TraceBlocks  Prompts = iota // a trace: its block ids, each turned into made-up tokens, or its recorded messages
	SharedPrefix                // questions behind one shared prompt
)

// Load is how the requests are offered.
type Load int

// The kinds of load.
const (
	Rate        Load = iota // on a schedule, whether or not the engine keeps up
	Concurrency             // a fixed number open at a time
	Users                   // who wait for each reply, and then think
)

// Question is what the run asks.
type Question int

// The questions.
const (
	Knees    Question = iota // how much load each arm sustains
	HitRates                 // whether the cache hits as predicted, on a short ladder
	Cells                    // how each arm does with each shape of prompt at each concurrency
)

// Run is the three choices of one run.
type Run struct {
	Prompts  Prompts
	Load     Load
	Question Question
}

// QuestionOf returns what a bench asks.
func QuestionOf(bench string) Question {
	return map[string]Question{prereg.BenchSweep: Knees, prereg.BenchHitRate: HitRates, prereg.BenchSharedPrompt: Cells}[bench]
}

// Of returns a protocol's choices.
func Of(p *prereg.Protocol) Run {
	run := Run{Prompts: TraceBlocks, Load: Rate, Question: QuestionOf(p.Bench)}
	if p.Workload.Load == prereg.LoadUsers {
		run.Load = Users
	}
	if run.Question == Cells {
		if run.Load = Concurrency; !p.Cells.OnTrace() {
			run.Prompts = SharedPrefix
		}
	}
	return run
}
