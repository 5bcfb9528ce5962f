package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// bootTime is what the harness itself assumes for starting and removing a real engine.
const bootTime = 2 * time.Minute

// side is one method's part in a row.
type side struct {
	tally
	pairs int
	// time is a sweep's mean, with its boots and probes.
	time time.Duration
}

// runMethod sweeps a setting by a method. The second gets a pilot for every few sweeps, unless the setting has none.
func (b *bench) runMethod(ctx context.Context, w *world, s setting, method string, pairs, sweeps int, seed uint64) (side, error) {
	// The sweeps of one pilot share their schedules, and so the luck of those. A wrong one leaves most to that luck.
	sweepsForAPilot := 20
	if s.wrongPilot {
		sweepsForAPilot = 4
	}
	truth, boot := w.truth(method), bootTime
	if s.byURL {
		boot = 0
	}
	withPilot := method != version.Method1 && !s.noPilot
	protocols, errs := make([]prereg.Protocol, (sweeps+sweepsForAPilot-1)/sweepsForAPilot), make([]error, sweeps)
	inParallel(len(protocols), func(i int) {
		doc, err := w.protocol(s, method, pairs, seed+uint64(i))
		if errs[i] = err; err == nil && withPilot {
			protocols[i], errs[i] = w.typical(ctx, doc, s, boot)
		} else if err == nil {
			protocols[i] = doc.Protocol
		}
	})
	if err := errors.Join(errs...); err != nil {
		return side{}, err
	}
	t := measure(sweeps, truth.ratio, w.lastingKnees(), func(i int) (rows.Certificate, float64) {
		p := protocols[i/sweepsForAPilot]
		if p.Sweep.Typical == nil { // nothing ties the sweeps to the same schedules
			p.Seed = seed + uint64(i)
		}
		if !withPilot {
			startNear(&p, truth.kneeA, rand.New(rand.NewPCG(p.Seed, 4)))
		}
		return w.sweep(p, s.noise, nil, seed+uint64(i))
	})
	probes := warmup(w.rig.Workload, w.engines[0])
	overhead := time.Duration(2*pairs) * (boot + probes)
	if s.byURL && method != version.Method1 { // a running engine is warmed once
		overhead = 2 * probes
	}
	return side{t, pairs, seconds(t.engineSeconds/float64(sweeps)) + overhead}, nil
}

// typical has the pilot find the starting rate, the long points and the schedules, and leaves the workload as it is.
func (w *world) typical(ctx context.Context, doc *prereg.Document, s setting, boot time.Duration) (prereg.Protocol, error) {
	const ample = 100 * time.Hour
	doc, err := doc.With(prereg.Setting{Path: "workload.reuse_cache_tokens", Value: 0})
	if err != nil {
		return prereg.Protocol{}, err
	}
	engines := slices.Clone(w.engines)
	for i := range engines {
		if e := &engines[i]; s.wrongPilot {
			e.PrefillTPS, e.DecodeTPS, e.Blocks = 0.7*e.PrefillTPS, 3*e.DecodeTPS, e.Blocks/4
		}
	}
	sized, err := pilot(ctx, doc, engines, s.noise, boot, ample, true)
	if err != nil {
		return prereg.Protocol{}, err
	}
	return sized.protocol, nil
}

// inTheSameTime runs the second method with as many pairs as fit into a time, and at least the three of an interval.
func (b *bench) inTheSameTime(ctx context.Context, w *world, s setting, limit time.Duration, seed uint64) (side, error) {
	const trials, few, many = 20, 4, 12
	var times [2]time.Duration
	for i, pairs := range []int{few, many} {
		trial, err := b.runMethod(ctx, w, s, version.Method2, pairs, trials, seed+1<<20)
		if err != nil {
			return side{}, err
		}
		times[i] = trial.time
	}
	pairs := few + int(math.Floor(float64(limit-times[0])*(many-few)/float64(times[1]-times[0])))
	return b.runMethod(ctx, w, s, version.Method2, min(max(pairs, 3), 100), b.sweeps, seed)
}

// methods sets the two methods side by side.
func (b *bench) methods(ctx context.Context, settings []setting) error {
	fmt.Fprintf(b.out, "\nMethod 1 / method 2 in the same time, %d sweeps each. A refusal counts as a miss. A knee's error is against a point of 30,000 requests.\n\n", b.sweeps)
	fmt.Fprintln(b.out, "| True ratio | Setting | Boot noise | Pairs | Time | Covered | Read as different | Half-width | Bias | Flagged short | Error of other knees |")
	fmt.Fprintln(b.out, "|---|---|---|---|---|---|---|---|---|---|---|")
	var logShares, logKnownShares []float64
	for row, s := range settings {
		if !b.only.MatchString(s.name) {
			continue
		}
		w, err := b.world(ctx, s.system)
		if err != nil {
			return err
		}
		one, err := b.runMethod(ctx, w, s, version.Method1, s.pairs, b.sweeps, b.firstSeed(row))
		if err != nil {
			return err
		}
		two, err := b.inTheSameTime(ctx, w, s, one.time, b.firstSeed(row))
		if err != nil {
			return err
		}
		both := func(format string, of func(side) float64) string {
			return strings.ReplaceAll(fmt.Sprintf(format+" / "+format, 100*of(one), 100*of(two)), "+NaN%", "-")
		}
		ratio := w.truth(version.Method2).ratio
		different := "-"
		if ratio == 0 {
			different = both("%.1f%%", side.differentShare)
		}
		fmt.Fprintf(b.out, "| %.3f | %s | %g%% | %d / %d | %.2f | %s | %s | %s | %+.2f%% | %s | %s |\n", math.Exp(ratio), s.name, 100*s.boot, one.pairs, two.pairs,
			float64(two.time)/float64(one.time), both("%.1f%%", side.coverage), different, both("%.1f%%", side.halfWidth), 100*two.bias(),
			both("%.0f%%", side.shortShare), both("%+.1f%%", side.kneeError))
		b.want(two.coverage() >= leastCoverage, row, "coverage is %.4f", two.coverage())
		b.want(ratio != 0 || two.differentShare() <= mostDifferent, row, "equal arms read as different in %.4f of sweeps", two.differentShare())
		b.wantLasting(two.tally, row)
		if s.boot == 0.01 { // where three pairs overran the time, the width is charged for that
			against := one.halfWidth() / math.Sqrt(max(float64(two.time)/float64(one.time), 1))
			logShares, logKnownShares = append(logShares, math.Log(two.halfWidth()/against)), append(logKnownShares, math.Log(two.knownHalfWidth()/against))
		}
	}
	if len(logShares) > 0 {
		share := math.Exp(stat.Mean(logShares, nil))
		fmt.Fprintf(b.out, "\nOver the %d settings with 1%% boot noise, method 2's half-width is %.2f of method 1's, as a geometric mean.\n", len(logShares), share)
		fmt.Fprintf(b.out, "An interval that knew the true error of method 2's estimates would have %.2f.\n", math.Exp(stat.Mean(logKnownShares, nil)))
		b.want(share <= mostWidthOfMethod1, -1, "the half-width is %.2f of method 1's", share)
	}
	return nil
}

// wantLasting wants a setting's knees to be right, unless nearly all of its sweeps say that they are too short.
func (b *bench) wantLasting(t tally, row int) {
	b.want(t.shortShare() >= 1-rarely || math.Abs(t.kneeError()) <= mostKneeError, row, "knees with no flag are %+.1f%% from the lasting one", 100*t.kneeError())
}
