package chart

// Bars draws amounts as lines from zero, one to a row. With bins for rows it is a histogram.
type Bars struct {
	Axis string
	Rows []Bar
}

// A Bar is one amount.
type Bar struct {
	Label string
	Value float64
}

func (f Bars) layOut() (string, any, error) {
	intervals := Intervals{Axis: f.Axis}
	for _, bar := range f.Rows {
		intervals.Rows = append(intervals.Rows, Interval{Label: bar.Label, Value: bar.Value, Low: min(bar.Value, 0), High: max(bar.Value, 0)})
	}
	name, data, err := intervals.layOut()
	if fields, ok := data.(map[string]any); ok {
		rows, _ := fields["Rows"].([]intervalRow)
		for i := range rows {
			rows[i].Figures, rows[i].HasValue = label(f.Rows[i].Value, 3), false
		}
	}
	return name, data, err
}
