package judge

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// kneeDrifted is raised when a line through an arm's log knees, pair by pair, moves by over a tenth and
// by more than chance would. The order of the arms keeps that out of a ratio, but a knee is then the mean of a moving thing.
func kneeDrifted(f facts, s progress) (bool, []any) {
	const fewestPairs, leastChange, chance = 4, 0.1, 0.005
	for arm, knees := range s.knees {
		logs := foundLogs(knees)
		n := float64(len(logs))
		if n < fewestPairs {
			continue
		}
		pairs := make([]float64, len(logs))
		for i := range pairs {
			pairs[i] = float64(i)
		}
		first, slope := stat.LinearRegression(pairs, logs, nil, false)
		explained := min(stat.RSquared(pairs, logs, nil, first, slope), 1)
		t := distuv.StudentsT{Sigma: 1, Nu: n - 2}.Quantile(1 - chance/2)
		if change := slope * (n - 1); math.Abs(change) > leastChange && explained*(n-2) > t*t*(1-explained) {
			return true, []any{"arm", f.protocol.Arms[arm].Name, "from", fmt.Sprintf("%.3g", math.Exp(first)), "to", fmt.Sprintf("%.3g", math.Exp(first+change)), "unit", unitOf(f.protocol)}
		}
	}
	return false, nil
}
