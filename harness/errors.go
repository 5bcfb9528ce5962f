package harness

import (
	"errors"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/version"
)

// Every error from this package is exactly one of these kinds, by errors.Is. They are the command's exit codes.
var (
	// ErrFailed is a run that halted, or anything that broke while running: exit code 1.
	ErrFailed error = fault.Failed
	// ErrBadInput is a wrong protocol, file, URL, key or model: 2. Errors from prereg.Load are of this kind too.
	ErrBadInput error = fault.BadInput
	// ErrRefused is a gate or a seal that said no: 3.
	ErrRefused error = fault.Refused
	// ErrUnverified is a run folder that does not verify: 4.
	ErrUnverified error = fault.Unverified
	// ErrUnconfirmed is a required rule that was not confirmed: 5.
	ErrUnconfirmed error = fault.Unconfirmed
	// ErrInterrupted is a context that was cancelled: 130.
	ErrInterrupted error = fault.Interrupted
)

// ErrNewerRelease is found beside one of the kinds, when a run, seal or protocol needs a later release.
var ErrNewerRelease = version.ErrNewer

// ErrUndecided is found beside ErrUnconfirmed, when every required rule that was not confirmed is undecided.
var ErrUndecided = errors.New("a required rule is undecided")
