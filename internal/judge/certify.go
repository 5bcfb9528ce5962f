package judge

import (
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Certify draws the conclusions of a run that has a start and an end. gaps
// holds, by rule, why its reading is an instrument gap. The certificate has codes, and no sentences yet.
func Certify(p *prereg.Protocol, gaps map[string]string, run rows.Run) rows.Certificate {
	c := provenance(p, run)
	standing := run.Standing()
	c.Workload, c.Gates = run.Workload(), gates(run)
	c.GPUChecked = p.Gates.GPU != nil && slices.ContainsFunc(c.Gates, func(g rows.Gate) bool { return g.ID == "card" && g.Result == rows.GatePass })
	c.Boots, c.PlannedBoots = len(standing.Boots()), len(p.Arms)*p.Sweep.Pairs
	c.Points, c.SupersededPoints = len(standing.Points), len(run.Points)-len(standing.Points)
	c.PairsRedone, c.Retries = pairsRedone(run), retries(run)

	c.Reconciliation = rows.Agrees
	for i := range p.Arms {
		arm := summarise(p, i, standing)
		c.Arms, c.VoidPoints = append(c.Arms, arm), c.VoidPoints+arm.VoidPoints
		if gravity(arm.Cache.Reconciliation) > gravity(c.Reconciliation) {
			c.Reconciliation = arm.Cache.Reconciliation
		}
	}
	f := facts{protocol: p, run: run, standing: standing, gaps: gaps, certificate: &c}
	c.Flags = commonFlags(f)
	if p.Method != version.Method1 {
		concludeTraffic(f)
	}
	concludeAnswers(f)
	questionOf(p).conclude(f)
	concludeCards(f)
	c.DoesNotProveCodes, c.Writeup = caveats(f), writeup(p.Writeup, &c)
	return c
}

func retries(run rows.Run) (n int) {
	for _, b := range run.Boots() {
		n += b.Retries.Total()
	}
	for i := range run.Points {
		n += run.Points[i].Observed.Retries.Total()
	}
	return n
}

func provenance(p *prereg.Protocol, run rows.Run) rows.Certificate {
	starts := run.Starts()
	first, last := starts[0], starts[len(starts)-1]
	c := rows.Certificate{
		Format: rows.Format, Method: p.Method, Bench: p.Bench, Name: p.Name, Claim: p.Claim,
		Exploratory: first.SealSHA256 == nil, ProtocolSHA256: first.ProtocolSHA256, SealSHA256: first.SealSHA256,
		Resumes: len(starts) - 1, Attempts: append([]rows.Attempt{}, last.Attempts...),
		StartedUTC: run.Events[0].UTC, GeneratedUTC: run.Events[len(run.Events)-1].UTC, Hours: worked(run).Hours(),
		GitRev: first.GitRev, GitDirty: first.GitDirty, RunID: first.RunID, HostKind: first.HostKind, Processor: first.Processor,
		ToolVersion: first.ToolVersion, ProvenanceSchema: rows.ProvenanceSchema,
	}
	c.Rehearsal = first.Rehearsal || slices.ContainsFunc(run.Boots(), func(b rows.Boot) bool { return b.Serveline.Simulated })
	if c.Rehearsal {
		c.Label = rows.Rehearsal
	}
	if p.PricePerHourUSD != nil {
		c.CostUSD = new(c.Hours * *p.PricePerHourUSD)
	}
	switch end := run.End(); end.How {
	case rows.Finished:
	case rows.Refused:
		c.Refused, c.EndCode = &end.Reason, end.Code
	default:
		c.Halted, c.EndCode = &end.Reason, end.Code
	}
	return c
}

// worked is the time from each start to the last thing that it recorded.
func worked(run rows.Run) time.Duration {
	var total time.Duration
	for i, e := range run.Events[1:] {
		before := run.Events[i]
		until := e.UTC
		if e.Start != nil { // the machine was off, or at other work, until this resume
			until = before.UTC
			if e.AfterPoint > before.AfterPoint && e.AfterPoint <= len(run.Points) {
				last := run.Points[e.AfterPoint-1]
				until = last.StartedUTC.Add(time.Duration(last.DurationS * float64(time.Second)))
			}
		}
		total += until.Sub(before.UTC)
	}
	return total
}

// gates gives one reading of each gate for each arm: its last or, if it did not
// pass in the last start, the first of those. Every reading is in the events.
func gates(run rows.Run) []rows.Gate {
	list := []rows.Gate{}
	settled := map[int]bool{}
	for _, e := range run.Events {
		if e.Start != nil {
			clear(settled)
		}
		g := e.Gate
		if g == nil {
			continue
		}
		i := slices.IndexFunc(list, func(old rows.Gate) bool { return old.ID == g.ID && old.Arm == g.Arm })
		if i < 0 {
			i, list = len(list), append(list, *g)
		}
		if !settled[i] || g.Blocks() {
			list[i], settled[i] = *g, g.Result != rows.GatePass
		}
	}
	return list
}
