package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// editsOf picks the edits of campaign $1 with status $2, and rejected anchors too. An index has just those.
func editsOf(campaignID string) string {
	return `(parent <> 0 OR status = 'rejected') AND ` + ofCampaign(campaignID) + ` AND status = $2`
}

// CountEdits returns how many edits of a campaign, or of all, have a status.
func (s *Store) CountEdits(ctx context.Context, campaignID string, status ad.Status) (n int, err error) {
	err = s.read(ctx, func(q *session) {
		q.query(`SELECT count(*) FROM candidates WHERE `+editsOf(campaignID), campaignID, string(status)).first(&n)
	})
	return n, err
}

// A JudgedEdit is an edit with its anchor, and what people have said of it.
type JudgedEdit struct {
	ad.Candidate
	Anchor   ad.Creative
	Verdicts []ad.Feedback
}

// JudgedEdits lists the edits of one status, newest first.
func (s *Store) JudgedEdits(ctx context.Context, f CandidateFilter) (edits []JudgedEdit, err error) {
	err = s.read(ctx, func(q *session) {
		for _, c := range q.someCandidates(editsOf(f.CampaignID)+` ORDER BY created_at DESC, id LIMIT $3 OFFSET $4`,
			f.CampaignID, string(f.Status), f.Limit, f.Offset) {
			edit := JudgedEdit{Candidate: c, Anchor: c.Creative, Verdicts: q.verdictsOn(&c)}
			q.query(`SELECT text, cta FROM candidates WHERE campaign_id = $1 AND number = $2`, c.CampaignID, c.Parent).first(&edit.Anchor.Text, &edit.Anchor.CTA)
			edits = append(edits, edit)
		}
	})
	return edits, err
}
