package prereg

import (
	"net/url"
	"slices"
	"strings"
)

// MaxServers is the most servers in a fleet.
const MaxServers = 128

// Fleet says where the servers behind an arm's router publish their metrics.
type Fleet struct {
	// Servers are their URLs. Prefillers are those that only prefill; the others then decode.
	Servers    []string `yaml:"servers,omitempty"`
	Prefillers []string `yaml:"prefillers,omitempty"`
	// Pods finds the servers in Kubernetes instead.
	Pods *Pods `yaml:"pods,omitempty"`
	// Routers are the metrics URLs of llm-d's endpoint pickers. Without one there is no prediction to compare.
	Routers []string `yaml:"routers,omitempty"`
	// TokenEnv names the variable that holds the routers' bearer token. The servers get the arm's own key.
	TokenEnv string `yaml:"token_env,omitempty"`
	// CAFile is a certificate authority to trust for the metrics, relative to the protocol.
	CAFile string `yaml:"ca_file,omitempty"`
	// Tokenizer is the router's tokenizer backend, such as "vllm" or "estimate", and BlockSize its block in tokens.
	Tokenizer string `yaml:"tokenizer,omitempty"`
	BlockSize int    `yaml:"block_size,omitempty"`
	// Connector carries the KV cache from prefill to decode, such as "nixlv2".
	Connector string `yaml:"connector,omitempty"`
	// Plugin names the router's predictor, where it has several.
	Plugin string `yaml:"plugin,omitempty"`
}

// Pods selects the servers of a fleet.
type Pods struct {
	// Kubeconfig, Context and Namespace are found as kubectl finds them when they are left out.
	Kubeconfig string `yaml:"kubeconfig,omitempty"`
	Context    string `yaml:"context,omitempty"`
	Namespace  string `yaml:"namespace,omitempty"`
	// Selector is a label selector, as kubectl takes it.
	Selector string `yaml:"selector"`
	// Port serves a pod's metrics. It may be left out when the pods declare only one.
	Port int `yaml:"port,omitempty"`
}

// Check reports the mistakes in a fleet that came from no file.
func (f Fleet) Check() error {
	c := &checker{}
	f.check(c, "fleet")
	return c.err()
}

func (a Arm) checkFleet(c *checker, i int) {
	if f, key := a.Fleet, at("arms", i, "fleet"); f != nil {
		c.want(a.URL != "", key, "needs a url: the router that takes the requests")
		c.want(f.Pods != nil || len(f.Servers) > 0, key, "needs servers or pods")
		f.check(c, key)
	}
}

func (f Fleet) check(c *checker, key string) {
	listed := len(f.Servers) + len(f.Prefillers)
	c.want(f.Pods == nil || listed == 0, key, "takes either servers or pods")
	c.want(listed+len(f.Routers) <= MaxServers, key, "takes at most %d servers and routers", MaxServers)
	var seen []string
	for _, list := range []struct {
		name string
		urls []string
	}{{"servers", f.Servers}, {"prefillers", f.Prefillers}, {"routers", f.Routers}} {
		for i, address := range list.urls[:min(len(list.urls), MaxServers)] {
			root := strings.TrimSuffix(strings.TrimRight(address, "/"), "/metrics")
			c.want(isURL(address), at(key, list.name, i), "must look like http://localhost:8000")
			c.want(!slices.Contains(seen, root), at(key, list.name, i), "is listed twice, and would be counted twice")
			seen = append(seen, root)
		}
	}
	c.between(at(key, "block_size"), float64(f.BlockSize), 0, 1<<20)
	if f.Pods != nil {
		c.want(f.Pods.Selector != "", at(key, "pods", "selector"), "is required")
		c.between(at(key, "pods", "port"), float64(f.Pods.Port), 0, 65535)
	}
}

func isURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
