package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Lines draws curves on shared axes.
type Lines struct {
	XAxis, YAxis string
	Series       []Series
}

// A Series is one curve. A point that is not finite leaves a gap.
type Series struct {
	Label  string
	X, Y   []float64
	Margin []float64 // if set, a band reaches this far above and below each point
}

// colours is the number of series colours in page.html. Further series reuse them with dashes.
const colours = 7

var dashes = []string{"none", "8 5", "1 5"}

type curve struct {
	Label, Path, Band, Dashes string
	Colour                    int
}

func (f Lines) layOut() (string, any, error) {
	const bottom = 320
	var xs, ys extent
	for _, s := range f.Series {
		if len(s.X) != len(s.Y) {
			return "", nil, fmt.Errorf("series %q has %d x and %d y values", s.Label, len(s.X), len(s.Y))
		} else if s.Margin != nil && len(s.Margin) != len(s.Y) {
			return "", nil, fmt.Errorf("series %q has %d y values and %d margins", s.Label, len(s.Y), len(s.Margin))
		}
		xs.include(s.X...)
		ys.include(s.Y...)
		for i, margin := range s.Margin {
			ys.include(s.Y[i]-margin, s.Y[i]+margin)
		}
	}
	x, y := newAxis(f.XAxis, xs, 90, 760), newAxis(f.YAxis, ys, bottom, 10)
	curves := make([]curve, len(f.Series))
	for i, s := range f.Series {
		curves[i] = curve{Label: s.Label, Path: s.path(x, y), Band: s.band(x, y), Colour: i % colours, Dashes: dashes[i/colours%len(dashes)]}
	}
	return "lines", map[string]any{"X": x, "Y": y, "Curves": curves, "Bottom": bottom, "Height": bottom + 48}, nil
}

// path returns the curve as SVG path data. Of a run of points in one column of pixels it keeps the
// first, lowest, highest and last, which look the same as all of them and keep the page small.
func (s Series) path(x, y axis) string {
	var path strings.Builder
	drawable := func(i int) bool { return i >= 0 && i < len(s.X) && isFinite(s.X[i]) && isFinite(s.Y[i]) }
	for first := 0; first < len(s.X); first++ {
		if !drawable(first) {
			continue
		}
		if !drawable(first - 1) {
			fmt.Fprintf(&path, "M%g %g", x.place(s.X[first]), y.place(s.Y[first]))
		}
		pixel, lowest, highest, last := math.Floor(x.place(s.X[first])), first, first, first
		for drawable(last+1) && math.Floor(x.place(s.X[last+1])) == pixel {
			if last++; s.Y[last] < s.Y[lowest] {
				lowest = last
			} else if s.Y[last] > s.Y[highest] {
				highest = last
			}
		}
		for _, i := range slices.Compact([]int{first, min(lowest, highest), max(lowest, highest), last}) {
			fmt.Fprintf(&path, "L%g %g", x.place(s.X[i]), y.place(s.Y[i]))
		}
		first = last
	}
	return path.String()
}

// band returns the outline of the margins as SVG path data, or nothing if none is wide enough to see.
func (s Series) band(x, y axis) string {
	var upper, lower []string
	pixel, seen := math.NaN(), false
	for i, margin := range s.Margin {
		if !isFinite(s.X[i]) || !isFinite(s.Y[i]) || !isFinite(margin) || math.Floor(x.place(s.X[i])) == pixel {
			continue
		}
		at, high, low := x.place(s.X[i]), y.place(s.Y[i]+margin), y.place(s.Y[i]-margin)
		upper, lower = append(upper, fmt.Sprintf("%g %g", at, high)), append(lower, fmt.Sprintf("%g %g", at, low))
		pixel, seen = math.Floor(at), seen || low-high > 1
	}
	if !seen {
		return ""
	}
	slices.Reverse(lower)
	return "M" + strings.Join(append(upper, lower...), "L") + "Z"
}
