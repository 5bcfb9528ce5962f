package report

import "github.com/pairsweep/pairsweep/rows"

func cellHeadline(rows.Certificate) string { return "" }

func cellSections(rows.Certificate, rows.Run) []section { return nil }
