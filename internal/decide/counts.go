package decide

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// Counts are a campaign's impressions and clicks for each place and candidate.
// They are immutable; the zero value has none.
type Counts struct {
	// Each is in the order of ad.Place.Compare.
	served, history []placeCounts
	places          []placeCounts // their sum, which is what beliefs go by
}

type placeCounts struct {
	ad.Place
	cells []cell
}

// A cell is small because a large site has millions. Seven digits are plenty for a posterior.
type cell struct {
	candidate           int32
	shownAt             uint32
	impressions, clicks float32
}

// With returns the counts raised to the given totals. Totals only grow,
// so applying them twice or out of order does no harm. Those of history and of serving add up.
func (c Counts) With(totals []ad.Count) Counts {
	served, history := make([]ad.Count, 0, len(totals)), []ad.Count(nil)
	for _, total := range totals {
		if total.History {
			history = append(history, total)
		} else {
			served = append(served, total)
		}
	}
	next := Counts{served: raised(c.served, served), history: raised(c.history, history)}
	next.places = added(next.history, next.served)
	return next
}

func raised(old []placeCounts, totals []ad.Count) []placeCounts {
	if len(totals) == 0 {
		return old
	}
	slices.SortFunc(totals, func(a, b ad.Count) int { return a.Place.Compare(b.Place) })
	places := make([]placeCounts, 0, len(old)+1)
	for len(totals) > 0 {
		place := placeCounts{Place: totals[0].Place}
		at, found := search(old, place.Place)
		places, old = append(places, old[:at]...), old[at:]
		if found {
			place.cells, old = slices.Clone(old[0].cells), old[1:]
		}
		for ; len(totals) > 0 && totals[0].Place == place.Place; totals = totals[1:] {
			place.raise(totals[0])
		}
		places = append(places, place)
	}
	return append(places, old...)
}

func added(history, served []placeCounts) []placeCounts {
	if len(history) == 0 {
		return served
	}
	places := make([]placeCounts, 0, len(history)+len(served))
	for _, place := range history {
		at, found := search(served, place.Place)
		if places, served = append(places, served[:at]...), served[at:]; found {
			place.cells = slices.Clone(place.cells)
			for _, live := range served[0].cells {
				c := place.cell(live.candidate)
				c.impressions, c.clicks, c.shownAt = c.impressions+live.impressions, c.clicks+live.clicks, live.shownAt
			}
			served = served[1:]
		}
		places = append(places, place)
	}
	return append(places, served...)
}

func search(places []placeCounts, place ad.Place) (int, bool) {
	return slices.BinarySearchFunc(places, place, func(p placeCounts, q ad.Place) int { return p.Compare(q) })
}

// cell returns a candidate's cell, which it adds if there is none.
func (p *placeCounts) cell(candidate int32) *cell {
	i := slices.IndexFunc(p.cells, func(c cell) bool { return c.candidate == candidate })
	if i < 0 {
		i, p.cells = len(p.cells), append(p.cells, cell{candidate: candidate})
	}
	return &p.cells[i]
}

func (p *placeCounts) raise(total ad.Count) {
	c := p.cell(total.Candidate)
	c.impressions = max(c.impressions, float32(total.Impressions))
	c.clicks = max(c.clicks, float32(total.Clicks)+float32(total.Credit))
	c.shownAt = max(c.shownAt, uint32(total.ShownAt))
}

// Totals returns the sums of what was served, over all places and candidates.
func (c Counts) Totals() (impressions, clicks float64) {
	for _, place := range c.served {
		for _, cell := range place.cells {
			impressions += float64(cell.impressions)
			clicks += float64(cell.clicks)
		}
	}
	return impressions, clicks
}

// Places yields each place that has counts.
func (c Counts) Places(yield func(ad.Place) bool) {
	for _, place := range c.places {
		if !yield(place.Place) {
			return
		}
	}
}

// SiteRate is the click rate that a new campaign is expected to have, given the site's totals.
// It starts at 1% and is soon the site's own.
func SiteRate(impressions, clicks float64) float64 { return (clicks + 1) / (impressions + 100) }

// Since returns the totals that have had an event since a Unix second.
func (c Counts) Since(second int64) (totals []ad.Count) {
	for _, place := range c.served {
		for _, cell := range place.cells {
			if int64(cell.shownAt) >= second {
				totals = append(totals, ad.Count{
					Place: place.Place, Candidate: cell.candidate, ShownAt: int64(cell.shownAt),
					Impressions: int64(cell.impressions), Clicks: int64(cell.clicks),
				})
			}
		}
	}
	return totals
}
