package store

import (
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

// sketchBy reads a stored sketch. A damaged one stands for no vector.
func sketchBy(embedder string, stored []byte) vec.Sketch {
	sketch, _ := vec.SketchFromBytes(stored)
	return sketch.In(text.Space(embedder))
}

// SetEmbeddings gives articles new vectors, unless their text has changed since they were read.
func (s *Store) SetEmbeddings(ctx context.Context, articles []*ad.Document, vectors []ad.Embedded) error {
	return s.write(ctx, func(q *session) {
		for i, a := range articles {
			v := &vectors[i]
			if q.exec(`UPDATE articles SET revision = (SELECT max(revision) + 1 FROM articles), embedder = $3, sketch = $4
				WHERE id = $1 AND digest = $2`, int64(a.ID), a.Digest, v.Embedder, v.Sketch.Bytes()) && v.Embedder != text.EmbedderName {
				q.addEmbedding(a.ID, v.Embedding)
			}
		}
	})
}

// SetAppraisals stores what language models have made of candidates: their Embedded, their Judgement, and their origin's Sketch.
func (s *Store) SetAppraisals(ctx context.Context, candidates []*ad.Candidate) error {
	return s.write(ctx, func(q *session) {
		for _, c := range candidates {
			q.exec(`UPDATE candidates SET judge = $3, judgement = $4 WHERE campaign_id = $1 AND number = $2`,
				c.CampaignID, c.Number, c.Judgement.Judge, c.Judgement.LogOdds)
			if c.Origin != nil {
				q.exec(`UPDATE candidates SET embedder = $3, sketch = $4 WHERE campaign_id = $1 AND number = $2`,
					c.CampaignID, c.Number, c.Origin.Embedder, c.Origin.Sketch.Bytes())
			}
			if e := c.Embedded; e != nil {
				q.exec(`INSERT INTO candidate_embeddings VALUES ($1, $2, $3, $4, $5) ON CONFLICT (campaign_id, number)
					DO UPDATE SET embedder = $3, vector = $4, sketch = $5`, c.CampaignID, c.Number, e.Embedder, pack(e.Vector), e.Sketch.Bytes())
			}
			q.changed(ad.CampaignChanged, c.CampaignID)
		}
	})
}

// addCandidateEmbeddings fills in the Embedded of a campaign's candidates, which are in order of number.
func (q *session) addCandidateEmbeddings(campaignID string, candidates []ad.Candidate) {
	var number int32
	var embedder string
	var vector, sketch []byte
	for range q.query(`SELECT number, e.embedder, vector, e.sketch FROM candidate_embeddings e JOIN candidates USING (campaign_id, number)
		WHERE campaign_id = $1 AND `+inPlay, campaignID).each(&number, &embedder, &vector, &sketch) {
		if i, found := findNumber(candidates, number); found {
			candidates[i].Embedded = &ad.Embedded{Embedding: ad.Embedding{Embedder: embedder, Vector: unpackVector(vector)}, Sketch: sketchBy(embedder, sketch)}
		}
	}
}

func findNumber(candidates []ad.Candidate, number int32) (int, bool) {
	return slices.BinarySearchFunc(candidates, number, func(c ad.Candidate, number int32) int { return int(c.Number - number) })
}
