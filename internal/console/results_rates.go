package console

import (
	"fmt"
	"html/template"
	"math"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/chart"
)

// A measure is a tally with its click rate and that rate's 95% interval, which are NaN without impressions.
type measure struct {
	ad.Tally
	ClickRate, Low, High float64
	Whisker              template.HTML
}

// measured gives Jeffreys's interval.
func measured(t ad.Tally) measure {
	if t.Impressions == 0 {
		return measure{Tally: t, ClickRate: math.NaN(), Low: math.NaN(), High: math.NaN()}
	}
	p := bandit.Posteriors([]bandit.Count{countOf(t)}, []bandit.Prior{{Alpha: 0.5, Beta: 0.5}})[0]
	return measure{Tally: t, ClickRate: t.Rate(), Low: min(p.Low, t.Rate()), High: max(p.High, t.Rate())}
}

func countOf(t ad.Tally) bandit.Count {
	return bandit.Count{Displays: t.Impressions, Clicks: min(t.Clicks, t.Impressions)}
}

// ViewableShare returns NaN without impressions.
func (m measure) ViewableShare() float64 { return float64(m.Viewable) / float64(m.Impressions) }

func (m *measure) measurement() *measure { return m }

// drawWhiskers puts the rows of one table on one scale.
func drawWhiskers[Row any, Pointer interface {
	*Row
	measurement() *measure
}](rows []Row) error {
	intervals := make([]chart.Interval, len(rows))
	for i := range rows {
		m := Pointer(&rows[i]).measurement()
		intervals[i] = chart.Interval{Value: m.ClickRate, Low: m.Low, High: m.High}
	}
	figures, err := chart.Whiskers(intervals)
	for i, figure := range figures {
		Pointer(&rows[i]).measurement().Whisker = figure
	}
	return err
}

// priorClicks is how many clicks' worth of belief a creative starts with, at the rate of all together.
// From a flat prior, the creative that has been shown least would nearly always seem best.
const priorClicks = 5

// chancesOfBest returns, for each tally, the probability that its true click rate is the highest.
func chancesOfBest(tallies []ad.Tally) []float64 {
	if len(tallies) == 0 {
		return nil
	}
	var all bandit.Count
	counts, priors, chances := make([]bandit.Count, len(tallies)), make([]bandit.Prior, len(tallies)), make([]float64, len(tallies))
	for i, t := range tallies {
		counts[i] = countOf(t)
		all.Add(counts[i])
	}
	for i := range priors {
		priors[i] = bandit.Prior{Alpha: priorClicks, Beta: max(1, priorClicks*float64(all.Displays-all.Clicks+1)/float64(all.Clicks+1))}
	}
	for i, p := range bandit.Posteriors(counts, priors) {
		chances[i] = p.PBest
	}
	return chances
}

// chance never rounds a probability to certainty.
func chance(p float64) string {
	switch {
	case math.IsNaN(p):
		return noValue
	case p > 0.99:
		return ">99%"
	case p < 0.01:
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*p)
}
