package report

import "github.com/pairsweep/pairsweep/rows"

func cellSections(rows.Certificate, rows.Run) []section { return nil }
