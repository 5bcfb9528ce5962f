package oracle

import (
	"fmt"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pairsweep/pairsweep/internal/plain"
)

const unknown = "unknown"

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func count(n *int) string {
	if n == nil {
		return unknown
	}
	return grouped(*n)
}

func decimal(v *float64, places int) string {
	if v == nil {
		return unknown
	}
	return fmt.Sprintf("%.*f", places, *v)
}

func percent(rate *float64) string {
	if rate == nil {
		return unknown
	}
	return fmt.Sprintf("%.2f%%", 100**rate)
}

// A page gathers Markdown. Its callers escape any text that is not their own.
type page struct{ strings.Builder }

func (p *page) paragraph(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

func (p *page) table(title string, header ...string) {
	fmt.Fprintf(p, "\n## %s\n\n", title)
	p.row(header...)
	p.WriteString(strings.Repeat("|---", len(header)) + "|\n")
}

func (p *page) row(cells ...string) { fmt.Fprintf(p, "| %s |\n", strings.Join(cells, " | ")) }

func (p *page) list(items []string) {
	p.WriteString("\n")
	for _, item := range items {
		fmt.Fprintf(p, "- %s\n", plain.Markdown(item))
	}
}

// Markdown renders the report for people.
func (r *Report) Markdown() string {
	p := &page{}
	fmt.Fprintf(p, "**%s**\n", r.Headline)
	p.paragraph("Fleet report `%s` for %s (%s format; slice SHA-256 `%s`).", r.ID, plain.Markdown(r.Trace), r.TraceFormat, r.TraceSHA256)
	p.table("Reuse", "Figure", "Value")
	p.row("Requests", grouped(r.Requests))
	if r.Ceiling == nil {
		p.row("Reuse and hit rates", unknown)
	} else {
		r.writeReuse(p)
		r.writeCapacities(p)
	}
	if a := r.Arrivals; a != nil {
		p.table("Arrivals", "Figure", "Value")
		p.row("Span, seconds", decimal(&a.SpanS, 3))
		p.row("Mean requests a second", decimal(a.MeanQPS, 4))
		p.row("Peak requests a second, over any 60 s", decimal(a.PeakQPS, 2))
		p.row("Peak / mean", decimal(a.PeakToMean, 3))
	}
	r.writeGPUHours(p)
	p.paragraph("## How the trace was read")
	p.list(r.Notes)
	p.paragraph("## What this does not prove")
	p.list(r.DoesNotProve)
	return p.String()
}

func (r *Report) writeReuse(p *page) {
	p.row("Block references", count(r.BlockReferences))
	p.row("Distinct blocks", count(r.DistinctBlocks))
	p.row("Tokens a block, served whole", count(r.BlockTokens))
	p.row("Capacity", fmt.Sprintf("%s blocks (%s tokens)", count(r.CapacityBlocks), grouped(r.CapacityTokens)))
	p.row("Working set / capacity", decimal(r.WorkingSetRatio, 3))
	p.row("Cold-miss floor", decimal(r.ColdMissFloor, 4))
	p.row("Ceiling: the highest achievable hit rate", decimal(r.Ceiling, 6))
	p.row("LRU hit rate, GPU only", decimal(r.LRUHitRate, 6))
	if r.LRUShare != nil {
		p.row("Its share of the ceiling", decimal(r.LRUShare, 5))
	}
	p.row("Offload headroom with an unbounded host tier, points", decimal(r.HeadroomPP, 2))
	if t := r.HostTier; t != nil {
		p.table(fmt.Sprintf("A host tier of %s tokens", grouped(t.HostTokens)), "The tier", "Hit rate", "Points over GPU only")
		p.row("takes what the GPU evicts", decimal(&t.HitRate, 6), decimal(&t.HeadroomPP, 2))
		p.row("also mirrors the GPU's blocks", decimal(&t.MirroredHitRate, 6), decimal(new(100*(t.MirroredHitRate-*r.LRUHitRate)), 2))
	}
	p.table("Policies at this capacity", "Policy", "Hit rate", "Note")
	for _, policy := range r.Policies {
		p.row(policy.Policy, decimal(policy.HitRate, 6), policy.Note)
	}
}

func (r *Report) writeCapacities(p *page) {
	p.table("LRU by capacity", "Capacity, tokens", "Hit rate")
	for _, point := range r.LRUCurve {
		p.row(grouped(point.CapacityTokens), decimal(&point.HitRate, 4))
	}
	if r.CapacityFor == nil {
		return
	}
	p.table("Capacity needed", "Share of the ceiling", "Smallest LRU cache, tokens")
	for _, reach := range r.CapacityFor {
		p.row(fmt.Sprintf("%.0f%%", 100*reach.Share), grouped(reach.CapacityTokens))
	}
}

func (r *Report) writeGPUHours(p *page) {
	c := r.GPUHours.Conversion
	if c == nil {
		p.paragraph("## GPU-hours")
		p.paragraph("**Conversion to GPU-hours is refused.** It needs %s. To measure one:", r.GPUHours.Missing)
		p.paragraph("    %s", plain.Line(r.GPUHours.Command))
		p.paragraph("Then add `--certificate DIR` to this command, with the request count and block size of that run.")
		return
	}
	p.table("GPU-hours", "Figure", "Estimate", fmt.Sprintf("%.4g%% interval", 100*c.Confidence))
	row := func(name string, v Interval, places int) {
		p.row(name, decimal(&v.Estimate, places), decimal(&v.Lo, places)+" to "+decimal(&v.Hi, places))
	}
	row("Knee ratio of run "+plain.Markdown(c.RunID), c.KneeRatio, 3)
	p.row("GPU-hours without reuse, as given", fmt.Sprintf("%.10g", c.BaselineHours), "")
	row("GPU-hours with reuse, at equal load", c.CachedHours, 2)
	row("GPU-hours saved", c.SavedHours, 2)
	p.paragraph("Assumption: %s", c.Assumption)
	p.list(c.Caveats)
}
