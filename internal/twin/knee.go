package twin

import "math"

// Search finds the load at which an excess crosses 0.
type Search struct {
	// Excess rises with the load.
	Excess func(load float64) float64
	// Whole is set where a load is a whole number.
	Whole bool
	// The search stays from Least to Most, and returns one of them if the crossing lies beyond.
	Least, Most float64
	// Slope, if set, is shared by searches of much the same excess. Once it is known, one trial is often enough.
	Slope *Slope
}

// Slope is how an excess rose with the log of the load, across the crossings that have been found.
type Slope struct {
	crossings int
	rise, run float64
}

// CrossingsForSlope must have been closed in on from both sides, before a search goes by their slope.
const CrossingsForSlope = 4

// straight is the excess beyond which it may bend sharply, as at the edge of a cliff. No slope holds there.
const straight = 0.15

// distance is how far above a trial the crossing should lie, as a log.
func (s *Slope) distance(excess float64) (float64, bool) {
	if s == nil || s.crossings < CrossingsForSlope || math.Abs(excess) > straight {
		return 0, false
	}
	return -excess * s.run / s.rise, true
}

// Knee starts near a guess, which should be within the share doubt.
func (s Search) Knee(guess, doubt float64) float64 {
	const closeEnough, closeBySlope, mostTries = 0.025, 0.015, 40
	type trial struct{ load, excess float64 }
	var pass, fail trial
	load, reach := guess, 1+doubt
	for try := range mostTries {
		// Rounding keeps the last digit of a logarithm, which differs between processors, out of the replay.
		if load = float64(float32(min(max(load, s.Least), s.Most))); s.Whole {
			load = math.Round(load)
		}
		t := trial{load, s.Excess(load)}
		if t.excess <= 0 {
			pass = t
		} else {
			fail = t
		}
		step := 0.0
		if s.Whole {
			step = 1
		}
		switch distance, known := s.Slope.distance(t.excess); {
		case fail.load == 0 && load >= s.Most*(1-1e-6):
			return s.Most
		case pass.load == 0 && load <= s.Least*(1+1e-6):
			return s.Least
		case known && math.Abs(distance) < closeBySlope:
			return min(max(load*math.Exp(distance), s.Least), s.Most)
		case known && try == 0 && !s.Whole:
			load *= math.Exp(distance)
		case fail.load == 0:
			load, reach = max(load*reach, load+step), reach*reach
		case pass.load == 0:
			load, reach = min(load/reach, load-step), reach*reach
		case fail.load <= max(pass.load*(1+closeEnough), pass.load+step):
			if m := s.Slope; m != nil && fail.load > pass.load && fail.excess-pass.excess < 2*straight {
				*m = Slope{m.crossings + 1, m.rise + fail.excess - pass.excess, m.run + math.Log(fail.load/pass.load)}
			}
			share := -pass.excess / (fail.excess - pass.excess)
			return pass.load * math.Pow(fail.load/pass.load, share)
		default:
			load = math.Sqrt(pass.load * fail.load)
		}
	}
	return load
}
