package judge

import "github.com/pairsweep/pairsweep/rows"

func fleetOf(Terms, rows.Observed, rows.Judged, []rows.Request) *rows.Fleet { return nil }

func poolFleet([]rows.Point) *rows.Fleet { return nil }
