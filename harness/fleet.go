package harness

import (
	"maps"
	"slices"

	"github.com/pairsweep/pairsweep/internal/fleet"
	"github.com/pairsweep/pairsweep/rows"
)

// checkFleet finds the servers that changed during a point. One that went down
// gave way under the load, and fails it. Any other change leaves it a point of another fleet, and void.
func (s *station) checkFleet(o *observation) {
	if o.Before == nil || o.After == nil || o.Before.Fleet == nil || o.After.Fleet == nil {
		return
	}
	var answering []string
	for _, server := range o.Before.Fleet.Servers {
		if server.Totals != nil {
			answering = append(answering, server.Name)
		}
	}
	if want := s.engine.Serveline().Servers; len(answering) != want {
		o.fault(rows.FaultFleet, "%d servers answered before the point, and %d when the fleet was read back", len(answering), want)
		return
	}
	changes := fleet.Between(*o.Before.Fleet, *o.After.Fleet).Changes()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		switch change := changes[name]; {
		case change == rows.Restarted:
			o.fault(rows.FaultRestart, "%s restarted during the point", name)
		case change == rows.Silent && slices.Contains(answering, name):
			o.fault(rows.FaultCrash, "%s stopped answering during the point", name)
		case change != rows.Silent:
			o.fault(rows.FaultFleet, "%s %s during the point", name, change)
		}
	}
}
