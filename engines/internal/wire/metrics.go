package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape, cut down to the names that were asked for.
type Metrics struct {
	Header   http.Header
	families map[string]*dto.MetricFamily
	lines    map[string][]string
}

// ErrNoMetrics is the error of an engine that serves no metrics, or none to this client.
var ErrNoMetrics = errors.New("the engine has no metrics route")

// Scrape reads the series that have exactly these names.
func (c *Client) Scrape(ctx context.Context, names ...string) (Metrics, error) {
	ctx, cancel := context.WithTimeout(ctx, AskTimeout)
	defer cancel()
	page, header, err := c.read(ctx, "/metrics", nil)
	switch status := Status(err); {
	case status == http.StatusNotImplemented, status/100 == 3, status/100 == 4 && status != http.StatusTooManyRequests:
		return Metrics{}, ErrNoMetrics
	case err != nil:
		return Metrics{}, fmt.Errorf("reading /metrics: %w", err)
	}
	// The parser sees only the wanted lines. It refuses a whole page for one
	// -nan or repeated HELP, which engines do print in series of no use here.
	m := Metrics{Header: header, lines: map[string][]string{}}
	var wanted bytes.Buffer
	for line := range strings.Lines(string(page)) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, "{ \t"); end > 0 && slices.Contains(names, line[:end]) {
			m.lines[line[:end]] = append(m.lines[line[:end]], strings.Clone(line))
			wanted.WriteString(line + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	if m.families, err = parser.TextToMetricFamilies(&wanted); err != nil {
		return Metrics{}, fmt.Errorf("reading /metrics: %s", c.Quote([]byte(err.Error())))
	}
	return m, nil
}

// Sum adds up the label sets of the first of these names that the engine has.
// It is nil if it has none, or if the sum is no count.
func (m Metrics) Sum(names ...string) *float64 {
	for _, name := range names {
		family, ok := m.families[name]
		if !ok {
			continue
		}
		var sum float64
		for _, series := range family.GetMetric() {
			sum += series.GetUntyped().GetValue()
		}
		if math.IsNaN(sum) || math.IsInf(sum, 0) || sum < 0 {
			return nil
		}
		return &sum
	}
	return nil
}

// Lines returns the series that Sum adds up, as they were printed.
func (m Metrics) Lines(names ...string) []string {
	for _, name := range names {
		if lines, ok := m.lines[name]; ok {
			return lines
		}
	}
	return nil
}

// Labels returns the labels of each series of this name.
func (m Metrics) Labels(name string) []map[string]string {
	var sets []map[string]string
	for _, series := range m.families[name].GetMetric() {
		set := map[string]string{}
		for _, label := range series.GetLabel() {
			set[label.GetName()] = label.GetValue()
		}
		sets = append(sets, set)
	}
	return sets
}
