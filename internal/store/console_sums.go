package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// These read one part of Results each, so that a page pays only for what it shows. An empty id means all campaigns.

// Totals returns what has happened, by campaign and reason.
func (s *Store) Totals(ctx context.Context, campaignID string) (totals []ad.Total, err error) {
	err = s.read(ctx, func(q *session) { totals = q.totals(campaignID) })
	return totals, err
}

// HoldoutCells returns what a holdout's verdict is worked out from.
func (s *Store) HoldoutCells(ctx context.Context, campaignID string) (cells []ad.HoldoutCell, err error) {
	err = s.read(ctx, func(q *session) { cells = q.holdoutCells(campaignID) })
	return cells, err
}

// A SegmentTally is what one candidate has earned in one segment, or among readers of none.
type SegmentTally struct {
	Candidate int32
	Segment   string
	ad.Tally
}

// SegmentTallies returns one campaign's sums, and the candidates that have been shown or may be, oldest first.
func (s *Store) SegmentTallies(ctx context.Context, campaignID string) (tallies []SegmentTally, candidates []ad.Candidate, err error) {
	err = s.read(ctx, func(q *session) {
		var t SegmentTally
		for range q.query(`SELECT candidate, segment, sum(impressions), sum(viewable), sum(clicks), sum(conversions), sum(value)
			FROM counts WHERE campaign_id = $1 GROUP BY candidate, segment ORDER BY candidate, segment`, campaignID).
			each(&t.Candidate, &t.Segment, &t.Impressions, &t.Viewable, &t.Clicks, &t.Conversions, &t.Value) {
			tallies = append(tallies, t)
		}
		candidates = q.candidates(`campaign_id = $1 AND (status = 'approved' OR
			EXISTS (SELECT 1 FROM counts WHERE counts.campaign_id = $1 AND counts.candidate = candidates.number))`, campaignID)
	})
	return tallies, candidates, err
}

// A Block is the requests that got no ad on one article. Article 0 stands for all that had not been read.
type Block struct {
	Article  ad.ArticleID
	Category ad.Category // that most of them were blocked for
	Requests int64
}

// Blocks returns the articles on which ads were withheld, in no order.
func (s *Store) Blocks(ctx context.Context, campaignID string) (blocks []Block, err error) {
	err = s.read(ctx, func(q *session) {
		var b Block
		for range q.query(`SELECT article_id, category, sum(requests) FROM blocks WHERE `+ofCampaign(campaignID)+`
			GROUP BY article_id, category ORDER BY 1, 3 DESC, 2`, campaignID).each(&b.Article, &b.Category, &b.Requests) {
			if last := len(blocks) - 1; last >= 0 && blocks[last].Article == b.Article {
				blocks[last].Requests += b.Requests
			} else {
				blocks = append(blocks, b)
			}
		}
	})
	return blocks, err
}

// PlacementTotals returns the events of the placements with most impressions.
func (s *Store) PlacementTotals(ctx context.Context, campaignID string) (results []ad.PlacementResult, err error) {
	err = s.read(ctx, func(q *session) { results = q.placementResults(campaignID) })
	return results, err
}
