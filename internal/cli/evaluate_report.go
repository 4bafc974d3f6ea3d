package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/adloop/adloop/internal/chart"
	"github.com/adloop/adloop/ope"
)

func (e evaluation) writePage(w io.Writer) error {
	page := chart.Page{Title: "What the target policy would have earned", Intro: e.verdictLine()}
	if e.Rows == 0 {
		return page.Write(w)
	}
	scale, unit := 1.0, ""
	if e.RewardRange == [2]float64{0, 1} {
		scale, unit = 100, " in 100 rows"
	}
	drawn := func(label string, i ope.Interval) chart.Interval {
		return chart.Interval{Label: label, Value: scale * i.Value, Low: scale * i.Low, High: scale * i.High}
	}
	estimates := chart.Intervals{Axis: "Mean reward" + unit, Rows: []chart.Interval{drawn("logging policy", e.Logging)}}
	for _, name := range e.estimators() {
		label := string(name)
		if notes := e.notes(name); len(notes) > 0 {
			short, _, _ := strings.Cut(notes[len(notes)-1], ":")
			label += " (" + short + ")"
		}
		estimates.Rows = append(estimates.Rows, drawn(label, e.Estimates[name].Interval))
	}
	rows, weights := chart.Bars{Axis: "Share of the rows (%)"}, chart.Bars{Axis: "Share of all weight (%)"}
	for _, bin := range e.Weights {
		label := fmt.Sprintf("%.7g to %.7g", bin.Above, bin.UpTo)
		if bin.UpTo == 0 {
			label = "0"
		}
		rows.Rows = append(rows.Rows, chart.Bar{Label: label, Value: 100 * float64(bin.Rows) / float64(e.Rows)})
		weights.Rows = append(weights.Rows, chart.Bar{Label: label + ": " + count(bin.Rows, "row"), Value: 100 * bin.WeightShare})
	}
	page.Sections = []chart.Section{{
		Heading: "Lift", Note: "The target's mean reward minus the logging policy's, with its 95% interval.",
		Figure: chart.Intervals{Axis: "More reward" + unit, Rows: []chart.Interval{drawn("lift ("+string(e.Headline)+")", e.Lift)}},
	}, {
		Heading: "Estimates", Figure: estimates,
		Note: "Bars are 95% intervals. That of a biased estimator shows only its noise, and need not hold the truth.\n" + strings.Join(e.RewardModel.describe(), "\n"),
	}, {
		Heading: "Rows by weight", Figure: rows,
		Note: "A row's weight is the target's probability of the logged action over the logging policy's.",
	}, {
		Heading: "Where the weight lies", Figure: weights,
		Note: "If a few rows hold much of the weight, the estimates rest on those few.",
	}, {
		Heading: "The log", Figure: chart.Table{Header: []string{"Measure", "Value"}, Rows: e.diagnostics()},
	}}
	return page.Write(w)
}
