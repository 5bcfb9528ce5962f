package rows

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
