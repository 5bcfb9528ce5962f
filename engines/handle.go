package engines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/pairsweep/pairsweep/engines/internal/wire"
	"github.com/pairsweep/pairsweep/prereg"
)

// Handle lets another process of the same release send an engine the very
// bytes that this one would. Its text is opaque. It holds the engine's URL, so it
// is not for publishing, and it names the variables of the key and the headers, and does not hold their values.
type Handle string

// handle is what a Handle encodes.
type handle struct {
	URL, Engine, APIKeyEnv string
	HeadersEnv             map[string]string
	Trusted                []byte
	Head, Middle           []byte
	Manners                manners
	Layout                 wire.Layout
	ZeroCached             bool
}

// Handle returns the engine's handle.
func (e *Engine) Handle() Handle {
	url := cmp.Or(e.arm.ShardURL, e.arm.URL, e.client.String())
	trusted, _ := os.ReadFile(e.arm.CAFile) // attaching has read it, if there is one
	encoded, _ := json.Marshal(handle{      // these fields always encode
		url, e.dialect.name, e.arm.APIKeyEnv, e.arm.HeadersEnv, trusted, e.head, e.middle, e.manners, e.client.Learnt(), e.zeroCached.Load(),
	})
	return Handle(encoded)
}

// Open returns an engine that can only Encode, Send and Stop, once it has answered.
func (h Handle) Open(ctx context.Context) (*Engine, error) {
	var found handle
	unreadable := json.Unmarshal([]byte(h), &found)
	d, ok := dialectNamed(found.Engine)
	root, err := wire.ParseURL(found.URL)
	if unreadable != nil || !ok || err != nil {
		return nil, errors.New("the engine's handle cannot be used: both processes must be the same release")
	}
	e := newEngine(d, prereg.Arm{URL: found.URL, APIKeyEnv: found.APIKeyEnv, HeadersEnv: found.HeadersEnv}, Options{})
	if e.client, err = newClient(root, e.arm, nil); err == nil && len(found.Trusted) > 0 {
		err = e.client.Trust(found.Trusted)
	}
	if err != nil {
		return nil, err
	}
	e.head, e.middle, e.manners, e.client.Layout = found.Head, found.Middle, found.Manners, found.Layout
	e.zeroCached.Store(found.ZeroCached)
	// Otherwise a pod that cannot reach the engine would fail the point, and the engine be blamed.
	if _, err := e.listModels(ctx); err != nil && !absent(err) {
		e.closeClient()
		return nil, e.explain(err)
	}
	return e, nil
}
