package prereg

// Rule is a registered reading of a run's figures.
type Rule struct {
	ID string `yaml:"id"`
	// Confirmed and Refuted are CEL expressions. When neither holds the rule is undecided.
	Confirmed string `yaml:"confirmed"`
	Refuted   string `yaml:"refuted,omitempty"`
	// DependsOn lists rules that must be confirmed for this one to be read.
	DependsOn []string `yaml:"depends_on,omitempty"`
	// Authorises names the follow-up that this rule permits when it is confirmed.
	Authorises string `yaml:"authorises,omitempty"`
}

// Requirement is an authorisation that an earlier certificate must hold.
type Requirement struct {
	// Certificate is the earlier run's folder, relative to the protocol file.
	Certificate string `yaml:"certificate"`
	// Authorisation is the follow-up that one of its confirmed rules names.
	Authorisation string `yaml:"authorisation"`
}

func (p *Protocol) resolveRules(c *checker) {
	for i, r := range p.Rules {
		c.name(at("rules", i, "id"), r.ID)
	}
}
