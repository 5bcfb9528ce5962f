// Package fault sorts errors by whose move it is next, which is what the
// command's exit code tells a script.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Kind is a class of error. Its value is the exit code.
type Kind int

// The classes of error.
const (
	None        Kind = 0
	Failed      Kind = 1   // halted, or broke while running
	BadInput    Kind = 2   // a flag, file, URL, key or model is wrong
	Refused     Kind = 3   // a gate or a seal said no
	Unverified  Kind = 4   // a run folder does not verify
	Unconfirmed Kind = 5   // a required rule is not confirmed
	Interrupted Kind = 130 // the user pressed Ctrl-C
)

type classed struct {
	error
	kind Kind
}

func (c classed) Unwrap() error { return c.error }

// Wrap gives err this class, unless it is nil or has a class already: the code
// nearest to the cause knows best.
func (k Kind) Wrap(err error) error {
	if KindOf(err) != Failed || errors.As(err, new(classed)) {
		return err
	}
	return classed{err, k}
}

// Errorf returns a new error of this class.
func (k Kind) Errorf(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), k}
}

// KindOf returns the class of err. An error with none is a failure.
func KindOf(err error) Kind {
	var c classed
	switch {
	case err == nil:
		return None
	case errors.Is(err, context.Canceled):
		return Interrupted
	case errors.As(err, &c):
		return c.kind
	}
	return Failed
}
