package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// ReplaceCampaign is PutCampaign if what is stored is still before, where nil means that the id is free.
// Otherwise it fails with ad.Conflict.
func (s *Store) ReplaceCampaign(ctx context.Context, before, after *ad.Campaign, now time.Time) error {
	if err := s.prepareCaps(ctx, after, now); err != nil {
		return err
	}
	return s.write(ctx, func(q *session) {
		switch stored := q.campaigns(`id = $1`, after.ID); {
		case before == nil && len(stored) > 0:
			q.fail(ad.Errorf(ad.Conflict, "there is already a campaign %q", after.ID))
		case before != nil && (len(stored) == 0 || differences(before, stored[0]) != ""):
			q.fail(ad.Errorf(ad.Conflict, "someone changed this campaign at the same moment; try again"))
		}
		q.putCampaign(after, now)
	})
}

// CampaignChanges names each setting that differs, one a line, as the record of changes would.
func CampaignChanges(before, after *ad.Campaign) string { return differences(before, after) }

// CampaignTallies returns each campaign's events so far, imported ones aside.
func (s *Store) CampaignTallies(ctx context.Context) (map[string]ad.Tally, error) {
	tallies := map[string]ad.Tally{}
	err := s.read(ctx, func(q *session) {
		for _, total := range q.totals("") {
			if tally := tallies[total.CampaignID]; total.Reason != ad.Imported {
				tally.Add(total.Tally)
				tallies[total.CampaignID] = tally
			}
		}
	})
	return tallies, err
}

// PlacementResults returns the events of each placement, over all campaigns.
func (s *Store) PlacementResults(ctx context.Context) (results []ad.PlacementResult, err error) {
	err = s.read(ctx, func(q *session) { results = q.placementResults("") })
	return results, err
}

// FirstImpression returns when an ad was first shown, or the zero time if the log has none.
func (s *Store) FirstImpression(ctx context.Context) (at time.Time, err error) {
	err = s.read(ctx, func(q *session) {
		var first int64
		if q.query(`SELECT at FROM events WHERE type = $1 ORDER BY request_id LIMIT 1`, int(ad.Impression)).first(&first) {
			at = time.UnixMilli(first)
		}
	})
	return at, err
}
