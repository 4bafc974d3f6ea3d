package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/chart"
)

// What a report shows at most.
const (
	drawnChannels  = 30
	drawnCurves    = 7
	listedChannels = 1000
	listedPaths    = 20
)

func (r *attributeRun) page(ctx context.Context, o *attributionOutput) chart.Page {
	asTable := func(rows [][]string) chart.Table { return chart.Table{Header: rows[0], Rows: rows[1:]} }
	first := r.results[0]
	shares, ranges := chart.Intervals{Axis: "Share of conversions (%)"}, chart.Intervals{Axis: "Share of conversions (%)"}
	for _, c := range o.Channels[:min(len(o.Channels), drawnChannels)] {
		row := chart.Interval{Label: c.Channel, Value: 100 * c.Share.Share, Low: 100 * c.Low, High: 100 * c.High}
		if o.Intervals == attribution.NoIntervals {
			row.Low, row.High = row.Value, row.Value
		}
		if shares.Rows = append(shares.Rows, row); c.Range != nil {
			row.Low, row.High = 100*c.Range[0], 100*c.Range[1]
			ranges.Rows = append(ranges.Rows, row)
		}
	}
	page := chart.Page{Title: "Which channels led to the conversions", Intro: strings.Join(slices.Concat(r.summary(o), o.Notes), "\n")}
	add := func(heading, note string, figure chart.Figure) {
		page.Sections = append(page.Sections, chart.Section{Heading: heading, Note: note, Figure: figure})
	}
	add("Shares by the "+first.Model+" model", strings.Join(append([]string{"Bars show each share's " + o.intervalTitle() + "."}, r.findings(o)...), "\n"), shares)
	if ranges.Rows != nil {
		add("The range that fits", "Without the convention, a share could lie anywhere on its bar.", ranges)
	}
	add("Channels", "", asTable(o.channelRows(listedChannels)))
	compared := *o
	if compared.Models == nil {
		compared.Models = r.besideRules(ctx, first)
	}
	add("Shares by model", "", asTable(compared.shareRows(drawnChannels)))
	if rows := compared.modelRows(); o.Models != nil && len(rows) > 1 {
		add("Fit", "A lower log loss is better. A rule makes no prediction.", asTable(rows))
	}
	if additive, ok := first.fitted.(*attribution.Additive); ok {
		add("How a touch fades", "What a channel's only touch adds to the log odds of converting, for the channels with the most credit.", r.decayCurves(additive))
	}
	paths := [][]string{{"path", "conversions", "journeys", "conversion rate"}}
	for _, p := range r.js.CommonestPaths(listedPaths) {
		paths = append(paths, []string{spellPath(p.Channels), fmt.Sprintf("%.12g", p.Conversions), fmt.Sprintf("%.12g", p.Weight), percent(p.Conversions/p.Weight, 1)})
	}
	add("The commonest paths to a conversion", "", asTable(paths))
	return page
}

// besideRules returns a result and those of the rules, which cost next to nothing.
func (r *attributeRun) besideRules(ctx context.Context, result *modelResult) []*modelResult {
	results := []*modelResult{result}
	for _, kind := range attribution.RuleKinds {
		// Only an interruption can fail here.
		if byRule, err := attribution.Attribute(ctx, attribution.Rule{Kind: kind}, r.js, r.seed); err == nil && string(kind) != result.Model {
			results = append(results, &modelResult{Model: string(kind), Result: byRule})
		}
	}
	return results
}

func (r *attributeRun) decayCurves(m *attribution.Additive) chart.Lines {
	const points, longest = 40, 90
	oldest := 1.0
	for _, j := range r.js.Converted().All() {
		if len(j.Touches) > 0 {
			oldest = min(max(oldest, j.Age(j.Touches[0])), longest)
		}
	}
	curves, ages := chart.Lines{XAxis: "Days before the journey's end", YAxis: "Effect on the log odds"}, []float64{0}
	for i := 1.0; r.js.Timed && i <= points; i++ {
		ages = append(ages, oldest*i*i/points/points)
	}
	for !r.js.Timed && float64(len(ages)) <= oldest {
		curves.XAxis, ages = "Touches before the last", append(ages, float64(len(ages)))
	}
	for _, c := range r.results[0].Channels {
		if channel := slices.Index(r.js.Channels, c.Channel); channel >= 0 {
			if curves.Series = append(curves.Series, chart.Series{Label: c.Channel, X: ages, Y: m.Decay(int32(channel), ages)}); len(curves.Series) == drawnCurves {
				break
			}
		}
	}
	return curves
}

func spellPath(channels []string) string {
	const most = 20
	if len(channels) == 0 {
		return attribution.NoTouch
	} else if len(channels) > most {
		channels = append([]string{fmt.Sprintf("(%d more)", len(channels)-most)}, channels[len(channels)-most:]...)
	}
	return strings.Join(channels, " > ")
}
