package rows

import "time"

// Sample is one reading of the card: a line of power.csv. A reading that the card lacks is nil.
type Sample struct {
	UTC            time.Time
	PowerW         *float64
	PowerLimitW    *float64
	TemperatureC   *float64
	SMClockMHz     *float64
	MemoryClockMHz *float64
	MemoryUsedMiB  *float64
	UtilizationPct *float64
	// EnergyJ is the card's own counter since the driver loaded.
	EnergyJ *float64
	// ClockReasons is NVML's mask of the reasons that clocks are held down.
	ClockReasons *uint64
}

// Board sums up the samples of one point.
type Board struct {
	Samples int `json:"samples"`
	// EnergyJ is sampled power integrated over the point, and CounterEnergyJ
	// the rise of the card's own counter. They are known to disagree on some cards.
	EnergyJ         *float64 `json:"energy_j"`
	CounterEnergyJ  *float64 `json:"counter_energy_j"`
	MeanPowerW      *float64 `json:"mean_power_w"`
	MaxTemperatureC *float64 `json:"max_temperature_c"`
}

// MaxSampleGap is the longest stretch over which power is interpolated.
const MaxSampleGap = 2 * time.Second

// BoardOf sums up a point's samples. It is nil when there are none.
func BoardOf(samples []Sample) *Board {
	if len(samples) == 0 {
		return nil
	}
	first, last := samples[0], samples[len(samples)-1]
	b := &Board{Samples: len(samples), EnergyJ: integratedJ(samples)}
	if b.EnergyJ != nil {
		b.MeanPowerW = new(*b.EnergyJ / last.UTC.Sub(first.UTC).Seconds())
	}
	// A counter that fell was reset, and one that stood still is not counting.
	if first.EnergyJ != nil && last.EnergyJ != nil && *last.EnergyJ > *first.EnergyJ {
		b.CounterEnergyJ = new(*last.EnergyJ - *first.EnergyJ)
	}
	for _, s := range samples {
		if s.TemperatureC != nil && (b.MaxTemperatureC == nil || *s.TemperatureC > *b.MaxTemperatureC) {
			b.MaxTemperatureC = s.TemperatureC
		}
	}
	return b
}

// integratedJ applies the trapezoid rule, and is nil when the samples have a gap.
func integratedJ(samples []Sample) *float64 {
	joules := 0.0
	for i, after := range samples[1:] {
		before := samples[i]
		span := after.UTC.Sub(before.UTC)
		if before.PowerW == nil || after.PowerW == nil || span < 0 || span > MaxSampleGap {
			return nil
		}
		joules += (*before.PowerW + *after.PowerW) / 2 * span.Seconds()
	}
	if joules == 0 { // no time passed, or a card that reads zero for want of a sensor
		return nil
	}
	return &joules
}
