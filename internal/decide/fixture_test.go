package decide

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// unrelated texts share no words, so novelty gives none of them an edge.
var unrelated = []string{"Quiet kettles", "Bright lanterns", "Soft pillows", "Sturdy ladders", "Fresh lemons", "Tiny radios", "Warm scarves"}

func campaignOf(texts ...string) *ad.Campaign {
	c := &ad.Campaign{ID: "c", Brand: "Brand", Destination: "https://example.com/", Holdout: new(0.0)}
	for _, text := range texts {
		c.Anchors = append(c.Anchors, ad.Anchor{Text: text})
	}
	return c
}

func snapshotOf(t testing.TB, c *ad.Campaign, siteRate float64, edits ...ad.Candidate) *Snapshot {
	t.Helper()
	if err := Check(c); err != nil {
		t.Fatal(err)
	}
	candidates := append(c.AnchorCandidates(), edits...)
	for i := range candidates {
		candidates[i].Number = int32(i + 1)
	}
	pool, err := NewPool(c, candidates, &Models{})
	if err != nil {
		t.Fatal(err)
	}
	return NewSnapshot(pool, Counts{}, siteRate, 64)
}

func withCounts(s *Snapshot, siteRate float64, counts ...ad.Count) *Snapshot {
	return s.Next(s.Counts.With(counts), siteRate)
}

func articleOf(id ad.ArticleID, title, body string) *ad.Article {
	a := &ad.Article{ID: id, State: ad.Read, Sketch: vec.NewSketch(text.Embed(title, body))}
	copy(a.Terms[:], text.TopTerms(title, body, ad.ArticleTerms))
	return a
}

func editOf(parent int32, text string, status ad.Status, origin *ad.Article) ad.Candidate {
	return ad.Candidate{
		ID: text, Parent: parent, Creative: ad.Creative{Text: text, Layout: "card"}, Status: status,
		CreatedAt: noon, Origin: &ad.Origin{Sketch: origin.Sketch},
	}
}

func explain(s *Snapshot, r Request) []ad.ScoredCandidate {
	choice := s.Decide(&r)
	return s.Explain(&choice)
}

// A world serves a snapshot to readers, and refreshes it as a server does.
type world struct {
	*Snapshot
	rng      *rand.Rand
	siteRate float64
	cells    map[ad.Count]*ad.Count
	events   int
}

func newWorld(s *Snapshot, siteRate float64, seed uint64) *world {
	return &world{Snapshot: s, rng: rand.New(rand.NewPCG(seed, 1)), siteRate: siteRate, cells: map[ad.Count]*ad.Count{}}
}

func (w *world) decide(r Request) Choice {
	r.ID = ad.NewRequestID(noon, w.rng.Uint64())
	return w.Decide(&r)
}

func (w *world) show(c *Choice, rate float64, refreshEvery int) {
	key := ad.Count{Place: c.Place, Candidate: c.Candidate}
	if w.cells[key] == nil {
		w.cells[key] = new(key)
	}
	if w.cells[key].Impressions++; w.rng.Float64() < rate {
		w.cells[key].Clicks++
	}
	if w.events++; w.events%refreshEvery == 0 {
		var totals []ad.Count
		for _, cell := range w.cells {
			totals = append(totals, *cell)
		}
		w.Snapshot = withCounts(w.Snapshot, w.siteRate, totals...)
	}
}
