package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
)

// A NewsSite is a publisher whose readers' tastes are known, so that the lift of the real engine can be measured.
//
// An ad's click rate is ClickRate times a factor for its campaign and one for its anchor. An edit multiplies
// that by a factor for its topic, which half depends on the campaign and half on the topic's two words,
// and by 1+Context on an article of the topic's section or 1/(1+Context) on another.
// All factors are log-normal with mean 1, so without Context an edit is on average no better than its anchor.
type NewsSite struct {
	Days, ViewsPerDay, ArticlesPerDay, Campaigns int
	ReviewsPerDay                                int // 0 serves the anchors alone
	ClickRate                                    float64
	Wording                                      float64 // the deviation of the log factors of anchors and of topics
	Context                                      float64
	Seed                                         uint64
}

// A NewsStore is the database that a NewsSite runs on. It must be empty.
type NewsStore interface {
	engine.Store
	PutSite(ctx context.Context, host string) error
	PutCampaign(context.Context, *ad.Campaign, time.Time) error
	Review(context.Context, ad.Feedback) (ad.Candidate, error)
}

// A NewsDay is one day's result. Clicks are expected ones, so they carry no noise of their own.
type NewsDay struct {
	Clicks, RotationClicks float64
	Reviews                int
}

// Lift returns the gain over rotation in some days.
func Lift(days []NewsDay) float64 {
	var clicks, rotation float64
	for _, day := range days {
		clicks, rotation = clicks+day.Clicks, rotation+day.RotationClicks
	}
	return clicks/rotation - 1
}

const (
	newsHost       = "news.example"
	ticksPerDay    = 96
	articleDays    = 7   // an article is read for this long, half as much each day
	popularity     = 1.5 // the deviation of the log of an article's traffic
	campaignSpread = 0.3
	approvalRate   = 0.8
)

var newsAnchors = []string{
	"Made for {topic|you}", "A better way to enjoy {topic|your day}", "Everything you need for {topic|the weekend}",
	"Get more from {topic|every moment}", "The smart choice for {topic|busy people}",
}

type newsArticle struct {
	url     string
	section int
	traffic float64 // on its first day
	day     int
}

// A newsRun is a NewsSite in operation.
type newsRun struct {
	NewsSite
	store     NewsStore
	engine    *engine.Engine
	rng       *rand.Rand // of the world, which is the same whatever adloop does
	clickRNG  *rand.Rand
	now       time.Time
	pages     map[string]ad.Page
	articles  []newsArticle
	campaigns []*ad.Campaign
	rotation  []float64 // each campaign's rate with its anchors shown in turn
	appeals   map[string]appeal
}

// Run simulates the site day by day, with default settings but no holdout. pending lists the candidates that wait for review.
func (n NewsSite) Run(ctx context.Context, store NewsStore, pending func(context.Context) ([]ad.Candidate, error)) ([]NewsDay, error) {
	r := &newsRun{
		NewsSite: n, store: store, rng: rand.New(rand.NewPCG(n.Seed, 1)), clickRNG: rand.New(rand.NewPCG(n.Seed, 2)),
		now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), pages: map[string]ad.Page{}, appeals: map[string]appeal{},
	}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	days := make([]NewsDay, n.Days)
	for day := range days {
		for tick := range ticksPerDay {
			r.now = r.now.Add(24 * time.Hour / ticksPerDay)
			r.publish(day, share(n.ArticlesPerDay, tick))
			err := r.serve(ctx, day, share(n.ViewsPerDay, tick), &days[day])
			if tick%(ticksPerDay/24) == 0 {
				err = errors.Join(err, r.engine.Upkeep(ctx))
			}
			if err != nil {
				return nil, err
			}
		}
		waiting, err := pending(ctx) // the reviewer comes once a day
		for _, c := range waiting {
			_, reviewErr := store.Review(ctx, ad.Feedback{CandidateID: c.ID, Approved: r.dice("review", c.ID).Float64() < approvalRate, At: r.now})
			err = errors.Join(err, reviewErr)
		}
		if err := errors.Join(err, r.engine.Sync(ctx)); err != nil {
			return nil, err
		}
		days[day].Reviews = len(waiting)
	}
	return days, nil
}

// share spreads a day's total evenly over its ticks.
func share(total, tick int) int {
	return (total*(tick+1)+ticksPerDay-1)/ticksPerDay - (total*tick+ticksPerDay-1)/ticksPerDay
}

