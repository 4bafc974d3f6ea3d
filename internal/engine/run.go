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
	group.Go(func() { e.repeat(ctx, "writing", jobsEvery, e.writeWork, e.workOnWriting) })
	group.Go(func() { e.repeat(ctx, "embedding", jobsEvery, e.embedWork, e.appraise) })
	group.Go(func() { e.repeat(ctx, "attributing", jobsEvery, nil, e.credit) })
	// What may wait for a language model holds up nothing else.
	for _, loop := range []ad.Loop{ad.QualityLoop, ad.PromptsLoop} {
		group.Go(func() {
			e.repeat(ctx, "learning", upkeepEvery, nil, func(ctx context.Context) error { return e.learn(ctx, loop) })
		})
	}
	group.Go(func() {
		e.repeat(ctx, "upkeep", upkeepEvery, nil, func(ctx context.Context) error {
			return errors.Join(e.keepHouse(ctx), e.learn(ctx, ad.SafetyLoop, ad.ClicksLoop, ad.WeightsLoop))
		})
	})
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
