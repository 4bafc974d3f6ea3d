package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// AddWritings records what the prompt program wrote.
func (s *Store) AddWritings(ctx context.Context, writings []ad.Writing) error {
	return s.write(ctx, func(q *session) {
		for _, w := range writings {
			q.later(`INSERT INTO writings VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				w.CampaignID, int64(w.Article), w.Program, w.Brief, w.Drafts, w.Blocked, w.At.UnixMilli())
		}
	})
}

// Written reports whether the prompt program has written for an article from a brief since a time.
func (s *Store) Written(ctx context.Context, campaignID string, article ad.ArticleID, brief int64, since time.Time) (written bool, err error) {
	err = s.read(ctx, func(q *session) {
		written = q.query(`SELECT 1 FROM writings WHERE campaign_id = $1 AND article_id = $2 AND brief = $3 AND at > $4`,
			campaignID, int64(article), brief, since.UnixMilli()).first(new(int))
	})
	return written, err
}

// verdicts returns what people have said of each version's drafts.
func (q *session) verdicts(where string, args ...any) map[int]ad.Verdicts {
	verdicts := map[int]ad.Verdicts{}
	var version int
	var v ad.Verdicts
	for range q.query(`SELECT program, count(*) FILTER (WHERE reviewed), count(*) FILTER (WHERE status = 'rejected')
		FROM candidates WHERE program IS NOT NULL AND `+where+` GROUP BY program`, args...).each(&version, &v.Approved, &v.Rejected) {
		verdicts[version] = v
	}
	return verdicts
}

// TrialVerdicts returns what people have said of the drafts that each version wrote in a challenger's trial, since that began.
func (s *Store) TrialVerdicts(ctx context.Context, challenger int, since time.Time) (verdicts map[int]ad.Verdicts, err error) {
	err = s.read(ctx, func(q *session) {
		verdicts = q.verdicts(`trial = $1 AND created_at >= $2`, challenger, since.UnixMilli())
	})
	return verdicts, err
}

// programResults lists the versions that have written anything, and the challenger.
func (q *session) programResults(campaignID string) []ad.ProgramResult {
	results := []ad.ProgramResult{}
	var r ad.ProgramResult
	for range q.query(`SELECT version, live, challenger, coalesce(sum(drafts), 0), coalesce(sum(blocked), 0)
		FROM models LEFT JOIN writings ON program = version AND `+ofCampaign(campaignID)+` WHERE loop = 'prompts'
		GROUP BY version, live, challenger HAVING challenger OR count(program) > 0 ORDER BY version`, campaignID).
		each(&r.Version, &r.Live, &r.Challenger, &r.Drafts, &r.Blocked) {
		results = append(results, r)
	}
	if len(results) == 0 {
		return results
	}
	verdicts := q.verdicts(ofCampaign(campaignID), campaignID)
	for i := range results {
		if r := &results[i]; verdicts[r.Version].Reviewed() > 0 {
			r.Verdicts, r.ApprovalRate = verdicts[r.Version], new(verdicts[r.Version].Rate())
		}
	}
	return results
}

// ReviewedEdits returns the generated candidates that people have judged, each with its trace and its anchor.
func (s *Store) ReviewedEdits(ctx context.Context) (edits []ad.ReviewedEdit, err error) {
	err = s.read(ctx, func(q *session) {
		var e ad.ReviewedEdit
		var trace []byte
		for range q.query(`SELECT c.id, c.campaign_id, a.text, a.cta, c.origin_id, c.trace
			FROM candidates c JOIN candidates a ON a.campaign_id = c.campaign_id AND a.number = c.parent
			WHERE c.reviewed OR c.status = 'rejected' ORDER BY c.campaign_id, c.number`).each(&e.ID, &e.CampaignID, &e.Anchor.Text, &e.Anchor.CTA, &e.Article, &trace) {
			if e.Trace = (ad.Trace{}); trace != nil {
				q.fail(json.Unmarshal(trace, &e.Trace))
			}
			edits = append(edits, e)
		}
	})
	return edits, err
}
