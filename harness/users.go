package harness

import (
	"context"
	"fmt"

	"github.com/pairsweep/pairsweep/internal/judge"
	"github.com/pairsweep/pairsweep/internal/workload/users"
	"github.com/pairsweep/pairsweep/loadgen"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// usersLoad is a number of users, each of whom waits for a reply and thinks before the next turn.
type usersLoad struct{}

func (usersLoad) fewestRequests() int { return 1 }

// mostOpen stops short of sweep.max_users, which a search seldom reaches. A point that runs out of files is void, and says so.
func (usersLoad) mostOpen(p *prereg.Protocol, _ int) int {
	return min(p.Sweep.MaxUsers, 8*p.Sweep.StartUsers)
}

func (usersLoad) take(ctx context.Context, r *runner, e *liveEngine, step judge.Step, salt string) (*observation, error) {
	r.status.doing(fmt.Sprintf("%d users", step.Users))
	plan := e.plan(r.work, salt)
	point, turns := planUsers(&plan, &r.public, step.Users, step.Schedule)
	plan.Observe = r.status.observer(turns+4*step.Users, plan.Observe)
	o, err := e.observe(ctx, r.machine.host, plan)
	if err == nil {
		o.Users, o.Planned = &point, turns
	}
	return o, err
}

// planUsers makes a plan one of users, and returns what its point is judged by.
func planUsers(plan *loadgen.Plan, p *prereg.Protocol, count, schedule int) (point rows.UsersPoint, turns int) {
	point, turns = plan.Workload.UsersPoint(count, p.Sweep.Settle)
	plan.Users, plan.Observe = &loadgen.Users{Count: count, Seed: p.Seed, Schedule: schedule}, users.GoOn(point, turns)
	return point, turns
}
