package engines

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/pairsweep/pairsweep/engines/internal/wire"
	"github.com/pairsweep/pairsweep/prereg"
)

// Handle lets another process of the same release send an engine the very
// bytes that this one would. It names the key's variable, and does not hold the key.
type Handle struct {
	URL, Engine, APIKeyEnv string
	Head, Middle           []byte
	ZeroCached             bool
}

// Handle returns the engine's handle.
func (e *Engine) Handle() Handle {
	url := cmp.Or(e.arm.ShardURL, e.arm.URL, e.client.String())
	return Handle{url, e.dialect.name, e.arm.APIKeyEnv, e.head, e.middle, e.zeroCached.Load()}
}

// Open returns an engine that can only Encode, Send and Stop, once it has answered.
func (h Handle) Open(ctx context.Context) (*Engine, error) {
	d, ok := dialectNamed(h.Engine)
	root, err := wire.ParseURL(h.URL)
	if !ok || err != nil {
		return nil, fmt.Errorf("the handle of a %q engine cannot be used", h.Engine)
	}
	e := newEngine(d, prereg.Arm{URL: h.URL, APIKeyEnv: h.APIKeyEnv}, Options{})
	key, err := apiKey(e.arm)
	if err != nil {
		return nil, err
	}
	e.client, e.head, e.middle = wire.New(root, key, nil), h.Head, h.Middle
	e.zeroCached.Store(h.ZeroCached)
	// Otherwise a pod that cannot reach the engine would fail the point, and the engine be blamed.
	if _, err := e.listModels(ctx); err != nil && wire.Status(err) != http.StatusNotFound {
		e.closeClient()
		return nil, e.explain(err)
	}
	return e, nil
}
