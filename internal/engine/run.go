package engine

import (
	"context"
	"sync"
	"time"
)

// SyncEvery is how often a running engine looks for changes that other processes made.
const SyncEvery = 50 * time.Millisecond

const (
	refreshEvery = 400 * time.Millisecond // each refresh makes all of a campaign's slates anew
	jobsEvery    = time.Second            // besides whenever one is queued
	upkeepEvery  = 2 * time.Second
)

// Run does the engine's background work until the context ends: its own, and all servers' while it has the lease on that.
func (e *Engine) Run(ctx context.Context) {
	defer e.store.Leave(ctx, e.member.name)
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { e.repeat(ctx, "loading changes", SyncEvery, nil, e.doubting(e.Sync)) })
	group.Go(func() { e.repeat(ctx, "attending", attendEvery, nil, e.doubting(e.attend)) })
	group.Go(func() {
		e.repeat(ctx, "sharing counts", shareEvery, nil, (&sharer{Engine: e, aloneAt: e.member.since}).share)
	})
	group.Go(func() { e.repeat(ctx, "upkeep", upkeepEvery, nil, e.keepMemory) })
	group.Go(func() {
		e.repeat(ctx, "refreshing", refreshEvery, nil, func(context.Context) error {
			e.Refresh()
			return nil
		})
	})
	group.Go(func() {
		e.repeat(ctx, "probing", probeEvery, e.outage.signals, func(ctx context.Context) error {
			e.probeStore(ctx)
			e.logHeldClicks()
			return nil
		})
	})
	current, resign := context.WithCancel(ctx)
	defer resign()
	group.Go(func() { e.watchFormat(current, resign) })
	e.store.Lead(current, workLease, e.lead)
}

// repeat calls step at intervals and on each signal. It logs an error when it first appears, unless the store is
// known to be down, and slows down while it lasts.
func (e *Engine) repeat(ctx context.Context, name string, interval time.Duration, signals <-chan struct{}, step func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failure := ""; ctx.Err() == nil; {
		if err := step(ctx); err == nil {
			failure = ""
		} else if ctx.Err() == nil {
			if err.Error() != failure && !e.storeDown.Load() {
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