func (r *newsRun) open(ctx context.Context) error {
	err := r.store.PutSite(ctx, newsHost)
	for i := range r.Campaigns {
		c := &ad.Campaign{ID: "c" + strconv.Itoa(i), Brand: "Brand", Destination: "https://example.com/", Holdout: new(0.0)}
		if r.ReviewsPerDay == 0 {
			c.Generate = new(0)
		}
		for _, text := range newsAnchors {
			c.Anchors = append(c.Anchors, ad.Anchor{Text: text})
		}
		err = cmp.Or(err, decide.Check(c), r.store.PutCampaign(ctx, c, r.now))
		rotation := 0.0
		for _, anchor := range c.AnchorCandidates() {
			rotation += r.appealOf(c, &anchor).rate / float64(len(c.Anchors))
		}
		r.campaigns, r.rotation = append(r.campaigns, c), append(r.rotation, rotation)
	}
	if err != nil {
		return err
	}
	r.engine, err = engine.New(ctx, r.store, engine.Options{
		ReviewsPerDay: r.ReviewsPerDay, Seed: r.Seed, Now: func() time.Time { return r.now }, Random: rand.New(rand.NewPCG(r.Seed, 3)).Uint64,
		NewFetcher: func(func(string) bool) engine.Fetcher { return r },
	})
	return err
}

// Fetch is the site's web server.
func (r *newsRun) Fetch(_ context.Context, url string) (ad.Page, error) { return r.pages[url], nil }

func (r *newsRun) publish(day, articles int) {
	r.articles = slices.DeleteFunc(r.articles, func(a newsArticle) bool { return day-a.day >= articleDays })
	for range articles {
		url := fmt.Sprintf("https://%s/%d", newsHost, len(r.pages))
		page, section := NewsArticle(r.rng)
		r.pages[url] = page
		r.articles = append(r.articles, newsArticle{url, section, math.Exp(popularity * r.rng.NormFloat64()), day})
	}
}

func (r *newsRun) serve(ctx context.Context, day, views int, result *NewsDay) error {
	cumulative, total := make([]float64, len(r.articles)), 0.0
	for i, a := range r.articles {
		total += math.Ldexp(a.traffic, a.day-day)
		cumulative[i] = total
	}
	requests, onSection, ofCampaign := make([]engine.Request, views), make([]int, views), make([]int, views)
	for i := range requests {
		at, _ := slices.BinarySearch(cumulative, r.rng.Float64()*total)
		onSection[i], ofCampaign[i] = r.articles[at].section, r.rng.IntN(len(r.campaigns))
		requests[i] = engine.Request{Campaign: r.campaigns[ofCampaign[i]].ID, URL: r.articles[at].url}
	}
	answers, err := r.engine.DecideAll(ctx, requests)
	if err != nil {
		return err
	}
	var events []ad.Event
	for i := range answers {
		if answers[i].Ad == nil {
			continue
		}
		rate := r.appealOf(r.campaigns[ofCampaign[i]], answers[i].Ad).on(onSection[i], r.Context)
		result.Clicks, result.RotationClicks = result.Clicks+rate, result.RotationClicks+r.rotation[ofCampaign[i]]
		event := ad.Event{RequestID: answers[i].ID, Type: ad.Impression}
		if r.clickRNG.Float64() < rate {
			event.Type = ad.Click
		}
		events = append(events, event)
	}
	_, err = r.engine.Record(events)
	r.engine.Refresh()
	return errors.Join(err, r.engine.Work(ctx))
}

// An appeal is the truth about an ad.
type appeal struct {
	rate    float64
	edited  bool
	section int // of its topic; -1 if that is in none
}

func (a appeal) on(section int, context float64) float64 {
	switch {
	case !a.edited:
		return a.rate
	case a.section == section:
		return a.rate * (1 + context)
	}
	return a.rate / (1 + context)
}

func (r *newsRun) appealOf(campaign *ad.Campaign, c *ad.Candidate) appeal {
	if known, ok := r.appeals[c.ID]; ok {
		return known
	}
	a := appeal{rate: r.ClickRate * r.factor(campaignSpread, campaign.ID) * r.factor(r.Wording, campaign.ID, c.AnchorID)}
	anchor, _ := campaign.Anchor(c.AnchorID)
	if topic := slotWords(anchor, c.Text); topic != "" {
		words := strings.Fields(topic)
		a.edited, a.rate = true, a.rate*r.factor(r.Wording/math.Sqrt2, campaign.ID, topic)
		for _, word := range words {
			a.rate *= r.factor(r.Wording/math.Sqrt(2*float64(len(words))), word)
		}
		a.section = slices.IndexFunc(sections, func(s section) bool { return slices.Contains(s.nouns, words[len(words)-1]) })
	}
	r.appeals[c.ID] = a
	return a
}

// dice returns random numbers that depend on the seed and the names alone.
func (r *newsRun) dice(names ...string) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(strings.Join(names, "\x00")))
	return rand.New(rand.NewPCG(r.Seed, h.Sum64()))
}

func (r *newsRun) factor(deviation float64, names ...string) float64 {
	return math.Exp(deviation*r.dice(names...).NormFloat64() - deviation*deviation/2)
}
