package report

import (
	"fmt"
	"strings"

	"github.com/pairsweep/pairsweep/internal/version"
	"github.com/pairsweep/pairsweep/rows"
)

// knees has each boot's knee.
func knees(c rows.Certificate) section {
	s := section{title: Label(c.Rehearsal) + "Knees, in " + unitOfLoad(c) + atScale(c), source: "certificate.json: arms[].knees, pairs"}
	column, beside := "limited by", func(k rows.Knee) string {
		if k.SaturatedQPS != nil && k.LimitedBy == rows.LimitedBySLO {
			return "slo (top rate " + figure(k.SaturatedQPS) + ")"
		}
		return k.LimitedBy
	}
	if c.Method == version.Method1 {
		column, beside = "in overload", func(k rows.Knee) string { return figure(k.OverloadQPS) }
		s.bullets = []string{"Each is the highest pass to the lowest fail. In overload is the completed rate at that fail: if the point stopped early, it is rough."}
	}
	write := func(k rows.Knee) string { return kneeRange(k, unitOfLoad(c)) }
	if len(c.Arms) == 2 {
		a, b := c.Arms[0], c.Arms[1]
		s = s.with(ratioFigure(c))
		s.head = []string{"pair", "first", a.Name, column, b.Name, column, "ratio"}
		for i, p := range c.Pairs {
			s.cells = append(s.cells, []string{
				fmt.Sprint(p.Pair), p.First, write(a.Knees[i]), beside(a.Knees[i]), write(b.Knees[i]), beside(b.Knees[i]), show("%.3f", p.Ratio),
			})
		}
	} else {
		s.head = []string{"arm", "round", "knee", column}
		for _, a := range c.Arms {
			for _, k := range a.Knees {
				s.cells = append(s.cells, []string{a.Name, fmt.Sprint(k.Pair), write(k), beside(k)})
			}
		}
	}
	var lasted []string
	for _, a := range c.Arms {
		if k := a.Knee; k != nil && k.Lasts != nil && *k.Lasts {
			lasted = append(lasted, a.Name)
		}
	}
	if len(lasted) > 0 {
		s.bullets = append(s.bullets, "A longer point bore out the knee of "+listed(lasted, "and")+".")
	}
	return s
}

func kneeRange(k rows.Knee, unit string) string {
	write := figure
	if unit == rows.UnitUsers {
		write = func(v *float64) string { return strings.TrimSuffix(show("%.1f", v), ".0") }
	}
	switch {
	case k.State == rows.KneeFound && write(k.Lo) == write(k.Hi):
		return write(k.Lo)
	case k.State == rows.KneeFound:
		return write(k.Lo) + " to " + write(k.Hi)
	case k.State == rows.KneeAtLeast:
		return k.State + " " + write(k.Lo)
	case k.State == rows.KneeBelow:
		return k.State + " " + write(k.Hi)
	}
	return k.State
}
