package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// blockedKept is how many of a campaign's blocked drafts are kept for people to look at.
const blockedKept = 200

// blockedDraft picks the candidates that the gate blocked when they were written.
const blockedDraft = `(status = 'blocked' AND reason LIKE '` + ad.BlockedDraft + `%')`

// inPlay picks the candidates that the gate judges again on each change: all but its blocked drafts and those that are gone for good.
const inPlay = `(status IN ('pending', 'approved', 'blocked') AND NOT ` + blockedDraft + `)`

// candidates returns the rows that meet a condition, oldest first within each campaign.
func (q *session) candidates(where string, args ...any) []ad.Candidate {
	return q.someCandidates(where+` ORDER BY campaign_id, number`, args...)
}

func (q *session) someCandidates(clauses string, args ...any) []ad.Candidate {
	var found []ad.Candidate
	var c ad.Candidate
	var origin ad.Origin
	var created int64
	var sketch []byte
	for range q.query(`SELECT campaign_id, number, id, anchor_id, parent, text, cta, image_url, layout, status, reason, reviewed,
			created_at, origin_id, origin_url, origin_title, writer, embedder, sketch, judge, judgement FROM candidates WHERE `+clauses, args...).
		each(&c.CampaignID, &c.Number, &c.ID, &c.AnchorID, &c.Parent, &c.Text, &c.CTA, &c.ImageURL, &c.Layout, &c.Status, &c.Reason, &c.Reviewed,
			&created, &origin.Article, &origin.URL, &origin.Title, &origin.Writer, &origin.Embedder, &sketch, &c.Judgement.Judge, &c.Judgement.LogOdds) {
		c.CreatedAt, c.Origin = time.UnixMilli(created).UTC(), nil
		if c.Parent != 0 {
			origin.Sketch = sketchBy(origin.Embedder, sketch)
			c.Origin = new(origin)
		}
		intern(&c.CampaignID, &c.AnchorID, &c.Text, &c.CTA, &c.ImageURL, &c.Layout, (*string)(&c.Status), &c.Judgement.Judge)
		found = append(found, c)
	}
	return found
}

// addCandidate gives a candidate its campaign's next number, and returns that.
func (q *session) addCandidate(c *ad.Candidate) (number int32) {
	var origin ad.Origin
	var sketch, queued, passedBy, program, trial, trace any
	if c.Origin != nil {
		origin, sketch = *c.Origin, c.Origin.Sketch.Bytes()
	}
	if t := origin.Trace; t != nil {
		encoded, _ := json.Marshal(t) // it holds only text
		if program, trace = t.Program, string(encoded); t.Trial != 0 {
			trial = t.Trial
		}
	}
	if c.Status == ad.Pending {
		queued = c.CreatedAt.UnixMilli()
	} else if c.Status == ad.Approved && c.Origin != nil {
		passedBy = origin.QualityVersion
	}
	q.query(`INSERT INTO candidates VALUES ($1, (SELECT coalesce(max(number), 0) + 1 FROM candidates WHERE campaign_id = $1),
			$2, $3, $4, $5, $6, $7, $8, $9, $10, FALSE, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24) RETURNING number`,
		c.CampaignID, c.ID, c.AnchorID, c.Parent, c.Text, c.CTA, c.ImageURL, c.Layout, string(c.Status), c.Reason,
		c.CreatedAt.UnixMilli(), queued, passedBy, origin.URL, origin.Title, origin.Writer, origin.Embedder, sketch,
		int64(origin.Article), program, trial, trace, c.Judgement.Judge, c.Judgement.LogOdds).first(&number)
	return number
}

