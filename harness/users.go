package harness

import (
	"context"
	"fmt"
	"time"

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

// usersQuestion asks for knees in users.
type usersQuestion struct{ ladderQuestion }

func (usersQuestion) planner(p *pilot) planner { return &usersPlanner{pilot: p} }

// expectedTime takes each knee to be near start_users.
func (usersQuestion) expectedTime(p *preparedProtocol, w *loadgen.Workload, boot time.Duration) time.Duration {
	const pointsEach, replyS = 3.5, 1
	sweep := p.protocol.Sweep
	waits := w.Script().Summary()
	point, turns := users.PointOf(waits, w.Len(), sweep.StartUsers, sweep)
	seconds := point.SettleMs/1000 + (waits.MeanThinkS+replyS)*float64(turns)/float64(sweep.StartUsers)
	return time.Duration(len(p.protocol.Arms)*sweep.Pairs) * (boot + time.Duration(pointsEach*seconds*float64(time.Second)))
}

// hitCurve is nil unless the load is users, and the engine has one cache of a known size that keeps all that it can.
func (e *liveEngine) hitCurve(w *loadgen.Workload, seed uint64) *rows.HitCurve {
	line := e.engine.Serveline()
	if w.Script() == nil || !reuses(e.arm, line) || line.CapacityTokens == nil || e.arm.Fleet != nil || e.arm.KeepReuse != nil {
		return nil
	}
	return w.HitCurve(seed, e.probe, max(orZero(line.BlockSize), orZero(line.CacheStep), 1), *line.CapacityTokens)
}

// planUsers makes a plan one of users, and returns what its point is judged by.
func planUsers(plan *loadgen.Plan, p *prereg.Protocol, count, schedule int) (point rows.UsersPoint, turns int) {
	point, turns = users.PointOf(plan.Workload.Script().Summary(), plan.Workload.Len(), count, p.Sweep)
	plan.Users, plan.Observe = &loadgen.Users{Count: count, Seed: p.Seed, Schedule: schedule}, users.GoOn(point, turns)
	return point, turns
}
