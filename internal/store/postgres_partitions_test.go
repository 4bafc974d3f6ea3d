package store

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func TestPostgresSpansCoverTheirTimesAndNeverOverlap(t *testing.T) {
	rng, now := rand.New(rand.NewPCG(1, 2)), noon
	var spans []span
	for range 20_000 {
		now = now.Add(time.Hour)
		at := now.Add(time.Duration(rng.NormFloat64() * float64(5*longSpan)))
		place, found := findSpan(spans, at)
		if !found {
			spans = slices.Insert(spans, place, spanFor(at, now, spans, place))
		}
		s := spans[place]
		if at.Before(s.since) || !at.Before(s.until) || s.since.Weekday() != time.Monday || s.until.Weekday() != time.Monday ||
			place > 0 && spans[place-1].until.After(s.since) || place+1 < len(spans) && spans[place+1].since.Before(s.until) {
			t.Fatalf("%v goes to %v", at, s)
		}
	}
	if len(spans) > 300 {
		t.Errorf("forty years take %d partitions", len(spans))
	}
}

func (f *fixture) importAt(dryRun bool, times ...time.Time) int64 {
	f.t.Helper()
	changed, err := f.Import(f.t.Context(), func(yield func(ImportRow, error) bool) {
		for _, at := range times {
			row := ad.LogRow{Decision: ad.Decision{ID: ad.NewRequestID(at, 1), CampaignID: "shoes", Reason: ad.Imported}, Text: "One"}
			row.Events[ad.Impression], row.Events[ad.Click] = true, true
			if !yield(func(im *Importer) bool { return im.Decision(&row) }, nil) {
				return
			}
		}
	}, dryRun, noon)
	f.must(err)
	return changed
}

const countPartitions = `SELECT count(*) FROM pg_inherits WHERE inhparent = to_regclass('events')`

func TestPostgresMakesAndDropsPartitions(t *testing.T) {
	f := fixtureAt(t, storetest.Postgres(t))
	monday := time.Now().UTC().Truncate(week).Add(-4 * week)
	times := []time.Time{time.Unix(0, 0), time.Date(2001, 9, 9, 0, 0, 0, 0, time.UTC), monday.Add(-time.Millisecond), monday, monday.AddDate(99, 0, 0)}
	if f.importAt(true, times...) != 5 || f.number(countPartitions) != 0 {
		t.Error("a dry run counts wrongly, or leaves partitions")
	}
	if f.importAt(false, times...) != 5 || f.importAt(false, times...) != 0 || f.number(countPartitions) != 5 {
		t.Errorf("five distant times are in %d partitions", f.number(countPartitions))
	}
	f.wantClicks(5)

	drop := func() {
		f.must(f.peer(f.path, Options{}).write(t.Context(), func(q *session) { q.dropPartitions(monday.Add(week - 1)) }))
	}
	f.must(f.read(t.Context(), func(q *session) {
		q.holdLog()
		drop()
	}))
	f.wantClicks(5)
	if drop(); f.number(countPartitions) != 2 || f.number(`SELECT count(*) FROM decisions`) != 2 {
		t.Errorf("%d partitions are left", f.number(countPartitions))
	}
	if f.importAt(false, times[1].Add(time.Second)) != 1 {
		t.Error("a time whose partition was dropped takes no rows")
	}

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.Maintain(ctx, func(err error) { t.Error(err) })
	}()
	for pause(ctx, 10*time.Millisecond) && f.number(countPartitions) < 3+1+weeksAhead {
		continue
	}
	if ctx.Err() != nil {
		t.Error("no partitions are made ahead")
	}
	stop()
	<-done
}

func TestAnOrderCountsOnceWhateverItsDecisionsTime(t *testing.T) {
	f := newFixture(t)
	for i := range 3 {
		d := decisionNumber(0)
		d.ID = ad.NewRequestID(noon.Add(time.Duration(i)*week), 0)
		receipts := f.commit(ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{{RequestID: d.ID, Type: ad.Conversion, OrderID: "o-1", Value: 5}}})
		if receipts[0].Duplicate != (i > 0) {
			t.Errorf("in week %d the order gets %+v", i, receipts[0])
		}
	}
}
