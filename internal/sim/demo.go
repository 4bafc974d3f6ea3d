package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// The demo's readers click an anchor at these rates, by its place in its campaign.
var anchorRates = [...]float64{0.035, 0.04, 0.025}

// They click an edit this much more often if the article's title has the words that it added, and otherwise this much less.
const onSubject, offSubject = 1.8, 0.9

// A Demo is a small site, its campaigns, and simulated readers and a simulated reviewer who use the real API.
type Demo struct {
	client    *Client
	siteURL   string
	articles  []demoArticle
	campaigns []*ad.Campaign
	rng       *rand.Rand
}

// NewDemo returns a demo whose site the caller serves at siteURL.
func NewDemo(client *Client, siteURL string, seed uint64) *Demo {
	return &Demo{client, siteURL, demoArticles(), demoCampaigns(siteURL), rand.New(rand.NewPCG(seed, 0))}
}

// SetUp registers the site and creates the campaigns.
func (d *Demo) SetUp(ctx context.Context) error {
	err := d.client.PutSite(ctx, strings.TrimPrefix(d.siteURL, "http://"))
	for _, c := range d.campaigns {
		err = errors.Join(err, d.client.PutCampaign(ctx, c))
	}
	return err
}

func (d *Demo) request(article demoArticle) (r Request) {
	r.Campaign, r.Article.URL = article.campaign, d.siteURL+"/"+article.Slug
	return r
}

// A Sighting is what an article shows.
type Sighting struct {
	Article  string    `json:"article"`
	Reason   ad.Reason `json:"reason"`
	Category string    `json:"category,omitempty"`
	Ad       string    `json:"ad,omitempty"`
}

// Look asks for each article's ad a number of times, and returns the one that came most often.
func (d *Demo) Look(ctx context.Context, times int) ([]Sighting, error) {
	commonest := make([]Sighting, len(d.articles))
	for i, article := range d.articles {
		seen := map[Sighting]int{}
		for range times {
			reply, err := d.client.Decide(ctx, d.request(article))
			if err != nil {
				return nil, err
			}
			s := Sighting{Article: article.Title, Reason: reply.Reason, Category: reply.Category}
			if reply.Ad != nil {
				s.Ad = reply.Ad.Text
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

// quietPolls in a row without a new draft mean that the jobs are done.
const quietPolls = 10

// ReviewDrafts waits for drafts and judges them. The reviewer finds a topic of one word too vague.
func (d *Demo) ReviewDrafts(ctx context.Context) (reviews []Review, err error) {
	for quiet := 0; quiet < quietPolls || len(reviews) == 0 && quiet < 20*quietPolls; quiet++ {
		pending, err := d.client.Pending(ctx)
		if err != nil {
			return nil, err
		}
		for _, c := range pending {
			review := Review{c.Text, strings.Contains(d.topicOf(&c), " ")}
			if err := d.client.Review(ctx, c.CandidateID, review.Approved, "simulated reviewer"); err != nil {
				return nil, err
			}
			reviews, quiet = append(reviews, review), 0
		}
		time.Sleep(50 * time.Millisecond)
	}
	return reviews, nil
}

// anchorOf returns a candidate's anchor and its place in the campaign.
func (d *Demo) anchorOf(c *Candidate) (ad.Anchor, int) {
	campaign := d.campaigns[slices.IndexFunc(d.campaigns, func(x *ad.Campaign) bool { return x.ID == c.CampaignID })]
	i := slices.IndexFunc(campaign.Anchors, func(a ad.Anchor) bool { return a.ID == c.AnchorID })
	return campaign.Anchors[i], i
}

func (d *Demo) topicOf(c *Candidate) string {
	anchor, _ := d.anchorOf(c)
	return slotWords(anchor, c.Text)
}

// slotWords returns what an edit put in its anchor's slot, or "" if the text is the anchor's own.
func slotWords(anchor ad.Anchor, text string) string {
	if text == anchor.Creative().Text {
		return ""
	}
	before, after, _ := strings.Cut(anchor.Fill("\x00"), "\x00")
	return strings.ToLower(text[len(before) : len(text)-len(after)])
}

// A Round is a run of page views.
type Round struct {
	Impressions int     `json:"impressions"`
	Contextual  float64 `json:"contextual_share"` // of the ads shown, those written for an article
	ClickRate   float64 `json:"click_rate"`
	Expected    float64 `json:"expected_click_rate"` // of the ads shown, without the readers' luck
	Rotation    float64 `json:"rotation_click_rate"` // what these readers give the anchors shown in turn
}

// Read has simulated readers view pages and click.
func (d *Demo) Read(ctx context.Context, views int) (round Round, err error) {
	var events []Event
	for view := range views {
		article := d.articles[d.rng.IntN(len(d.articles))]
		reply, err := d.client.Decide(ctx, d.request(article))
		if err != nil {
			return round, err
		}
		if reply.Ad != nil {
			events = append(events, d.show(&reply, article, &round)...)
		}
		if len(events) >= decide.RefreshEvents || view == views-1 && len(events) > 0 {
			if err := d.client.PostEvents(ctx, events); err != nil {
				return round, err
			}
			events = events[:0]
		}
	}
	shown := float64(max(round.Impressions, 1))
	round.Contextual, round.ClickRate, round.Expected = round.Contextual/shown, round.ClickRate/shown, round.Expected/shown
	for _, rate := range anchorRates {
		round.Rotation += rate / float64(len(anchorRates))
	}
	return round, nil
}

// show adds to the round's sums, and returns the reader's events.
func (d *Demo) show(reply *Reply, article demoArticle, round *Round) []Event {
	round.Impressions++
	anchor, place := d.anchorOf(reply.Ad)
	rate := anchorRates[place]
	if topic := slotWords(anchor, reply.Ad.Text); topic != "" {
		if round.Contextual++; strings.Contains(strings.ToLower(article.Title), topic) {
			rate *= onSubject
		} else {
			rate *= offSubject
		}
	}
	round.Expected += rate
	events := []Event{{reply.RequestID, "impression"}}
	if d.rng.Float64() < rate {
		round.ClickRate++
		events = append(events, Event{reply.RequestID, "click"})
	}
	return events
}
