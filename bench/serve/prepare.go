package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/text"
	"github.com/adloop/adloop/internal/vec"
)

const (
	articlePrefix = "https://news.example/2027/01/what-to-know-about-the-week-"
	segments      = 3
	anchors       = 20
)

// prepare fills the database through the real engine, unless it has been filled, and returns a new server key.
func prepare(ctx context.Context, path string) (secret string, err error) {
	db, err := store.Open(ctx, path, store.Options{Create: true, Throwaway: true})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	keys, err := db.Keys(ctx)
	if err == nil && len(keys) == 0 {
		err = fill(ctx, db)
	}
	secret, key, keyErr := ad.NewKey(ad.Server, "benchmark", time.Now())
	if err := cmp.Or(err, keyErr); err != nil {
		return "", err
	}
	return secret, db.AddKey(ctx, key)
}

func fill(ctx context.Context, db *store.Store) error {
	rng, now := rand.New(rand.NewPCG(1, 2)), time.Now().Add(-time.Hour)
	for i := range *campaigns {
		c := &ad.Campaign{ID: "c" + strconv.Itoa(i), Brand: "Brand", Destination: "https://example.com/"}
		if *capped {
			c.MaxImpressions = 1e12
		}
		for j := range anchors {
			page, _ := sim.NewsArticle(rng)
			c.Anchors = append(c.Anchors, ad.Anchor{Text: fmt.Sprintf("%s, part %d, for {topic|you}", page.Title, j+1), CTA: "Read more"})
		}
		if err := cmp.Or(decide.Check(c), db.PutCampaign(ctx, c, now), addEdits(ctx, db, c, rng)); err != nil {
			return err
		}
	}
	e, err := engine.New(ctx, db, engine.Options{Now: func() time.Time { return now }})
	if err != nil {
		return err
	}
	const batch = 2000
	for read := 0; read < *articles; read += batch {
		requests := make([]engine.Request, min(batch, *articles-read))
		for i := range requests {
			requests[i] = engine.Request{Campaign: "c0", URL: articlePrefix + strconv.Itoa(read+i), Trusted: true}
			requests[i].Page, _ = sim.NewsArticle(rng)
		}
		_, err := e.DecideAll(ctx, requests)
		if err := cmp.Or(err, e.Work(ctx)); err != nil {
			return err
		}
	}
	for done := 0; done < *logged; done += batch {
		if now = now.Add(time.Millisecond); done%1_000_000 == 0 {
			log.Printf("logging decisions: %d", done)
		}
		if err := logDecisions(ctx, e, rng, min(batch, *logged-done)); err != nil {
			return err
		}
	}
	now = time.Now()
	return e.Upkeep(ctx) // the day's training is done
}

func addEdits(ctx context.Context, db *store.Store, c *ad.Campaign, rng *rand.Rand) error {
	for i := range *edits {
		page, _ := sim.NewsArticle(rng)
		edit := ad.Candidate{
			CampaignID: c.ID, Parent: int32(i%anchors + 1), Creative: c.Anchors[i%anchors].Creative(), Status: ad.Pending,
			Origin: &ad.Origin{Sketch: vec.NewSketch(text.Embed(page.Title, page.Text))},
		}
		edit.Text = c.Anchors[i%anchors].Fill(text.KeyPhrases(page.Title, page.Text, 1)[0])
		edit.ID = ad.CandidateID(c.ID, edit.Creative, 0)
		if err := db.FinishWriting(ctx, ad.Job{CampaignID: c.ID}, []ad.Candidate{edit}); err != nil {
			return err
		}
		if _, err := db.Review(ctx, ad.Feedback{CandidateID: edit.ID, Approved: true, At: time.Now()}); err != nil {
			return err
		}
	}
	return nil
}

func logDecisions(ctx context.Context, e *engine.Engine, rng *rand.Rand, n int) error {
	requests := make([]engine.Request, n)
	for i := range requests {
		requests[i] = engine.Request{
			Campaign: "c" + strconv.Itoa(rng.IntN(*campaigns)), URL: articlePrefix + strconv.Itoa(rng.IntN(*articles)), Trusted: true,
			User: ad.User{Segment: "s" + strconv.Itoa(rng.IntN(segments)), Features: []string{"country=DE", "device=mobile", "hour=14", "os=android", "topic=t3"}},
		}
	}
	answers, err := e.DecideAll(ctx, requests)
	if err != nil {
		return err
	}
	events := make([]ad.Event, n)
	for i := range answers {
		if events[i].RequestID = answers[i].ID; rng.Float64() < 0.0005*float64(answers[i].Candidate) {
			events[i].Type = ad.Click
		}
	}
	_, err = e.Record(events)
	return err
}
