package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// SyncEvery is how often a running engine looks for changes that other processes made.
const SyncEvery = 50 * time.Millisecond

const (
	refreshEvery = 200 * time.Millisecond
	jobsEvery    = time.Second // besides whenever one is queued
	upkeepEvery  = 2 * time.Second
)

// Run does the engine's background work until the context ends.
func (e *Engine) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { e.repeat(ctx, "loading changes", SyncEvery, nil, e.Sync) })
	group.Go(func() { e.repeat(ctx, "running jobs", jobsEvery, e.localWork, e.workLocally) })
	group.Go(func() { e.repeat(ctx, "upkeep", upkeepEvery, nil, e.Upkeep) })
	group.Go(func() {
		e.repeat(ctx, "refreshing", refreshEvery, nil, func(ctx context.Context) error {
			e.Refresh()
			e.probeStore(ctx)
			return nil
		})
	})
	var fetching sync.Map
	slots := make(chan struct{}, fetchers)
	e.repeat(ctx, "fetching", jobsEvery, e.fetchWork, func(ctx context.Context) error {
		jobs, err := e.store.DueJobs(ctx, e.options.Now(), true, fetchers)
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

// repeat calls step at intervals and on each signal. It logs an error when it first appears, and slows down while it lasts.
func (e *Engine) repeat(ctx context.Context, name string, interval time.Duration, signals <-chan struct{}, step func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failure := ""; ctx.Err() == nil; {
		if err := step(ctx); err == nil {
			failure = ""
		} else if ctx.Err() == nil {
			if err.Error() != failure {
				failure = err.Error()
				e.options.Log.Error(name+" failed", "error", err)
			}
			sleep(ctx, time.Second)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-signals:
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

const (
	tidyEvery      = time.Hour
	articleIdle    = 7 * 24 * time.Hour // then its own counts go to its topic
	unreadableKept = 24 * time.Hour
)

// Upkeep runs the loops that are due and, once an hour, retires candidates and drops what has gone stale.
// It must not run twice at once.
func (e *Engine) Upkeep(ctx context.Context) error {
	errs := []error{e.countReviews(ctx)}
	if now := e.options.Now(); e.tidiedAt.IsZero() {
		e.tidiedAt = now.Add(time.Minute - tidyEvery) // a server that has just started has better things to do
	} else if now.Sub(e.tidiedAt) >= tidyEvery {
		e.tidiedAt = now
		errs = append(errs, e.tidy(ctx, now))
	}
	for _, loop := range ad.Loops {
		due, err := e.learner.Due(ctx, loop)
		if due && !e.storeDown.Load() {
			var run ad.Run
			if run, err = e.learner.Run(ctx, loop); err == nil && run.Version > 0 {
				e.options.Log.Info("trained a model", "loop", loop, "version", run.Version, "promoted", run.Promoted, "reason", run.Reason)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, e.Sync(ctx))...)
}

func (e *Engine) tidy(ctx context.Context, now time.Time) error {
	errs := []error{e.store.ForgetUnreadable(ctx, now.Add(-unreadableKept).UnixMilli())}
	for id, c := range *e.campaigns.Load() {
		snapshot := c.snapshot.Load()
		if retired := snapshot.Retirements(now); len(retired) > 0 {
			errs = append(errs, e.store.SetStatuses(ctx, retired))
		}
		for place := range snapshot.Counts.Places {
			if place.Article != 0 {
				errs = append(errs, e.store.FoldArticles(ctx, id, now.Add(-articleIdle)))
				break
			}
		}
	}
	return errors.Join(errs...)
}
