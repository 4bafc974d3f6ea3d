package decide

import (
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// Counts are a campaign's impressions and clicks for each place and candidate.
// They are immutable; the zero value has none.
type Counts struct {
	places []placeCounts // in the order of ad.Place.Compare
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
// so applying them twice or out of order does no harm.
func (c Counts) With(totals []ad.Count) Counts {
	totals = slices.Clone(totals)
	slices.SortFunc(totals, func(a, b ad.Count) int { return a.Place.Compare(b.Place) })
	old := c.places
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
	return Counts{append(places, old...)}
}

func search(places []placeCounts, place ad.Place) (int, bool) {
	return slices.BinarySearchFunc(places, place, func(p placeCounts, q ad.Place) int { return p.Compare(q) })
}

func (p *placeCounts) raise(total ad.Count) {
	i := slices.IndexFunc(p.cells, func(c cell) bool { return c.candidate == total.Candidate })
	if i < 0 {
		i, p.cells = len(p.cells), append(p.cells, cell{candidate: total.Candidate})
	}
	c := &p.cells[i]
	c.impressions = max(c.impressions, float32(total.Impressions))
	c.clicks = max(c.clicks, float32(total.Clicks))
	c.shownAt = max(c.shownAt, uint32(total.ShownAt))
}

// Totals returns the sums over all places and candidates.
func (c Counts) Totals() (impressions, clicks float64) {
	for _, place := range c.places {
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
	for _, place := range c.places {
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
