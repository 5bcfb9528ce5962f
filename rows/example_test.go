package rows_test

import (
	"fmt"
	"log"
	"os"

	"github.com/pairsweep/pairsweep/rows"
)

func ExampleRead() {
	run, err := rows.Read(os.DirFS("../testdata/pairsweep-rows-1/shared-prompt"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(run.Boots()), "boots,", len(run.Points), "points,", run.End().How)
	// Output: 3 boots, 72 points, finished
}
