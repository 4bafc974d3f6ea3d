package console

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
)

const (
	attributionKind = "attribution"
	channelsInPage  = 50
)

// An AttributionQuery names its model and its channels as the attribute command does.
type AttributionQuery struct {
	Brand, Model, Channels string
	Since                  time.Time
}

// An Attribution is a model's credit, beside what the last touch alone would get.
type Attribution struct {
	attribution.Result
	LastTouch map[string]float64 // each channel's share
	Journeys  float64
	Notes     []string
}

var (
	attributionModels = options("additive", "Learned from your data", "markov", "Markov chain", "time-decay", "Recent touches count more",
		"position", "First and last count most", "linear", "All touches equally", "last", "Last touch", "first", "First touch")
	attributionChannels = options("event", "Views and clicks", "campaign", "Campaigns", "ad", "Creatives")
)

// brands are told apart as journeys do, whatever their letter case.
func (a *analysis) brands() []option {
	names := map[string]string{}
	for _, c := range a.Engine.Campaigns() {
		names[strings.ToLower(c.Brand)] = c.Brand
	}
	var brands []option
	for _, folded := range slices.Sorted(maps.Keys(names)) {
		brands = append(brands, option{names[folded], names[folded]})
	}
	return append(brands, option{"", "All brands together"})
}

func (a *analysis) startAttribution(r *request) error {
	r.form.Del("campaign")
	s, err := a.scope(r)
	if err != nil {
		return err
	}
	t := a.attributionTask(r.form, s.report().Decisions)
	if r.form.failed() {
		return a.showAttribution(r)
	}
	return a.start(r, t)
}

// attributionTask reads the form's question about a log of so many decisions.
func (a *analysis) attributionTask(f *form, decisions int64) task {
	model := f.choice("model", attributionModels)
	q := AttributionQuery{Brand: f.text("brand"), Model: model.Value, Channels: f.choice("channels", attributionChannels).Value}
	var period string
	q.Since, period = f.lookBack(a.Now())
	if err := ad.CheckText("the brand", q.Brand, 0, 200); err != nil {
		f.fail("brand", err.Error())
	}
	title := fmt.Sprintf("%s, %s: %s", cmp.Or(q.Brand, "All brands"), period, strings.ToLower(model.Label))
	return task{attributionKind, title, f.only("brand", "model", "channels", "period"), func(ctx context.Context, progress func(float64)) (any, error) {
		return a.Results.Attribute(ctx, q, countingUpTo(decisions, progress))
	}}
}

type channelRow struct {
	attribution.ChannelCredit
	LastTouch float64
	Whisker   template.HTML
}

// HasIntervals reports whether the shares have bounds.
func (a *Attribution) HasIntervals() bool { return a.Intervals != attribution.NoIntervals }

func (a *Attribution) rows(channels []attribution.ChannelCredit) ([]channelRow, error) {
	rows, intervals := make([]channelRow, len(channels)), make([]chart.Interval, len(channels))
	for i, c := range channels {
		if intervals[i] = (chart.Interval{Value: c.Share.Share, Low: c.Low, High: c.High}); !a.HasIntervals() {
			intervals[i].Low, intervals[i].High = c.Share.Share, c.Share.Share
		}
	}
	figures, err := chart.Whiskers(intervals)
	for i, figure := range figures {
		rows[i] = channelRow{channels[i], a.LastTouch[channels[i].Channel], figure}
	}
	return rows, err
}

func (a *analysis) showAttribution(r *request) error {
	v := struct {
		Tasks                             taskView
		Answer                            *Attribution
		Rows                              []channelRow
		Pager                             pager
		Brands, Models, Channels, Periods []option
	}{Answer: &Attribution{}, Brands: a.brands(), Models: attributionModels, Channels: attributionChannels, Periods: lookBacks}
	err := a.chooseLatestTask(r, attributionKind)
	if err != nil {
		return err
	}
	if v.Tasks, err = a.tasks(r, attributionKind, v.Answer); err != nil {
		return err
	}
	if r.form.lookBack(a.Now()); v.Tasks.Current != nil {
		r.form.Set("brand", r.form.Get("brand")) // all brands, if it had none
	}
	var channels []attribution.ChannelCredit
	channels, v.Pager = paginate(r, v.Answer.Channels, channelsInPage)
	if v.Rows, err = v.Answer.rows(channels); err != nil {
		return err
	}
	return r.render(page{
		Template: "attribution", Title: "Attribution", Section: "attribution", Assets: []string{"figures.css"}, Data: v,
		Lead: "Which channels led to conversions: adloop's ads, and the email, search or other touches that you import.",
	})
}
