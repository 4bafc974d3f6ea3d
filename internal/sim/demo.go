package sim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
)

const (
	demoDays    = 28 // of history before today
	demoZone    = "Europe/Berlin"
	dailyViews  = 2400
	demoStep    = time.Hour // the readers of this long come together
	unreviewed  = 1         // days; the drafts of articles no older than this are left for the visitor
	learnEvery  = 5         // days, after the first few; daily training would double the wait
	briefChange = 8         // days ago
	reviewerKey = "the simulated reviewer"
)

// A DemoStore takes the demo's settings and verdicts.
type DemoStore interface {
	PutSite(ctx context.Context, host string) error
	PutPlacement(context.Context, ad.Placement) error
	PutCampaign(context.Context, *ad.Campaign, time.Time) error
	Review(context.Context, ad.Feedback) (ad.Candidate, error)
}

// DemoConfig is what a Demo is made from.
type DemoConfig struct {
	Store           DemoStore
	SiteURL, APIURL string // where the caller serves the Demo, and adloop
	Snippet         func(baseURL string, p ad.Placement) string
	Seed            uint64
}

// A Demo is a small site with its campaigns, simulated readers and a simulated reviewer. Its clock starts four weeks ago,
// and its history is what a real engine makes of them from then on.
type Demo struct {
	DemoConfig
	Engine  *engine.Engine // to be set before SetUp; it must tell the time by Now
	Touches []ad.Touch     // of the advertisers' other channels, so far

	articles   []demoArticle
	campaigns  []*ad.Campaign
	rng        *rand.Rand
	today, now time.Time
	caughtUp   bool
	orders     int
}

// NewDemo returns a demo at the start of its history.
func NewDemo(c DemoConfig) *Demo {
	today, _ := ad.DayAround(time.Now(), (&ad.Campaign{TimeZone: demoZone}).Zone())
	return &Demo{
		DemoConfig: c, articles: demoArticles(), campaigns: demoCampaigns(c.SiteURL, today),
		rng: rand.New(rand.NewPCG(c.Seed, 0)), today: today, now: today.AddDate(0, 0, -demoDays),
	}
}

// Now tells the time in the demo's history.
func (d *Demo) Now() time.Time { return d.now }

// Random is the source of an engine that only the demo drives.
func (d *Demo) Random() uint64 { return d.rng.Uint64() }

// SetUp registers the site and its placements, and creates the campaigns.
func (d *Demo) SetUp(ctx context.Context) error {
	err := d.Store.PutSite(ctx, strings.TrimPrefix(d.SiteURL, "http://"))
	for _, p := range demoPlacements {
		err = errors.Join(err, d.Store.PutPlacement(ctx, p))
	}
	for _, c := range d.campaigns {
		err = errors.Join(err, decide.Check(c), d.Store.PutCampaign(ctx, c, d.now))
	}
	return cmp.Or(err, d.Engine.Sync(ctx))
}

// A Sighting is what an article shows.
type Sighting struct {
	Article  string    `json:"article"`
	Reason   ad.Reason `json:"reason"`
	Category string    `json:"category,omitempty"`
	Ad       string    `json:"ad,omitempty"`
}

// Look asks for the ads of some articles a number of times, and returns for each the one that came most often.
func (d *Demo) Look(ctx context.Context, times int) ([]Sighting, error) {
	commonest := make([]Sighting, tourArticles)
	for i, article := range d.articles[:tourArticles] {
		request := engine.Request{Placement: demoPlacements[0].ID, URL: d.SiteURL + "/" + article.Path, User: ad.User{Segment: anonymous}}
		answers, err := d.Engine.DecideAll(ctx, slices.Repeat([]engine.Request{request}, times))
		if err != nil {
			return nil, err
		}
		seen := map[Sighting]int{}
		for _, answer := range answers {
			s := Sighting{Article: article.Title, Reason: answer.Reason}
			if answer.Ad != nil {
				s.Ad = answer.Ad.Text
			} else if answer.Reason == ad.UnsafeArticle {
				s.Category = answer.Category.String()
			}
			if seen[s]++; seen[s] > seen[commonest[i]] {
				commonest[i] = s
			}
		}
	}
	return commonest, nil
}

// A Review is the simulated reviewer's verdict on a draft.
type Review struct {
	Text     string `json:"text"`
	Approved bool   `json:"approved"`
}

// oddEndings end topics that nobody would buy the product for.
var oddEndings = strings.Fields("traps stones compost watering varieties slope pavements layers patch")

