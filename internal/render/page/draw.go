package page

import (
	"cmp"
	"html/template"
	"math"
	"slices"
)

// A chart is drawn at about a phone's width, so that its text is never scaled far down.
const chartWidth, chartHeight = 360, 240

// footHeight is the room under a chart for its ticks and its label.
const footHeight = 35

// The sizes of a chart's text.
const labelSize, tickSize, guideSize = 11, 10.5, 10

// plotArea is the part of a chart between its axes.
type plotArea struct {
	x, y                     scale
	left, right, top, bottom float64
}

func (c Chart) plotArea() plotArea {
	xs, ys := c.values()
	a := plotArea{x: c.X.fit(xs), y: c.Y.fit(ys), right: chartWidth - 8, top: 6, bottom: chartHeight - footHeight}
	if len(c.Marks) > 0 && c.Y.Log { // their labels go under the data
		a.y.lo = dropLastBits(a.y.lo * math.Pow(a.y.lo/a.y.hi, float64(labelHeight*len(c.Marks))/(a.bottom-a.top)))
	}
	widest := 0.0
	for _, t := range a.y.ticks() {
		widest = max(widest, textWidth(t.Label, tickSize))
	}
	a.left = math.Ceil(widest) + 22
	return a
}

func (a plotArea) xOf(v float64) float64 { return a.left + a.x.share(v)*(a.right-a.left) }
func (a plotArea) yOf(v float64) float64 { return a.bottom - a.y.share(v)*(a.bottom-a.top) }
func (a plotArea) place(p Point) spot    { return spot{a.xOf(p.X), a.yOf(p.Y)} }

// across is a line from side to side at a value of Y.
func (a plotArea) across(v float64) string {
	return through(spot{a.left, a.yOf(v)}, spot{a.right, a.yOf(v)})
}

// svg draws the axes, then the guides, then the series over them.
func (c Chart) svg() template.HTML {
	if len(c.Rows) > 0 {
		return c.rowsSVG()
	} else if len(c.Stacks) > 0 {
		return c.stacksSVG()
	}
	title := c.Y.Label + " against " + c.X.Label
	if c.Title != "" {
		title = c.Title + ": " + title
	}
	d, a := &drawing{}, c.plotArea()
	d.WriteString("<title>" + escape(title) + "</title>\n")
	a.drawAxes(d)
	for _, g := range c.Guides {
		if g.band() {
			d.fill(a.across(g.At)+"V"+tenths(a.yOf(g.To))+"H"+tenths(a.left)+"z", "#00000016")
		} else {
			d.stroke(a.across(g.At), pen{"#333333", 0.8, "4 2.5"})
		}
	}
	a.drawMarks(d, c.Marks)
	for _, s := range c.Series {
		spots := make([]spot, len(s.Points))
		for i, p := range s.Points {
			spots[i] = a.place(p)
		}
		s.draw(d, spots)
	}
	for _, g := range c.Guides {
		label := shorten(g.Label, guideSize, a.right-a.left-4)
		d.text(spot{a.left + 4, a.yOf(g.At) - 3.5}, guideSize, `class="guide"`, label)
	}
	a.drawLabels(d, c.Series)
	return d.element(chartWidth, chartHeight, `role="img"`)
}

// drawMarks ends each line at its label. The labels are all on the side with more room, unless cut there.
// The line furthest from that side is the longest, so none crosses a label.
func (a plotArea) drawMarks(d *drawing, marks []Guide) {
	if len(marks) == 0 {
		return
	}
	marks = slices.SortedStableFunc(slices.Values(marks), func(a, b Guide) int { return cmp.Compare(a.At, b.At) })
	allLeft := dropLastBits(a.x.share(marks[0].At)) > 0.45
	if allLeft {
		slices.Reverse(marks)
	}
	for i, m := range marks {
		foot := spot{a.xOf(m.At), a.bottom - 3 - float64(labelHeight*i)}
		d.stroke(through(foot, spot{foot.x, a.top}), pen{"#333333", 0.8, "4 2.5"})
		label := shorten(m.Label, guideSize, (a.right-a.left)/2)
		gap, side := 3.0, ""
		if allLeft || dropLastBits(foot.x+textWidth(label, guideSize)) > a.right {
			gap, side = -gap, ` text-anchor="end"`
		}
		d.text(spot{foot.x + gap, foot.y - 1}, guideSize, `class="guide"`+side, label)
	}
}

const centred = `text-anchor="middle"`

func (a plotArea) drawAxes(d *drawing) {
	grid, axis := "", through(spot{a.left, a.top}, spot{a.left, a.bottom})
	for _, t := range a.y.ticks() {
		y := a.yOf(t.At)
		grid, axis = grid+a.across(t.At), axis+through(spot{a.left - 3, y}, spot{a.left, y})
		d.text(spot{a.left - 5.5, y + 3.7}, tickSize, `text-anchor="end"`, t.Label)
	}
	d.stroke(grid, pen{colour: "#e6e6e6", width: 0.5})
	d.stroke(axis, pen{colour: "#777777", width: 0.5})
	label := shorten(a.y.Label, labelSize, a.bottom+a.top)
	d.text(spot{-(a.top + a.bottom) / 2, 11}, labelSize, centred+` transform="rotate(-90)"`, label)
	a.drawXAxis(d)
}

func (a plotArea) drawXAxis(d *drawing) {
	axis := through(spot{a.left, a.bottom}, spot{a.right, a.bottom})
	for _, t := range a.spacedXTicks() {
		x, half := a.xOf(t.At), textWidth(t.Label, tickSize)/2
		axis += through(spot{x, a.bottom}, spot{x, a.bottom + 3})
		d.text(spot{min(max(x, half), chartWidth-half), a.bottom + 14}, tickSize, centred, t.Label)
	}
	d.stroke(axis, pen{colour: "#777777", width: 0.5})
	// The estimate of a width is generous, so a label may use the margin too.
	label := shorten(a.x.Label, labelSize, chartWidth)
	d.text(spot{(a.left + a.right) / 2, a.bottom + footHeight - 5}, labelSize, centred, label)
}

// spacedXTicks keeps every tick, or every second or third, until no two labels touch.
func (a plotArea) spacedXTicks() []Tick {
	all := a.x.ticks()
	for n := 1; ; n++ {
		if ticks := everyNth(all, n); !a.crowded(ticks) {
			return ticks
		}
	}
}

func (a plotArea) crowded(ticks []Tick) bool {
	const gap = 3
	for i := 1; i < len(ticks); i++ {
		needed := (textWidth(ticks[i-1].Label, tickSize)+textWidth(ticks[i].Label, tickSize))/2 + gap
		apart := dropLastBits(math.Abs(a.xOf(ticks[i].At) - a.xOf(ticks[i-1].At)))
		if ticks[i].At != ticks[i-1].At && apart < dropLastBits(needed) {
			return true
		}
	}
	return false
}
