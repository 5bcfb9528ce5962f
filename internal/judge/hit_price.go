package judge

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// The price of a hit is the slope of an engine's time for a request, which is 1000 ms over its saturated
// rate, against its hit rate. Each round gives a least-squares line through its arms. The rounds, or blocks
// of them, are taken to be independent, so the interval is Student's t on their slopes.

// leastHitSpread is the least by which hit rates must differ to give a slope, and not mere noise.
const leastHitSpread = 0.01

// timedArm is an arm's hit rate and its engine time for a request, in each round.
type timedArm struct {
	hitRates, ms []float64
	promptTokens float64
}

func (a timedArm) hitRate() float64 { return stat.Mean(a.hitRates, nil) }

// hitPrice is nil unless three or more arms differ in keep_reuse alone, did the same work, and were each timed
// at saturation, at hit rates that are known and lie apart.
func hitPrice(f facts) *rows.HitPrice {
	p, c := f.protocol, f.certificate
	if len(p.Arms) < 3 || !differInReuseAlone(p.Arms) || c.Halted != nil || c.Refused != nil || c.Reconciliation == rows.BridgeCollision {
		return nil
	}
	var arms []timedArm
	for _, arm := range c.Arms {
		work := divide(arm.OutputShare, c.Arms[0].OutputShare)
		timed, ok := timeArm(arm, f.standing.Points)
		if !ok || len(arm.Knees) != len(c.Arms[0].Knees) || work != nil && math.Abs(*work-1) > p.Sweep.WorkTolerance {
			return nil
		}
		arms = append(arms, timed)
	}
	slices.SortStableFunc(arms, func(a, b timedArm) int { return cmp.Compare(a.hitRate(), b.hitRate()) })
	// Two hit rates would show no bend, however many arms had them.
	least, most := arms[0], arms[len(arms)-1]
	between := func(a timedArm) bool {
		return a.hitRate() >= least.hitRate()+leastHitSpread && a.hitRate() <= most.hitRate()-leastHitSpread
	}
	all, ok := fitRounds(arms)
	if !ok || !slices.ContainsFunc(arms, between) {
		return nil
	}
	price := &rows.HitPrice{
		MsAtNoHits: stat.Mean(all.atNoHits, nil), SavedMs: stat.Mean(all.saved, nil), Confidence: p.Sweep.Confidence,
		FromHitRate: least.hitRate(), ToHitRate: most.hitRate(), PromptTokens: most.promptTokens,
	}
	if len(all.saved) < minPairs {
		return price
	}
	half := halfWidthOverBlocks(p, all.saved, all.leastScatter)
	lo, hi := price.SavedMs-half, price.SavedMs+half
	// Where the time bends, a hit has another price in each part of the range, and the interval must hold them all.
	for i := range arms[1:] {
		part, ok := fitRounds(arms[i : i+2])
		if !ok {
			continue
		}
		gaps := make([]float64, len(part.saved))
		for round := range gaps {
			gaps[round] = part.saved[round] - all.saved[round]
		}
		if math.Abs(stat.Mean(gaps, nil)) > halfWidthOverBlocks(p, gaps, part.leastScatter) {
			saved, half := stat.Mean(part.saved, nil), halfWidthOverBlocks(p, part.saved, part.leastScatter)
			price.Bends, lo, hi = true, min(lo, saved-half), max(hi, saved+half)
		}
	}
	price.Lo, price.Hi = &lo, &hi
	return price
}

func differInReuseAlone(arms []prereg.Arm) bool {
	return !slices.ContainsFunc(arms, func(a prereg.Arm) bool {
		a.Name, a.KeepReuse, a.Port = arms[0].Name, arms[0].KeepReuse, arms[0].Port
		return !reflect.DeepEqual(a, arms[0])
	})
}

