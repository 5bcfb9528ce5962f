package source

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/fleet"
	"github.com/pairsweep/pairsweep/internal/metrics"
	"github.com/pairsweep/pairsweep/internal/trace"
	"github.com/pairsweep/pairsweep/rows"
)

// storedNames adds each name as Prometheus may hold it: asked for OpenMetrics,
// some releases of the engines' client library write vllm:x as vllm_x.
func storedNames() []string {
	names := fleet.Names()
	for _, name := range names {
		if strings.Contains(name, ":") {
			names = append(names, strings.Replace(name, ":", "_", 1))
		}
	}
	return names
}

func printedName(stored string) string {
	if engine, rest, _ := strings.Cut(stored, "_"); engine == "vllm" || engine == "sglang" {
		return engine + ":" + rest
	}
	return stored
}

// readText returns a file in UTF-8 with LF, however it was saved.
func readText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", maxBytes>>20)
	}
	decoded, err := trace.DecodeText(f)
	if err != nil {
		return nil, err
	}
	data, err := readBounded(decoded)
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(data))), err
}

// Saved reads scrapes from files. A file is one endpoint's page, several joined
// in the same order each time, or a federated page with an instance label.
func Saved(paths []string) (rows.FleetCounters, error) {
	var reading rows.FleetCounters
	for i, path := range paths {
		text, err := readText(path)
		var page metrics.Page
		if err == nil {
			page, err = metrics.Parse(text, storedNames()...)
		}
		found := len(reading.Servers) + len(reading.Routers)
		targets := split(page)
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			add(&reading, strings.TrimSpace(fmt.Sprint("file", i+1, " ", name)), targets[name])
		}
		if err == nil && len(reading.Servers)+len(reading.Routers) == found {
			err = errors.New("it has no llm-d, vLLM or SGLang metrics: save the page at /metrics as text")
		}
		if err != nil {
			return reading, fault.BadInput.Errorf("cannot read the scrape %s: %w", path, err)
		}
	}
	return reading, nil
}

// split parts a page by the target that each series came from. Where no label
// tells, a series that is printed again belongs to the next endpoint.
func split(page metrics.Page) map[string]metrics.Page {
	targets := map[string]metrics.Page{}
	for name, all := range page {
		seen := map[string]int{}
		for _, s := range all {
			labels := fmt.Sprint(s.Labels)
			target := targetOf(s.Labels)
			if seen[labels]++; seen[labels] > 1 {
				target = strings.TrimSpace(fmt.Sprint(target, " #", seen[labels]))
			}
			if targets[target] == nil {
				targets[target] = metrics.Page{}
			}
			targets[target][printedName(name)] = append(targets[target][printedName(name)], s)
		}
	}
	return targets
}

func targetOf(labels map[string]string) string {
	return strings.TrimSpace(labels["pod"] + " " + labels["instance"])
}

// add puts a target in the reading as whatever its page shows it to be.
func add(reading *rows.FleetCounters, name string, page metrics.Page) {
	if s, ok := fleet.ReadRouter(name, page); ok {
		reading.Routers = append(reading.Routers, s)
	}
	if s, ok := fleet.ReadServer(name, page); ok {
		for _, series := range page {
			if role := cmp.Or(series[0].Labels["llm_d_ai_role"], series[0].Labels["role"]); role == fleet.Prefill || role == fleet.Decode {
				s.Role = role
			}
		}
		reading.Servers = append(reading.Servers, s)
	}
}
