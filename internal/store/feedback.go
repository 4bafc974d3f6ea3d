package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Review applies a person's verdict to a candidate, keeps it as a label, and returns the candidate as it now is.
//
// Each reviewer's verdict is a label of its own, and a rejection wins whenever it came. A reviewer who repeats
// a verdict adds no label: the scores and the note that come with it go into the one that they have.
func (s *Store) Review(ctx context.Context, f ad.Feedback) (c ad.Candidate, err error) {
	err = s.write(ctx, func(q *session) {
		var refusal error
		c, refusal = q.review(&f)
		q.fail(refusal)
	})
	return c, err
}

func noCandidate(id string) error { return ad.Errorf(ad.NotFound, "there is no candidate %.80q", id) }

// review writes nothing if it returns a refusal.
func (q *session) review(f *ad.Feedback) (_ ad.Candidate, refusal error) {
	c := q.reviewable(f)
	if c == nil {
		return ad.Candidate{}, noCandidate(f.CandidateID)
	}
	verdicts := q.verdictsOn(c)
	own := func(approved bool) int {
		return slices.IndexFunc(verdicts, func(v ad.Feedback) bool { return v.Reviewer == f.Reviewer && v.Approved == approved })
	}
	if outvoted := f.Approved && c.Status == ad.Rejected && own(false) < 0; !outvoted {
		if err := c.Review(f.Approved); err != nil {
			return ad.Candidate{}, err
		}
		q.saveReview(c)
	}
	if i := own(f.Approved); i < 0 {
		repeat := 0
		for q.err == nil && !q.insertFeedback(f, repeat) {
			repeat++
		}
	} else if !q.completeFeedback(&verdicts[i], f) {
		return *c, nil
	}
	q.outdateSlackMessages(c.ID)
	return *c, nil
}

func (q *session) verdictsOn(c *ad.Candidate) []ad.Feedback {
	return q.feedback(`candidate_id = $1 AND text = $2`, c.ID, c.Text)
}

// completeFeedback gives a stored label the scores and the note that more has, and reports whether that changed it.
func (q *session) completeFeedback(label, more *ad.Feedback) bool {
	before := fingerprint(label, 0)
	for i, score := range label.Scores() {
		*score = cmp.Or(*more.Scores()[i], *score)
	}
	if strings.TrimSpace(more.Note) != "" {
		label.Note = more.Note
	}
	if fingerprint(label, 0) == before {
		return false
	}
	q.exec(`UPDATE feedback SET brand_fit = $2, context_fit = $3, originality = $4, clarity = $5, note = $6 WHERE serial = $1`,
		label.Serial, label.BrandFit, label.ContextFit, label.Originality, label.Clarity, label.Note)
	q.renumberFeedback(label.CandidateID)
	return true
}

// renumberFeedback gives a candidate's labels the fingerprints that they would get if they were exported and imported.
func (q *session) renumberFeedback(candidateID string) {
	labels := q.feedback(`candidate_id = $1`, candidateID)
	mark := func(f *ad.Feedback, repeat int) {
		sum := fingerprint(f, repeat)
		q.exec(`UPDATE feedback SET fingerprint = $2 WHERE serial = $1`, f.Serial, sum[:])
	}
	for i := range labels {
		mark(&labels[i], -1-i) // out of each other's way, since fingerprints are unique
	}
	repeats := map[[16]byte]int{}
	for i := range labels {
		said := fingerprint(&labels[i], 0)
		mark(&labels[i], repeats[said])
		repeats[said]++
	}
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

// addFeedback stores an imported label, and reports whether it is new.
func (q *session) addFeedback(f *ad.Feedback, repeat int) bool {
	if f.CandidateID == "" {
		return q.insertFeedback(f, repeat)
	}
	// The file may have been exported before this verdict, or an equal one, was completed.
	if mark := fingerprint(f, repeat); f.Reviewer != "" && f.Rubric == (ad.Rubric{}) && f.Note == "" &&
		q.query(`SELECT serial FROM feedback WHERE candidate_id = $1 AND text = $2 AND reviewer = $3 AND approved = $4 AND at = $5 AND fingerprint <> $6`,
			f.CandidateID, f.Text, f.Reviewer, f.Approved, f.At.UnixMilli(), mark[:]).first(new(int64)) {
		return false
	}
	added := q.insertFeedback(f, repeat)
	if added {
		q.outdateSlackMessages(f.CandidateID)
	}
	return added
}

// insertFeedback reports whether the label is new. repeat counts the equal labels before it, which are other people's.
func (q *session) insertFeedback(f *ad.Feedback, repeat int) bool {
	mark := fingerprint(f, repeat)
	return q.exec(`INSERT INTO feedback VALUES ((SELECT coalesce(max(serial), 0) + 1 FROM feedback), $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (fingerprint) DO UPDATE SET embedder = excluded.embedder, vector = excluded.vector
		WHERE excluded.vector IS NOT NULL AND (feedback.vector IS NULL OR feedback.vector <> excluded.vector OR feedback.embedder <> excluded.embedder)`,
		mark[:], f.CandidateID, f.Text, f.Brand, f.Article, f.Approved, f.BrandFit, f.ContextFit, f.Originality, f.Clarity,
		f.Note, f.Reviewer, f.Embedding.Embedder, orNull(pack(f.Embedding.Vector)), f.At.UnixMilli())
}

// Feedback returns every label for the quality model, in order of arrival.
func (s *Store) Feedback(ctx context.Context) (labels []ad.Feedback, err error) {
	err = s.read(ctx, func(q *session) { labels = q.feedback(`TRUE`) })
	return labels, err
}

// feedback returns the labels that meet a condition, in order of arrival.
func (q *session) feedback(where string, args ...any) (labels []ad.Feedback) {
	var f ad.Feedback
	var vector []byte
	var at int64
	for range q.query(`SELECT serial, candidate_id, text, brand, article, approved, brand_fit, context_fit, originality, clarity,
			note, reviewer, embedder, vector, at FROM feedback WHERE `+where+` ORDER BY serial`, args...).
		each(&f.Serial, &f.CandidateID, &f.Text, &f.Brand, &f.Article, &f.Approved, &f.BrandFit, &f.ContextFit, &f.Originality, &f.Clarity,
			&f.Note, &f.Reviewer, &f.Embedding.Embedder, &vector, &at) {
		f.Embedding.Vector, f.At = unpackVector(vector), time.UnixMilli(at).UTC()
		labels = append(labels, f)
	}
	return labels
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
