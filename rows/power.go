package rows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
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

// ReadSamples returns the card's samples in the rows/ folder fsys, by the Seq of their point.
func ReadSamples(fsys fs.FS) (map[int][]Sample, error) {
	data, err := ReadFile(fsys, PowerFile)
	if err != nil {
		return nil, err
	}
	body, ok := strings.CutPrefix(string(data), powerHeader)
	if !ok {
		return nil, fmt.Errorf("%s:1: the header is not %q", PowerFile, powerHeader)
	}
	samples, n := map[int][]Sample{}, 1
	for line := range strings.Lines(body) {
		n++
		point, s, err := parseSample(strings.SplitN(strings.TrimSuffix(line, "\n"), ",", 12))
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %.200s", PowerFile, n, err.Error())
		}
		samples[point] = append(samples[point], s)
	}
	return samples, nil
}

func parseSample(cells []string) (point int, s Sample, err error) {
	readings := s.readings()
	if len(cells) != len(readings)+3 {
		return 0, s, errors.New("the number of cells is not the header's")
	}
	errs := make([]error, len(cells))
	point, errs[0] = strconv.Atoi(cells[0])
	s.UTC, errs[1] = time.Parse(time.RFC3339Nano, cells[1])
	for i, reading := range readings {
		if cell := cells[2+i]; cell != "" {
			*reading = new(0.0)
			errs[2+i] = json.Unmarshal([]byte(cell), *reading) // which takes no NaN or Inf
		}
	}
	if last := len(cells) - 1; cells[last] != "" {
		s.ClockReasons = new(uint64(0))
		*s.ClockReasons, errs[last] = strconv.ParseUint(cells[last], 0, 64)
	}
	return point, s, cmp.Or(errs...)
}
