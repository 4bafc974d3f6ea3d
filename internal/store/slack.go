package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// interactionsKept is far longer than a signature lasts or Slack goes on delivering.
const interactionsKept = 24 * time.Hour

// ReviewOnce is Review for a verdict that may be delivered again. It does nothing for an interaction that it has seen,
// even one that it refused.
func (s *Store) ReviewOnce(ctx context.Context, interaction string, f ad.Feedback) error {
	var refusal error
	err := s.write(ctx, func(q *session) {
		q.exec(`DELETE FROM slack_interactions WHERE at < $1`, f.At.Add(-interactionsKept).UnixMilli())
		if q.exec(`INSERT INTO slack_interactions VALUES ($1, $2) ON CONFLICT (id) DO NOTHING`, interaction, f.At.UnixMilli()) {
			_, refusal = q.review(&f)
		}
	})
	if err != nil {
		return err
	}
	return refusal
}

// Question returns a candidate of any status with what a reviewer needs to judge it, and its verdicts in order of arrival.
func (s *Store) Question(ctx context.Context, candidateID string) (question ad.Question, verdicts []ad.Feedback, err error) {
	err = s.read(ctx, func(q *session) {
		about := ad.Feedback{CandidateID: candidateID}
		c := q.reviewable(&about)
		if c == nil {
			q.fail(noCandidate(candidateID))
			return
		}
		question, verdicts = ad.Question{Candidate: *c, Brand: about.Brand}, q.verdictsOn(c)
		for _, anchor := range q.candidates(`campaign_id = $1 AND number = $2`, c.CampaignID, c.Parent) {
			question.Anchor = anchor.Creative
		}
	})
	return question, verdicts, err
}

// SlackMessage returns the timestamp of a candidate's message in a channel, or "" if it has none,
// and the revision that the candidate's labels have reached.
func (s *Store) SlackMessage(ctx context.Context, channel, candidateID string) (ts string, revision int64, err error) {
	err = s.read(ctx, func(q *session) {
		q.query(`SELECT ts, revision FROM slack_messages WHERE candidate_id = $1 AND channel = $2`, candidateID, channel).first(&ts, &revision)
	})
	return ts, revision, err
}

// SaveSlackMessage records the status and the revision that a candidate's message shows.
func (s *Store) SaveSlackMessage(ctx context.Context, channel, candidateID, ts string, status ad.Status, revision int64) error {
	return s.write(unfenced(ctx), func(q *session) {
		q.exec(`INSERT INTO slack_messages VALUES ($1, $2, $3, $4, $4, $5)
			ON CONFLICT (candidate_id, channel) DO UPDATE SET shown_revision = $4, shown_status = $5`,
			candidateID, channel, ts, revision, string(status))
		// The candidate may have moved on while the message was being sent.
		var campaignID string
		if q.query(`SELECT campaign_id FROM candidates WHERE id = $1 AND status <> $2`, candidateID, string(status)).first(&campaignID) {
			q.changed(ad.CampaignChanged, campaignID)
		}
	})
}

// StaleSlackMessages returns the candidates whose messages in a channel are out of date, and the serial of the latest change.
// It looks only at campaigns that have changed after a serial.
func (s *Store) StaleSlackMessages(ctx context.Context, channel string, after int64) (candidateIDs []string, latest int64, err error) {
	err = s.read(ctx, func(q *session) {
		q.query(`SELECT coalesce(max(serial), 0) FROM changes`).first(&latest)
		var id string
		// SQLite keeps the order of a CROSS JOIN.
		for range q.query(`SELECT c.id FROM changes CROSS JOIN candidates c CROSS JOIN slack_messages m
			WHERE changes.kind = $1 AND changes.serial > $2 AND c.campaign_id = changes.key AND m.candidate_id = c.id AND m.channel = $3
			AND (m.shown_status <> c.status OR m.shown_revision <> m.revision) ORDER BY m.ts`,
			string(ad.CampaignChanged), after, channel).each(&id) {
			candidateIDs = append(candidateIDs, id)
		}
	})
	return candidateIDs, latest, err
}

// outdateSlackMessages notes that a candidate's labels have changed.
func (q *session) outdateSlackMessages(candidateID string) {
	var campaignID string
	if q.exec(`UPDATE slack_messages SET revision = revision + 1 WHERE candidate_id = $1`, candidateID) &&
		q.query(`SELECT campaign_id FROM candidates WHERE id = $1`, candidateID).first(&campaignID) {
		q.changed(ad.CampaignChanged, campaignID)
	}
}
