package sim

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// anonymous is the segment of the readers who have no id.
const anonymous = "visitors"

// Each segment of the demo's readers clicks an anchor at these rates, by its place in its campaign.
var anchorRates = map[string][3]float64{anonymous: {0.035, 0.04, 0.025}, "members": {0.04, 0.03, 0.03}, "subscribers": {0.025, 0.05, 0.025}}

const (
	// They click an edit this much more often if the article's title has the words that it added, and otherwise this much less.
	onSubject, offSubject = 1.8, 0.9

	houseRate    = 0.3 // of that of other ads
	knownReaders = 9000
	unsafePull   = 0.25 // of the views of other articles
	botShare     = 0.02
)

// How much of its usual clicks an ad gets in each of demoPlacements, and how often it is in view there.
var placementPull, placementInView = [2]float64{1.2, 0.8}, [2]float64{0.85, 0.55}

// A click makes an order this much likelier, a view of an ad this much, and the advertisers' other channels as they say.
const afterClick, afterView = 0.14, 0.002

var otherChannels = []struct {
	name          string
	reach, effect float64
}{{"email", 0.15, 0.03}, {"search", 0.08, 0.05}, {"social", 0.2, 0.003}}

// A Round is a run of page views. House ads are left out of it.
type Round struct {
	Impressions int     `json:"impressions"`
	Contextual  float64 `json:"contextual_share"` // of the ads shown, those written for an article
	ClickRate   float64 `json:"click_rate"`
	Expected    float64 `json:"expected_click_rate"` // of the ads shown, without the readers' luck
	Rotation    float64 `json:"rotation_click_rate"` // what these readers give the anchors shown in turn
}

func (r Round) averaged() Round {
	shown := float64(max(r.Impressions, 1))
	return Round{r.Impressions, r.Contextual / shown, r.ClickRate / shown, r.Expected / shown, r.Rotation / shown}
}

// A pageView is a reader's visit to one placement of an article.
type pageView struct {
	article   demoArticle
	placement int
	user      ad.User
}

func (d *Demo) pageView(published []demoArticle) pageView {
	v := pageView{published[d.rng.IntN(len(published))], d.rng.IntN(len(demoPlacements)), ad.User{Segment: anonymous}}
	for v.article.unsafe && d.rng.Float64() > unsafePull {
		v.article = published[d.rng.IntN(len(published))]
	}
	if reader := d.rng.IntN(2 * knownReaders); reader < knownReaders {
		v.user = ad.User{ID: fmt.Sprint("reader-", reader), Segment: []string{"members", "subscribers"}[reader%2]}
	}
	v.user.Features = []string{"device=" + ad.Devices[d.rng.IntN(2)]}
	return v
}

// read has readers view pages together, and adds to a round's sums.
func (d *Demo) read(ctx context.Context, n int, round *Round) error {
	age := d.age()
	published := slices.DeleteFunc(slices.Clone(d.articles), func(a demoArticle) bool { return a.age < age })
	views, requests := make([]pageView, n), make([]engine.Request, n)
	for i := range views {
		views[i] = d.pageView(published)
		requests[i] = engine.Request{Placement: demoPlacements[views[i].placement].ID, URL: d.SiteURL + "/" + views[i].article.Path, User: views[i].user}
		if d.rng.Float64() < botShare {
			requests[i].NotAReader = ad.Bot
		}
	}
	answers, err := d.Engine.DecideAll(ctx, requests)
	var events []ad.Event
	for i := range answers {
		if answers[i].Ad != nil {
			events = d.react(events, &answers[i], &views[i], round)
		}
	}
	if len(events) > 0 {
		_, err = d.Engine.Record(events)
	}
	return err
}

// react appends what a reader does with an ad.
func (d *Demo) react(events []ad.Event, answer *engine.Answer, v *pageView, round *Round) []ad.Event {
	anchor, place := d.anchorOf(answer.Ad)
	rates, pull := anchorRates[v.user.Segment], placementPull[v.placement]
	rate := rates[max(place, 0)] * pull
	house := answer.CampaignID == d.campaigns[len(d.campaigns)-1].ID
	if house {
		rate, round = rate*houseRate, &Round{}
	}
	if topic := slotWords(anchor, answer.Ad.Text); topic != "" {
		if round.Contextual++; strings.Contains(strings.ToLower(v.article.Title), topic) {
			rate *= onSubject
		} else {
			rate *= offSubject
		}
	}
	round.Impressions++
	round.Expected, round.Rotation = round.Expected+rate, round.Rotation+pull*(rates[0]+rates[1]+rates[2])/3

	events, urge := append(events, ad.Event{RequestID: answer.ID, Type: ad.Impression}), 0.0
	if inView := placementInView[v.placement]; d.rng.Float64() < inView {
		if events, urge = append(events, ad.Event{RequestID: answer.ID, Type: ad.Viewable}), afterView; d.rng.Float64() < rate/inView {
			events, urge = append(events, ad.Event{RequestID: answer.ID, Type: ad.Click}), afterClick
			round.ClickRate++
		}
	}
	if !house && d.rng.Float64() < urge+d.touchElsewhere(v.user.ID, answer.Brand()) {
		d.orders++
		events = append(events, ad.Event{RequestID: answer.ID, Type: ad.Conversion, OrderID: fmt.Sprint("order-", d.orders), Value: math.Round(2000+10_000*d.rng.Float64()) / 100})
	}
	return events
}

// touchElsewhere has a brand's other channels reach a known reader in the hours before, and returns what they add to the chance of an order.
func (d *Demo) touchElsewhere(userID, brand string) (effect float64) {
	for _, channel := range otherChannels {
		if userID != "" && d.rng.Float64() < channel.reach {
			d.Touches = append(d.Touches, ad.Touch{UserID: userID, Brand: brand, Channel: channel.name, At: d.now.Add(-time.Duration(1+d.rng.IntN(600)) * time.Minute)})
			effect += channel.effect
		}
	}
	return effect
}