// FinishWriting stores the edits that a job wrote, and ends the job.
// It drops those that the campaign has already, and those whose anchor has gone meanwhile.
func (s *Store) FinishWriting(ctx context.Context, job ad.Job, edits []ad.Candidate) error {
	return s.write(ctx, func(q *session) {
		defer q.endJob(job) // last, since commits to the log wait from there on
		if len(edits) == 0 {
			return
		}
		for _, c := range edits {
			if q.query(`SELECT anchor_id FROM candidates WHERE campaign_id = $1 AND number = $2 AND status = 'approved'
				AND NOT EXISTS (SELECT 1 FROM candidates WHERE id = $3)`, c.CampaignID, c.Parent, c.ID).first(&c.AnchorID) {
				q.addCandidate(&c)
			}
		}
		// A draft that was blocked when written has never been served, so the log does not name it.
		const neverServed = `campaign_id = $1 AND ` + blockedDraft
		q.exec(`DELETE FROM candidates WHERE `+neverServed+` AND number NOT IN
			(SELECT number FROM candidates WHERE `+neverServed+` ORDER BY number DESC LIMIT $2)`, job.CampaignID, blockedKept)
		q.changed(ad.CampaignChanged, job.CampaignID)
	})
}

// SetStatuses gives candidates of one campaign the status and reason that they carry.
// It leaves alone any that a person has judged since they were read.
func (s *Store) SetStatuses(ctx context.Context, candidates []ad.Candidate) error {
	if len(candidates) == 0 {
		return nil
	}
	return s.write(ctx, func(q *session) {
		for _, c := range candidates {
			q.setStatus(&c, c.Status, c.Reason)
		}
		q.changed(ad.CampaignChanged, candidates[0].CampaignID)
	})
}

func (q *session) setStatus(c *ad.Candidate, status ad.Status, reason string) {
	q.exec(`UPDATE candidates SET status = $3, reason = $4
		WHERE campaign_id = $1 AND number = $2 AND `+inPlay+` AND reviewed = $5`,
		c.CampaignID, c.Number, string(status), reason, c.Reviewed)
}

// Texts returns the text of every candidate that a campaign has had.
func (s *Store) Texts(ctx context.Context, campaignID string) (texts []string, err error) {
	err = s.read(ctx, func(q *session) {
		var text string
		for range q.query(`SELECT text FROM candidates WHERE campaign_id = $1 ORDER BY number`, campaignID).each(&text) {
			texts = append(texts, text)
		}
	})
	return texts, err
}

// QueuedSince returns how many candidates of each campaign have gone to review since a time.
func (s *Store) QueuedSince(ctx context.Context, since time.Time) (map[string]int, error) {
	queued := map[string]int{}
	err := s.read(ctx, func(q *session) {
		var id string
		for range q.query(`SELECT campaign_id FROM candidates WHERE queued_at > $1`, since.UnixMilli()).each(&id) {
			queued[id]++
		}
	})
	return queued, err
}

// Passes returns how many edits a version of the quality model has let skip review, and how many of those people have rejected.
func (s *Store) Passes(ctx context.Context, qualityVersion int) (passed, rejected int, err error) {
	err = s.read(ctx, func(q *session) {
		q.query(`SELECT count(*), count(*) FILTER (WHERE status = 'rejected') FROM candidates WHERE passed_by = $1`, qualityVersion).first(&passed, &rejected)
	})
	return passed, rejected, err
}

// A CandidateFilter picks a page of candidates. An empty CampaignID or Status matches all.
type CandidateFilter struct {
	CampaignID    string
	Status        ad.Status
	Offset, Limit int
}

// Candidates lists candidates by campaign, oldest first.
func (s *Store) Candidates(ctx context.Context, f CandidateFilter) (found []ad.Candidate, err error) {
	err = s.read(ctx, func(q *session) {
		if f.CampaignID != "" {
			q.requireCampaign(f.CampaignID)
		}
		found = q.someCandidates(ofCampaign(f.CampaignID)+` AND ($2 = '' OR status = $2) ORDER BY campaign_id, number LIMIT $3 OFFSET $4`,
			f.CampaignID, string(f.Status), f.Limit, f.Offset)
	})
	return found, err
}

// ofCampaign is the condition for the rows of campaign $1, or for all rows if its id is empty.
func ofCampaign(id string) string {
	if id == "" {
		return `$1 = ''`
	}
	return `campaign_id = $1`
}

// requireCampaign fails unless the campaign exists, if only in imported decisions.
func (q *session) requireCampaign(id string) {
	if !q.query(`SELECT id FROM campaigns WHERE id = $1`, id).first(new(string)) {
		q.fail(ad.NoCampaign(id))
	}
}
