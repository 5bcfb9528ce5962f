package gates

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/pairsweep/pairsweep/gates/internal/card"
	"github.com/pairsweep/pairsweep/rows"
)

// settings is the card gate: it records every setting and compares the stated ones.
func (g *gpu) settings(r card.Reading) rows.Gate {
	if r.Err != nil {
		return g.silent("card", r.Err)
	}
	id, count := g.system.Cards[g.index], len(g.system.Cards)
	parts := []rows.Gate{pass("card", fmt.Sprintf("%s of %d: %s, memory %s, power limit %s, persistence %s, driver %s",
		g.label, count, cmp.Or(id.Name, "name unknown"), amount(r.MemoryTotalMiB, "MiB"), amount(r.PowerLimitW, "W"),
		onOff(r.Persistence), cmp.Or(g.system.Version, "unknown")))}
	compare := func(key string, known, equal bool, wanted, mend string) {
		if !known {
			parts = append(parts, unavailable("card", key+" cannot be read", "remove `"+key+"` from gates.gpu"))
		} else if !equal {
			parts = append(parts, fail("card", "the protocol wants "+wanted, mend))
		}
	}
	want := g.want
	if want.Count != 0 {
		compare("count", true, want.Count == count, fmt.Sprintf("a count of %d", want.Count), "set gates.gpu.count to what `nvidia-smi -L` lists")
	}
	if want.Name != "" {
		compare("name", id.Name != "", g.rightName(id), fmt.Sprintf("%q in the name", want.Name),
			"use a machine with that card, or set gates.gpu.name to part of what `nvidia-smi -L` lists")
	}
	if want.PowerLimitW != nil {
		compare("power_limit_w", r.PowerLimitW != nil, !differ(r.PowerLimitW, want.PowerLimitW),
			fmt.Sprintf("%g W", *want.PowerLimitW), g.mendLimit(*want.PowerLimitW))
	} else if differ(r.SetLimitW, g.firstLimitW) {
		parts = append(parts, fail("card", "the run began at "+amount(g.firstLimitW, "W"), g.mendLimit(*g.firstLimitW)))
	}
	if want.Persistence != nil {
		mode := map[bool]int{true: 1}[*want.Persistence]
		compare("persistence", r.Persistence != nil, onOff(r.Persistence) == onOff(want.Persistence),
			"persistence "+onOff(want.Persistence), fmt.Sprintf("run `sudo nvidia-smi -i %d -pm %d`", g.index, mode))
	}
	if want.Driver != "" {
		compare("driver", g.system.Version != "", strings.HasPrefix(g.system.Version+".", want.Driver+"."),
			"driver "+want.Driver, "install that driver, or set gates.gpu.driver to what `nvidia-smi` shows")
	}
	return joined(parts)
}

func (g *gpu) mendLimit(watts float64) string {
	return fmt.Sprintf("run `sudo nvidia-smi -i %d -pl %g`", g.index, watts)
}

// differ reports whether two power limits are both known and not the same.
func differ(aW, bW *float64) bool { return aW != nil && bW != nil && math.Abs(*aW-*bW) > 0.5 }

func onOff(on *bool) string {
	switch {
	case on == nil:
		return "unknown"
	case *on:
		return "on"
	}
	return "off"
}

// overheadGiB is a rough allowance for the CUDA context, activations and graphs.
const overheadGiB = 1.5

// Fits estimates whether a model fits the card's free memory ("fit") and whether
// the driver runs an image's CUDA ("driver"). Nil is unknown. Neither gate is
// required, and there are none without a card.
func (h *Host) Fits(weightsBytes, kvBytes *int64, cudaMajor, cudaMinor *int) []rows.Gate {
	if h.gpu == nil {
		return nil
	}
	return []rows.Gate{optional(h.gpu.fit(weightsBytes, kvBytes)), optional(h.gpu.runsCUDA(cudaMajor, cudaMinor))}
}

func (g *gpu) fit(weightsBytes, kvBytes *int64) rows.Gate {
	const tryIt = "`pairsweep pilot` boots each arm once, which settles it"
	freeMiB := g.read().MemoryFreeMiB
	if freeMiB == nil {
		return unavailable("fit", g.label+" does not report its memory", tryIt)
	}
	if weightsBytes == nil {
		return unavailable("fit", "the size of the weights is not known", tryIt)
	}
	weightsGiB, freeGiB := float64(*weightsBytes)/bytesPerGiB, *freeMiB/1024
	needGiB, pool := weightsGiB+overheadGiB, "a KV pool of unknown size"
	if kvBytes != nil {
		poolGiB := float64(*kvBytes) / bytesPerGiB
		needGiB, pool = needGiB+poolGiB, fmt.Sprintf("%.1f GiB of KV pool", poolGiB)
	}
	reading := fmt.Sprintf("estimate: %.1f GiB of weights, %s and %g GiB of overhead, in %.1f GiB free on %s",
		weightsGiB, pool, overheadGiB, freeGiB, g.label)
	switch {
	case needGiB > freeGiB:
		return fail("fit", reading, "choose a smaller or quantised model, lower capacity_tokens, or close what `nvidia-smi` lists")
	case kvBytes == nil:
		return unavailable("fit", reading, tryIt)
	}
	return pass("fit", reading)
}

func (g *gpu) runsCUDA(major, minor *int) rows.Gate {
	const compare = "compare the CUDA version that `nvidia-smi` shows with the image's"
	if g.system.CUDA == nil {
		return unavailable("driver", "the driver does not say which CUDA it runs", compare)
	}
	hasMajor, hasMinor := *g.system.CUDA/1000, *g.system.CUDA%1000/10
	reading := fmt.Sprintf("driver %s runs CUDA up to %d.%d", cmp.Or(g.system.Version, "unknown"), hasMajor, hasMinor)
	if major == nil {
		return unavailable("driver", reading+"; what the engine needs is not known", compare)
	}
	needs := fmt.Sprintf("%d.x", *major)
	if minor != nil {
		needs = fmt.Sprintf("%d.%d", *major, *minor)
	}
	reading += "; the image is built for " + needs
	switch {
	case *major > hasMajor || *major == hasMajor && minor != nil && *minor > hasMinor:
		return fail("driver", reading, "upgrade the driver until `nvidia-smi` shows CUDA "+needs+", or choose an image built for an older CUDA")
	case *major == hasMajor && minor == nil:
		return unavailable("driver", reading, compare)
	}
	return pass("driver", reading)
}
