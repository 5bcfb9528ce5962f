package weights

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pairsweep/pairsweep/internal/fault"
)

// offerTimeout bounds asking whether a model exists. No answer is not a refusal: the download will tell.
const offerTimeout = 10 * time.Second

// Offers fails when the hub says that it will not give a checkpoint out. It downloads nothing.
func (h Hub) Offers(ctx context.Context, ref Ref) error {
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	commit, files, err := h.list(ctx, ref)
	if err == nil { // a gated repository is listed to anyone, and only its files are refused
		smallest := slices.MinFunc(files, func(a, b hubFile) int { return cmp.Compare(a.Size, b.Size) })
		var resp *http.Response
		if resp, err = h.get(ctx, ref, smallest.route(ref, commit), 0); err == nil {
			resp.Body.Close()
		}
	}
	if fault.KindOf(err) == fault.BadInput {
		return err
	}
	return nil
}

// RegistryOffers fails when an Ollama model's registry says that it has no such name.
func RegistryOffers(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	registry, rest, _ := strings.Cut(FullName(name), "/")
	if status(ctx, "https://"+registry+"/v2/"+strings.Replace(rest, ":", "/manifests/", 1)) == http.StatusNotFound {
		return fault.BadInput.Errorf("the model %q is not on this machine, and %s has none of that name: check its name and tag", name, registry)
	}
	return nil
}

// status is 0 when the registry gives no answer.
func status(ctx context.Context, manifestURL string) int {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, manifestURL, nil)
	if err != nil {
		return 0
	}
	req.Close = true
	req.Header.Set("Accept", "application/vnd.docker.distribution.manifest.v2+json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}
