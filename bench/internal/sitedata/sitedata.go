// Package sitedata fills a database with a made-up site's campaigns, articles and log, through the real engine.
package sitedata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
)

// A Config says how large the site is.
type Config struct {
	Seed                                    uint64
	Decisions, Campaigns, Articles, Readers int
	Anchors                                 int     // of each campaign, from 6 to 26
	Days                                    int     // that the log covers, up to now
	ClickRate                               float64 // of a campaign's first ad; each further one gets an eighth of that more
}

// UnsafeText is that of the unsafe articles.
const UnsafeText = "An earthquake killed dozens and injured hundreds. Rescue workers are searching the rubble for survivors, and the death toll is rising."

const (
	site      = "news.example"
	batch     = 20_000
	builtMark = "bench/console"
)

var (
	segments   = []string{"", "visitors", "members", "subscribers"}
	placements = []string{"sidebar", "article-top", "article-end", "footer", "in-feed"}
	// editFates are the statuses of a campaign's edits. Only one campaign in ten has the last.
	editFates = []ad.Status{ad.Approved, ad.Approved, ad.Approved, ad.Approved, ad.Approved, ad.Approved, ad.Rejected, ad.Rejected, ad.Blocked, ad.Blocked, ad.Blocked, ad.Pending}
)

// CampaignID names a campaign. They count from 0, and the first have the most traffic.
func CampaignID(i int) string { return fmt.Sprint("campaign-", i) }

// ArticleURL names an article in the same way. Its text was supplied, so a server never fetches it.
func ArticleURL(i int) string { return fmt.Sprint("https://", site, "/stories/", i) }

// Reader is the id of a known reader.
func Reader(i int) string { return fmt.Sprint("reader-", i) }

// IsPaced reports whether a campaign has dates and a cap.
func IsPaced(campaign int) bool { return campaign%5 == 4 }

// IsUnsafe reports whether an article has UnsafeText.
func IsUnsafe(article int) bool { return article%20 == 19 }

// A builder fills a database through the real engine, on a clock that runs through the last days.
type builder struct {
	Config
	db     *store.Store
	engine *engine.Engine
	rng    *rand.Rand
	now    time.Time
	step   time.Duration // of the clock, each time that it is read
}

// Fill fills an empty database, and leaves a filled one as it is.
func Fill(ctx context.Context, db *store.Store, c Config) error {
	built, builtErr := db.Setting(ctx, builtMark)
	existing, err := db.Campaigns(ctx)
	if err = cmp.Or(builtErr, err); err != nil || built != "" {
		return err
	} else if len(existing) > 0 {
		return errors.New("the database has campaigns but was not finished by this program; name a new one")
	}
	b := &builder{Config: c, db: db, rng: rand.New(rand.NewPCG(c.Seed, 2)), now: time.Now().AddDate(0, 0, -c.Days)}
	for _, step := range []func(context.Context) error{b.addCampaigns, b.addArticles, b.addEdits, b.addTraffic, b.addRuns} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return db.SetSetting(ctx, builtMark, "built")
}

func (b *builder) clock() time.Time {
	b.now = b.now.Add(b.step)
	return b.now
}

func (b *builder) addCampaigns(ctx context.Context) (err error) {
	for i := range b.Campaigns {
		c := &ad.Campaign{ID: CampaignID(i), Brand: fmt.Sprint("Brand ", i/3), Destination: "https://example.com/", TimeZone: "Europe/Berlin", Generate: new(0)}
		for j := range b.Anchors {
			page, _ := sim.NewsArticle(b.rng)
			c.Anchors = append(c.Anchors, ad.Anchor{Text: fmt.Sprintf("%s, part %c, for {topic|you}", page.Title, 'a'+j), CTA: "Read more"})
		}
		if IsPaced(i) {
			c.Start, c.End, c.MaxImpressions = b.now.Format(time.DateOnly), time.Now().AddDate(0, 1, 0).Format(time.DateOnly), int64(b.Decisions)
		}
		if err := cmp.Or(decide.Check(c), b.db.PutCampaign(ctx, c, b.now)); err != nil {
			return err
		}
	}
	if err := b.db.PutSite(ctx, site); err != nil {
		return err
	}
	b.engine, err = engine.New(ctx, b.db, engine.Options{Now: b.clock})
	return err
}

func (b *builder) addArticles(ctx context.Context) error {
	requests := make([]engine.Request, b.Articles)
	for i := range requests {
		requests[i] = engine.Request{Campaign: CampaignID(0), URL: ArticleURL(i), Trusted: true}
		if requests[i].Page, _ = sim.NewsArticle(b.rng); IsUnsafe(i) {
			requests[i].Page = ad.Page{Title: fmt.Sprint("Earthquake kills dozens, report ", i), Text: UnsafeText}
		}
	}
	_, err := b.engine.DecideAll(ctx, requests)
	return cmp.Or(err, b.engine.Work(ctx))
}

