package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pairsweep/pairsweep/rows"
)

// measure is one figure by which arms are set side by side.
type measure struct {
	name, unit string
	of         func(rows.Point) *float64
	// burden turns the figure into one that is worse when higher, and whose ratios mean something
	// even near zero. It is nil for a figure that is never named as a lead.
	burden func(float64) float64
	// waiting marks a figure that mostly follows from the others.
	waiting bool
}

func measures() []measure {
	plus := func(floor float64) func(float64) float64 { return func(v float64) float64 { return v + floor } }
	return []measure{
		{name: "completed", unit: "requests/s", of: completedRate},
		{"queue", "ms", queueOf, plus(1), true},
		{"prefill", "ms", prefillOf, plus(1), false},
		{"TTFT p50", "ms", func(p rows.Point) *float64 { return p.TTFTMs.P50 }, plus(1), true},
		{name: "TTFT p95", unit: "ms", of: func(p rows.Point) *float64 { return p.TTFTMs.P95 }},
		{"time per token p50", "ms", func(p rows.Point) *float64 { return p.TPOTMs.P50 }, plus(0.1), false},
		{"stall p99", "ms", func(p rows.Point) *float64 { return stallOf(p).P99 }, plus(10), true},
		{"hit rate", "%", hitPercent, func(v float64) float64 { return 102 - v }, false}, // what is left to compute
		{"preemptions", "in 100 requests", preemptions, plus(20), false},
		{name: "power", unit: "W", of: meanPower},
	}
}

// queueOf and prefillOf are the engine's own means, or its servers'.
func queueOf(p rows.Point) *float64 {
	if p.QueueMs == nil && p.Fleet != nil {
		return p.Fleet.MeanQueueMs
	}
	return p.QueueMs
}

func prefillOf(p rows.Point) *float64 {
	if p.PrefillMs == nil && p.Fleet != nil {
		return p.Fleet.MeanPrefillMs
	}
	return p.PrefillMs
}

func hitPercent(p rows.Point) *float64 {
	if share := hitRateOf(p); share != nil {
		return new(100 * *share)
	}
	return nil
}

func preemptions(p rows.Point) *float64 {
	before, after := p.Observed.Before, p.Observed.After
	if before == nil || after == nil || before.Preemptions == nil || after.Preemptions == nil || *after.Preemptions < *before.Preemptions {
		return nil
	}
	return new(100 * (*after.Preemptions - *before.Preemptions) / float64(p.Sent))
}

func meanPower(p rows.Point) *float64 {
	if p.Observed.Board == nil {
		return nil
	}
	return p.Observed.Board.MeanPowerW
}

// contrast is one measure of two arms.
type contrast struct {
	measure
	slow, fast float64
}

func (c contrast) size() float64 { return c.burden(c.slow) / c.burden(c.fast) }

func (c contrast) String() string {
	if c.unit == "%" {
		return fmt.Sprintf("%s (%.1f%% against %.1f%%)", c.name, c.slow, c.fast)
	}
	return fmt.Sprintf("%s (%s against %s %s)", c.name, figure(&c.slow), figure(&c.fast), c.unit)
}

// behind returns the measures of one kind in which slow is at least a tenth behind fast, the furthest first.
func behind(slow, fast *reading, waiting bool) (list []contrast) {
	for _, m := range measures() {
		a, b := slow.value(m.of), fast.value(m.of)
		if m.burden == nil || m.waiting != waiting || a == nil || b == nil {
			continue
		}
		if c := (contrast{m, *a, *b}); c.size() >= 1.1 {
			list = append(list, c)
		}
	}
	slices.SortStableFunc(list, func(a, b contrast) int { return cmp.Compare(b.size(), a.size()) })
	return list
}
