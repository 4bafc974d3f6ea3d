package store

import (
	"context"
	"slices"

	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

const indexedAtOnce = 100

// IndexVectors brings Postgres's vector columns up to date with the articles and candidates. No write waits for it.
func (s *Store) IndexVectors(ctx context.Context) error {
	if s.postgres == nil {
		return nil
	}
	var last int64
	err := s.glance(ctx, func(q *session) { q.query(`SELECT coalesce(max(serial), 0) FROM vector_queue`).first(&last) })
	for more := last > 0; more && err == nil; {
		err = s.run(ctx, indexing, func(q *session) { more = q.indexVectors(last) })
	}
	return err
}

// indexVectors works off some of the queue up to a serial, and reports whether there was any.
func (q *session) indexVectors(last int64) bool {
	queued := map[string][]int64{}
	var campaign string
	var number int64
	for range q.query(`DELETE FROM vector_queue WHERE serial = ANY(ARRAY(SELECT serial FROM vector_queue WHERE serial <= $1 ORDER BY serial LIMIT $2))
		RETURNING campaign_id, number`, last, indexedAtOnce).each(&campaign, &number) {
		if !slices.Contains(queued[campaign], number) {
			queued[campaign] = append(queued[campaign], number)
		}
	}
	for campaign, numbers := range queued {
		if campaign == "" {
			q.indexArticles(numbers)
		} else {
			q.indexCreatives(campaign, numbers)
		}
	}
	return len(queued) > 0
}

// indexArticles stores the direction that adloop compares. For any other embedder it takes the vector as it came.
func (q *session) indexArticles(ids []int64) {
	type key struct {
		id       int64
		embedder string
	}
	var k key
	var stored []byte
	sketches := map[key]vec.Sketch{}
	for range q.query(`SELECT article_id, embedder, vector FROM embeddings WHERE article_id = ANY($1)`, ids).each(&k.id, &k.embedder, &stored) {
		sketches[k] = vec.NewSketch(unpackVector(stored))
	}
	for range q.query(`SELECT id, embedder, sketch FROM articles WHERE id = ANY($1)`, ids).each(&k.id, &k.embedder, &stored) {
		if sketch := sketchBy(k.embedder, stored); !sketch.IsZero() {
			sketches[k] = sketch
		}
	}
	q.later(`DELETE FROM article_vectors WHERE article_id = ANY($1)`, ids)
	for k, sketch := range sketches {
		if !sketch.IsZero() {
			q.later(`INSERT INTO article_vectors VALUES ($1, $2, as_vector($3))`, k.id, k.embedder, sketch.Floats())
		}
	}
}

func (q *session) indexCreatives(campaign string, numbers []int64) {
	q.later(`DELETE FROM creative_vectors WHERE campaign_id = $1 AND number = ANY($2)`, campaign, numbers)
	for _, c := range q.creatives(`c.campaign_id = $1 AND c.number = ANY($2)`, campaign, numbers) {
		for _, embedder := range slices.Compact([]string{text.EmbedderName, c.embedder}) {
			if sketch := c.sketchBy(embedder); !sketch.IsZero() {
				q.later(`INSERT INTO creative_vectors VALUES ($1, $2, $3, as_vector($4))`, campaign, c.number, embedder, sketch.Floats())
			}
		}
	}
}
