package store

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func jobText(job *ad.Job) (digest int64, page ad.Page) {
	if job.Page == nil {
		return 0, page
	}
	return job.Page.Digest() | 1, *job.Page
}

// addJob queues a job, unless it is queued. Newly supplied text replaces what the queued one had.
func (q *session) addJob(job *ad.Job) {
	digest, page := jobText(job)
	q.later(`INSERT INTO jobs VALUES ($1, $2, $3, 0, $4, $5, $6, $7) ON CONFLICT (article_id, campaign_id) DO UPDATE
		SET due = excluded.due, attempts = 0, digest = excluded.digest, title = excluded.title, text = excluded.text
		WHERE excluded.digest <> 0 AND excluded.digest <> jobs.digest`,
		int64(job.Article), job.CampaignID, job.Due.UnixMilli(), job.URL, digest, page.Title, page.Text)
}

// endJob removes a job, unless it has been given other text since it was read.
func (q *session) endJob(job ad.Job) {
	digest, _ := jobText(&job)
	q.later(`DELETE FROM jobs WHERE article_id = $1 AND campaign_id = $2 AND digest = $3`, int64(job.Article), job.CampaignID, digest)
}

// EndJobs removes jobs that need not be done.
func (s *Store) EndJobs(ctx context.Context, jobs []ad.Job) error {
	if len(jobs) == 0 {
		return nil
	}
	return s.write(ctx, func(q *session) {
		for _, job := range jobs {
			q.endJob(job)
		}
	})
}

// DueJobs returns the oldest jobs of a kind that can run now.
// Writing for an article waits until it has been read.
func (s *Store) DueJobs(ctx context.Context, now time.Time, kind ad.JobKind, limit int) (jobs []ad.Job, err error) {
	err = s.glance(ctx, func(q *session) {
		var job ad.Job
		var page ad.Page
		var digest, due int64
		for range q.query(`SELECT article_id, campaign_id, due, attempts, url, digest, title, text FROM jobs j
			WHERE due <= $1 AND (campaign_id <> '') = $2 AND (digest <> 0) = $3
				AND (campaign_id = '' OR NOT EXISTS (SELECT 1 FROM jobs WHERE article_id = j.article_id AND campaign_id = ''))
			ORDER BY due, article_id, campaign_id LIMIT $4`, now.UnixMilli(), kind == ad.WriteJob, kind == ad.ReadJob, limit).
			each(&job.Article, &job.CampaignID, &due, &job.Attempts, &job.URL, &digest, &page.Title, &page.Text) {
			job.Due, job.Page = time.UnixMilli(due), nil
			if digest != 0 {
				job.Page = new(page)
			}
			jobs = append(jobs, job)
		}
	})
	return jobs, err
}

// PostponeJob stores a job's new Due and Attempts.
func (s *Store) PostponeJob(ctx context.Context, job ad.Job) error {
	digest, _ := jobText(&job)
	return s.write(ctx, func(q *session) {
		q.exec(`UPDATE jobs SET due = $4, attempts = $5 WHERE article_id = $1 AND campaign_id = $2 AND digest = $3`,
			int64(job.Article), job.CampaignID, digest, job.Due.UnixMilli(), job.Attempts)
	})
}

// DropWriting ends the jobs that write, but for so many of the newest.
func (s *Store) DropWriting(ctx context.Context, kept int) (err error) {
	const beyond = `SELECT due FROM jobs WHERE campaign_id <> '' ORDER BY due DESC LIMIT 1 OFFSET $1`
	var due int64
	var tooMany bool
	if err = s.glance(ctx, func(q *session) { tooMany = q.query(beyond, kept).first(&due) }); !tooMany {
		return err
	}
	return s.write(ctx, func(q *session) { q.exec(`DELETE FROM jobs WHERE campaign_id <> '' AND due <= $1`, due) })
}

// CountJobs returns the length of the queue.
func (s *Store) CountJobs(ctx context.Context) (n int64, err error) {
	err = s.glance(ctx, func(q *session) { q.query(`SELECT count(*) FROM jobs`).first(&n) })
	return n, err
}
