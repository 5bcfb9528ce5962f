package main

import "testing"

func TestANarrowTerminalCutsNoFigure(t *testing.T) {
	const status = "pair 1/6 a, 300 W, 45 min left"
	for columns, want := range map[int]string{30: status, 20: "pair 1/6 a, 300 W", 14: "pair 1/6 a", 0: ""} {
		if got := fit(status, columns); got != want {
			t.Errorf("%d columns: got %q, want %q", columns, got, want)
		}
	}
}
