package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// blockedListed is how many blocked articles a report names.
const blockedListed = 20

// Results returns the figures of a campaign, or of all campaigns if the id is empty.
func (s *Store) Results(ctx context.Context, campaignID string) (ad.Results, error) {
	r := ad.Results{Candidates: []ad.CandidateResult{}, BlockedByCategory: map[string]int64{}, BlockedArticles: []ad.BlockedArticle{}}
	err := s.read(ctx, func(q *session) {
		where := ofCampaign(campaignID)
		if campaignID != "" {
			q.requireCampaign(campaignID)
		}
		r.Totals, r.Programs, r.Costs = q.totals(campaignID), q.programResults(campaignID), q.costs(where, campaignID)

		r.Holdout, r.Placements = q.holdoutCells(campaignID), q.placementResults(campaignID)

		var c ad.CandidateResult
		for range q.query(`SELECT t.id, t.campaign_id, t.anchor_id, t.text, t.parent <> 0, t.status, coalesce(impressions, 0),
				coalesce(viewable, 0), coalesce(clicks, 0), coalesce(conversions, 0), coalesce(value, 0)
			FROM (SELECT * FROM candidates WHERE `+where+`) t LEFT JOIN
				(SELECT campaign_id, candidate, sum(impressions) AS impressions, sum(viewable) AS viewable, sum(clicks) AS clicks,
					sum(conversions) AS conversions, sum(value) AS value FROM counts WHERE `+where+` GROUP BY campaign_id, candidate) c
				ON c.campaign_id = t.campaign_id AND c.candidate = t.number
			WHERE t.status = 'approved' OR c.candidate IS NOT NULL ORDER BY t.campaign_id, t.number`, campaignID).
			each(&c.CandidateID, &c.CampaignID, &c.AnchorID, &c.Text, &c.Generated, &c.Status, &c.Impressions, &c.Viewable, &c.Clicks, &c.Conversions, &c.Value) {
			c.ClickRate = c.Rate()
			r.Candidates = append(r.Candidates, c)
		}

		var category ad.Category
		var b ad.BlockedArticle
		for range q.query(`SELECT category, sum(requests) FROM blocks t WHERE `+where+` GROUP BY category`, campaignID).each(&category, &b.Requests) {
			r.BlockedByCategory[category.String()] = b.Requests
		}
		for range q.query(`SELECT url, title, top.category, requests FROM
				(SELECT article_id, category, sum(requests) AS requests FROM blocks t WHERE article_id <> 0 AND `+where+`
				GROUP BY article_id, category ORDER BY 3 DESC, article_id, category LIMIT $2) top
			JOIN pages p ON p.article_id = top.article_id ORDER BY requests DESC, url, top.category`, campaignID, blockedListed).
			each(&b.URL, &b.Title, &category, &b.Requests) {
			b.Category = category.String()
			r.BlockedArticles = append(r.BlockedArticles, b)
		}
	})
	return r, err
}
