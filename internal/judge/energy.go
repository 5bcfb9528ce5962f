package judge

import "github.com/pairsweep/pairsweep/rows"

// joulesOf is the energy of a point, or nil if its card cannot tell.
//
// A card reports its power as the mean of the last second, so the samples of a point that begins on an idle card lack half
// a second's load. Its energy counter has no such lag and moves ten times a second, but on some cards it is far off.
// So a short point takes the counter, if the lag can explain the difference. The first method always takes the samples.
func (t *Terms) joulesOf(b *rows.Board) *float64 {
	const shortS, leastS, lagS, sensorError = 20, 2, 1, 0.05
	if b == nil || b.EnergyJ == nil {
		return nil
	} else if !t.Wary || b.MeanPowerW == nil {
		return b.EnergyJ
	}
	seconds := *b.EnergyJ / *b.MeanPowerW
	if seconds >= shortS {
		return b.EnergyJ
	}
	if share := divide(b.CounterEnergyJ, b.EnergyJ); seconds >= leastS && share != nil && 1-sensorError <= *share && *share <= 1+sensorError+lagS/seconds {
		return b.CounterEnergyJ
	}
	return nil
}
