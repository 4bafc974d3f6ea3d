package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// ChallengerShare is the share of new drafts that a program on trial writes.
const ChallengerShare = 0.2

const (
	fewestReviewed = 10 // of each side
	longestTrial   = 60 * day
	likelyGap      = 0.25 // in approval rate, which the test is quickest to find
	decisiveOdds   = 10   // so an equal challenger wins at most one trial in 20, and loses as many
)

// trialOutcome returns 1 if the challenger has proved better, -1 if worse, and 0 so far. It is a mixture
// sequential probability ratio test, so it may be asked after every verdict.
func trialOutcome(challenger, live ad.Verdicts) int {
	n, m := float64(challenger.Reviewed()), float64(live.Reviewed())
	if min(n, m) < fewestReviewed {
		return 0
	}
	rate := (float64(challenger.Approved+live.Approved) + 1) / (n + m + 2)
	variance, gap := rate*(1-rate)*(1/n+1/m), challenger.Rate()-live.Rate()
	mixed := variance + likelyGap*likelyGap
	if math.Sqrt(variance/mixed)*math.Exp(gap*gap/2*(1/variance-1/mixed)) < decisiveOdds {
		return 0
	}
	return cmp.Compare(gap, 0)
}

// judgeTrial promotes a challenger, dismisses it, or leaves it on trial.
func (l Learner) judgeTrial(ctx context.Context, live, challenger ad.Model, a *attempt) error {
	runs, err := l.Store.Runs(ctx, ad.PromptsLoop, 100)
	if err != nil {
		return err
	}
	began := a.At
	for _, run := range runs {
		if run.Version == challenger.Version {
			began, a.To = run.At, run.To
			break
		}
	}
	verdicts, err := l.Store.TrialVerdicts(ctx, challenger.Version, began)
	if err != nil {
		return err
	}
	own, other := verdicts[challenger.Version], verdicts[live.Version]
	a.Version = challenger.Version
	a.Metrics["reviewed"], a.Metrics["approval_rate"] = float64(own.Reviewed()), own.Rate()
	a.Metrics["live_reviewed"], a.Metrics["live_approval_rate"] = float64(other.Reviewed()), other.Rate()
	var state string
	switch outcome := trialOutcome(own, other); {
	case outcome > 0:
		a.Promoted, state = true, "better than the live program"
	case outcome < 0:
		state = "worse than the live program"
	case a.At.Sub(began) >= longestTrial:
		state = fmt.Sprintf("not clearly better than the live program after %d days", longestTrial/(24*time.Hour))
	default:
		a.Challenger, a.unchanged, state = true, true, "still on trial"
	}
	a.Reason = fmt.Sprintf("%s: reviewers approved %d of its %d drafts, against %d of %d", state, own.Approved, own.Reviewed(), other.Approved, other.Reviewed())
	return nil
}

// StartTrial puts a version of the prompt program on trial, in place of any other. Naming the live one ends a trial.
func (l Learner) StartTrial(ctx context.Context, m ad.Model) (ad.Run, error) {
	a := l.newAttempt(ad.PromptsLoop)
	live, liveErr := l.Store.LiveModel(ctx, ad.PromptsLoop)
	tried, triedErr := l.Store.Challenger(ctx, ad.PromptsLoop)
	latest, latestErr := l.Store.LatestData(ctx, ad.PromptsLoop)
	switch err := cmp.Or(liveErr, triedErr, latestErr); {
	case err != nil:
		return a.Run, err
	case m.Loop != ad.PromptsLoop:
		return a.Run, ad.Errorf(ad.Invalid, "only a version of prompts can go on trial")
	case m.Live && !tried.Challenger:
		return a.Run, ad.Errorf(ad.Conflict, "version %d is live, and none is on trial", m.Version)
	case m.Live:
		a.Version, a.Reason = tried.Version, "its trial was ended by hand"
	case m.Version == 0:
		return a.Run, ad.Errorf(ad.Invalid, "the built-in program cannot go on trial; export it and import the file as a new version")
	case live.Pinned:
		return a.Run, ad.Errorf(ad.Conflict, "the live version is pinned; adloop models unpin prompts lets others challenge it")
	default:
		a.Version, a.Challenger, a.Reason = m.Version, true, "on trial until reviewers decide"
	}
	a.To = latest
	err := l.Store.SaveRun(ctx, &a.Run, nil, live.Version)
	return a.Run, err
}
