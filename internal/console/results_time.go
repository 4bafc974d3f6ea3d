package console

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
)

const (
	defaultDays  = 30
	longestRange = 366 // days
	comparedDays = 92  // a longer range is not compared with the one before it
)

// A dateRange is a run of whole days in a time zone.
type dateRange struct {
	Since, Until time.Time // Until is excluded
	Days         int
	Preset       string // the number of days, if they end today
	Zone         *time.Location
}

// zone returns the time zone that most of the scope's campaigns have, so that one campaign abroad does not move everyone's days.
func (s *scope) zone() *time.Location {
	counts, commonest := map[string]int{}, &ad.Campaign{}
	for _, c := range s.campaigns {
		if counts[c.TimeZone]++; counts[c.TimeZone] > counts[commonest.TimeZone] {
			commonest = c
		}
	}
	return commonest.Zone()
}

// dateRange reads the fields "days", or "from" and "to". By default it ends today, or on the last day of a campaign that is over.
// Dates that make no range fail the form, and give the default.
func (s *scope) dateRange(f *form, now time.Time) dateRange {
	zone := s.zone()
	today := dateOf(now.In(zone))
	last, days := today, defaultDays
	if s.Campaign != nil && !f.Has("days") {
		if end, err := time.Parse(time.DateOnly, s.Campaign.End); err == nil && end.Before(today) {
			last = end
		}
	}
	if asked, err := strconv.Atoi(f.text("days")); err == nil {
		days = min(max(asked, 1), longestRange)
	}
	if f.text("from")+f.text("to") != "" {
		from, fromErr := time.Parse(time.DateOnly, f.text("from"))
		to, toErr := time.Parse(time.DateOnly, cmp.Or(f.text("to"), today.Format(time.DateOnly)))
		switch span := int(to.Sub(from).Hours()/24) + 1; {
		case fromErr != nil || toErr != nil || from.Year() < 2000 || to.Year() > 2999:
			f.fail("", "write the dates as 2027-03-01")
		case to.Before(from):
			f.fail("", "the last day is before the first")
		case span > longestRange:
			f.fail("", fmt.Sprintf("choose at most %d days at a time", longestRange))
		default:
			last, days = to, span
		}
	}
	r := daysUpTo(last, days, zone)
	if last.Equal(today) {
		r.Preset = strconv.Itoa(days)
	}
	return r
}

// dateOf returns a moment's date as midnight UTC, where all days are equally long.
func dateOf(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func daysUpTo(last time.Time, days int, zone *time.Location) dateRange {
	around := func(date time.Time) (start, over time.Time) {
		return ad.DayAround(time.Date(date.Year(), date.Month(), date.Day(), 12, 0, 0, 0, zone), zone)
	}
	r := dateRange{Days: days, Zone: zone}
	r.Since, _ = around(last.AddDate(0, 0, 1-days))
	_, r.Until = around(last)
	return r
}

// From returns the first day, as a date field has it.
func (r dateRange) From() string { return r.Since.Format(time.DateOnly) }

// To returns the last day.
func (r dateRange) To() string { return r.Until.Add(-time.Second).Format(time.DateOnly) }

// Presets are the usual ranges, by their number of days.
func (dateRange) Presets() []option {
	return options("1", "Today", "7", "7 days", "30", "30 days", "90", "90 days", "365", "Year")
}

// steps returns the days of the range, or the hours of a single day, with the periods that fall in each added up.
func (r dateRange) steps(periods []ad.Period) (steps []ad.Period) {
	for start := r.Since; start.Before(r.Until); {
		over := start.Add(time.Hour)
		if r.Days > 1 {
			_, over = ad.DayAround(start, r.Zone)
		}
		step := ad.Period{Start: start}
		for ; len(periods) > 0 && periods[0].Start.Before(over); periods = periods[1:] {
			step.Add(periods[0].Tally)
		}
		steps, start = append(steps, step), over
	}
	return steps
}

func sumOf(periods []ad.Period) (sum ad.Tally) {
	for _, p := range periods {
		sum.Add(p.Tally)
	}
	return sum
}

// A trend is what happened in a range of days.
type trend struct {
	Range        dateRange
	Stats        []headline
	Rate, Volume template.HTML
}

// A headline is one figure, and how it changed from the range before if that is known.
type headline struct {
	Label, Value, Note string
	Change             *float64
}

// Fell reports whether the change is for the worse.
func (h headline) Fell() bool { return *h.Change < 0 }

func change(now, then float64) *float64 {
	if share := now/then - 1; !math.IsNaN(share) && !math.IsInf(share, 0) {
		return &share
	}
	return nil
}

func (a *analysis) trend(r *request, s *scope) (*trend, error) {
	now := a.Now()
	t := &trend{Range: s.dateRange(r.form, now)}
	periods, err := a.Store.Series(r.Context(), s.ID, t.Range.Since, t.Range.Until)
	if err != nil {
		return nil, err
	}
	before, err := a.tallyBefore(r.Context(), s.ID, t.Range, now)
	if err != nil {
		return nil, err
	}
	m, old := measured(sumOf(periods)), measured(before)
	t.Stats = []headline{
		{"Impressions", count(m.Impressions), percent(m.ViewableShare()) + " viewable", change(float64(m.Impressions), float64(old.Impressions))},
		{"Clicks", count(m.Clicks), "", change(float64(m.Clicks), float64(old.Clicks))},
		{"Click rate", percent(m.ClickRate), percent(m.Low) + " to " + percent(m.High), change(m.ClickRate, old.ClickRate)},
		{"Conversions", count(m.Conversions), "worth " + money(m.Value), change(float64(m.Conversions), float64(old.Conversions))},
	}
	if m.Impressions == 0 {
		t.Stats[0].Note, t.Stats[2].Note = "", ""
		return t, nil
	}
	return t, t.draw(t.Range.steps(periods))
}

// tallyBefore returns the events of as many days before a range, and of only as much of them as has passed of the range.
func (a *analysis) tallyBefore(ctx context.Context, campaignID string, r dateRange, now time.Time) (ad.Tally, error) {
	if r.Days > comparedDays {
		return ad.Tally{}, nil
	}
	before := daysUpTo(dateOf(r.Since).AddDate(0, 0, -1), r.Days, r.Zone)
	periods, err := a.Store.Series(ctx, campaignID, before.Since, before.Until.Add(-max(r.Until.Sub(now), 0)))
	return sumOf(periods), err
}

func (t *trend) draw(steps []ad.Period) (err error) {
	layout, unit := "2 Jan", "day"
	if t.Range.Days == 1 {
		layout, unit = "15:04", "hour"
	}
	rate, volume := chart.Timeline{Title: "Click rate by " + unit, Unit: "%"}, chart.Timeline{Title: "Impressions by " + unit, Columns: true}
	for _, step := range steps {
		m, label, detail := measured(step.Tally), step.Start.Format(layout), "no impressions"
		if m.Impressions > 0 {
			detail = fmt.Sprintf("%s (%s to %s), %s in %s", percent(m.ClickRate), percent(m.Low), percent(m.High), plural(m.Clicks, "click"), plural(m.Impressions, "impression"))
		}
		rate.Periods = append(rate.Periods, chart.Period{Label: label, Detail: detail, Value: 100 * m.ClickRate, Low: 100 * m.Low, High: 100 * m.High})
		volume.Periods = append(volume.Periods, chart.Period{Label: label, Detail: plural(m.Impressions, "impression"), Value: float64(m.Impressions)})
	}
	if t.Rate, err = rate.HTML(); err == nil {
		t.Volume, err = volume.HTML()
	}
	return err
}