// ReviewDrafts judges the drafts that wait. The reviewer finds a topic of one word too vague, and some others odd.
func (d *Demo) ReviewDrafts(ctx context.Context) (reviews []Review, err error) {
	for _, q := range d.Engine.ReviewQueue() {
		anchor, _ := d.anchorOf(&q.Candidate)
		topic := slotWords(anchor, q.Text)
		f := ad.Feedback{CandidateID: q.ID, Approved: strings.Contains(topic, " "), Reviewer: reviewerKey, At: d.now}
		if f.ContextFit, f.Clarity = new(0.5), new(1.0); strings.Contains(strings.ToLower(q.Origin.Title), topic) {
			f.ContextFit = new(1.0)
		}
		if !f.Approved {
			f.Clarity, f.Note = new(0.25), "One word is too vague."
		} else if slices.Contains(oddEndings, topic[strings.LastIndexByte(topic, ' ')+1:]) {
			f.Approved, f.BrandFit, f.Note = false, new(0.0), "Nobody buys it for that."
		}
		if _, err := d.Store.Review(ctx, f); err != nil {
			return nil, err
		}
		reviews = append(reviews, Review{q.Text, f.Approved})
	}
	return reviews, d.Engine.Sync(ctx)
}

// Live plays so many days of history, or up to the present. From the second day on, the reviewer comes by each morning.
func (d *Demo) Live(ctx context.Context, days int) (Round, error) {
	var round Round
	for ; days > 0 && !d.caughtUp; days-- {
		if err := d.liveDay(ctx, &round); err != nil {
			return round, err
		}
	}
	return round.averaged(), nil
}

func (d *Demo) liveDay(ctx context.Context, round *Round) error {
	_, over := ad.DayAround(d.now, d.today.Location())
	for ; d.now.Before(over) && time.Since(d.now) > 0; d.now = d.now.Add(demoStep) {
		err := cmp.Or(ctx.Err(), d.read(ctx, d.traffic(), round))
		if d.Engine.Refresh(); err == nil && d.now.Hour() == 0 {
			err = d.Engine.Work(ctx)
		}
		if err == nil && d.now.Hour() == 9 && d.age() > unreviewed && d.age() < demoDays {
			_, err = d.ReviewDrafts(ctx)
		}
		if err == nil && d.now.Hour() == 12 && d.age() == briefChange {
			err = d.changeBrief(ctx)
		}
		if err != nil {
			return err
		}
	}
	if time.Since(d.now) < 0 {
		d.now, d.caughtUp = time.Now().In(d.today.Location()), true
		return d.Engine.Work(ctx)
	} else if d.age()%learnEvery != 0 && d.age() < demoDays-learnEvery {
		return nil
	}
	return d.Engine.Upkeep(ctx)
}

// changeBrief has an advertiser forbid a word, so that the gate blocks the edits that have it.
func (d *Demo) changeBrief(ctx context.Context) error {
	d.campaigns[0].Avoid = []string{"park"}
	return cmp.Or(d.Store.PutCampaign(ctx, d.campaigns[0], d.now), d.Engine.Sync(ctx))
}

// age returns how many days before today the clock stands.
func (d *Demo) age() int {
	day, _ := ad.DayAround(d.now, d.today.Location())
	return int(math.Round(d.today.Sub(day).Hours() / 24))
}

// traffic returns the page views of a step. They peak in the late afternoon and at weekends.
func (d *Demo) traffic() int {
	views := dailyViews * demoStep.Hours() / 24 * (1 + 0.7*math.Cos(2*math.Pi*float64(d.now.Hour()-17)/24))
	if day := d.now.Weekday(); day == time.Saturday || day == time.Sunday {
		views *= 1.3
	}
	return int(views * (0.7 + 0.6*d.rng.Float64()))
}

// Visit has one reader view a page now, on an engine that keeps the real time.
func (d *Demo) Visit(ctx context.Context) error {
	d.now = time.Now().In(d.today.Location())
	return d.read(ctx, 1, &Round{})
}

// anchorOf returns a candidate's anchor and its place in the campaign. The place is -1 for one that a visitor has made.
func (d *Demo) anchorOf(c *ad.Candidate) (ad.Anchor, int) {
	for _, campaign := range d.campaigns {
		if i := slices.IndexFunc(campaign.Anchors, func(a ad.Anchor) bool { return a.ID == c.AnchorID }); i >= 0 && campaign.ID == c.CampaignID {
			return campaign.Anchors[i], i
		}
	}
	return ad.Anchor{Text: c.Text}, -1
}

// slotWords returns what an edit put in its anchor's slot, or "" if the text is no such edit.
func slotWords(anchor ad.Anchor, text string) string {
	before, after, _ := strings.Cut(anchor.Fill("\x00"), "\x00")
	words, starts := strings.CutPrefix(text, before)
	words, ends := strings.CutSuffix(words, after)
	if text == anchor.Creative().Text || !starts || !ends {
		return ""
	}
	return strings.ToLower(words)
}
