package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	storeWait  = 2 * time.Second // the longest that a page waits for the store
	probeEvery = 200 * time.Millisecond
)

// An outage is what the engine knows of the store's health.
type outage struct {
	doubted atomic.Bool // other work has failed, so the next probe is to decide
	lasting atomic.Bool // no probe can end it
	signals chan struct{}
	waiting atomic.Int64 // callers, for a commit
}

var errStoreDown = ad.Errorf(ad.Unavailable, "the store cannot be written; try again shortly")

// commit logs a batch. Once a commit has failed, the next ones fail at once until a probe succeeds,
// so that pages do not queue behind a store that is locked, full or out of reach.
func (e *Engine) commit(b *ad.Batch) ([]ad.Receipt, error) {
	if e.storeDown.Load() {
		return nil, errStoreDown
	}
	e.outage.waiting.Add(1)
	defer e.outage.waiting.Add(-1)
	receipts, err := e.store.Commit(b)
	if ad.CodeOf(err) == ad.Invalid { // the fault is this batch's alone
		return nil, err
	} else if err != nil {
		e.markDown(err)
		return nil, errStoreDown
	}
	return receipts, nil
}

// Waiting returns how many callers wait for their commit.
func (e *Engine) Waiting() int64 { return e.outage.waiting.Load() }

func (e *Engine) markDown(cause error) {
	if !e.storeDown.Swap(true) {
		e.options.Log.Error("the store cannot be written; serving default ads without logging them", "error", cause)
		signal(e.outage.signals) // one lost connection is soon replaced
	}
}

// probeStore finds out whether the store works, if that is in question.
func (e *Engine) probeStore(ctx context.Context) {
	if e.outage.lasting.Load() || !e.outage.doubted.Swap(false) && !e.storeDown.Load() {
		return
	}
	attempt, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	if err := e.store.Probe(attempt); err != nil && ctx.Err() == nil {
		e.markDown(err)
	} else if err == nil && !e.outage.lasting.Load() && e.storeDown.Swap(false) {
		e.options.Log.Info("the store can be written again")
	}
}

// catchUp is Sync for a request that names something unknown. It gives up after storeWait.
func (e *Engine) catchUp(ctx context.Context) {
	if e.storeDown.Load() {
		return
	}
	tooLate := time.After(storeWait)
	for range 2 { // one that is under way may have begun before the change
		select {
		case result := <-e.catching.DoChan("", func() (any, error) { return nil, e.Sync(ctx) }):
			if result.Err != nil || !result.Shared {
				return
			}
		case <-tooLate:
			return
		}
	}
}

// lookUpArticle returns a stored article, or nil if there is none or the store does not say so in time.
func (e *Engine) lookUpArticle(ctx context.Context, id ad.ArticleID) *ad.Document {
	wait := storeWait
	if e.storeDown.Load() { // one that is full or locked can still be read
		wait = 50 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	d, _ := e.store.Document(ctx, id) // then the URL is all that is known
	return d
}

// doubting has the store probed whenever step fails.
func (e *Engine) doubting(step func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		err := step(ctx)
		if err != nil {
			e.outage.doubted.Store(true)
		}
		return err
	}
}
