package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	fetchAttempts = 5 // the waits between them double from a second
	fetchers      = 8
)

// fetchAll does the jobs that fetch, several at once, until the context ends.
func (e *Engine) fetchAll(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	var fetching sync.Map
	slots := make(chan struct{}, fetchers)
	e.repeat(ctx, "fetching", jobsEvery, e.fetchWork, func(ctx context.Context) error {
		jobs, err := e.store.DueJobs(ctx, e.options.Now(), ad.FetchJob, fetchers)
		for _, job := range jobs {
			if _, running := fetching.LoadOrStore(job.Article, true); running {
				continue
			}
			slots <- struct{}{}
			group.Go(func() {
				if e.fetch(ctx, job) != nil { // the store failed, and the site should not pay for that
					sleep(ctx, 10*jobsEvery)
				}
				<-slots
				// A list of jobs read before this one ended may still name it.
				time.AfterFunc(10*time.Millisecond, func() { fetching.Delete(job.Article) })
				signal(e.fetchWork)
			})
		}
		return err
	})
}

// fetch reads an article from its site, or puts the job off if the site may answer later.
func (e *Engine) fetch(ctx context.Context, job ad.Job) error {
	if err := e.store.Confirm(ctx); err != nil {
		return err
	}
	if e.catchUp(ctx); e.justFetched(job) {
		return e.finishReading(ctx, []ad.Job{job}, []ad.ArticleUpdate{func(*ad.Document) *ad.Document { return nil }})
	}
	page, failure := e.fetchPage(ctx, job.URL)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if job.Attempts++; ad.CodeOf(failure) == ad.Unavailable && job.Attempts < fetchAttempts {
		job.Due = e.options.Now().Add(time.Second << (job.Attempts - 1))
		return e.store.PostponeJob(ctx, job)
	}
	if failure != nil && ad.CodeOf(failure) != ad.Forbidden {
		e.options.Log.Warn("an article could not be read", "url", job.URL, "error", failure)
	}
	return e.finishReading(ctx, []ad.Job{job}, []ad.ArticleUpdate{e.reader().fetched(addressOf(job), page, failure)})
}

// justFetched reports whether a job comes from a server that had not yet heard of the article's last fetch.
func (e *Engine) justFetched(job ad.Job) bool {
	var a ad.Article
	found, _ := e.articles.get(job.Article, &a)
	return found && job.Due.Sub(time.UnixMilli(a.ReadAt)) < retryAfter && (a.State != ad.Unreadable || a.ReadAt >= e.access.Load().registeredAt)
}

// fetchPage turns a panic into a failure: the job is durable, so a page that crashed the server would do so on every start.
func (e *Engine) fetchPage(ctx context.Context, url string) (page ad.Page, err error) {
	if e.fetcher == nil {
		return page, ad.Errorf(ad.Forbidden, "fetching is off")
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("extracting its text failed: %v", cause)
		}
	}()
	return e.fetcher.Fetch(ctx, url)
}
