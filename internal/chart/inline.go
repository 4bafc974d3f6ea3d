package chart

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"
)

// The figures of this file go into a page of the caller's. They fill the width that they are given while their
// text keeps its size, draw in the current colour, and need no style attribute, so any content security policy allows them.

//go:embed inline.html
var inlineSource string

var inlineTemplate = template.Must(template.New("inline").Parse(inlineSource))

func inline(name string, data any) (template.HTML, error) {
	var out strings.Builder
	err := inlineTemplate.ExecuteTemplate(&out, name, data)
	return template.HTML(out.String()), err
}

// A Timeline draws a value for each of a run of periods, from zero: as a line within its interval, or as columns.
type Timeline struct {
	Title   string // for those who cannot see it
	Unit    string // follows each number on the axis
	Columns bool
	Periods []Period
}

// A Period is one step of a Timeline. A Value of NaN leaves a gap.
type Period struct {
	Label, Detail    string // Detail shows when it is pointed at
	Value, Low, High float64
}

const (
	timelineWidth  = 1000 // in units that are stretched to the page
	timelineHeight = 200  // in pixels
	timelineLabels = 5    // as many as a phone has room for
)

type timelineStep struct {
	Period
	Left, Middle, Width float64 // in percent
	Top, Height         float64
	Drawn, Labelled     bool
	Anchor              string
}

// HTML returns the figure as SVG.
func (f Timeline) HTML() (template.HTML, error) {
	n := float64(len(f.Periods))
	x := axis{To: timelineWidth, low: -0.5, high: n - 0.5}
	y := newAxis("", f.extent(), timelineHeight, 0)
	for i := range y.Ticks {
		y.Ticks[i].Label = abbreviate(y.Ticks[i].Label) + f.Unit
	}
	every := (len(f.Periods) + timelineLabels - 1) / timelineLabels
	percent := func(periods float64) float64 { return math.Round(1e4*periods/n) / 100 }
	steps := make([]timelineStep, len(f.Periods))
	for i, p := range f.Periods {
		s := timelineStep{Period: p, Left: percent(float64(i)), Middle: percent(float64(i) + 0.5), Width: percent(1), Anchor: "middle"}
		if s.Drawn = isFinite(p.Value); s.Drawn {
			s.Top = y.place(p.Value)
			s.Height = math.Round(10*(timelineHeight-s.Top)) / 10
		}
		if s.Labelled = (len(f.Periods)-1-i)%every == 0; s.Middle > 94 {
			s.Anchor = "end"
		}
		steps[i] = s
	}
	line, band := f.paths(x, y)
	return inline("timeline", map[string]any{
		"Title": f.Title, "Columns": f.Columns, "Ticks": y.Ticks, "Steps": steps, "Line": line, "Band": band,
		"Inset": percent(0.15), "Column": percent(0.7), "Dots": len(steps) <= 45,
	})
}

// extent does not let the wide interval of a quiet period flatten all the others.
func (f Timeline) extent() extent {
	var values, bounds extent
	values.include(0)
	for _, p := range f.Periods {
		values.include(p.Value)
		bounds.include(p.High)
	}
	if values.high > 0 {
		bounds.high = min(bounds.high, 1.5*values.high)
	}
	if values.include(bounds.high); f.Columns {
		values.include(5) // they count things, so their axis has no fractions
	}
	return values
}

func (f Timeline) paths(x, y axis) (line, band string) {
	var values, run Series
	for i, p := range f.Periods {
		values.X, values.Y = append(values.X, float64(i)), append(values.Y, p.Value)
		if isFinite(p.Value) {
			run.X, run.Y, run.Margin = append(run.X, float64(i)), append(run.Y, (p.Low+p.High)/2), append(run.Margin, (p.High-p.Low)/2)
		}
		if isFinite(p.Value) && i < len(f.Periods)-1 {
			continue
		}
		if len(run.X) == 1 { // alone, it would have no width
			run = Series{X: []float64{run.X[0] - 0.25, run.X[0] + 0.25}, Y: append(run.Y, run.Y...), Margin: append(run.Margin, run.Margin...)}
		}
		band, run = band+run.band(x, y), Series{}
	}
	return values.path(x, y), band
}

// abbreviate keeps a round number short.
func abbreviate(digits string) string {
	if short, ok := strings.CutSuffix(digits, "000000"); ok {
		return short + "M"
	} else if short, ok := strings.CutSuffix(digits, "000"); ok {
		return short + "k"
	}
	return digits
}

// Whiskers draws each interval as a small figure for a table's cell, all on one scale that includes zero.
// They are hidden from screen readers, so the table must give the numbers too.
func Whiskers(rows []Interval) ([]template.HTML, error) {
	var values, bounds extent
	values.include(0)
	for _, row := range rows {
		values.include(row.Value)
		bounds.include(row.Low, row.High)
	}
	if reach := 2 * max(values.high, -values.low); len(rows) > 1 && reach > 0 {
		bounds.low, bounds.high = max(bounds.low, -reach), min(bounds.high, reach)
	}
	values.include(bounds.low, bounds.high)
	x, figures := newAxis("", values, 3, 97), make([]template.HTML, len(rows))
	for i, row := range rows {
		if math.IsNaN(row.Value + row.Low + row.High) {
			continue
		}
		var err error
		figures[i], err = inline("whisker", map[string]float64{"Zero": x.place(0), "Value": x.place(row.Value), "Low": x.place(row.Low), "High": x.place(row.High)})
		if err != nil {
			return nil, fmt.Errorf("interval %q: %w", row.Label, err)
		}
	}
	return figures, nil
}
