package weights

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Manifest is a model in Ollama's store.
type Manifest struct {
	store string
	// Digest is the SHA-256 of the manifest's own file, which is how Ollama names the model.
	Digest string `json:"-"`
	Layers []struct{ MediaType, Digest string }
}

// FullName spells an Ollama model's name out as registry/namespace/model:tag.
func FullName(name string) string {
	parts := strings.Split(name, "/")
	if !strings.Contains(parts[len(parts)-1], ":") {
		name += ":latest"
	}
	return []string{"registry.ollama.ai/library/", "registry.ollama.ai/", ""}[min(len(parts), 3)-1] + name
}

// ReadManifest finds a model in a store. It fails with fs.ErrNotExist unless all its layers are there.
func ReadManifest(store, name string) (Manifest, error) {
	full := FullName(name)
	tag := strings.LastIndex(full, ":")
	path := filepath.Join(store, "manifests")
	for part := range strings.SplitSeq(full[:tag]+"/"+full[tag+1:], "/") {
		path = filepath.Join(path, spelling(path, part))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Manifest{}, err
	}
	m := Manifest{store: store, Digest: fmt.Sprintf("%x", sha256.Sum256(data))}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	for _, layer := range m.Layers {
		if _, err := os.Stat(m.blob(layer.Digest)); err != nil {
			return m, err
		}
	}
	return m, nil
}

// spelling returns name as dir spells it, since Ollama's names ignore case.
func spelling(dir, name string) string {
	entries, _ := os.ReadDir(dir) // opening the result reports the error
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			return entry.Name()
		}
	}
	return name
}

func (m Manifest) blob(digest string) string {
	return filepath.Join(m.store, "blobs", filepath.Base(strings.Replace(digest, ":", "-", 1)))
}

// Verify hashes each layer, and returns the digests once they are all what their names say.
func (m Manifest) Verify(ctx context.Context, progress Progress) ([]string, error) {
	var digests []string
	for _, layer := range m.Layers {
		sum, err := hashFile(ctx, m.blob(layer.Digest), progress)
		if err != nil {
			return nil, err
		}
		if "sha256:"+sum != layer.Digest {
			return nil, fmt.Errorf("%s is damaged: delete it and pull the model again", m.blob(layer.Digest))
		}
		digests = append(digests, layer.Digest)
	}
	return digests, nil
}

// Path returns the file that holds the weights, or "".
func (m Manifest) Path() string {
	for _, layer := range m.Layers {
		if layer.MediaType == "application/vnd.ollama.image.model" {
			return m.blob(layer.Digest)
		}
	}
	return ""
}
