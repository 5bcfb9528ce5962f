// Package build says which pairsweep this is, for seals and certificates.
package build

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// describe is set by the Makefile, at link time, to "REVISION" or "REVISION-dirty".
// Go's own stamp is missing where -buildvcs is off.
var describe string

// Info identifies a binary. Revision and Dirty are nil when it was built outside git.
type Info struct {
	Version  string
	Revision *string
	Dirty    *bool
}

// Read returns the running binary's identity.
func Read() Info {
	revision, dirty := strings.CutSuffix(describe, "-dirty")
	var version string
	if stamp, ok := debug.ReadBuildInfo(); ok {
		version = strings.TrimPrefix(stamp.Main.Version, "(devel)")
		for _, s := range stamp.Settings {
			switch s.Key {
			case "vcs.revision":
				revision = s.Value
			case "vcs.modified":
				dirty = s.Value == "true"
			}
		}
	}
	if revision == "" {
		return Info{Version: cmp.Or(version, "devel")}
	}
	return Info{cmp.Or(version, "devel-"+revision[:min(12, len(revision))]), &revision, &dirty}
}
