package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/render/page"
	"github.com/pairsweep/pairsweep/rows"
)

func (h History) rehearsal() bool {
	return slices.ContainsFunc(h.Runs, func(r PastRun) bool { return r.Verified && r.Rehearsal })
}

// newest is the place of the run with which the others are compared, or -1.
func (h History) newest() int {
	return slices.IndexFunc(h.Runs, func(r PastRun) bool { return r.Verified && h.Newest != nil && r.RunID == *h.Newest && r.Comparable })
}

func (h History) lead() string {
	at := h.newest()
	if at < 0 {
		return Label(h.rehearsal()) + counted(len(h.Runs), "run") + ", of which none both verifies and finished."
	}
	alike := -1
	for _, r := range h.Runs {
		if r.Comparable {
			alike++
		}
	}
	return fmt.Sprintf("%sRun %d is the newest that finished. It can be compared with %d of %s.", Label(h.Runs[at].Rehearsal), at+1, alike, counted(len(h.Runs)-1, "other"))
}

// build names what ran: its version, and the start of its image's digest.
func (w watchedArm) build() string {
	var parts []string
	if w.Version != nil {
		parts = append(parts, string(*w.Version))
	}
	if w.ImageDigest != nil {
		digest := string(*w.ImageDigest)
		parts = append(parts, fmt.Sprintf("%.12s", digest[strings.LastIndex(digest, ":")+1:]))
	}
	return cmp.Or(strings.Join(parts, " "), unknownWord)
}

func (w watchedArm) knee() (estimate, bool) {
	return kneeOf(rows.Arm{Knee: w.Knee, KneeQPS: w.KneeQPS})
}

func (w watchedArm) ratio() (estimate, bool) {
	if r := w.Comparison; r != nil {
		return estimate{r.Estimate, r.Lo, r.Hi}, true
	}
	return estimate{}, false
}

func (h History) table() section {
	s := section{
		title: "Runs", source: "each run's certificate.json: arms[].serveline, arms[].knee, knee_ratio, comparisons, verdicts, flags",
		head: []string{"run", "started, UTC", "comparable", "arm", "build", "against its baseline", "sustains", "verdicts", "flags", "arguments", "folder"},
	}
	for i, r := range h.Runs {
		if !r.Verified {
			s.cells = append(s.cells, []string{fmt.Sprint(i + 1), unknownWord, "NO", "", "", "", "", "", "", "", r.Dir})
			continue
		}
		c := r.certificate
		var verdicts []string
		for _, v := range r.Verdicts {
			verdicts = append(verdicts, v.ID+" "+v.Word())
		}
		flags := flagIDs(r.Flags)
		if r.Exploratory && !r.Rehearsal {
			flags = strings.TrimSuffix("exploratory, "+flags, ", ")
		}
		for _, w := range r.Watched {
			load, margin := unknownWord, ""
			if knee, ok := w.knee(); ok {
				load = withSpan(knee.asLoad(unitOfLoad(c))) + " " + unitOfLoad(c) + atScale(c)
			}
			if ratio, ok := w.ratio(); ok {
				margin = withSpan(ratio.asMargin())
			} else if w.Arm != c.Arms[0].Name {
				margin = unknownWord
			}
			s.cells = append(s.cells, []string{
				fmt.Sprint(i + 1), r.StartedUTC.UTC().Format("2006-01-02 15:04"), map[bool]string{true: "yes", false: "NO"}[r.Comparable],
				Label(r.Rehearsal) + w.Arm, w.build(), margin, load, strings.Join(verdicts, ", "), flags, w.Arguments, r.Dir,
			})
		}
	}
	return s.without("")
}

func (h History) reasons() section {
	s := section{title: "Not comparable with the newest"}
	for i, r := range h.Runs {
		for _, d := range r.Differences {
			s.bullets = append(s.bullets, fmt.Sprintf("Run %d: %s.", i+1, strings.TrimSuffix(d.Text, ".")))
		}
	}
	return s
}

// String renders the history for a terminal.
func (h History) String() string {
	return terminal(h.table(), h.reasons()) + h.lead() + "\n"
}

// chart draws one estimate of each watched arm, run by run.
func (h History) chart(title string, y page.Axis, of func(PastRun, watchedArm) (estimate, bool)) page.Chart {
	chart := page.Chart{Title: title, X: page.Axis{Label: "Run"}, Y: y}
	var arms []string
	for i, r := range h.Runs {
		if !r.Verified {
			continue
		}
		chart.X.Ticks = append(chart.X.Ticks, page.Tick{At: float64(i + 1), Label: fmt.Sprintf("%d: %s", i+1, r.StartedUTC.UTC().Format("Jan 2"))})
		for n, w := range r.Watched {
			if !slices.Contains(arms, w.Arm) {
				arms = append(arms, w.Arm)
			}
			e, ok := of(r, w)
			if !ok {
				continue
			}
			x := float64(i+1) + 0.6*((float64(n)+0.5)/float64(len(r.Watched))-0.5) // a run's arms stand side by side
			marker := page.Series{Name: Label(r.Rehearsal) + w.Arm, Style: slices.Index(arms, w.Arm), Points: plot(nil, x, &e.value)}
			if !r.Comparable {
				marker.Name, marker.Shape = marker.Name+", not comparable", page.Hollow
			}
			chart.Series = append(chart.Series, page.Series{Style: marker.Style, Shape: page.Ranges, Points: plot(plot(nil, x, e.lo), x, e.hi)}, marker)
		}
	}
	return chart
}

func (h History) figure() page.Figure {
	at := h.newest()
	if at < 0 {
		return page.Figure{}
	}
	newest := h.Runs[at].certificate
	margins := h.chart("Against each run's baseline", page.Axis{Label: "Less or more load", Percent: true}, func(_ PastRun, w watchedArm) (estimate, bool) {
		ratio, ok := w.ratio()
		return ratio.change(), ok
	})
	margins.Guides = []page.Guide{{At: 0}}
	loads := h.chart("Load sustained"+atScale(newest), page.Axis{Label: unitOfLoad(newest), Include: []float64{0}}, func(r PastRun, w watchedArm) (estimate, bool) {
		knee, ok := w.knee()
		return knee, ok && unitOfLoad(r.certificate) == unitOfLoad(newest) && atScale(r.certificate) == atScale(newest)
	})
	return page.Figure{
		Charts: []page.Chart{margins, loads},
		Caption: "Each line is that run's own interval. A load in another unit or at another scale is only in the table. " +
			"Runs are not paired with each other, so a load moves with the machine too: the margin over the baseline is the safer guide.",
	}
}

// Page renders the history as one HTML file.
func (h History) Page() ([]byte, error) {
	p := page.Page{Title: "History", Lead: h.lead(), Answer: html(section{}.with(h.figure()))[0], Sections: html(h.table(), h.reasons())}
	if h.rehearsal() {
		p.Banner = rows.Rehearsal + ": the runs so marked are simulated, not measured"
	}
	return p.HTML()
}
