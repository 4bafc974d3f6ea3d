package chart

import "math"

// Intervals draws estimates with their intervals, one to a row, on an axis that includes zero.
type Intervals struct {
	Axis string
	Rows []Interval
}

// An Interval is an estimate between two bounds. If it has none, set both to Value or to NaN.
type Interval struct {
	Label            string
	Value, Low, High float64
}

type intervalRow struct {
	Label, Short, Figures string
	Y, Value, Low, High   float64
	HasValue, HasBounds   bool
}

func (f Intervals) layOut() (string, any, error) {
	const rowHeight, longestLabel, labelEnd = 28, 26, 7
	var values extent
	values.include(0)
	for _, row := range f.Rows {
		values.include(row.Value, row.Low, row.High)
	}
	x := newAxis(f.Axis, values, 200, 560)
	rows := make([]intervalRow, len(f.Rows))
	for i, row := range f.Rows {
		r := intervalRow{Label: row.Label, Short: row.Label, Figures: label(row.Value, 4), Y: rowHeight * (float64(i) + 0.5)}
		if letters := []rune(row.Label); len(letters) > longestLabel {
			// Labels often differ only at the end, as policies do in their parameter.
			r.Short = string(letters[:longestLabel-1-labelEnd]) + "…" + string(letters[len(letters)-labelEnd:])
		}
		if r.HasValue = !math.IsNaN(row.Value); r.HasValue {
			r.Value = x.place(row.Value)
		}
		if r.HasBounds = row.Low < row.High; r.HasBounds {
			r.Low, r.High = x.place(row.Low), x.place(row.High)
			r.Figures += " (" + label(row.Low, 4) + " to " + label(row.High, 4) + ")"
		}
		rows[i] = r
	}
	bottom := rowHeight * len(rows)
	return "intervals", map[string]any{"X": x, "Zero": x.place(0), "Rows": rows, "Bottom": bottom, "Height": bottom + 48}, nil
}
