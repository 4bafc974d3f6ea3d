package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

// logProgress shows a bar for a pass over a campaign's log, or over all of it. row is to be called for each decision.
func (a *app) logProgress(ctx context.Context, db *store.Store, label, campaignID string) (row, finish func()) {
	if !isTerminal(a.stderr) {
		return func() {}, func() {}
	}
	results, _ := db.Results(ctx, campaignID) // the pass meets the same error
	total, done := 1.0, 0.0
	for _, t := range results.Totals {
		if t.Reason.IsDecision() {
			total += float64(t.Requests)
		}
	}
	set, finish := a.progress(label)
	return func() {
		done++
		set(min(done/total, 1))
	}, finish
}

// parsePeriod reads --since and --until. One that is empty gives the zero time.
func parsePeriod(sinceFlag, untilFlag string) (since, until time.Time, err error) {
	since, sinceErr := parseTime("--since", sinceFlag)
	until, untilErr := parseTime("--until", untilFlag)
	if err = cmp.Or(sinceErr, untilErr); err == nil && untilFlag != "" && !since.Before(until) {
		err = ad.Errorf(ad.Invalid, "--until, which is excluded, must be after --since")
	}
	return since, until, err
}

func parseTime(flag, value string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, value); err == nil || value == "" {
			return at, nil
		}
	}
	return time.Time{}, ad.Errorf(ad.Invalid, "%s: %q is not a time such as 2027-03-01 or 2027-03-01T12:00:00Z", flag, value)
}
