package prereg

// Fleet says where the servers behind an arm's router publish their metrics.
type Fleet struct {
	Servers []string `yaml:"servers,omitempty"`
}

func (a Arm) checkFleet(c *checker, i int) {
	c.want(a.Fleet == nil || a.URL != "", at("arms", i, "fleet"), "needs a url: the router that takes the requests")
}
