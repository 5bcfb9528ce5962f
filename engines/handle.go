package engines

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/pairsweep/pairsweep/engines/internal/wire"
	"github.com/pairsweep/pairsweep/prereg"
)

// Handle lets another process of the same release send an engine the very
// bytes that this one would. Its text is opaque. It holds the engine's URL, so it
// is not for publishing, and it names the key's variable and does not hold the key.
type Handle string

// handle is what a Handle encodes.
type handle struct {
	URL, Engine, APIKeyEnv string
	Head, Middle           []byte
	ZeroCached             bool
}

// Handle returns the engine's handle.
func (e *Engine) Handle() Handle {
	url := cmp.Or(e.arm.ShardURL, e.arm.URL, e.client.String())
	encoded, _ := json.Marshal(handle{url, e.dialect.name, e.arm.APIKeyEnv, e.head, e.middle, e.zeroCached.Load()}) // these fields always encode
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
	e := newEngine(d, prereg.Arm{URL: found.URL, APIKeyEnv: found.APIKeyEnv}, Options{})
	key, err := apiKey(e.arm)
	if err != nil {
		return nil, err
	}
	e.client, e.head, e.middle = wire.New(root, key, nil), found.Head, found.Middle
	e.zeroCached.Store(found.ZeroCached)
	// Otherwise a pod that cannot reach the engine would fail the point, and the engine be blamed.
	if _, err := e.listModels(ctx); err != nil && wire.Status(err) != http.StatusNotFound {
		e.closeClient()
		return nil, e.explain(err)
	}
	return e, nil
}
