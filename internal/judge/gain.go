package judge

import (
	"math"
)

// The gain is measured by probes. A probe is one more point on a visit that has its knee, a little above or below
// its last reading, so that neither the boot nor the schedule enters the slope between the two. Its side is
// fixed beforehand. A side chosen by the reading would turn noise into slope, the gain would come out
// low, and knees would stick to where they were sought, which no scatter would show.
const (
	// probeRung marks a probe among the points of a search.
	probeRung = -1
	// probeSpread is the share by which a probe's slope is taken to stray from the mean, at the least, until several show it.
	probeSpread = 0.3
	// usualSpread is how far engines' gains lie from usualGain, as a log.
	usualSpread = 0.6
	// widestProbe is as far, in log rate, as the line can be trusted.
	widestProbe = 0.2
	// leastGain and mostGain bound what a few points may say.
	leastGain, mostGain = 0.05, 2
)

// gainFit is what the probes of all arms say of the gain. They are too few to give each arm its own.
type gainFit struct {
	// spread is the standard error of the log of gain.
	gain, spread float64
	probes       int
	// noise is how far a point's log knee strays on one boot and schedule. It is nil until a few probes show it.
	noise *float64
}

// probesBy is how many probes are wanted by the end of a pair. More would cost more, in pairs, than they save.
func probesBy(pair int) int { return min(pair-1, 1+pair/3) }

func (g gainFit) due(pair int) bool { return g.probes < probesBy(pair) }

// nextApart is where the next probe lies from its reading, as a log: below and above by turns, and
// about as far as the line is used. A running engine is taken to be noisy until its scatter is known.
func (g gainFit) nextApart(scatter float64, turns bool) float64 {
	apart := min(max(g.gain*nearFor(g.gain), 3*scatter), widestProbe)
	if turns && scatter == 0 {
		apart = widestProbe / 2
	}
	return apart * float64(2*(g.probes%2)-1)
}

// probed returns how far a visit's probe moved the log rate and the strain, if its latency tells.
func (v *visit) probed() (moved reading, ok bool) {
	to, ok := heldReading(v.probe)
	moved = reading{to.logQPS - v.line.last.logQPS, to.strain - v.line.last.strain}
	return moved, ok && math.Abs(moved.logQPS) > 0.005
}

// fitGain is least squares through the origin, weighed against usualGain by how well each is known.
func fitGain(visits []*visit, scatter float64) gainFit {
	g := gainFit{gain: usualGain, spread: usualSpread}
	var xx, xy, yy, n float64
	for _, v := range visits {
		if v.probe == nil || v.line == nil {
			continue
		}
		g.probes++
		if m, ok := v.probed(); ok {
			xx, xy, yy, n = xx+m.logQPS*m.logQPS, xy+m.logQPS*m.strain, yy+m.strain*m.strain, n+1
		}
	}
	if n == 0 {
		g.gain = searchedGain(visits)
		return g
	}
	slope := max(xy/xx, 1.0/mostGain)
	residual := max(yy-2*slope*xy+slope*slope*xx, 0)
	// The variance of the log slope. A few probes can agree by luck, so the degree of freedom that the
	// fit took is given to what the pairs' scatter would do to a probe, if all of it were noise.
	feared := max(probeSpread*probeSpread/n, 2*scatter*scatter/xx)
	variance := (residual/(xx*slope*slope) + feared) / n
	trust := usualSpread * usualSpread / (usualSpread*usualSpread + variance)
	g.gain, g.spread = math.Pow(slope, -trust)*math.Pow(usualGain, 1-trust), math.Sqrt(trust*variance)
	if n >= 3 {
		g.noise = new(g.gain * math.Sqrt(residual/(n-1)/2))
	}
	return g
}

// searchedGain is a first figure for the gain, from visits that took several points to find their knees. Those points were chosen
// by their readings, so noise makes it too low. It aims the search until a probe has been taken, and counts for nothing after that.
func searchedGain(visits []*visit) float64 {
	const usualWeight = 0.002 // that of two points which lie 6% apart
	xx, xy := usualWeight, usualWeight/usualGain
	for _, v := range visits {
		if readings := readingsOf(v.open); len(readings) > 1 {
			first, last := readings[len(readings)-2], readings[len(readings)-1]
			moved := last.logQPS - first.logQPS
			xx, xy = xx+moved*moved/2, xy+moved*(last.strain-first.strain)/2
		}
	}
	return 1 / min(max(xy/xx, 1.0/mostGain), 1/leastGain)
}
