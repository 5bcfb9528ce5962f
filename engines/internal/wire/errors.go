package wire

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
)

// StatusError is an answer whose status is not 200.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("status %d: %s", e.Code, e.Message), ": ")
}

type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

// Unanswered reports whether a request got no HTTP answer at all.
func Unanswered(err error) bool { return errors.As(err, new(unanswered)) }

// Status returns the HTTP status behind err, or 0 if there is none.
func Status(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Code
	}
	return 0
}

// ClientLimited reports whether this machine, and not the engine, ran out of files or ports.
func ClientLimited(err error) bool {
	if e, ok := errors.AsType[*net.DNSError](err); ok { // it keeps only the text of its cause
		return strings.Contains(e.Err, syscall.EMFILE.Error())
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) ||
		errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.ENOBUFS)
}
