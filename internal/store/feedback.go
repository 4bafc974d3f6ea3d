package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Review applies a person's verdict to a candidate, keeps it as a label, and returns the candidate as it now is.
func (s *Store) Review(ctx context.Context, f ad.Feedback) (c ad.Candidate, err error) {
	err = s.write(ctx, func(q *session) {
		found := q.reviewable(&f)
		if found == nil {
			q.fail(ad.Errorf(ad.NotFound, "there is no candidate %.80q", f.CandidateID))
			return
		}
		if err := found.Review(f.Approved); !q.fail(err) {
			q.saveReview(found)
			q.addFeedback(&f, 0)
			c = *found
		}
	})
	return c, err
}

// reviewable returns the candidate that feedback names, or nil, and fills in the feedback's context from it.
func (q *session) reviewable(f *ad.Feedback) *ad.Candidate {
	found := q.someCandidates(`id = $1 AND ($2 = '' OR text = $2) ORDER BY layout = '', campaign_id LIMIT 1`, f.CandidateID, f.Text)
	if len(found) == 0 {
		return nil
	}
	c := &found[0]
	f.Text = c.Text
	if f.Brand == "" {
		q.query(`SELECT brand FROM campaigns WHERE id = $1`, c.CampaignID).first(&f.Brand)
	}
	if f.Article == "" && c.Origin != nil {
		f.Article = c.Origin.Title
	}
	return c
}

func (q *session) saveReview(c *ad.Candidate) {
	if q.exec(`UPDATE candidates SET status = $3, reason = $4, reviewed = $5
		WHERE campaign_id = $1 AND number = $2 AND (status <> $3 OR reviewed <> $5)`,
		c.CampaignID, c.Number, string(c.Status), c.Reason, c.Reviewed) {
		q.changed(ad.CampaignChanged, c.CampaignID)
	}
	if c.Parent == 0 && c.Status == ad.Rejected {
		q.exec(`UPDATE candidates SET status = 'retired', reason = 'its anchor was rejected'
			WHERE campaign_id = $1 AND parent = $2 AND status IN ('pending', 'approved')`, c.CampaignID, c.Number)
	}
}

// fingerprint is equal for labels that say the same of the same ad, whoever gave them and when.
func fingerprint(f *ad.Feedback, repeat int) [16]byte {
	trim := strings.TrimSpace                                                                                                               // as a cell is when an export is imported again
	said, _ := json.Marshal([]any{f.CandidateID, trim(f.Text), trim(f.Brand), trim(f.Article), f.Approved, f.Rubric, trim(f.Note), repeat}) // Check has ruled out NaN
	sum := sha256.Sum256(said)
	return [16]byte(sum[:16])
}

// addFeedback reports whether the label is new. repeat tells apart equal rows of one file, which are several people's.
func (q *session) addFeedback(f *ad.Feedback, repeat int) bool {
	mark := fingerprint(f, repeat)
	return q.exec(`INSERT INTO feedback VALUES ((SELECT coalesce(max(serial), 0) + 1 FROM feedback), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (fingerprint) DO UPDATE SET embedder = excluded.embedder, vector = excluded.vector
		WHERE excluded.vector IS NOT NULL AND (feedback.vector IS NULL OR feedback.vector <> excluded.vector OR feedback.embedder <> excluded.embedder)`,
		mark[:], f.CandidateID, f.Text, f.Brand, f.Article, f.Approved, f.BrandFit, f.ContextFit, f.Originality, f.Clarity,
		f.Note, f.Reviewer, f.Embedding.Embedder, orNull(pack(f.Embedding.Vector)), f.At.UnixMilli())
}

// Feedback returns every label for the quality model, in order of arrival.
func (s *Store) Feedback(ctx context.Context) (labels []ad.Feedback, err error) {
	err = s.read(ctx, func(q *session) {
		var f ad.Feedback
		var vector []byte
		var at int64
		for range q.query(`SELECT serial, candidate_id, text, brand, article, approved, brand_fit, context_fit, originality, clarity,
				note, reviewer, embedder, vector, at FROM feedback ORDER BY serial`).
			each(&f.Serial, &f.CandidateID, &f.Text, &f.Brand, &f.Article, &f.Approved, &f.BrandFit, &f.ContextFit, &f.Originality, &f.Clarity,
				&f.Note, &f.Reviewer, &f.Embedding.Embedder, &vector, &at) {
			f.Embedding.Vector, f.At = unpackVector(vector), time.UnixMilli(at).UTC()
			labels = append(labels, f)
		}
	})
	return labels, err
}

// addSafetyLabel reports whether the label is new or changed. A changed one counts as the latest.
func (q *session) addSafetyLabel(l *ad.SafetyLabel) bool {
	return q.exec(`INSERT INTO safety_labels VALUES ((SELECT coalesce(max(serial), 0) + 1 FROM safety_labels), $1, $2, $3, $4, $5)
		ON CONFLICT (digest) DO UPDATE SET serial = excluded.serial, unsafe = excluded.unsafe, category = excluded.category
		WHERE safety_labels.unsafe <> excluded.unsafe OR safety_labels.category <> excluded.category`,
		l.Page.Digest(), l.Unsafe, l.Category, l.Page.Title, l.Page.Text)
}

// SafetyLabels returns every label for the safety model, in order of arrival.
func (s *Store) SafetyLabels(ctx context.Context) (labels []ad.SafetyLabel, err error) {
	err = s.read(ctx, func(q *session) {
		var l ad.SafetyLabel
		for range q.query(`SELECT serial, unsafe, category, title, text FROM safety_labels ORDER BY serial`).
			each(&l.Serial, &l.Unsafe, &l.Category, &l.Page.Title, &l.Page.Text) {
			labels = append(labels, l)
		}
	})
	return labels, err
}
