package engine

import (
	"context"
	"errors"

	"github.com/adloop/adloop/internal/ad"
)

const (
	jobBatch      = 64
	rescreenBatch = 16
)

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Work does all jobs that are due, one after the other. It is for a caller that keeps its own clock in place of Run.
func (e *Engine) Work(ctx context.Context) error {
	for {
		jobs, err := e.store.DueJobs(ctx, e.options.Now(), ad.FetchJob, 1)
		if err != nil {
			return err
		}
		if len(jobs) == 0 {
			return errors.Join(e.workLocally(ctx), e.appraise(ctx), e.workOnWriting(ctx), e.appraise(ctx))
		}
		if err := e.fetch(ctx, jobs[0]); err != nil {
			return err
		}
	}
}

// workLocally reads supplied text and screens stale articles, until there are none.
func (e *Engine) workLocally(ctx context.Context) error {
	for {
		jobs, err := e.store.DueJobs(ctx, e.options.Now(), ad.ReadJob, jobBatch)
		if err != nil {
			return err
		}
		stale := e.articles.takeStale(rescreenBatch)
		if len(jobs)+len(stale) == 0 {
			return nil
		}
		updates := make([]ad.ArticleUpdate, len(jobs))
		for i, job := range jobs {
			updates[i] = e.reader().Supplied(addressOf(job), *job.Page, nil)
		}
		if err := errors.Join(e.rescreen(ctx, stale), e.finishReading(ctx, jobs, updates)); err != nil {
			return err
		}
	}
}

func addressOf(job ad.Job) ad.Address { return ad.Address{ID: job.Article, URL: job.URL} }

func (e *Engine) finishReading(ctx context.Context, jobs []ad.Job, updates []ad.ArticleUpdate) error {
	if len(jobs) == 0 {
		return nil
	}
	if err := e.store.FinishReading(ctx, jobs, updates); err != nil {
		return err
	}
	defer signal(e.writeWork) // candidates may wait to be written for them
	defer e.reads.forget(jobs)
	return e.Sync(ctx)
}

// rescreen gives articles the verdict of the live safety model.
func (e *Engine) rescreen(ctx context.Context, ids []ad.ArticleID) error {
	if len(ids) == 0 {
		return nil
	}
	reader := e.reader()
	err := e.store.UpdateArticles(ctx, ids, func(stored *ad.Document) *ad.Document {
		if stored == nil || stored.SafetyVersion == int32(reader.version) {
			return nil
		}
		return reader.screen(stored)
	})
	if err != nil {
		e.articles.markStale(int32(reader.version))
		return err
	}
	return e.Sync(ctx)
}
