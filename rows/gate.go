package rows

import "time"

// The results of a gate.
const (
	GatePass        = "pass"
	GateFail        = "fail"
	GateUnavailable = "unavailable" // it could not be read, which is never a pass
)

// Gate is one check of the machine or of an engine.
type Gate struct {
	ID string `json:"id"`
	// Arm and Boot are set on a gate that belongs to one.
	Arm    string `json:"arm,omitempty"`
	Boot   int    `json:"boot,omitempty"`
	Result string `json:"result"`
	// Required gates stop the run unless they pass. The others are only recorded.
	Required bool `json:"required"`
	// Reading is what was found, and Mend what to do when that is not what was wanted.
	Reading Text `json:"reading"`
	Mend    Text `json:"mend,omitempty"`
}

// Blocks reports whether the gate stops the run.
func (g Gate) Blocks() bool { return g.Required && g.Result != GatePass }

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
