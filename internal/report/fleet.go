package report

import "github.com/pairsweep/pairsweep/rows"

func fleetSections(rows.Certificate, rows.Run) []section { return nil }
