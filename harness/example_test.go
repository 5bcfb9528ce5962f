package harness_test

import (
	"context"
	"fmt"
	"os"

	"github.com/pairsweep/pairsweep/harness"
	"github.com/pairsweep/pairsweep/prereg"
)

func ExampleRun() {
	doc, err := prereg.Parse("p.yaml", []byte(`schema: pairsweep/1
name: demo
bench: hit-rate
workload: {trace: "builtin:synthetic", requests: 24, block_tokens: 16, max_output_tokens: 1}
arms:
  - {name: a, engine: sim, prefix_cache: off, args: [--speed=100]}
  - {name: b, engine: sim, prefix_cache: on, args: [--speed=100]}
sweep: {pairs: 1, ladder: [200], max_send_lag: 1m}
`))
	if err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "run")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	result, err := harness.Run(context.Background(), doc, harness.Options{Out: dir})
	if err != nil {
		panic(err)
	}
	c := result.Certificate
	fmt.Println(c.Label, c.Points, "points; the control", *c.Arms[0].Control)
	// Output: REHEARSAL 2 points; the control passed
}
