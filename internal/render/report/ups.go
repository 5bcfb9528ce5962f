package report

import (
	"fmt"

	"github.com/pairsweep/pairsweep/rows"
)

// upsLoad covers every point, void or withdrawn, since the UPS bore them all.
func upsLoad(c rows.Certificate, run rows.Run) section {
	var highest *rows.Point
	read := 0
	for i := range run.Points {
		if p := &run.Points[i]; p.Observed.UPSMaxLoadPct != nil {
			if read++; highest == nil || *p.Observed.UPSMaxLoadPct > *highest.Observed.UPSMaxLoadPct {
				highest = p
			}
		}
	}
	if highest == nil {
		return section{}
	}
	return section{title: Label(c.Rehearsal) + "UPS", source: rows.PointsFile + ": observed.ups_max_load_pct", prose: []string{fmt.Sprintf(
		"The UPS's highest load was %g%%, in point %d (%s). It was read in %d of the %d points, and a peak between two readings is not seen.",
		*highest.Observed.UPSMaxLoadPct, highest.Seq, highest.Arm, read, len(run.Points))}}
}
