package engine

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/storetest"
)

var (
	marathonPage = ad.Page{Title: "Marathon training for beginners", Text: "Marathon training is mostly easy running. " +
		"Long runs build the legs, and park paths are kind to them. With marathon training, long runs matter most."}
	breadPage = ad.Page{Title: "Sourdough bread at home", Text: "Sourdough bread needs flour, water and time. Bake it in a hot oven. Home baking is cheap."}
	grimPage  = ad.Page{Title: "Bomb kills 30 at a market", Text: "A suicide bomber killed at least 30 people and wounded dozens in an attack on a crowded market."}
)

// A rig is an engine on a real store, with a clock and a site that the test controls.
type rig struct {
	*Engine
	t        *testing.T
	db       *store.Store
	now      time.Time
	rng      *rand.Rand
	pages    map[string]ad.Page
	failure  error // of every fetch
	fetches  int
	language *lm.Services
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC), rng: rand.New(rand.NewPCG(1, 2)), pages: map[string]ad.Page{}}
	r.db = must(store.Open(t.Context(), storetest.New(t), store.Options{Create: true, Throwaway: true}))
	t.Cleanup(func() { r.ok(r.db.Close()) })
	r.ok(r.db.PutSite(t.Context(), "news.example"))
	r.restart()
	return r
}

func (r *rig) restart() {
	r.Engine = must(New(r.t.Context(), r.db, Options{
		ReviewsPerDay: DefaultReviewsPerDay, Now: func() time.Time { return r.now }, Random: r.rng.Uint64,
		Language: r.language, MinViews: DefaultMinViews,
		NewFetcher: func(func(string) bool) Fetcher { return r },
	}))
}

func (r *rig) Fetch(_ context.Context, url string) (ad.Page, error) {
	r.fetches++
	return r.pages[url], r.failure
}

func (r *rig) put(id string, change func(*ad.Campaign), texts ...string) {
	c := &ad.Campaign{ID: id, Brand: "Northwind", Destination: "https://example.com/", Holdout: new(0.0)}
	for _, text := range texts {
		c.Anchors = append(c.Anchors, ad.Anchor{Text: text})
	}
	if change != nil {
		change(c)
	}
	r.ok(decide.Check(c))
	r.ok(r.db.PutCampaign(r.t.Context(), c, r.now))
	r.ok(r.Sync(r.t.Context()))
}

func (r *rig) ask(campaign, url string) Answer {
	r.now = r.now.Add(time.Millisecond)
	return must(r.Decide(r.t.Context(), &Request{Campaign: campaign, URL: url, Explain: true}))
}

// publish puts a page on the site and has it read.
func (r *rig) publish(campaign, path string, page ad.Page) (url string) {
	url = "https://news.example/" + path
	r.pages[url] = page
	r.ask(campaign, url)
	r.work()
	return url
}

func (r *rig) work() { r.ok(r.Work(r.t.Context())) }

func (r *rig) candidates(status ad.Status) (edits []ad.Candidate) {
	for _, c := range must(r.db.Candidates(r.t.Context(), store.CandidateFilter{Status: status, Limit: 1000})) {
		if c.Origin != nil {
			edits = append(edits, c)
		}
	}
	return edits
}

func (r *rig) approveAll() {
	for _, c := range r.candidates(ad.Pending) {
		must(r.db.Review(r.t.Context(), ad.Feedback{CandidateID: c.ID, Approved: true, At: r.now}))
	}
	r.ok(r.Sync(r.t.Context()))
}

// serve shows ads to readers who click at a rate, a hundred at a time.
func (r *rig) serve(views int, request func(view int) Request, rate func(view int, a *Answer) float64) {
	for first := 0; first < views; first += 100 {
		r.now = r.now.Add(time.Second)
		requests, events := make([]Request, 100), make([]ad.Event, 100)
		for i := range requests {
			requests[i] = request(first + i)
		}
		for i, answer := range must(r.DecideAll(r.t.Context(), requests)) {
			if events[i].RequestID = answer.ID; r.rng.Float64() < rate(first+i, &answer) {
				events[i].Type = ad.Click
			}
		}
		must(r.Record(events))
	}
}

func (r *rig) load(rows ...store.ImportRow) {
	must(r.db.Import(r.t.Context(), func(yield func(store.ImportRow, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}, false, r.now))
	r.ok(r.Sync(r.t.Context()))
}
