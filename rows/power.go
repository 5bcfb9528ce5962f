package rows

import (
	"fmt"
	"strconv"
	"time"
)

const powerHeader = "point,utc,power_w,power_limit_w,temperature_c,sm_clock_mhz,memory_clock_mhz,memory_used_mib,utilization_pct,energy_j,clock_reasons\n"

func (s *Sample) readings() []**float64 {
	return []**float64{&s.PowerW, &s.PowerLimitW, &s.TemperatureC, &s.SMClockMHz, &s.MemoryClockMHz, &s.MemoryUsedMiB, &s.UtilizationPct, &s.EnergyJ}
}

// powerLines leaves a cell empty where the card gave no reading.
func powerLines(point int, samples []Sample) []byte {
	var b []byte
	for _, s := range samples {
		b = fmt.Appendf(b, "%d,%s,", point, s.UTC.UTC().Format(time.RFC3339Nano))
		for _, reading := range s.readings() {
			if *reading != nil {
				b = strconv.AppendFloat(b, **reading, 'f', -1, 64)
			}
			b = append(b, ',')
		}
		if s.ClockReasons != nil {
			b = fmt.Appendf(b, "%#x", *s.ClockReasons)
		}
		b = append(b, '\n')
	}
	return b
}
