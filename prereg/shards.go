package prereg

// Kubernetes says where the shards of a point run.
type Kubernetes struct {
	Namespace string `yaml:"namespace,omitempty"`
}

func (p *Protocol) resolveShards(c *checker) {
	c.between("shards", float64(p.Shards), 0, 256)
}
