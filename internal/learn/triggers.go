package learn

import (
	"cmp"
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	day           = 24 * time.Hour
	qualityLabels = 50 // this many new labels start the quality loop before its week is up
)

// Due reports whether a loop should run now. No loop is due without new data.
func (l Learner) Due(ctx context.Context, loop ad.Loop) (bool, error) {
	latest, latestErr := l.Store.LatestData(ctx, loop)
	runs, runsErr := l.Store.Runs(ctx, loop, 1)
	if err := cmp.Or(latestErr, runsErr); err != nil {
		return false, err
	}
	var last ad.Run
	if len(runs) > 0 {
		last = runs[0]
	}
	if latest <= last.To {
		return false, nil
	}
	switch loop {
	case ad.QualityLoop:
		return l.qualityDue(ctx, last, latest)
	case ad.ClicksLoop:
		if last.Version == 0 { // it had too few clicks, so the first model need not wait a day
			return l.Now().Sub(last.At) >= time.Hour, nil
		}
		return l.Now().Sub(last.At) >= day, nil
	}
	return true, nil
}

func (l Learner) qualityDue(ctx context.Context, last ad.Run, latest int64) (bool, error) {
	if latest-last.To >= qualityLabels {
		return true, nil
	}
	if last.At.IsZero() { // the first week starts with the first label
		labels, err := l.Store.Feedback(ctx)
		if err != nil {
			return false, err
		}
		last.At = labels[0].At
	}
	return l.Now().Sub(last.At) >= 7*day, nil
}
