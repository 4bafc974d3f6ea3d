package store

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

// A Neighbour is a candidate, of any campaign, that is close to an article or to another candidate.
type Neighbour struct {
	CandidateID string    `json:"candidate_id"`
	CampaignID  string    `json:"campaign_id"`
	AnchorID    string    `json:"anchor_id"`
	Text        string    `json:"text"`
	Status      ad.Status `json:"status"`
	Similarity  float64   `json:"similarity"` // the cosine
}

// NearestAnchors returns the anchors in service that are closest to an article, by the embedder that it was read with.
func (s *Store) NearestAnchors(ctx context.Context, article ad.ArticleID, limit int) (found []Neighbour, embedder string, err error) {
	err = s.search(ctx, func(q *session) {
		var stored []byte
		q.query(`SELECT embedder, sketch FROM articles WHERE id = $1`, int64(article)).first(&embedder, &stored)
		target := sketchBy(embedder, stored)
		if target.IsZero() {
			q.fail(ad.Errorf(ad.NotFound, "that article has not been read; ask for an ad on it, or add it with adloop import articles"))
		}
		found = q.nearest(embedder, target, limit, true)
	})
	return found, embedder, err
}

// Duplicates returns the other candidates whose words are closest to a candidate's, blocked ones aside.
func (s *Store) Duplicates(ctx context.Context, candidateID string, limit int) (found []Neighbour, err error) {
	err = s.search(ctx, func(q *session) {
		named := q.creatives(`c.id = $1`, candidateID)
		if len(named) == 0 {
			q.fail(noCandidate(candidateID))
			return
		}
		found = q.nearest(text.EmbedderName, named[0].sketchBy(text.EmbedderName), limit+1, false)
		found = slices.DeleteFunc(found, func(n Neighbour) bool { return n.CandidateID == candidateID && n.CampaignID == named[0].CampaignID })
	})
	return found[:min(len(found), limit)], err
}

// search is read, with the index up to date. A running server sees to that, within seconds.
func (s *Store) search(ctx context.Context, body func(*session)) error {
	if s.postgres != nil {
		var attended bool
		err := s.glance(ctx, func(q *session) { attended = q.attended() })
		if err == nil && !attended {
			err = s.IndexVectors(ctx)
		}
		if err != nil {
			return err
		}
	}
	return s.read(ctx, body)
}

// nearest compares the target with every candidate on SQLite, and on Postgres with those that the HNSW index finds.
func (q *session) nearest(embedder string, target vec.Sketch, limit int, anchorsOnly bool) []Neighbour {
	found := []Neighbour{}
	var pool []creative
	switch {
	case target.IsZero():
	case q.onPostgres():
		const spare = 20 // for ties
		pool = q.creatives(`(c.campaign_id, c.number) IN (SELECT campaign_id, number FROM adloop_analytics.nearest_creatives($1, as_vector($2), $3, $4))`,
			embedder, target.Floats(), limit+spare, anchorsOnly)
	default:
		pool = q.creatives(`status <> 'blocked' AND (NOT $1 OR parent = 0 AND status = 'approved')`, anchorsOnly)
	}
	for _, c := range pool {
		if sketch := c.sketchBy(embedder); !sketch.IsZero() {
			c.Similarity = math.Round(sketch.Cosine(&target)*1e4) / 1e4
			found = append(found, c.Neighbour)
		}
	}
	slices.SortStableFunc(found, func(a, b Neighbour) int { return cmp.Compare(b.Similarity, a.Similarity) })
	return found[:min(len(found), limit)]
}

// A creative is a candidate with its sketch by an endpoint's model, if it has one.
type creative struct {
	Neighbour
	number   int64
	embedder string
	sketch   []byte
}

// sketchBy returns the zero sketch for an embedder that has not seen the text.
func (c *creative) sketchBy(embedder string) vec.Sketch {
	switch embedder {
	case text.EmbedderName:
		return vec.NewSketch(text.Embed("", c.Text))
	case c.embedder:
		return sketchBy(embedder, c.sketch)
	}
	return vec.Sketch{}
}

func (q *session) creatives(where string, args ...any) (found []creative) {
	var c creative
	for range q.query(`SELECT c.id, c.campaign_id, anchor_id, text, status, c.number, coalesce(e.embedder, ''), e.sketch
		FROM candidates c LEFT JOIN candidate_embeddings e ON e.campaign_id = c.campaign_id AND e.number = c.number
		WHERE `+where+` ORDER BY c.campaign_id, c.number`, args...).
		each(&c.CandidateID, &c.CampaignID, &c.AnchorID, &c.Text, &c.Status, &c.number, &c.embedder, &c.sketch) {
		found = append(found, c)
	}
	return found
}
