package prereg_test

import (
	"fmt"

	"github.com/pairsweep/pairsweep/prereg"
)

func ExampleParse() {
	_, err := prereg.Parse("p.yaml", []byte(`schema: pairsweep/1
name: demo
workload: {trace: chat.jsonl, arrivals: poison}
arms: [{name: a, engine: sim}, {name: b, engine: sim}]
`))
	fmt.Println(err)
	// Output: p.yaml:3: workload.arrivals cannot be "poison": did you mean "poisson"? It takes poisson, gamma, constant, trace
}
