package engine

import (
	"context"
	"errors"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	tidyEvery      = time.Hour
	articleIdle    = 7 * 24 * time.Hour // then its own counts go to its topic
	unreadableKept = 24 * time.Hour
	answersKept    = 30 * 24 * time.Hour
)

// Upkeep runs the loops that are due and, once an hour, retires candidates and drops what has gone stale.
// It must not run twice at once.
func (e *Engine) Upkeep(ctx context.Context) error {
	return errors.Join(e.keepHouse(ctx), e.credit(ctx), e.learn(ctx, ad.Loops...))
}

func (e *Engine) keepHouse(ctx context.Context) error {
	errs := []error{e.countReviews(ctx)}
	if hasWriter(e.options.Language) {
		errs = append(errs, e.store.DropWriting(ctx, maxQueuedWrites))
	}
	if now := e.options.Now(); e.tidiedAt.IsZero() {
		e.tidiedAt = now.Add(time.Minute - tidyEvery) // a server that has just started has better things to do
	} else if now.Sub(e.tidiedAt) >= tidyEvery {
		e.tidiedAt = now
		errs = append(errs, e.tidy(ctx, now))
	}
	return errors.Join(errs...)
}

// creditEvery is the least time between two runs of attribution.
const creditEvery = 5 * time.Second

// credit attributes conversions for the campaigns that learn from them, in at most a twentieth of the time.
func (e *Engine) credit(ctx context.Context) error {
	began, wanted := e.options.Now(), false
	for _, c := range *e.campaigns.Load() {
		settings := c.snapshot.Load().Campaign
		wanted = wanted || settings.LearnsFromCredit() && !settings.Paused
	}
	if !wanted || began.Before(e.creditDue) || e.storeDown.Load() {
		return nil
	}
	err := e.learner.Credit(ctx)
	e.creditDue = began.Add(max(creditEvery, 20*e.options.Now().Sub(began)))
	return err
}

// learn runs those of the loops that are due.
func (e *Engine) learn(ctx context.Context, loops ...ad.Loop) error {
	var errs []error
	for _, loop := range loops {
		due, err := e.learner.Due(ctx, loop)
		if due && !e.storeDown.Load() && (loop != ad.PromptsLoop || e.services.compiling.ready(e.options.Now())) {
			var run ad.Run
			if run, err = e.learner.Run(ctx, loop); err == nil && (run.Version > 0 || loop == ad.PromptsLoop) {
				e.options.Log.Info("ran a loop", "loop", loop, "version", run.Version, "promoted", run.Promoted, "reason", run.Reason)
			}
			if loop == ad.PromptsLoop {
				err = e.services.compiling.note(err, e.options.Now(), e.options.Log)
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, e.Sync(ctx))...)
}

func (e *Engine) tidy(ctx context.Context, now time.Time) error {
	errs := []error{e.store.ForgetUnreadable(ctx, now.Add(-unreadableKept).UnixMilli()), e.store.ForgetAnswers(ctx, now.Add(-answersKept)),
		e.store.ForgetFrequencies(ctx, now)}
	e.strategies.Clear()
	for id, c := range *e.campaigns.Load() {
		c.audience.age()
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