// timeArm reads, for each round, the point that gave the arm its saturated rate.
func timeArm(arm rows.Arm, points []rows.Point) (timed timedArm, ok bool) {
	// A point of the search is whole passes of the slice. A saturation point is not.
	passes := slices.IndexFunc(points, func(pt rows.Point) bool {
		return pt.Arm == arm.Name && pt.Result != rows.Void && pt.Observed.Purpose != rows.PurposeSaturation && allCompleted(&pt) && pt.Tokens.Prompt != nil
	})
	if arm.Knee == nil || arm.Knee.LimitedBy != rows.LimitedBySaturation || passes < 0 {
		return timed, false
	}
	timed.promptTokens = float64(*points[passes].Tokens.Prompt) / float64(points[passes].OK)
	for _, k := range arm.Knees {
		i := slices.IndexFunc(points, func(pt rows.Point) bool {
			return pt.Arm == arm.Name && pt.Pair == k.Pair && pt.Result == rows.Pass && pt.SaturatedQPS != nil && k.SaturatedQPS != nil && *pt.SaturatedQPS == *k.SaturatedQPS
		})
		if i < 0 {
			return timed, false
		}
		hitRate := timedHitRate(points[i].Cache, arm.Cache)
		if hitRate == nil {
			return timed, false
		}
		timed.hitRates, timed.ms = append(timed.hitRates, *hitRate), append(timed.ms, 1000 / *k.SaturatedQPS)
	}
	return timed, true
}

// timedHitRate is a closed loop's hit rate over the whole passes that were timed.
//
// The loop's own count is also over its ramp: the start of one more pass, which has less to reuse. The rate of whole
// passes in an open loop misses any hits that a full engine loses. So the loop is taken to have got the same share
// of the oracle's hits throughout. With no oracle the ceiling stands in, which is right only if the cache
// forgets little, so the open loop must then bear the result out.
func timedHitRate(loop, passes rows.Cache) *float64 {
	if loop.HitRate == nil || passes.HitRate == nil {
		return nil
	}
	if more := divide(passes.OracleHitRate, loop.OracleHitRate); more != nil {
		return new(*loop.HitRate * *more)
	}
	rate := *loop.HitRate
	if more := divide(passes.Ceiling, loop.Ceiling); more != nil {
		rate *= *more
	}
	if math.Abs(rate-*passes.HitRate) > max(agreeShare**passes.HitRate, agreeRate) {
		return nil
	}
	return &rate
}

// roundLines has each round's line: its time at no hits, and its fall from there to a hit rate of 1.
type roundLines struct {
	atNoHits, saved []float64
	// leastScatter is what the slopes would scatter by if each time did by the least that is believed.
	leastScatter float64
}

// fitRounds takes arms in order of hit rate. It fails if the first and the last lie too close in any round.
func fitRounds(arms []timedArm) (lines roundLines, ok bool) {
	x, y := make([]float64, len(arms)), make([]float64, len(arms))
	for round := range arms[0].ms {
		for i, a := range arms {
			x[i], y[i] = a.hitRates[round], a.ms[round]
		}
		if x[len(x)-1]-x[0] < leastHitSpread {
			return lines, false
		}
		atNoHits, slope := stat.LinearRegression(x, y, nil, false)
		lines.atNoHits, lines.saved = append(lines.atNoHits, atNoHits), append(lines.saved, -slope)
		lines.leastScatter = max(lines.leastScatter, leastScatter*stat.Mean(y, nil)/math.Sqrt(stat.Variance(x, nil)*float64(len(x)-1)))
	}
	return lines, true
}

// halfWidthOverBlocks is half of the interval for the mean of one figure from each round.
func halfWidthOverBlocks(p *prereg.Protocol, rounds []float64, leastSD float64) float64 {
	n, asRun := len(rounds), *p
	asRun.Sweep.Pairs = n // sweep.precision may have ended it sooner
	means := make([]float64, blocksOf(&asRun))
	for b := range means {
		means[b] = stat.Mean(rounds[b*n/len(means):(b+1)*n/len(means)], nil)
	}
	return HalfWidth(max(stat.StdDev(means, nil), leastSD*math.Sqrt(float64(len(means))/float64(n))), len(means), p.Sweep.Confidence)
}
