package gates_test

import (
	"context"
	"fmt"

	"github.com/pairsweep/pairsweep/gates"
	"github.com/pairsweep/pairsweep/prereg"
)

func ExampleHost_BeforeRun() {
	host := gates.Open(prereg.Gates{}, gates.Options{OutDir: ".", OpenFiles: 1 << 30})
	defer host.Close()
	for _, g := range host.BeforeRun(context.Background()) {
		if g.Blocks() {
			fmt.Println(g.ID, g.Result)
		}
	}
	// Output: open_files fail
}
