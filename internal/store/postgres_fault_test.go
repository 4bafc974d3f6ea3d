package store

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

// peer opens the fixture's database as another process would.
func (f *fixture) peer(address string, o Options) *fixture {
	s, err := Open(f.t.Context(), address, o)
	f.must(err)
	f.t.Cleanup(func() { f.must(s.Close()) })
	return &fixture{Store: s, t: f.t, path: address}
}

// behindProxy returns a store with a line of its own, and one on the same database by way of a proxy.
func behindProxy(t *testing.T, o Options) (direct, proxied *fixture, proxy *storetest.Proxy) {
	t.Parallel()
	direct = fixtureAt(t, storetest.Postgres(t))
	proxy = storetest.NewProxy(t, direct.path)
	return direct.peer(direct.path, Options{}), direct.peer(proxy.URL, o), proxy
}

func clicked(n int) ad.Batch {
	d := decisionNumber(n)
	return ad.Batch{Decisions: []ad.Decision{d}, Events: []ad.Event{{RequestID: d.ID, Type: ad.Click, At: noon}}}
}

func (f *fixture) wantClicks(n int) {
	f.t.Helper()
	for _, count := range []string{`count(*) FROM decisions`, `count(*) FROM events WHERE type = 2`, `sum(requests) FROM totals`, `sum(clicks) FROM counts`} {
		if got := f.number(`SELECT ` + count); got != n {
			f.t.Errorf("%s is %d, want %d", count, got, n)
		}
	}
}

func TestPostgresConnectionsCutWhileIdleCostNothing(t *testing.T) {
	_, f, proxy := behindProxy(t, Options{})
	for round := range 4 {
		f.commit(clicked(round))
		f.commit(ad.Batch{Refusals: []ad.Refusal{{CampaignID: "shoes", Reason: ad.Paused}}})
		f.must(f.PutSite(t.Context(), "example.com"))
		if changes, err := f.Changes(t.Context(), 0); err != nil || len(changes) != 3 || f.number(`SELECT sum(requests) FROM totals`) != 2*round+2 {
			t.Fatalf("round %d: %v, %v", round, changes, err)
		}
		if round%2 == 0 {
			proxy.Cut()
		} else { // as a restart does
			f.must(storetest.Exec(f.path, `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`))
		}
	}
}

func TestPostgresCommitWhoseAnswerIsLostCountsOnce(t *testing.T) {
	direct, f, proxy := behindProxy(t, Options{})
	f.commit(clicked(0))
	b := clicked(1)
	b.Decisions[0].User.Segment, b.Decisions[0].Place.Segment = "warm", "warm"
	f.commit(b)
	// The sums travel with the COMMIT, and only they name an ignored event's reason.
	b = clicked(2)
	b.Refusals = []ad.Refusal{{CampaignID: "shoes", Reason: ad.BotEvent}}
	proxy.CutAfter(string(ad.BotEvent))
	if _, err := f.Commit(&b); ad.CodeOf(err) != ad.Unavailable {
		t.Fatalf("the commit gives %v", err)
	}
	if receipts := f.commit(ad.Batch{Events: b.Events}); !receipts[0].Duplicate {
		t.Errorf("the click, sent again, gets %+v", receipts[0])
	}
	if direct.number(`SELECT requests FROM totals WHERE reason = 'bot_event'`) != 1 || direct.number(`SELECT sum(clicks) FROM counts`) != 3 {
		t.Error("the commit was not counted once")
	}
}

func TestPostgresCommitThatIsCutHalfwayLeavesNothing(t *testing.T) {
	direct, f, proxy := behindProxy(t, Options{})
	f.commit(clicked(0))
	proxy.CutAfter(`copy "events"`)
	if _, err := f.Commit(new(clicked(1))); ad.CodeOf(err) != ad.Unavailable {
		t.Fatalf("the commit gives %v", err)
	}
	direct.wantClicks(1)
	f.commit(clicked(1))
	direct.wantClicks(2)
}

func TestPostgresThatIsFrozenIsGivenUpAndTakenUpAgain(t *testing.T) {
	_, f, proxy := behindProxy(t, Options{LockWait: time.Second})
	ctx := t.Context()
	calls := []func() error{
		func() error { return f.Probe(ctx) },
		func() error { return f.PutSite(ctx, "example.com") },
		func() error { _, err := f.Sites(ctx); return err },
		func() error { _, err := f.Changes(ctx, 0); return err },
		func() error {
			_, err := f.Commit(&ad.Batch{Refusals: []ad.Refusal{{CampaignID: "shoes", Reason: ad.Paused}}})
			return err
		},
	}
	for _, call := range calls {
		f.must(call())
	}
	proxy.Freeze()
	var callers sync.WaitGroup
	for i := range 4 * len(calls) {
		callers.Go(func() {
			if err := calls[i%len(calls)](); ad.CodeOf(err) != ad.Unavailable {
				t.Errorf("call %d gives %v", i%len(calls), err)
			}
		})
	}
	callers.Wait()
	proxy.Thaw()
	for _, call := range calls {
		f.must(call())
	}
}

