package prereg

// Gates are the conditions that the machine must meet.
type Gates struct {
	// GPU requires a card. Without it none is checked, and the certificate says so.
	GPU *GPUGate `yaml:"gpu,omitempty"`
	// DiskFreeGiB is the floor of free space. Left out, it is 15 when real engines are booted.
	DiskFreeGiB *float64 `yaml:"disk_free_gib,omitempty"`
}

// GPUGate describes the card. What it leaves out is recorded and not compared.
type GPUGate struct {
	// Name must be part of the card's name.
	Name        string   `yaml:"name,omitempty"`
	PowerLimitW *float64 `yaml:"power_limit_w,omitempty"`
	Persistence *bool    `yaml:"persistence,omitempty"`
	// Strict refuses display processes too.
	Strict bool `yaml:"strict,omitempty"`
}

// resolve fills the gates' defaults and reports their mistakes.
func (g *Gates) resolve(c *checker, bootsRealEngines bool) {
	if g.DiskFreeGiB == nil && bootsRealEngines {
		g.DiskFreeGiB = new(15.0)
	}
	c.want(g.DiskFreeGiB == nil || *g.DiskFreeGiB >= 0, "gates.disk_free_gib", "must not be negative")
}
