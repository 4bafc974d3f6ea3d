package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/table"
)

// shownChannels is the most rows of a printed table. JSON has all channels.
const shownChannels = 50

// An attributionOutput is the JSON. Under --model all, its channels are those of the first of Models.
type attributionOutput struct {
	modelResult
	Journeys   float64               `json:"journeys"`
	Touches    int                   `json:"touches"`
	Controls   []string              `json:"controls"`
	LeftOut    []attribution.LeftOut `json:"left_out"`
	Notes      []string              `json:"notes"`
	Models     []*modelResult        `json:"models,omitempty"`
	BestFit    string                `json:"best_fit,omitempty"`
	Simulation string                `json:"simulation,omitempty"`
	TrueShares map[string]float64    `json:"true_shares,omitempty"`
}

func (r *attributeRun) output() *attributionOutput {
	totals := r.js.Totals()
	o := &attributionOutput{
		modelResult: *r.results[0], Journeys: totals.Weight, Touches: totals.Touches, Simulation: r.flags.simulate,
		Controls: []string{}, LeftOut: append([]attribution.LeftOut{}, r.js.LeftOut...), Notes: append([]string{}, r.notes...),
	}
	if r.models[0].learned {
		for _, c := range r.js.Controls {
			o.Controls = append(o.Controls, c.Name)
		}
	}
	if r.flags.model == allModels {
		o.Model, o.Models = allModels, r.results
		var best *attribution.Fit
		for _, m := range r.results {
			if m.Fit != nil && (best == nil || m.LogLoss < best.LogLoss) {
				best, o.BestFit = m.Fit, m.Model
			}
		}
	}
	if r.simulation != nil {
		o.TrueShares = map[string]float64{}
		for _, c := range r.simulation.TrueResult().Channels {
			o.TrueShares[c.Channel] = c.Share.Share
		}
	}
	return o
}

func (r *attributeRun) write(ctx context.Context) error {
	o := r.output()
	if r.flags.save != "" {
		if err := r.saveModel(r.results[0]); err != nil {
			return err
		}
	}
	if r.flags.report != "" {
		if page := r.page(ctx, o); ctx.Err() != nil {
			return ctx.Err()
		} else if err := writeFile(r.flags.report, page.Write); err != nil {
			return err
		}
	}
	if r.flags.credits != "" {
		if err := r.writeTable(r.flags.credits, "", creditHeadings, r.writeCredits); err != nil {
			return err
		}
	}
	for _, column := range o.LeftOut {
		if column.Reason == attribution.ReasonLeak && r.models[0].learned {
			r.warn("The column %.60q gives the outcome away, and is left out.", column.Name)
		}
	}
	for _, note := range o.Notes {
		r.warn("%s", note)
	}
	if r.flags.credits == "-" {
		return nil
	}
	return r.print(o, func(s sheet) { r.show(s, o) })
}

var creditHeadings = []table.Heading{{Name: "journey_id"}, {Name: "touch", Kind: table.Integer}, {Name: "channel"}, {Name: "credit", Kind: table.Real}}

// writeCredits writes a row for each touch of a conversion, and one with no touch or channel for a conversion that had none.
func (r *attributeRun) writeCredits(w *table.Writer) error {
	credits := r.results[0].Credits()
	for _, j := range r.js.Converted().All() {
		id := r.source.journeyID(j)
		for i := range max(len(j.Touches), 1) {
			if w.Text(id); len(j.Touches) == 0 {
				w.Null()
				w.Null()
				w.Float(j.Conversions)
			} else {
				w.Int(int64(i))
				w.Text(r.js.Channels[j.Touches[i].Channel])
				w.Float(credits[i] * j.Conversions)
			}
			if err := w.EndRow(); err != nil {
				return err
			}
		}
		credits = credits[len(j.Touches):]
	}
	return nil
}

func (r *attributeRun) show(s sheet, o *attributionOutput) {
	for _, line := range r.summary(o) {
		s.row(line)
	}
	if o.Models == nil {
		s.block(o.channelRows(shownChannels))
	} else {
		s.block(o.shareRows(shownChannels))
		if s.block(o.modelRows()); r.spend != nil {
			s.row()
			s.line("By the %s model:", r.results[0].Model)
			s.block(o.channelRows(shownChannels))
		}
	}
	if more := len(o.Channels) - shownChannels; more > 0 {
		s.line("and %s; --json lists all.", count(more, "more channel"))
	}
	if findings := r.findings(o); len(findings) > 0 {
		s.row()
		for _, line := range findings {
			s.row(line)
		}
	}
}

func amount(x float64, digits int) string { return strconv.FormatFloat(x, 'f', digits, 64) }

func fromTo(low, high float64) string { return percent(low, 1) + " to " + percent(high, 1) }

// summary describes the journeys.
func (r *attributeRun) summary(o *attributionOutput) []string {
	lines := []string{fmt.Sprintf("Journeys: %.12g. Conversions: %.12g.", o.Journeys, o.Conversions)}
	if o.Value > 0 {
		lines[0] += " Value: " + amount(o.Value, 2) + "."
	}
	if o.Models == nil {
		lines[0] += " Model: " + o.Model + "."
	}
	if !r.models[0].learned {
		return lines
	}
	if len(o.Controls) > 0 {
		lines = append(lines, "Controls: "+strings.Join(o.Controls, ", ")+".")
	} else {
		lines = append(lines, "Controls: none. A channel that follows people who would buy anyway will get their credit.")
	}
	for _, column := range o.LeftOut {
		lines = append(lines, fmt.Sprintf("Left out: %s, which %s.", column.Name, column.Reason))
	}
	return lines
}

