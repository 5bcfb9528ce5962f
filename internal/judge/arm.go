package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/pairsweep/pairsweep/internal/twin"
	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// arm is one arm's engine, traffic and points, in the twin's terms.
type arm struct {
	*Evidence
	armRows
	protocol *prereg.Protocol
	// index is its place among the arms.
	index, lastRound int
	load             load
	slo              twin.SLO
	// line and probe are those of its first boot.
	line  rows.Serveline
	probe rows.Probe
	// script is set once a load of users has needed it, and gaps once a rate has.
	script *users.Script
	gaps   []time.Duration
	// samples holds those that have been made, by their points' numbers.
	samples map[int]sample
	// pauses are those of its long run.
	pauses twin.Pauses
	// counts has the mean tokens that its engine counted in each recorded request that it was sent.
	counts map[outline]float64
	// earlyRounds do not count, because it grew after them, or another arm did.
	earlyRounds int
	grew        bool
	// sent has its points but the hold, whether or not they count.
	sent []*rows.Point
	// foundLimit is nil until that has been sought.
	foundLimit *rateLimit
}

func (e *Evidence) arm(p *prereg.Protocol, run rows.Run, s *sweep, index int) *arm {
	a := &arm{Evidence: e, armRows: s.arms[index], protocol: p, index: index, lastRound: s.last, load: loadOf(p)}
	a.samples, a.slo = map[int]sample{}, twin.SLO{
		TTFT: p.SLO.TTFT, TPOT: p.SLO.TPOT, E2E: p.SLO.E2E, Stall: p.SLO.Stall, Misses: (100 - p.SLO.Percentile) / 100,
	}
	for _, b := range slices.Backward(run.Boots()) {
		if b.Arm == a.name() {
			a.line, a.probe = b.Serveline, b.Probe
			a.probe.OverheadTokens = min(max(a.probe.OverheadTokens, 0), 1<<24)
		}
	}
	for i := range run.Points {
		if pt := &run.Points[i]; pt.Arm == a.name() && pt.Observed.Purpose != rows.PurposeHold {
			a.sent = append(a.sent, pt)
		}
	}
	if a.probe.Recorded != nil && e.traffic != nil {
		a.counts = a.countPrompts()
	}
	return a
}

func (a *arm) name() string { return a.protocol.Arms[a.index].Name }

func (a *arm) samplesOf(points ...*rows.Point) (samples []sample) {
	for _, row := range points {
		if _, made := a.samples[row.Seq]; !made {
			a.samples[row.Seq] = a.sampleOf(row)
		}
		samples = append(samples, a.samples[row.Seq])
	}
	return samples
}

// known is what the arm's engine says of itself.
func (a *arm) known() twin.Known {
	size := func(n *int) int { return min(max(*cmp.Or(n, new(0)), 0), 1<<30) }
	k := twin.Known{
		Slots: size(a.line.Slots), PoolTokens: size(a.line.CapacityTokens),
		Replicas:      min(max(a.line.Servers, 0), twin.MostReplicas),
		HitStepTokens: max(size(a.line.BlockSize), size(a.line.CacheStep)), Speculates: a.line.Speculative,
		IdleTTFT: fromMs(a.probe.IdleMeanTTFTMs),
	}
	var made, accepted int
	for _, pt := range a.fitted() {
		if pt.Speculation != nil && pt.Tokens.Output != nil {
			made, accepted = made+*pt.Tokens.Output, accepted+pt.Speculation.AcceptedTokens
		}
	}
	if made > accepted && accepted > 0 {
		k.Speculates, k.SpeculatedTokens = true, float64(made)/float64(made-accepted)
	}
	return k
}
