package timing

import (
	"context"
	"strconv"
)

// The sender knows no HTTP, so it tells the client about a request through the request's context.
type (
	requestIDKey struct{}
	gatheringKey struct{}
	headerKey    struct{}
	keepTextKey  struct{}
)

// RequestIDHeader is where routers and engines look for a request's id.
const RequestIDHeader = "X-Request-Id"

// RequestID returns the id of a point's request, by which a router's record of it is joined with its row.
func RequestID(salt string, index int) string { return salt + "-" + strconv.Itoa(index) }

// WithRequestID returns a context whose request carries the id.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

// RequestIDFrom returns the id in ctx, or "".
func RequestIDFrom(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}

// AllowGathering marks requests whose end nothing is waiting for, as in an open loop. Their
// replies may be left to gather in the kernel: they are timed as exactly, and noticed later.
func AllowGathering(ctx context.Context) context.Context {
	return context.WithValue(ctx, gatheringKey{}, true)
}

// GatheringAllowed reports whether ctx comes from AllowGathering.
func GatheringAllowed(ctx context.Context) bool { return ctx.Value(gatheringKey{}) != nil }

// WithHeader returns a context whose request carries one more header.
func WithHeader(ctx context.Context, name, value string) context.Context {
	return context.WithValue(ctx, headerKey{}, [2]string{name, value})
}

// HeaderFrom returns that header, or an empty name.
func HeaderFrom(ctx context.Context) (name, value string) {
	header, _ := ctx.Value(headerKey{}).([2]string)
	return header[0], header[1]
}

// KeepText marks requests whose answers are needed, and not only timed.
func KeepText(ctx context.Context) context.Context {
	return context.WithValue(ctx, keepTextKey{}, true)
}

// KeepsText reports whether ctx comes from KeepText.
func KeepsText(ctx context.Context) bool { return ctx.Value(keepTextKey{}) != nil }
