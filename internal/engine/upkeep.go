package engine

import (
	"context"
	"errors"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	readsMirrored  = 10 * time.Minute   // by a server that leaves them to another
	articleIdle    = 7 * 24 * time.Hour // then its own counts go to its topic
	unreadableKept = 24 * time.Hour
	answersKept    = 30 * 24 * time.Hour
)

// Upkeep runs the loops that are due and, once an hour, retires candidates and drops what has gone stale.
// It is for a caller that keeps its own clock in place of Run.
func (e *Engine) Upkeep(ctx context.Context) error {
	return errors.Join(e.keepMemory(ctx), e.keepHouse(ctx), e.credit(ctx), e.learn(ctx, ad.Loops...))
}

// keepMemory is the upkeep that every server does for itself.
func (e *Engine) keepMemory(ctx context.Context) error {
	now := e.options.Now()
	if hourly(&e.agedAt, now) {
		e.strategies.Clear()
		for _, c := range *e.campaigns.Load() {
			c.audience.age()
		}
	}
	if e.member.peers.Load() > 0 && !e.member.leading.Load() {
		e.reads.expire(now.Add(-readsMirrored))
		e.articles.prune(int32(e.models.Load().SafetyVersion))
	}
	return errors.Join(e.countReviews(ctx), e.options.Language.SaveCosts(ctx))
}

// keepHouse is the upkeep of the store.
func (e *Engine) keepHouse(ctx context.Context) (err error) {
	if hasWriter(e.options.Language) {
		err = e.store.DropWriting(ctx, maxQueuedWrites)
	}
	if now := e.options.Now(); hourly(&e.tidiedAt, now) {
		err = errors.Join(err, e.tidy(ctx, now))
	}
	return err
}

// hourly reports whether an hour has passed since last, and then sets that to now. The first hour takes a minute:
// a server that has just started has better things to do.
func hourly(last *time.Time, now time.Time) bool {
	if last.IsZero() {
		*last = now.Add(time.Minute - time.Hour)
	}
	if now.Sub(*last) < time.Hour {
		return false
	}
	*last = now
	return true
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
		damaged := damagedVersion{loop, (*e.damaged.Load())[loop]}
		run, ran, err := e.learner.RunIf(ctx, loop, e.isDue)
		if ran && err == nil {
			if e.refitted.Store(damaged, true); run.Version > 0 || loop == ad.PromptsLoop {
				e.options.Log.Info("ran a loop", "loop", loop, "version", run.Version, "promoted", run.Promoted, "reason", run.Reason)
			}
		}
		if ran && loop == ad.PromptsLoop {
			err = e.services.compiling.note(err, e.options.Now(), e.options.Log)
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, e.Sync(ctx))...)
}

// isDue also gives a damaged version one run to replace it.
func (e *Engine) isDue(ctx context.Context, loop ad.Loop) (bool, error) {
	if e.storeDown.Load() || loop == ad.PromptsLoop && !e.services.compiling.ready(e.options.Now()) {
		return false, nil
	}
	if version := (*e.damaged.Load())[loop]; version != 0 {
		if _, tried := e.refitted.Load(damagedVersion{loop, version}); !tried {
			return true, nil
		}
	}
	return e.learner.Due(ctx, loop)
}

func (e *Engine) tidy(ctx context.Context, now time.Time) error {
	errs := []error{e.store.ForgetUnreadable(ctx, now.Add(-unreadableKept).UnixMilli()), e.store.ForgetAnswers(ctx, now.Add(-answersKept)),
		e.store.ForgetFrequencies(ctx, now)}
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
