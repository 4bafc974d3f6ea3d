package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/openai/openaitest"
)

// A peer is one more server on a rig's store, which has never had a request of the rig's.
type peer struct {
	*rig
	sharer *sharer
	reads  int // of counts
}

func (r *rig) newPeer() *peer {
	p := &peer{rig: new(*r)}
	p.restart()
	p.options.Now = func() time.Time { return r.now }
	p.sharer = &sharer{Engine: p.Engine, aloneAt: r.now}
	p.store = countingStore{p.store, &p.reads}
	return p
}

type countingStore struct {
	Store
	reads *int
}

func (s countingStore) Activity(ctx context.Context, visit func(string, int64, int64)) error {
	*s.reads++
	return s.Store.Activity(ctx, visit)
}

func (p *peer) share(others ...*rig) {
	for _, other := range others {
		p.ok(other.attend(p.t.Context()))
	}
	p.ok(p.sharer.share(p.t.Context()))
}

func (r *rig) totals() [2]float64 {
	impressions, clicks := (*r.campaigns.Load())["c"].snapshot.Load().Counts.Totals()
	return [2]float64{impressions, clicks}
}

func TestCountsReachOtherServersAsIfTheyHadRestarted(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	url := r.publish("c", "a", marathonPage)
	p := r.newPeer()
	for round := range 4 {
		r.serve(1000, func(view int) Request {
			return Request{Campaign: "c", URL: url, User: ad.User{Segment: fmt.Sprint(view % (round + 1))}}
		}, func(_ int, a *Answer) float64 { return 0.05 * float64(a.Candidate) })
		p.share(r)
		r.now = r.now.Add(time.Minute)
	}
	got, want := p.ask("c", url), r.newPeer().ask("c", url)
	if p.totals()[0] != 4000 || got.Place != want.Place || got.Place.Article == 0 {
		t.Fatalf("the peer has %v, and counts under %+v", p.totals(), got.Place)
	}
	for i, c := range want.Candidates {
		if math.Abs(got.Candidates[i].Probability-c.Probability) > 1e-9 {
			t.Errorf("the peer has %+v, and a new server %+v", got.Candidates[i], c)
		}
	}

	before := p.totals()
	must(r.Record([]ad.Event{{RequestID: got.ID, Type: ad.Click}}))
	if p.share(r); p.totals() != [2]float64{before[0] + 1, before[1] + 1} {
		t.Errorf("one click turned %v into %v", before, p.totals())
	}
}

func TestALoneServerReadsNoCountsYetMissesNoneOfAPeerThatLeft(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	p := r.newPeer()
	if p.share(p.rig); p.reads != 0 {
		t.Errorf("a lone server read counts %d times", p.reads)
	}
	p.share(r)
	must(r.Record([]ad.Event{{RequestID: r.ask("c", "").ID}}))
	r.db.Leave(t.Context(), r.member.name)
	p.share()
	reads := p.reads
	if p.share(); p.totals()[0] != 1 || p.reads != reads || p.Status().Servers != 1 {
		t.Errorf("it has %v after %d more reads, and sees %d servers", p.totals(), p.reads-reads, p.Status().Servers)
	}
}

func TestCountsFromASlowClockArriveInTheEnd(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	p := r.newPeer()
	click := func(segment string) {
		a := must(r.Decide(t.Context(), &Request{Campaign: "c", User: ad.User{Segment: segment}}))
		must(r.Record([]ad.Event{{RequestID: a.ID, Type: ad.Click}}))
	}
	r.now = r.now.Add(-time.Hour)
	click("slow")
	r.now = r.now.Add(time.Hour)
	p.share(r)
	r.now = r.now.Add(idleAge)
	click("right")
	if p.share(r); p.totals()[1] != 2 {
		t.Errorf("the peer has %v", p.totals())
	}
}

func TestAnArticleIsFetchedOnceWhoeverAsksForIt(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	p := r.newPeer()
	url := r.publish("c", "a", marathonPage)
	p.ask("c", url) // it has not heard of the fetch
	if r.work(); r.fetches != 1 || must(r.db.CountJobs(t.Context())) != 0 {
		t.Fatalf("there were %d fetches", r.fetches)
	}
	p.ok(p.Sync(t.Context()))
	r.now = r.now.Add(rereadAfter + time.Minute)
	p.ask("c", url)
	if r.work(); r.fetches != 2 {
		t.Errorf("the peer still waits for the first fetch, or the story was read %d times", r.fetches)
	}
}

func TestAServerThatLeavesTheJobsToAnotherForgetsThem(t *testing.T) {
	r := newModelRig(t)
	r.connect(func(s *lm.Services) { s.Embedder = r.client("embedder") })
	p := r.newPeer()
	p.share(r.rig)
	request := Request{Campaign: "shoes", URL: "https://news.example/a", Trusted: true}
	request.Page.Title, request.Page.Text = openaitest.Article(0)
	must(p.Decide(t.Context(), &request))
	r.ok(r.workLocally(t.Context()))
	p.ok(p.Sync(t.Context()))
	if len(p.Engine.reads.queued) != 0 || p.Status().Unembedded != 1 {
		t.Errorf("it waits for %d reads and %d vectors", len(p.Engine.reads.queued), p.Status().Unembedded)
	}
	r.work()
	p.ok(p.Sync(t.Context()))
	if p.ok(p.keepMemory(t.Context())); p.Status().Unembedded != 0 || p.ReviewsLeft() != r.ReviewsLeft() || p.ReviewsLeft() == DefaultReviewsPerDay {
		t.Errorf("it waits for %d vectors, and has %d reviews left of the other's %d", p.Status().Unembedded, p.ReviewsLeft(), r.ReviewsLeft())
	}
}

func TestTheNextLeaderGoesOnWithTheLastOnesTopics(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, plainTexts...)
	p := r.newPeer()
	first := r.publish("c", "a", marathonPage)
	second := "https://news.example/b"
	r.pages[second] = breadPage
	p.ask("c", second)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		defer stop()
		for ctx.Err() == nil && p.articles.len() < 2 {
			time.Sleep(time.Millisecond)
		}
	}()
	p.lead(ctx)
	if topics := []ad.Topic{p.ask("c", first).Place.Topic, p.ask("c", second).Place.Topic}; !slices.Equal(topics, []ad.Topic{1, 2}) {
		t.Errorf("two unlike articles have the topics %v", topics)
	}
}
