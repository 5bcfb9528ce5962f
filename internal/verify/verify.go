// Package verify checks a run folder offline, trusting nothing in it.
package verify

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/rows"
)

// Options add to what a folder can show by itself.
type Options struct{}

// Result is a folder that verifies.
type Result struct {
	Certificate rows.Certificate
}

// Folder checks the run folder dir.
func Folder(_ context.Context, dir string, _ Options) (*Result, error) {
	fsys := os.DirFS(filepath.Join(dir, "rows"))
	if _, _, err := rows.CheckSums(fsys); err != nil {
		return nil, fault.Unverified.Wrap(err)
	}
	var r Result
	data, err := rows.ReadFile(fsys, rows.CertificateFile)
	if err == nil {
		err = json.Unmarshal(data, &r.Certificate)
	}
	return &r, fault.Unverified.Wrap(err)
}
