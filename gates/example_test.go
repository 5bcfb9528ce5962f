package gates_test

import (
	"context"
	"fmt"

	"github.com/pairsweep/pairsweep/gates"
	"github.com/pairsweep/pairsweep/prereg"
)

func ExampleHost_BeforeRun() {
	want := prereg.Gates{DiskFreeGiB: new(1e12)} // more than any disk has
	host := gates.Open(want, gates.Options{OutDir: "."})
	defer host.Close()
	for _, g := range host.BeforeRun(context.Background()) {
		if g.Blocks() {
			fmt.Println(g.ID, g.Result)
		}
	}
	// Output: disk fail
}