func TestPostgresIsWaitedForWhileItWorks(t *testing.T) {
	_, f, _ := behindProxy(t, Options{})
	if f.number(`SELECT 7 FROM pg_sleep(1.5)`) != 7 {
		t.Error("a slow statement has no result")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := f.write(ctx, func(q *session) { q.exec(`SELECT pg_sleep(30)`) }); err == nil {
		t.Error("a write outlasts its deadline")
	}
}

func TestPostgresFreesTheLocksOfAFrozenProcess(t *testing.T) {
	direct, f, _ := behindProxy(t, Options{})
	for name, freeze := range map[string]func(*session){"the log's": (*session).lockLog, "the writes'": func(*session) {}} {
		err := f.write(t.Context(), func(q *session) {
			q.set("frozen", "yes")
			freeze(q)
			q.flush()
			direct.commit(ad.Batch{Refusals: []ad.Refusal{{CampaignID: "shoes", Reason: ad.Paused}}})
			direct.must(direct.PutSite(t.Context(), "example.com"))
		})
		if ad.CodeOf(err) != ad.Unavailable || direct.number(`SELECT count(*) FROM settings WHERE name = 'frozen'`) != 0 {
			t.Errorf("the holder of %s lock gets %v", name, err)
		}
	}
}

func TestPostgresLogsBesideASlowWriteAndALongRead(t *testing.T) {
	f := fixtureAt(t, storetest.Postgres(t))
	f.commit(clicked(0))
	f.must(f.read(t.Context(), func(reader *session) {
		var before, after int
		reader.query(`SELECT count(*) FROM decisions`).first(&before)
		f.must(f.write(t.Context(), func(q *session) {
			q.putCampaign(&ad.Campaign{ID: "hats", Anchors: []ad.Anchor{{Text: "One"}}}, noon)
			q.flush()
			b := clicked(1)
			b.Decisions[0].ID = ad.NewRequestID(noon.Add(3*week), 1) // which has no partition yet
			b.Events[0].RequestID = b.Decisions[0].ID
			f.commit(b)
			f.must(f.Probe(t.Context()))
		}))
		if reader.query(`SELECT count(*) FROM decisions`).first(&after); before != 1 || after != 1 {
			t.Errorf("one read sees %d decisions and then %d", before, after)
		}
	}))
	f.wantClicks(2)
}

func TestPostgresFailsOnlyTheBatchThatItRefuses(t *testing.T) {
	f := fixtureAt(t, storetest.Postgres(t))
	var batches []*ad.Batch
	for i := range 7 {
		batches = append(batches, new(clicked(i)))
	}
	var tooLong strings.Builder
	for range 200 {
		tooLong.WriteString(rand.Text())
	}
	const bad = 4
	batches[bad].Decisions[0].User.ID = tooLong.String()
	receipts, errs := f.commitTogether(batches)
	for i, err := range errs {
		if i == bad && ad.CodeOf(err) != ad.Invalid || i != bad && (err != nil || !receipts[i][0].Shown) {
			t.Errorf("batch %d gets %v, %v", i, receipts[i], err)
		}
	}
	f.wantClicks(6)
}

func TestPostgresRoundTripsDoNotGrowWithACommit(t *testing.T) {
	_, f, proxy := behindProxy(t, Options{Throwaway: true})
	capped := &ad.Campaign{ID: "shoes", Anchors: []ad.Anchor{{Text: "One"}}, MaxImpressions: 1e6, FrequencyCap: &ad.FrequencyCap{Impressions: 9, Hours: 1}}
	f.must(f.PutCampaign(t.Context(), capped, noon))
	fewest := 1000
	for round := range 4 { // the first prepares the statements, and the watcher may look in on any
		var b ad.Batch
		for i := range 64 {
			d := decisionNumber(64*round + i)
			d.User.ID, d.Article, d.Place.Article = rand.Text(), ad.ArticleID(i+1), ad.ArticleID(i+1)
			b.Decisions = append(b.Decisions, d)
			b.Events = append(b.Events, ad.Event{RequestID: d.ID, Type: ad.Click}, ad.Event{UserID: d.User.ID, Type: ad.Conversion, OrderID: rand.Text()})
		}
		before := proxy.RoundTrips()
		f.commit(b)
		fewest = min(fewest, proxy.RoundTrips()-before)
	}
	if conversions := f.number(`SELECT conversions FROM totals`); fewest > 8 || conversions != 4*64 {
		t.Errorf("%d round trips a commit, and %d conversions", fewest, conversions)
	}
}