func (b *builder) addEdits(ctx context.Context) error {
	sources, err := b.db.LatestDocuments(ctx, 500)
	for n, c := range b.engine.Campaigns() {
		var edits []ad.Candidate
		for i, fate := range editFates[:len(editFates)-min(n%10, 1)] {
			anchor, source := c.Anchors[i%b.Anchors], sources[b.rng.IntN(len(sources))]
			edit := ad.Candidate{
				CampaignID: c.ID, Parent: int32(i%b.Anchors + 1), Creative: anchor.Creative(), Status: ad.Pending, CreatedAt: b.now,
				Origin: &ad.Origin{Article: source.ID, URL: source.URL, Title: source.Page.Title, Embedder: source.Embedder, Sketch: source.Sketch},
			}
			if edit.Text = anchor.Fill([]string{"beginners", "weekends"}[i/b.Anchors]); fate == ad.Blocked {
				edit.Status, edit.Reason = fate, ad.BlockedDraft+"it makes a new claim"
			}
			edit.ID = ad.CandidateID(c.ID, edit.Creative, 0)
			edits = append(edits, edit)
		}
		err = cmp.Or(err, b.db.FinishWriting(ctx, ad.Job{CampaignID: c.ID}, edits))
		for i, edit := range edits {
			if fate := editFates[i]; err == nil && (fate == ad.Approved || fate == ad.Rejected) {
				_, err = b.db.Review(ctx, ad.Feedback{CandidateID: edit.ID, Approved: fate == ad.Approved, Note: "A note.", At: b.now})
			}
		}
	}
	return cmp.Or(err, b.engine.Sync(ctx))
}

// addTraffic gives a few campaigns and articles most of the traffic, as on a real site, and all of them some.
func (b *builder) addTraffic(ctx context.Context) error {
	campaign, article := rand.NewZipf(b.rng, 1.01, 1, uint64(b.Campaigns-1)), rand.NewZipf(b.rng, 1.01, 5, uint64(b.Articles-1))
	for done, round := 0, 0; done < b.Decisions; round++ {
		requests := make([]engine.Request, min(batch, b.Decisions-done+10))
		for i := range requests {
			r := &requests[i]
			*r = engine.Request{Campaign: CampaignID(int(campaign.Uint64())), Placement: placements[b.rng.IntN(len(placements))], URL: ArticleURL(int(article.Uint64())), Trusted: true}
			if r.User.Segment = segments[b.rng.IntN(len(segments))]; r.User.Segment == "subscribers" {
				r.User.ID = Reader(b.rng.IntN(b.Readers))
			}
			if i%100 == 0 {
				r.NotAReader = ad.Bot
			}
		}
		b.step = time.Until(b.now).Abs() / time.Duration(b.Decisions-done+len(requests)/10)
		answers, err := b.engine.DecideAll(ctx, requests)
		if b.step = 0; err != nil {
			return err
		}
		events, served := b.react(answers)
		if round%10 == 0 { // the engine learns from some, and so starts to count articles apart
			_, err = b.engine.Record(events)
		} else {
			_, err = b.db.Commit(&ad.Batch{Events: events})
		}
		if err != nil {
			return err
		}
		done += served
	}
	return nil
}

func (b *builder) react(answers []engine.Answer) (events []ad.Event, served int) {
	for i := range answers {
		if answers[i].Ad == nil {
			continue
		}
		served++
		luck, clicks := b.rng.Float64(), b.ClickRate*(1+float64(answers[i].Candidate)/8)
		for event, share := range [...]float64{ad.Impression: 0.9, ad.Viewable: 0.5, ad.Click: clicks, ad.Conversion: clicks / 20} {
			if luck < share {
				events = append(events, ad.Event{RequestID: answers[i].ID, Type: ad.EventType(event), At: b.now})
			}
		}
	}
	return events, served
}

// addRuns records three years of a daily loop.
func (b *builder) addRuns(ctx context.Context) (err error) {
	for day := 1000; day > 0 && err == nil; day-- {
		run := ad.Run{Loop: ad.ClicksLoop, Reason: "made up for the benchmark", At: b.now.AddDate(0, 0, -day), Metrics: map[string]float64{"rows": 4e5, "log_loss": 0.04, "z": 0.3}}
		err = b.db.SaveRun(ctx, &run, nil, 0)
	}
	return err
}
