package store

import (
	"context"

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
	err := s.read(ctx, func(q *session) {
		if !q.query(`SELECT 1 FROM totals WHERE reason = 'imported'`).first(new(int)) {
			return
		}
		var id string
		var number int32
		for range q.query(`SELECT DISTINCT campaign_id, candidate FROM decisions WHERE reason = 'imported' AND propensity > 0 ORDER BY 1, 2`).each(&id, &number) {
			imported[id] = append(imported[id], number)
		}
	})
	return imported, err
}
