package judge

import (
	"math"
	"slices"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// visit is the points of one arm in one pair, by their purpose. None of them is void.
type visit struct {
	open, closed, long []*rows.Point
	// voids is how many repeats were used since the last point that was not void.
	voids int
	top   topRate
	// probe measures the gain, and is no part of the knee.
	probe *rows.Point
	// line is set when its knee by the SLO was read from strain.
	line *line
}

func newVisit(points []*rows.Point) *visit {
	v := &visit{}
	for _, p := range points {
		if p.Result == rows.Void {
			if usesRepeat(p) {
				v.voids++
			}
			continue
		}
		switch v.voids = 0; {
		case p.Observed.Purpose == rows.PurposeSaturation:
			v.closed = append(v.closed, p)
		case p.Observed.Purpose == rows.PurposeConfirmation:
			v.long = append(v.long, p)
		case p.Rung == probeRung:
			v.probe = p
		default:
			v.open = append(v.open, p)
		}
	}
	return v
}

// place gives a knee its rate: the lower of the SLO's and the saturated one.
func (v *visit) place(k *knee, logSLO float64) {
	if top := v.top.qps; top != nil && math.Log(*top) <= logSLO {
		k.limitedBy, k.bracket, k.rounding = rows.LimitedBySaturation, &rows.Bracket{Lo: top, Hi: top}, 0
		return
	}
	reach := math.Inf(1)
	for _, p := range v.open {
		reach = min(reach, math.Abs(math.Log(p.OfferedQPS)-logSLO))
	}
	k.limitedBy, k.bracket = rows.LimitedBySLO, &rows.Bracket{Lo: new(math.Exp(logSLO - reach)), Hi: new(math.Exp(logSLO + reach))}
}

// bracketOf returns the highest pass and the lowest fail. On an engine whose speed wanders they can cross.
func bracketOf(points []*rows.Point) (pass, fail *rows.Point) {
	for _, p := range points {
		if p.Result == rows.Pass && (pass == nil || p.OfferedQPS > pass.OfferedQPS) {
			pass = p
		} else if p.Result == rows.Fail && (fail == nil || p.OfferedQPS < fail.OfferedQPS) {
			fail = p
		}
	}
	return pass, fail
}

// sloSearch finds the rate at which a boot breaks its SLO.
type sloSearch struct {
	sweep prereg.Sweep
	gain  float64
	// logCap is the boot's saturated rate. No higher one matters.
	logCap float64
	// beside is the strain of the other arm on this schedule. A point as far off on the same
	// side is as good as a near one, since what the line gets wrong then cancels in the ratio.
	beside float64
	// noise is how far a point's log knee strays by chance.
	noise float64
	// guessed is set when earlier knees placed the first point, so that it cannot be far off.
	guessed bool
	// steepFrom is the log rate under which no knee is read from strain, and bracket says how one is found there.
	steepFrom float64
	bracket   bracketing
}

// line is where a knee was read from: the centre of a visit's readings, and the last of them.
type line struct{ centre, last reading }

// sloKnee is what the search found. Its state is unfinished while it needs a point at logQPS.
type sloKnee struct {
	state string
	// logQPS is infinite if the SLO held at the cap.
	logQPS, rounding float64
	line             *line
}

// rateSlack allows for a rate's way through exp and log.
const rateSlack = 1e-6

func reaches(p *rows.Point, logQPS float64) bool { return math.Log(p.OfferedQPS) >= logQPS-rateSlack }

// read looks at one or more points.
func (s sloSearch) read(points []*rows.Point) sloKnee {
	pass, fail := bracketOf(points)
	logMin, logMax := math.Log(s.sweep.MinQPS), math.Log(s.sweep.MaxQPS)
	at := s.near(points, pass != nil && fail != nil)
	flat := at != nil && at.centre.logKnee(s.gain) < s.steepFrom || slices.ContainsFunc(points, func(p *rows.Point) bool { return !reaches(p, s.steepFrom) })
	// Failures and crashes set a limit that no latency shows.
	wall := math.Inf(1)
	for _, p := range points {
		if _, byLatency := strainOf(p); p.Result == rows.Fail && !byLatency {
			wall = min(wall, math.Log(p.OfferedQPS))
		}
	}
	switch {
	case fail == nil && reaches(pass, s.logCap) && s.logCap <= logMax:
		return sloKnee{state: rows.KneeFound, logQPS: math.Inf(1)}
	case fail == nil && reaches(pass, logMax):
		return sloKnee{state: rows.KneeAtLeast, logQPS: logMax}
	case pass == nil && math.Log(fail.OfferedQPS) <= min(logMin, s.logCap)+rateSlack:
		return sloKnee{state: rows.KneeBelow}
	case !flat && at != nil && at.centre.logKnee(s.gain) < wall:
		return sloKnee{state: rows.KneeFound, logQPS: at.centre.logKnee(s.gain), line: at}
	case pass != nil && fail != nil && reaches(pass, math.Log(fail.OfferedQPS)-s.bracket.width):
		width := math.Log(fail.OfferedQPS / pass.OfferedQPS)
		return sloKnee{state: rows.KneeFound, logQPS: math.Log(pass.OfferedQPS) + width/2, rounding: width * width / 12}
	case flat:
		return sloKnee{state: rows.KneeUnfinished, logQPS: s.within(s.bracket.next(pass, fail, len(points)))}
	}
	return sloKnee{state: rows.KneeUnfinished, logQPS: s.within(s.aim(pass, fail, len(points)))}
}

// near returns nil unless the points lie near enough to the knee for it to be read from them.
//
// A reading that noise alone could have put where it is stands. To take another only after a far one would
// drop the tails, so that knees would stick to where they were sought, and pairs agree more than they should.
func (s sloSearch) near(points []*rows.Point, bothSides bool) *line {
	const enough, noises = 3, 4
	readings, reach := readingsOf(points), max(nearFor(s.gain), noises*s.noise/s.gain)
	if r, ok := heldReading(points[0]); ok && len(points) == 1 && reach > farStrain {
		return &line{r, r}
	} else if len(readings) == 0 {
		return nil
	}
	at := &line{centre(readings, s.gain), readings[len(readings)-1]}
	// Three that lie on both sides say as much as a near one.
	if strain := at.centre.strain; len(readings) >= enough && bothSides || min(math.Abs(strain), math.Abs(strain-s.beside)) <= reach {
		return at
	}
	return nil
}

// within keeps a rate between the ends of the search, and under the cap.
func (s sloSearch) within(logQPS float64) float64 {
	return min(max(logQPS, math.Log(s.sweep.MinQPS)), math.Log(s.sweep.MaxQPS), s.logCap)
}

// aim picks the next rate. With one side known it goes further each time, and with both it stays well inside them.
func (s sloSearch) aim(pass, fail *rows.Point, taken int) float64 {
	strain := func(p *rows.Point, otherwise float64) float64 {
		if x, ok := strainOf(p); ok {
			return x
		}
		return otherwise
	}
	stopped := 1.5 * farStrain // a guess at a point that was stopped, or decided by failures
	if s.guessed {
		stopped = farStrain / 2
	}
	if pass != nil && fail != nil {
		under, over := -strain(pass, -farStrain), strain(fail, math.NaN())
		share := min(max(under/(under+over), 0.2), 0.8)
		if math.IsNaN(share) {
			share = 0.5
		}
		return math.Log(pass.OfferedQPS) + share*math.Log(fail.OfferedQPS/pass.OfferedQPS)
	}
	from, x := pass, 0.0
	if from == nil {
		from, x = fail, max(strain(fail, stopped), nearFor(s.gain))
	} else {
		x = min(strain(pass, -stopped), -nearFor(s.gain))
	}
	return math.Log(from.OfferedQPS) - s.gain*x*math.Exp2(float64(max(taken-2, 0)))
}

// probe returns the rate of a probe from a reading, on the other side if this one would leave the search's range.
func (s sloSearch) probe(from reading, apart float64) float64 {
	if at := s.within(from.logQPS + apart); (at-from.logQPS)/apart >= 0.5 {
		return at
	}
	return s.within(from.logQPS - apart)
}
