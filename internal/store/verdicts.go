package store

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// ArticleVerdicts visits the articles written after a revision, each with a person's verdict on it or nil.
// After revision 0 it visits only those with a verdict. The digest of a fetched stub is 0, since a paywall gives all articles the same.
func (s *Store) ArticleVerdicts(ctx context.Context, after int64, visit func(*ad.Document)) error {
	which := `revision > $1`
	if after == 0 {
		which = `unsafe IS NOT NULL AND $1 = 0`
	}
	return s.glance(ctx, func(q *session) {
		var d ad.Document
		var unsafe *bool
		var category string
		for range q.query(`SELECT id, CASE WHEN unsafe IS NOT NULL AND (supplied OR octet_length(text) >= $2) THEN digest ELSE 0 END, url, unsafe, category
			FROM articles JOIN pages ON article_id = id WHERE `+which, after, int64(ad.StubBytes)).
			each((*int64)(&d.ID), &d.Digest, &d.URL, &unsafe, &category) {
			if d.Label = nil; unsafe != nil {
				d.Label = &ad.SafetyLabel{Unsafe: *unsafe, Category: category}
			}
			visit(&d)
		}
	})
}

// ApprovalsByBrand counts the labels that approve an ad. Those that name no brand are under "".
func (s *Store) ApprovalsByBrand(ctx context.Context) (map[string]int, error) {
	approvals := map[string]int{}
	return approvals, s.glance(ctx, func(q *session) {
		var brand string
		var n int
		for range q.query(`SELECT brand, count(*) FROM feedback WHERE approved GROUP BY brand`).each(&brand, &n) {
			approvals[brand] = n
		}
	})
}
