package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/learn"
	"github.com/adloop/adloop/internal/lm"
)

const (
	campaignsAtOnce = 4              // that a language model writes for
	rewriteAfter    = 24 * time.Hour // a language model writes for an article once in this time, unless the campaign changes
	maxQueuedWrites = 1000           // while the endpoint fails; the newest stay
)

func (e *Engine) canEdit(c *ad.Campaign) bool {
	return *c.Generate > 0 && slices.ContainsFunc(c.Anchors, editableBy(e.options.Language))
}

// workOnWriting does the jobs that write, until there are none or the writer must wait.
// A campaign's jobs run in turn, since what one writes may serve the next one's article.
func (e *Engine) workOnWriting(ctx context.Context) error {
	for e.services.writing.ready(e.options.Now()) {
		jobs, err := e.store.DueJobs(ctx, e.options.Now(), ad.WriteJob, jobBatch)
		if err != nil || len(jobs) == 0 {
			return err
		}
		if jobs, err = e.endWithoutOutlet(ctx, jobs); err != nil {
			return err
		}
		queues := map[string][]ad.Job{}
		for _, job := range jobs {
			queue := ""
			if hasWriter(e.options.Language) && e.services.writing.problem() == "" { // else one job is enough to try it
				queue = job.CampaignID
			}
			queues[queue] = append(queues[queue], job)
		}
		var group errgroup.Group
		group.SetLimit(campaignsAtOnce)
		for queue := range maps.Values(queues) {
			group.Go(func() (err error) {
				for i := 0; i < len(queue) && err == nil && e.services.writing.ready(e.options.Now()); i++ {
					err = e.write(ctx, queue[i])
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// endWithoutOutlet ends, in one write, the jobs whose drafts could go nowhere, and returns the others.
// When reviews become free, every campaign queues a job, and the first few take them all.
func (e *Engine) endWithoutOutlet(ctx context.Context, jobs []ad.Job) (left []ad.Job, err error) {
	if err := errors.Join(e.Sync(ctx), e.countReviews(ctx)); err != nil {
		return nil, err
	}
	var ended []ad.Job
	for _, job := range jobs {
		if c := (*e.campaigns.Load())[job.CampaignID]; c == nil || e.hasOutlet(c) {
			left = append(left, job)
		} else if ended = append(ended, job); e.member.peers.Load() > 0 { // its readers may all come to other servers
			c.wantedAt.Store(e.options.Now().Unix())
		}
	}
	return left, e.store.EndJobs(ctx, ended)
}

// A writing is a job that writes, on its way.
type writing struct {
	*drafter
	pool   *decide.Snapshot
	few    bool // too few edits fit the article; otherwise a draft must promise to beat them
	trial  int  // the challenger, if one has a part in it
	digest int64
}

// write does a job that writes candidates, if the campaign still needs them for the article.
func (e *Engine) write(ctx context.Context, job ad.Job) error {
	w, err := e.prepareWriting(ctx, job)
	if err != nil {
		return err
	} else if w == nil {
		return e.store.FinishWriting(ctx, job, nil)
	}
	key := writingKey{job.CampaignID, job.Article, w.digest}
	if kept, ok := e.strategies.LoadAndDelete(key); ok {
		w.strategies, _ = kept.(map[int]creative.Strategy)
	}
	done := e.services.writing.watch(e.options.Log)
	script, failure := w.write(ctx, e.dealPrograms(w))
	done()
	if w.account.Spare && lm.CauseOf(failure) == lm.OverBudget {
		return e.store.FinishWriting(ctx, job, nil)
	} else if err := e.services.writing.noteJob(key, failure, e.options.Now(), e.options.Log); err != nil {
		return err
	}
	if failure != nil && script.Drafts() == nil {
		if wait, again := retryWriting(&job, lm.CauseOf(failure)); again {
			e.strategies.Store(key, script.Strategies)
			job.Due = e.options.Now().Add(wait)
			return e.store.PostponeJob(ctx, job)
		}
		e.options.Log.Warn("gave up writing for an article", "campaign", job.CampaignID, "url", job.URL, "error", failure)
		e.services.writing.lapse()
	}
	if failure != nil && lm.CauseOf(failure) != lm.Declined {
		w.digest = 0 // a later view may ask for the drafts that are missing
	}
	if needsJudge(w.models, w.language) && e.services.judging.ready(e.options.Now()) && script.Drafts() != nil {
		if err := e.services.judging.note(w.consult(ctx, script), e.options.Now(), e.options.Log); err != nil {
			return err
		}
	}
	return e.finishWriting(ctx, job, w, script.Drafts())
}

// A writingKey names what a language model is asked to write.
type writingKey struct {
	campaignID string
	article    ad.ArticleID
	digest     int64
}

// retryWriting counts a failed attempt, and says whether to make another and after how long. A job waits by itself
// only if it may be its article that the endpoint fails on, and is never given up while the endpoint is down.
func retryWriting(job *ad.Job, cause lm.Cause) (wait time.Duration, again bool) {
	const quickAttempts, mostAttempts = 10, 16
	if !cause.MayBeTheInput() {
		return 0, true
	}
	if job.Attempts++; job.Attempts <= quickAttempts {
		return min(time.Second<<(job.Attempts-1), time.Minute), cause != lm.Declined
	}
	return 10 * time.Minute, cause == lm.Down || job.Attempts < mostAttempts && cause != lm.Declined
}

// prepareWriting returns nil if there is no call for drafts, or no room for them.
func (e *Engine) prepareWriting(ctx context.Context, job ad.Job) (*writing, error) {
	if err := errors.Join(e.store.Confirm(ctx), e.embedArticles(ctx, []ad.ArticleID{job.Article}), e.Sync(ctx), e.countReviews(ctx)); err != nil {
		return nil, err
	}
	article, err := e.store.Document(ctx, job.Article)
	c := (*e.campaigns.Load())[job.CampaignID]
	if err != nil || article == nil || c == nil {
		return nil, err
	}
	w := &writing{pool: c.snapshot.Load()}
	refusal, _ := w.pool.Refuse(&article.Article, e.options.Now())
	needed, few := w.pool.NeedsDrafts(&article.Article)
	if needed && refusal == "" && e.member.peers.Load() > 0 { // its readers may all come to other servers
		c.wantedAt.Store(e.options.Now().Unix())
	}
	if w.few = few; !needed || refusal != "" || !e.hasOutlet(c) {
		return nil, nil
	}
	if hasWriter(e.options.Language) {
		settings := w.pool.Campaign
		w.digest = ad.Page{Title: settings.Brand, Text: fmt.Sprint(settings.Brief, settings.Anchors, settings.Avoid, *settings.Generate)}.Digest() | 1
		if written, err := e.store.Written(ctx, c.id, job.Article, w.digest, e.options.Now().Add(-rewriteAfter)); written || err != nil {
			return nil, err
		} else if !few && job.Attempts == 0 && !takeTurn(&c.paidChallengeAt, e.options.Now()) {
			return nil, nil
		}
	}
	if w.drafter, err = newDrafter(ctx, e.store, e.options.Language, w.pool, e.models.Load(), article); err != nil || len(w.brief.Anchors) == 0 {
		return nil, err
	}
	w.account.Spare = !few
	return w, nil
}

// dealPrograms returns the program of each draft. A challenger gets its share at random places, when reviewers have time to judge it.
func (e *Engine) dealPrograms(w *writing) []*creative.Program {
	programs := e.programs.Load()
	dealt := slices.Repeat([]*creative.Program{programs.live}, *w.pool.Campaign.Generate)
	if programs.challenger == nil || !hasWriter(w.language) || e.reviews.allowance(w.pool.Campaign.ID) == 0 {
		return dealt
	}
	const every = 1 / learn.ChallengerShare
	for i := e.options.Random() % every; i < uint64(len(dealt)); i += every {
		dealt[i] = programs.challenger
	}
	w.trial = programs.challenger.Version
	return dealt
}