// findings are the sentences that go with the tables.
func (r *attributeRun) findings(o *attributionOutput) (lines []string) {
	if o.BestFit != "" {
		lines = append(lines, fmt.Sprintf("The %s model predicts held-out journeys best.", o.BestFit))
	} else if o.Fit != nil && r.saved != nil {
		lines = append(lines, fmt.Sprintf("AUC on these journeys: %.3f.", o.AUC))
	} else if o.Fit != nil {
		lines = append(lines, fmt.Sprintf("AUC on held-out journeys: %.3f.", o.AUC))
	}
	if o.Errors != nil && o.Models == nil {
		lines = append(lines, fmt.Sprintf("Error against the truth: %s a journey, %s on shares.", percent(o.Journey, 1), percent(o.Share, 1)))
	}
	if i := o.Incremental; i != nil {
		line := fmt.Sprintf("By the additive model, %s of the conversions (%s) would not have happened without ads.", percent(i.Share.Share, 1), amount(i.Conversions, 1))
		switch {
		case r.saved != nil:
			line += " That takes the saved model as right."
		case i.Extrapolated:
			line += " Few or none converted without ads, so this is an extrapolation: if it is not far off, " + fromTo(i.Low, i.High) + "."
		default:
			line += " By those who saw none, the 95% interval is " + fromTo(i.Low, i.High) + "."
		}
		lines = append(lines, line)
		if i.Range != nil {
			lines[len(lines)-1] += " Anything from " + fromTo(i.Range[0], i.Range[1]) + " fits the data."
		}
	}
	if o.Pair != nil {
		lines = append(lines, fmt.Sprintf("The effects do not simply add up: %.60q straight after %.60q converts unlike what the additive model expects. "+
			"Its shares may be off by more than their intervals; --model lstm learns such pairs.", o.Pair[1], o.Pair[0]))
	}
	for _, doubt := range o.Doubts {
		lines = append(lines, "The data cannot identify the answer. "+doubt.Cause,
			fmt.Sprintf("The shares and their intervals rest on the convention %q: %s.", doubt.Convention, doubt.Meaning))
	}
	if len(o.Doubts) > 0 {
		lines = append(lines, "To settle it, hold ads back at random from some people, and log their journeys too, with end times.")
	}
	if o.Models == nil && o.Intervals == attribution.SamplingIntervals {
		lines = append(lines, "Sampling noise is only the chance of which journeys came. It takes the model as right, and is no bound on the truth.")
	}
	return lines
}

// intervalTitle does not promise 95% where the doubt in a fitted model is left out, or the model is seen to be wrong.
func (o *attributionOutput) intervalTitle() string {
	if o.Intervals == attribution.SamplingIntervals {
		return "sampling noise"
	} else if o.Pair != nil {
		return "interval if effects add up"
	}
	return "95% interval"
}

// channelRows lays out one model's result, header first, with only the columns that it has figures for.
func (o *attributionOutput) channelRows(most int) [][]string {
	when := func(ok bool, text string) string {
		if ok {
			return text
		}
		return ""
	}
	known := func(x *float64, digits int) string {
		if x == nil {
			return ""
		}
		return amount(*x, digits)
	}
	rows := [][]string{{"channel", "conversions", "value", "share", "true share", o.intervalTitle(), "range that fits", "incremental",
		"removal effect", "spend", "cost per conversion", "return", "incremental return"}}
	for _, c := range o.Channels[:min(len(o.Channels), most)] {
		fits := ""
		if c.Range != nil {
			fits = fromTo(c.Range[0], c.Range[1])
		}
		rows = append(rows, []string{
			c.Channel, amount(c.Conversions, 1), when(o.Value > 0, amount(c.Value, 2)), percent(c.Share.Share, 1),
			when(o.TrueShares != nil, percent(o.TrueShares[c.Channel], 1)), when(o.Intervals != attribution.NoIntervals, fromTo(c.Low, c.High)), fits,
			known(c.IncrementalConversions, 1), known(c.RemovalEffect, 4), known(c.Spend, 2), known(c.CostPerConversion, 2),
			when(o.Value > 0, known(c.Return, 2)), when(o.Value > 0, known(c.IncrementalReturn, 2)),
		})
	}
	return withoutEmptyColumns(rows)
}

// shareRows lays out each channel's share by each model.
func (o *attributionOutput) shareRows(most int) [][]string {
	rows := [][]string{{"channel", "truth"}}
	for _, m := range o.Models {
		rows[0] = append(rows[0], m.Model)
	}
	for _, c := range o.Channels[:min(len(o.Channels), most)] {
		row := []string{c.Channel, ""}
		if o.TrueShares != nil {
			row[1] = percent(o.TrueShares[c.Channel], 1)
		}
		for _, m := range o.Models {
			row = append(row, percent(m.Channel(c.Channel).Share.Share, 1))
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

// modelRows lays out how good each model is, as far as that is known.
func (o *attributionOutput) modelRows() [][]string {
	rows := [][]string{{"model", "held-out AUC", "held-out log loss", "error a journey", "error on shares"}}
	for _, m := range o.Models {
		row := []string{m.Model, "", "", "", ""}
		if m.Fit != nil {
			row[1], row[2] = amount(m.AUC, 4), amount(m.LogLoss, 4)
		}
		if m.Errors != nil {
			row[3], row[4] = percent(m.Journey, 1), percent(m.Share, 1)
		}
		if m.Fit != nil || m.Errors != nil {
			rows = append(rows, row)
		}
	}
	return withoutEmptyColumns(rows)
}

// withoutEmptyColumns drops the columns that have only a header.
func withoutEmptyColumns(rows [][]string) [][]string {
	for column := len(rows[0]) - 1; column >= 0; column-- {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], column, column+1)
			}
		}
	}
	return rows
}
