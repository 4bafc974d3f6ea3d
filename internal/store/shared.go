package store

import (
	"context"
	"sync"

	"github.com/adloop/adloop/internal/ad"
)

// Activity visits each campaign's impressions and clicks in all. A server tells from them whose counts others have moved.
func (s *Store) Activity(ctx context.Context, visit func(campaignID string, impressions, clicks int64)) error {
	return s.glance(ctx, func(q *session) {
		var id string
		var impressions, clicks int64
		for range q.query(`SELECT campaign_id, CAST(sum(impressions) AS BIGINT), CAST(sum(clicks) AS BIGINT) FROM totals
			WHERE impressions > 0 GROUP BY campaign_id`).each(&id, &impressions, &clicks) {
			visit(id, impressions, clicks)
		}
	})
}

// CountsSince returns, for each campaign that it is given, the counts that have had an event since a Unix second.
func (s *Store) CountsSince(ctx context.Context, since map[string]int64) (map[string][]ad.Count, error) {
	counts := make(map[string][]ad.Count, len(since))
	err := s.read(ctx, func(q *session) {
		var c ad.Count
		for id, second := range since {
			for range q.query(`SELECT candidate, segment, topic, article_id, impressions, clicks, shown_at FROM counts
				WHERE campaign_id = $1 AND shown_at >= $2`, id, second).
				each(&c.Candidate, &c.Place.Segment, &c.Place.Topic, &c.Place.Article, &c.Impressions, &c.Clicks, &c.ShownAt) {
				intern(&c.Place.Segment)
				counts[id] = append(counts[id], c)
			}
		}
	})
	return counts, err
}

var ownFormat = sync.OnceValue(knownFormat)

// requireFormat keeps this release from writing to a newer format, whose additions it would leave out or drop.
func (q *session) requireFormat(stored int64) {
	if stored > ownFormat() {
		q.fail(ad.Errorf(ad.Unavailable, "a newer adloop has changed the database's format to %d; upgrade this one", stored))
	}
}

// Format returns the version of the schema, which a newer release may raise while this one runs.
func (s *Store) Format(ctx context.Context) (format int64, err error) {
	err = s.glance(ctx, func(q *session) { q.query(selectFormat).first(&format) })
	return format, err
}
