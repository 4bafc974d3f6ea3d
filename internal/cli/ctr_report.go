package cli

import (
	"cmp"
	"slices"

	"github.com/adloop/adloop/internal/chart"
)

func (run *ctrRun) page(headline string, scoreTables []chart.Section) chart.Page {
	s := run.Schema
	roc := chart.Lines{XAxis: "Share of the others that are picked", YAxis: "Share of the label's rows that are picked"}
	calibration := chart.Lines{XAxis: "Predicted rate (%)", YAxis: "Observed rate (%)"}
	highest := 0.0
	const mostCurves = 12
	for class, name := range firstOf(s.Classes, mostCurves) {
		if s.Positive >= 0 && class != s.Positive {
			continue
		}
		curve, label := run.scores.Curve(class), s.Label+" is "+name
		x, y := curve.ROC()
		roc.Series = append(roc.Series, chart.Series{Label: label, X: x, Y: y})
		rates := chart.Series{Label: label}
		for _, g := range curve.Calibration(calibrationGroups) {
			rates.X, rates.Y, highest = append(rates.X, 100*g.Predicted), append(rates.Y, 100*g.Observed), max(highest, 100*g.Predicted)
		}
		calibration.Series = append(calibration.Series, rates)
	}
	roc.Series = append(roc.Series, chart.Series{Label: "constant model", X: []float64{0, 1}, Y: []float64{0, 1}})
	calibration.Series = append(calibration.Series, chart.Series{Label: "perfect", X: []float64{0, highest}, Y: []float64{0, highest}})

	columns, importance := run.ranked(), chart.Bars{Axis: "Share of the model (%)"}
	slices.SortStableFunc(columns, func(a, b rankedColumn) int { return cmp.Compare(b.Importance, a.Importance) })
	for _, c := range firstOf(columns, 25) {
		importance.Rows = append(importance.Rows, chart.Bar{Label: c.Name, Value: 100 * c.Importance})
	}
	charts := []chart.Section{
		{Heading: "ROC", Note: "Rows are picked from the likeliest down. The higher the curve, the better the model tells them apart.", Figure: roc},
		{Heading: "Calibration", Note: "The rows in ten groups by their prediction. On the diagonal, probabilities can be taken at their word.", Figure: calibration},
		{Heading: "Feature importance", Note: "How much the model relies on each column.", Figure: importance},
	}
	return chart.Page{
		Title: "What predicts " + s.Label, Intro: headline,
		Sections: slices.Concat(scoreTables, charts, run.model.sections(), run.columnTables()),
	}
}
