package store

import (
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// LoggedCampaign returns a campaign with every candidate that its log may name, and its history as its counts.
// One that is known only from imported decisions has no anchors, and the default settings.
func (s *Store) LoggedCampaign(ctx context.Context, id string) (r ad.CampaignRecord, err error) {
	err = s.read(ctx, func(q *session) {
		r.Campaign = &ad.Campaign{ID: id}
		if found := q.campaigns(`id = $1`, id); len(found) > 0 {
			r.Campaign = found[0]
		}
		r.Campaign.FillDefaults()
		r.Candidates, r.Counts = q.candidates(`campaign_id = $1 AND NOT `+blockedDraft, id), q.history(id)
	})
	return r, err
}

// ImportedCandidates returns, by campaign, the candidates that imported decisions with a propensity have shown.
func (s *Store) ImportedCandidates(ctx context.Context) (map[string][]int32, error) {
	imported := map[string][]int32{}
	note := func(campaignID string, number int32) {
		if i, known := slices.BinarySearch(imported[campaignID], number); !known {
			imported[campaignID] = slices.Insert(imported[campaignID], i, number)
		}
	}
	return imported, again(ctx, func() error {
		var m manifest
		err := s.read(ctx, func(q *session) {
			if q.holdLog(); !q.query(`SELECT 1 FROM totals WHERE reason = 'imported'`).first(new(int)) {
				return
			}
			m = s.manifest(q)
			var id string
			var number int32
			for range q.query(`SELECT DISTINCT campaign_id, candidate FROM decisions WHERE reason = 'imported' AND propensity > 0`).each(&id, &number) {
				note(id, number)
			}
		})
		for _, f := range m.files {
			if f.imported == 0 || err != nil {
				continue
			}
			err = m.each(f, columnsNamed("campaign_id", "candidate_number", "reason", "propensity"), func(rows []logRecord) error {
				for i := range rows {
					if r := &rows[i]; r.Reason == ad.Imported && r.Propensity > 0 {
						note(r.CampaignID, r.Candidate)
					}
				}
				return ctx.Err()
			})
			if err != nil {
				return s.unchanged(ctx, m, err)
			}
		}
		return err
	})
}
