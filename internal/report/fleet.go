package report

import "github.com/pairsweep/pairsweep/rows"

func fleetSections(rows.Certificate) []section { return nil }
