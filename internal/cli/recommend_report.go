package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/chart"
)

// What a page holds stays within these, however many segments and ads there are.
const (
	drawnSegments  = 12
	drawnAds       = 14
	listedAds      = 30
	listedSegments = 1000
	densityPoints  = 80
)

func (r *recommendation) writePage(w io.Writer) error {
	page := chart.Page{Title: "The best ad for each segment", Intro: fmt.Sprintf("%s, %s and %s, with the prior %s.\n"+
		"A curve shows which click rates an ad may have: the further right the better, and the narrower the surer. Each is scaled to its own peak.",
		count(len(r.Segments), "segment"), count(len(r.Pooled.Ads), "ad"), count(r.Pooled.total.Displays, "display"), r.Prior)}
	if r.drawnAd != nil {
		page.Sections = append(page.Sections, chart.Section{Heading: "User " + r.User, Note: r.sentence()})
		page.Sections = append(page.Sections, r.from.sections()...)
	}
	if len(r.Segments) > 1 {
		page.Sections = append(page.Sections, r.winners())
	}
	if len(r.Segments) != 1 || r.Unsegmented > 0 {
		page.Sections = append(page.Sections, r.Pooled.sections()...)
	}
	size := func(s segmentPosteriors) float64 { return float64(s.total.Displays) }
	if len(r.Segments) > drawnSegments {
		page.Sections = append(page.Sections, chart.Section{
			Heading: fmt.Sprintf("The %d segments with the most displays", drawnSegments), Note: "To draw another, pass one of its users as --user.",
		})
	}
	for _, segment := range greatest(r.Segments, drawnSegments, size) {
		page.Sections = append(page.Sections, segment.sections()...)
	}
	if len(r.Segments) > 1 {
		list := chart.Section{Heading: "Each segment's best ad", Figure: tableOf(bestAdRows(greatest(r.Segments, listedSegments, size)))}
		if len(r.Segments) > listedSegments {
			list.Note = fmt.Sprintf("These are the %d with the most displays; --out has them all.", listedSegments)
		}
		page.Sections = append(page.Sections, list)
	}
	return page.Write(w)
}

// greatest returns the n items of the greatest size, in the order that they had.
func greatest[T any](items []T, n int, size func(T) float64) (kept []T) {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(size(items[j]), size(items[i])) })
	for _, i := range slices.Sorted(slices.Values(order[:min(n, len(order))])) {
		kept = append(kept, items[i])
	}
	return kept
}

func tableOf(rows [][]string) chart.Table { return chart.Table{Header: rows[0], Rows: rows[1:]} }

func (r *recommendation) winners() chart.Section {
	wins, settled := map[string]float64{}, 0
	for _, s := range r.Segments {
		wins[s.BestAd]++
		settled += int(oneIf(s.best.PBest >= 0.95))
	}
	bars := chart.Bars{Axis: "Segments in which it is likeliest to be best"}
	for _, p := range greatest(r.Pooled.Ads, listedAds, func(p adPosterior) float64 { return wins[p.Ad] }) {
		bars.Rows = append(bars.Rows, chart.Bar{Label: "ad " + p.Ad, Value: wins[p.Ad]})
	}
	return chart.Section{Heading: "Which ads win", Figure: bars, Note: fmt.Sprintf("In %d of %s, one ad is best with a probability of 95%% or more.", settled, count(len(r.Segments), "segment"))}
}

func (s *segmentPosteriors) sections() []chart.Section {
	chance := func(p adPosterior) float64 { return p.PBest + 1e-6*p.Mean } // the mean ranks those with no chance
	drawn, note := greatest(s.Ads, drawnAds, chance), s.verdict()
	if len(drawn) < len(s.Ads) {
		note += fmt.Sprintf(" Of the %d ads, the likeliest are shown.", len(s.Ads))
	}
	// An ad that was hardly displayed may have any rate, and would squeeze the others into a corner.
	right := 0.0
	for _, p := range drawn {
		if _, high := p.reach(); p.Displays >= s.total.Displays/int64(50*len(s.Ads)) {
			right = max(right, high)
		}
	}
	lines := chart.Lines{XAxis: "Click rate (%)", YAxis: "Posterior density, over its peak"}
	for _, p := range drawn {
		lines.Series = append(lines.Series, p.density(cmp.Or(right, 1)))
	}
	listed := segmentPosteriors{Ads: greatest(s.Ads, listedAds, chance)}
	return []chart.Section{{Heading: s.title(), Note: note, Figure: lines}, {Figure: tableOf(listed.adRows())}}
}

// reach returns the rates between which the density can be told from 0.
func (p *adPosterior) reach() (low, high float64) {
	deviation := math.Sqrt(p.Mean * (1 - p.Mean) / (p.Alpha + p.Beta + 1))
	return max(p.Mean-4*deviation, 0), min(p.Mean+4*deviation, 1)
}

// density draws the posterior up to the rate right.
func (p *adPosterior) density(right float64) chart.Series {
	curve := chart.Series{Label: "ad " + p.Ad, X: make([]float64, densityPoints), Y: make([]float64, densityPoints)}
	low, high := p.reach()
	if low < right {
		high = min(high, right)
	}
	for i := range curve.X {
		rate := low + (high-low)*(float64(i)+0.5)/densityPoints // the ends may be poles
		curve.X[i], curve.Y[i] = 100*rate, (p.Alpha-1)*math.Log1p((rate-p.Mean)/p.Mean)+(p.Beta-1)*math.Log1p((p.Mean-rate)/(1-p.Mean))
	}
	peak := slices.Max(curve.Y)
	for i, y := range curve.Y {
		curve.Y[i] = math.Exp(y - peak)
	}
	return curve
}
