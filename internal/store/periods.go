package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// breakdowns gathers what one transaction adds to the sums by time and by placement.
type breakdowns struct {
	periods    map[periodKey]*ad.Tally
	placements map[placementKey]*ad.Tally
}

type periodKey struct {
	campaign string
	start    int64
}

type placementKey struct{ campaign, placement string }

func newBreakdowns() breakdowns {
	return breakdowns{map[periodKey]*ad.Tally{}, map[placementKey]*ad.Tally{}}
}

func (b breakdowns) count(d *ad.Decision, e *ad.Event) {
	start := d.ID.Time().Truncate(ad.PeriodLength).Unix()
	entry(b.periods, periodKey{d.CampaignID, start}).Count(e.Type, e.Value)
	entry(b.periods, periodKey{"", start}).Count(e.Type, e.Value)
	if d.Placement != "" {
		entry(b.placements, placementKey{d.CampaignID, d.Placement}).Count(e.Type, e.Value)
	}
}

var (
	addPeriods         = newBulk("periods", 7, `(campaign_id, start) DO UPDATE SET `+addTally("periods"))
	addPlacementTotals = newBulk("placement_totals", 7, `(campaign_id, placement) DO UPDATE SET `+addTally("placement_totals"))
)

func (b breakdowns) save(q *session) {
	var periods, placements []any
	inOrder := func(a, b periodKey) int {
		return cmp.Or(cmp.Compare(a.campaign, b.campaign), cmp.Compare(a.start, b.start))
	}
	for _, k := range slices.SortedFunc(maps.Keys(b.periods), inOrder) { // an import has many, and the table takes them sooner so
		t := b.periods[k]
		periods = append(periods, k.campaign, k.start, t.Impressions, t.Viewable, t.Clicks, t.Conversions, t.Value)
	}
	for k, t := range b.placements {
		placements = append(placements, k.campaign, k.placement, t.Impressions, t.Viewable, t.Clicks, t.Conversions, t.Value)
	}
	q.insert(addPeriods, periods)
	q.insert(addPlacementTotals, placements)
	clear(b.periods)
	clear(b.placements)
}

// Series returns the periods with events of a campaign, or of all if the id is empty, oldest first. Until is excluded.
func (s *Store) Series(ctx context.Context, campaignID string, since, until time.Time) (periods []ad.Period, err error) {
	err = s.read(ctx, func(q *session) {
		var p ad.Period
		var start int64
		for range q.query(`SELECT start, impressions, viewable, clicks, conversions, value FROM periods
			WHERE campaign_id = $1 AND start >= $2 AND start < $3 ORDER BY start`, campaignID, since.Unix(), until.Unix()).
			each(&start, &p.Impressions, &p.Viewable, &p.Clicks, &p.Conversions, &p.Value) {
			p.Start = time.Unix(start, 0).UTC()
			periods = append(periods, p)
		}
	})
	return periods, err
}

// placementsListed is how many placements a report names. Any page can make up a new one.
const placementsListed = 200

func (q *session) placementResults(campaignID string) []ad.PlacementResult {
	results := []ad.PlacementResult{}
	var p ad.PlacementResult
	for range q.query(`SELECT placement, sum(impressions), sum(viewable), sum(clicks), sum(conversions), sum(value) FROM placement_totals
		WHERE `+ofCampaign(campaignID)+` GROUP BY placement ORDER BY 2 DESC, placement LIMIT $2`, campaignID, placementsListed).
		each(&p.Placement, &p.Impressions, &p.Viewable, &p.Clicks, &p.Conversions, &p.Value) {
		p.ClickRate = p.Rate()
		results = append(results, p)
	}
	return results
}
