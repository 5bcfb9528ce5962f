package judge

import (
	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// method is one version of the rules that find and compare knees. A run is
// judged by its own for good, so a released method never changes what it concludes.
type method struct {
	// follow replays a sweep's points, and says where it stands.
	follow func(*prereg.Protocol, rows.Run) progress
	// interval pools the pairs, all of whose knees were found.
	interval func(*prereg.Protocol, progress, []rows.PairRatio) *rows.Ratio
	// summarise, if set, adds to the arms what the method knows of their knees.
	summarise func(facts, progress)
	// flags are its cautions on a sweep, in the order that they are printed.
	flags []kneeFlag
	// caveats adds what its interval cannot show.
	caveats func(facts, *caveatList)
}

// methodOf returns the rules that a protocol names. Parsing has refused any that is not here.
func methodOf(p *prereg.Protocol) method {
	if p.Workload.Load == prereg.LoadUsers {
		return usersMethod()
	}
	return map[string]func() method{version.Method1: method1, version.Method2: method2}[p.Method]()
}
