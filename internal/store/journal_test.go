package store

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/storetest"
)

func TestTotalsAreExactBeforeAndAfterTheJournalIsFolded(t *testing.T) {
	s, err := Open(t.Context(), storetest.New(t), Options{Create: true, Throwaway: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close() //nolint:errcheck // the test is over
	capped := &ad.Campaign{ID: "c0", Brand: "B", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: "A"}}, MaxImpressions: 1e6}
	if err := s.PutCampaign(t.Context(), capped, time.Now()); err != nil {
		t.Fatal(err)
	}
	rng, want := rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	const commits = journalWeight / 12 // of a dozen lines
	for commit := range commits {
		var b ad.Batch
		for range 1 + rng.IntN(40) {
			id := fmt.Sprint("c", rng.IntN(20))
			b.Decisions = append(b.Decisions, ad.Decision{ID: ad.NewRequestID(time.Now(), rng.Uint64()), CampaignID: id, Reason: ad.Ranked})
			want[id]++
		}
		if _, err := s.Commit(&b); err != nil {
			t.Fatal(err)
		}
		if commit%250 != 249 {
			continue
		}
		results, resultsErr := s.Results(t.Context(), "")
		record, recordErr := s.CampaignRecord(t.Context(), "c0")
		if resultsErr != nil || recordErr != nil || len(results.Totals) != len(want) || record.Delivered.Total != want["c0"] {
			t.Fatalf("%d totals and %d served, want %d and %d; %v, %v", len(results.Totals), record.Delivered.Total, len(want), want["c0"], resultsErr, recordErr)
		}
		for _, total := range results.Totals {
			if total.Requests != want[total.CampaignID] {
				t.Fatalf("after %d commits %s has %d requests, want %d", commit+1, total.CampaignID, total.Requests, want[total.CampaignID])
			}
		}
	}
	var rows int
	if err := s.read(t.Context(), func(q *session) { q.query(`SELECT count(*) FROM journal`).first(&rows) }); err != nil || rows == 0 || rows >= commits*3/4 {
		t.Errorf("the journal has %d rows, %v; want it used and folded", rows, err)
	}
}

// Each store keeps a copy of the counts, which the other's commits, folds and changes of caps must all reach.
func TestCapsAreExactWhileStoresTakeTurnsWithTheJournal(t *testing.T) {
	db, rng := storetest.New(t), rand.New(rand.NewPCG(3, 4))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var stores [2]*Store
	for i := range stores {
		s, err := Open(t.Context(), db, Options{Create: true, Throwaway: true})
		must(err)
		defer s.Close() //nolint:errcheck // the test is over
		stores[i] = s
	}
	limits, served := map[string]int64{}, map[string]int64{}
	for range 400 {
		s, id := stores[rng.IntN(2)], fmt.Sprint("c", rng.IntN(6))
		switch turn := rng.IntN(20); {
		case limits[id] == 0 || turn < 2:
			limits[id] = served[id] + 1 + rng.Int64N(20)
			c := &ad.Campaign{ID: id, Brand: "B", Destination: "https://example.com/", Anchors: []ad.Anchor{{Text: "A"}}, MaxImpressions: limits[id]}
			c.TimeZone = []string{"UTC", "Asia/Tokyo"}[rng.IntN(2)] // a change makes it count again
			must(s.PutCampaign(t.Context(), c, time.Now()))
		case turn == 2:
			must(s.write(t.Context(), (*session).foldJournal))
		default:
			b := ad.Batch{Decisions: make([]ad.Decision, 1+rng.IntN(3))}
			for i := range b.Decisions {
				b.Decisions[i] = ad.Decision{ID: ad.NewRequestID(time.Now(), rng.Uint64()), CampaignID: id, Reason: ad.Ranked}
			}
			_, err := s.Commit(&b)
			must(err)
			for _, a := range b.Admissions {
				if room := served[id] < limits[id]; room != (a.Refused == "") {
					t.Fatalf("%s has served %d of %d, and gets %+v", id, served[id], limits[id], a)
				} else if room {
					served[id]++
				}
			}
		}
		delivered, err := stores[rng.IntN(2)].Delivered(t.Context())
		if must(err); delivered[id].Total != served[id] {
			t.Fatalf("%s has delivered %d, want %d", id, delivered[id].Total, served[id])
		}
	}
}
