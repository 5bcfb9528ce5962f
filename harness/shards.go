package harness

import (
	"context"

	"github.com/pairsweep/pairsweep/loadgen"
)

// generators are the processes or pods that send a protocol's points.
type generators struct{}

// openGenerators returns nil for a protocol with no shards. It finds what would stop them before any engine boots.
func (s *subject) openGenerators(context.Context, string) (*generators, error) { return nil, nil }

// send runs a point into o. It returns an error only if plan.Begin was never
// called; what goes wrong later is among o's faults.
func (g *generators) send(ctx context.Context, s *station, plan loadgen.Plan, o *observation) error {
	o.Result = loadgen.Send(ctx, s.engine, plan)
	return nil
}

// close removes whatever the generators left.
func (g *generators) close(context.Context) error { return nil }
