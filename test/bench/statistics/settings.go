package main

import (
	"math"
	"math/rand/v2"
)

// system is a workload and two engines. Its true ratio is computed, not assumed.
type system struct {
	// speed is how much faster B is than A. The values below were chosen to give
	// true ratios of 1.04 and 1.30 on the built-in trace.
	speed float64
	// cache turns B's prefix cache on.
	cache bool
	// clumped draws gamma gaps of shape 0.25, which vary twice as much as Poisson's.
	clumped bool
	// long lets answers run to 256 tokens, not 32.
	long bool
	// loose allows ten times the TTFT, so that a growing queue sets the knee and the SLO does not.
	loose bool
	// requests is the length of a point, if not 600.
	requests int
}

// noise is how an engine's speed varies. Each figure is a share of the speed.
type noise struct {
	// boot is the scale of the scatter from boot to boot.
	boot float64
	// heavy draws it from Student's t with three degrees of freedom, not from the normal.
	heavy bool
	// drift is lost with each boot of the run.
	drift float64
	// point is the scatter from point to point within a boot.
	point float64
}

func (n noise) bootSpeed(rng *rand.Rand, boot, boots int) float64 {
	draw := rng.NormFloat64()
	if n.heavy {
		a, b, c := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		draw /= math.Sqrt((a*a + b*b + c*c) / 3)
	}
	return math.Exp(n.boot*draw - n.drift*(float64(boot)-float64(boots-1)/2))
}

// setting is one row of a table.
type setting struct {
	name string
	system
	noise
	pairs int
	// step is the rungs' spacing, if not 2%.
	step float64
}

func coverageSettings() []setting {
	equal, small, large := system{speed: 1}, system{speed: 1.033}, system{speed: 1.243}
	return []setting{
		{name: "plain", system: equal, pairs: 6},
		{name: "plain", system: equal, noise: noise{boot: 0.01}, pairs: 4},
		{name: "plain", system: equal, noise: noise{boot: 0.03}, pairs: 8},
		{name: "drift", system: equal, noise: noise{boot: 0.01, drift: 0.005}, pairs: 5},
		{name: "heavy tails", system: equal, noise: noise{boot: 0.02, heavy: true}, pairs: 6},
		{name: "clumped arrivals", system: system{speed: 1, clumped: true}, noise: noise{boot: 0.02}, pairs: 4},
		{name: "long outputs", system: system{speed: 1, long: true}, noise: noise{boot: 0.02}, pairs: 4},
		{name: "point noise of 2%", system: equal, noise: noise{boot: 0.005, point: 0.02}, pairs: 6},
		{name: "point noise of 5%", system: equal, noise: noise{boot: 0.005, point: 0.05}, pairs: 6},
		{name: "loose SLO, point noise of 2%", system: system{speed: 1, loose: true}, noise: noise{boot: 0.01, point: 0.02}, pairs: 5},
		{name: "plain", system: small, pairs: 4},
		{name: "plain", system: small, noise: noise{boot: 0.01}, pairs: 5},
		{name: "plain", system: small, noise: noise{boot: 0.03}, pairs: 6},
		{name: "drift", system: small, noise: noise{boot: 0.01, drift: 0.005}, pairs: 6},
		{name: "heavy tails", system: small, noise: noise{boot: 0.01, heavy: true}, pairs: 4},
		{name: "clumped arrivals", system: system{speed: 1.023, clumped: true}, pairs: 8},
		{name: "long outputs", system: system{speed: 1.037, long: true}, noise: noise{boot: 0.01}, pairs: 6},
		{name: "100 requests, 4% steps", system: system{speed: 1.036, requests: 100}, noise: noise{boot: 0.01}, pairs: 4, step: 0.04},
		{name: "plain", system: large, pairs: 8},
		{name: "plain", system: large, noise: noise{boot: 0.02}, pairs: 4},
		{name: "drift, heavy tails", system: large, noise: noise{boot: 0.02, heavy: true, drift: 0.005}, pairs: 7},
		{name: "clumped arrivals", system: system{speed: 1.165, clumped: true}, pairs: 6},
		{name: "long outputs", system: system{speed: 1.28, long: true}, pairs: 4},
		{name: "cache off against on", system: system{speed: 1, cache: true}, noise: noise{boot: 0.01}, pairs: 6},
	}
}

// cardTimeSettings begins with the one that the target is set on.
func cardTimeSettings() []setting {
	onePercent := noise{boot: 0.01}
	return []setting{
		{name: "plain", system: system{speed: 1.033}, noise: onePercent, pairs: 5},
		{name: "plain", system: system{speed: 1.243}, noise: noise{boot: 0.03}, pairs: 6},
		{name: "clumped arrivals", system: system{speed: 1.023, clumped: true}, noise: onePercent, pairs: 5},
		{name: "long outputs", system: system{speed: 1.037, long: true}, noise: onePercent, pairs: 5},
		{name: "loose SLO", system: system{speed: 1.04, loose: true}, noise: onePercent, pairs: 5},
	}
}
