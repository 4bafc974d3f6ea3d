package learn

import (
	"cmp"
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	day             = 24 * time.Hour
	qualityLabels   = 50  // this many new labels start the quality loop before its week is up
	promptApprovals = 100 // and this many new approvals the prompts loop, before its month is
)

// Due reports whether a loop should run now. No loop is due without new data.
func (l Learner) Due(ctx context.Context, loop ad.Loop) (bool, error) {
	latest, latestErr := l.Store.LatestData(ctx, loop)
	last, lastErr := l.lastRun(ctx, loop)
	if err := cmp.Or(latestErr, lastErr); err != nil {
		return false, err
	}
	if loop == ad.PromptsLoop {
		if due, decided, err := l.promptsUnderWay(ctx); decided || err != nil {
			return due, err
		}
	}
	if latest <= last.To {
		return false, nil
	}
	switch loop {
	case ad.QualityLoop:
		return l.labelsDue(ctx, last, latest-last.To >= qualityLabels, 7*day)
	case ad.PromptsLoop:
		return l.labelsDue(ctx, last, latest-last.To >= promptApprovals && l.Now().Sub(last.At) >= time.Hour, 30*day)
	case ad.WeightsLoop:
		return l.Now().Sub(last.At) >= 30*day, nil
	case ad.ClicksLoop:
		if last.Version == 0 { // it had too few clicks, so the first model need not wait a day
			return l.Now().Sub(last.At) >= time.Hour, nil
		}
		return l.Now().Sub(last.At) >= day, nil
	}
	return true, nil
}

// lastRun returns the zero Run if there has been none.
func (l Learner) lastRun(ctx context.Context, loop ad.Loop) (last ad.Run, err error) {
	runs, err := l.Store.Runs(ctx, loop, 1)
	if len(runs) > 0 {
		last = runs[0]
	}
	return last, err
}

func (l Learner) labelsDue(ctx context.Context, last ad.Run, enough bool, period time.Duration) (due bool, err error) {
	if !enough && last.At.IsZero() { // the first period starts with the first label
		last.At, err = l.Store.FirstLabelAt(ctx)
	}
	return err == nil && (enough || l.Now().Sub(last.At) >= period), err
}

// promptsUnderWay decides where new data has no say: during a trial or a compilation, and when none should start.
func (l Learner) promptsUnderWay(ctx context.Context) (due, decided bool, err error) {
	live, liveErr := l.Store.LiveModel(ctx, ad.PromptsLoop)
	challenger, challengerErr := l.Store.Challenger(ctx, ad.PromptsLoop)
	switch err := cmp.Or(liveErr, challengerErr); {
	case err != nil:
		return false, true, err
	case challenger.Challenger:
		a := l.newAttempt(ad.PromptsLoop)
		err := l.judgeTrial(ctx, live, challenger, &a)
		return err == nil && !a.unchanged, true, err
	case l.Language == nil || l.Language.Writer == nil || live.Pinned:
		return false, true, nil
	}
	if plan, err := l.Store.Setting(ctx, l.planName()); plan != "" || err != nil {
		return plan != "", true, err
	}
	waits, err := l.Due(ctx, ad.QualityLoop) // the same labels make its Ĉ, by which programs are scored
	return false, waits, err
}
