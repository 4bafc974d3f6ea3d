package learn

import (
	"cmp"
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// LeaseName names the lease that whoever runs a loop holds.
func LeaseName(loop ad.Loop) string { return "learn " + string(loop) }

const leaseRetry = 100 * time.Millisecond

// Run trains a challenger, tests it, and records the outcome. If the loop is running already, in any process,
// it waits, and returns that run unless it trained nothing or labels have come since it began.
func (l Learner) Run(ctx context.Context, loop ad.Loop) (run ad.Run, err error) {
	before, lastErr := l.lastRun(ctx, loop)
	latest, latestErr := l.Store.LatestData(ctx, loop)
	if err := cmp.Or(lastErr, latestErr); err != nil {
		return run, err
	}
	growsAlways := loop == ad.ClicksLoop || loop == ad.WeightsLoop
	for waited := false; ; waited = true {
		ran, err := l.Store.Exclusively(ctx, LeaseName(loop), func(ctx context.Context) (err error) {
			if run, err = l.lastRun(ctx, loop); err != nil || run.Version > 0 && !run.At.Equal(before.At) && (growsAlways || run.To >= latest) {
				return err
			}
			run, err = l.run(ctx, loop)
			return err
		})
		if ran || err != nil {
			return run, err
		}
		if !waited && l.Waits != nil {
			l.Waits(loop)
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(leaseRetry):
		}
	}
}

// RunIf is for a server. It runs a loop if due says so, both before and after the loop's lease is taken. It leaves a loop alone that is running already.
func (l Learner) RunIf(ctx context.Context, loop ad.Loop, due func(context.Context, ad.Loop) (bool, error)) (run ad.Run, ran bool, err error) {
	if wanted, err := due(ctx, loop); !wanted || err != nil {
		return run, false, err
	}
	_, err = l.Store.Exclusively(ctx, LeaseName(loop), func(ctx context.Context) (err error) {
		if ran, err = due(ctx, loop); ran && err == nil {
			defer besideRequests()()
			run, err = l.run(ctx, loop)
		}
		return err
	})
	return run, ran, err
}
