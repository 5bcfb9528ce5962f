package judge

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/pairsweep/pairsweep/rows"
)

// SaltRoot is what a run's salts derive from: its seal, with the seal's
// timestamp, or the protocol's hash when it has none. Prompts made from it
// cannot have been sent before the seal existed.
func SaltRoot(start rows.Start) string {
	if start.SealSHA256 != nil {
		return *start.SealSHA256
	}
	return start.ProtocolSHA256
}

// Salt returns the salt of a start's "point" or "boot" with that number. A
// shared-prompt bench sends every arm the same bytes, so its salts are those of
// a "run", numbered by rung, and of "prefix" 0. The
// nonce keeps it apart from every other start's, which may have left its prompts
// in the same engine's cache.
func Salt(start rows.Start, kind string, seq int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d", SaltRoot(start), start.Nonce, kind, seq))
	return hex.EncodeToString(sum[:12])
}
