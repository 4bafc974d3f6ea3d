package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// An Explanation tells what each campaign would make of a request.
type Explanation struct {
	Summary   string            `json:"summary"`
	Article   string            `json:"article,omitempty" enum:"unread,read,unjudged,unreadable" doc:"How much is known of the article."`
	Site      string            `json:"site"`
	Segment   string            `json:"segment"`
	Device    string            `json:"device"`
	Topics    []string          `json:"topics"`
	Campaigns []CampaignVerdict `json:"campaigns" doc:"Those that could serve come first."`
}

// A CampaignVerdict says why one campaign would or would not serve.
type CampaignVerdict struct {
	CampaignID string    `json:"campaign_id"`
	Chance     float64   `json:"chance" doc:"That this campaign gets the request."`
	Reason     ad.Reason `json:"reason,omitempty" doc:"Why it would not: a reason for no ad, or outranked."`
	Detail     string    `json:"detail" doc:"The same in plain words."`
}

// Outranked is the verdict on a campaign that could serve, were it not for others.
const Outranked ad.Reason = "outranked"

// Why explains a request as it would be answered now. It logs, counts and queues nothing.
func (e *Engine) Why(ctx context.Context, asked *Request) (Explanation, error) {
	r, now, v := *asked, e.options.Now(), new(visit)
	named, article, err := e.prepare(ctx, &r, now, v)
	if err != nil {
		return Explanation{}, err
	}
	known := setback{storeDown: e.storeDown.Load()}
	if e.recount(ctx); r.User.ID != "" && !known.storeDown {
		barred, err := e.store.Barred(ctx, r.User.ID, now)
		if err != nil {
			return Explanation{}, err
		}
		known.refuse(ad.FrequencyCapped, barred...)
	}
	all, slot := e.roster(), v.slot(&r, article)
	x := Explanation{Site: slot.Site, Segment: slot.Segment, Device: slot.Device, Topics: slot.Topics(), Campaigns: make([]CampaignVerdict, len(all.campaigns))}
	if article != nil {
		x.Article = article.State.String()
	}
	failures, eligible := all.targets.Failures(slot), decide.NewSet(len(all.campaigns))
	for i, c := range all.campaigns {
		p, verdict := c.consider(&r, article, now, &known), &x.Campaigns[i]
		by, failed := failures[i]
		switch verdict.CampaignID = c.id; {
		case named != nil && c != named:
			verdict.CampaignID = ""
		case r.NotAReader != "":
			verdict.Reason, verdict.Detail = r.NotAReader, "The request is a bot's or a prefetch, and not a reader's."
		case e.access.Load().pausedPlacements[r.Placement]:
			verdict.Reason, verdict.Detail = ad.Paused, "The placement is paused."
		case failed && (named == nil || p.reason == ""):
			verdict.Reason, verdict.Detail = ad.NotTargeted, untargeted(all.settings[i], by, slot)
		case p.reason != "":
			verdict.Reason, verdict.Detail = p.reason, p.describe(article)
		default:
			eligible.Add(i)
		}
	}
	all.weigh(eligible, r.Exclude, x.Campaigns)
	x.Campaigns = slices.DeleteFunc(x.Campaigns, func(v CampaignVerdict) bool { return v.CampaignID == "" })
	x.summarise()
	return x, nil
}

// weigh fills in the verdicts of the campaigns that could serve.
func (all *roster) weigh(eligible decide.Set, shown []string, verdicts []CampaignVerdict) {
	preferred := all.unseen(eligible, shown)
	weight, end := all.tier(preferred)
	for i := range eligible.All() {
		v := &verdicts[i]
		switch v.Reason = Outranked; {
		case !preferred.Has(i):
			v.Detail = "It is on the page already, and another campaign can serve."
		case i < end:
			v.Reason, v.Chance, v.Detail = "", all.weights[i]/weight, "It can serve."
		case all.settings[i].House && !all.settings[end-1].House:
			v.Detail = "It is a house ad, and a paid campaign can serve."
		case all.settings[i].Priority < all.settings[end-1].Priority:
			v.Detail = fmt.Sprintf("Its priority is %d, and a campaign of priority %d can serve.", all.settings[i].Priority, all.settings[end-1].Priority)
		default:
			v.Detail = "A campaign of the same priority has a goal to meet, and goes first until it is on schedule."
		}
	}
}

func (x *Explanation) summarise() {
	order := map[ad.Reason]int{"": -2, Outranked: -1, ad.NotTargeted: 1, ad.Ended: 2}
	slices.SortStableFunc(x.Campaigns, func(a, b CampaignVerdict) int {
		return cmp.Or(order[a.Reason]-order[b.Reason], cmp.Compare(b.Chance, a.Chance))
	})
	serving := 0
	for serving < len(x.Campaigns) && x.Campaigns[serving].Reason == "" {
		serving++
	}
	switch {
	case len(x.Campaigns) == 0:
		x.Summary = "No ad: there is no campaign."
	case serving == 1:
		x.Summary = x.Campaigns[0].CampaignID + " would serve."
	case serving > 1:
		x.Summary = fmt.Sprintf("One of %d campaigns would serve, drawn by weight.", serving)
	case len(x.Campaigns) == 1:
		x.Summary = "No ad from " + x.Campaigns[0].CampaignID + ". " + x.Campaigns[0].Detail
	default:
		x.Summary = fmt.Sprintf("No ad: none of the %d campaigns can serve.", len(x.Campaigns))
	}
}

func (p *pick) describe(article *ad.Article) string {
	c := p.snapshot.Campaign
	switch zone := c.Zone().String(); p.reason {
	case ad.Paused:
		return "The campaign is paused."
	case ad.NotStarted:
		return fmt.Sprintf("It starts on %s, %s time.", c.Start, zone)
	case ad.Ended:
		return fmt.Sprintf("Its last day was %s, %s time.", c.End, zone)
	case ad.NoCandidates:
		return "Reviewers have rejected all of its ads."
	case ad.Capped:
		return fmt.Sprintf("It has reached its cap of %d ads.", c.MaxImpressions)
	case ad.DailyCapped:
		return fmt.Sprintf("It has reached its cap of %d ads a day, and goes on at midnight, %s time.", c.MaxDailyImpressions, zone)
	case ad.Paced:
		return fmt.Sprintf("It is on schedule, with %d ads today, and waits so that its ads are spread evenly.", p.campaign.delivered.Load().Today)
	case ad.FrequencyCapped:
		return "This user has had as many of its ads as its frequency cap allows."
	case ad.UnsafeArticle:
		verdict := p.snapshot.Gate.Screen.Judge(article.Risk)
		return fmt.Sprintf("The article seems unsafe (%s), at %.0f%% against the campaign's threshold of %.0f%%.",
			verdict.Category, 100*verdict.Probability, 100*p.snapshot.Gate.Screen.Threshold)
	case ad.UnreadArticle:
		return "It waits until the article has been read, which is " + article.State.String() + "."
	}
	return "The database cannot be written, and without it the campaign's caps cannot be kept."
}

func untargeted(c *ad.Campaign, by decide.Criterion, s *decide.Slot) string {
	wanted := decide.Lists(c)[by]
	list := strings.Join(wanted[:min(len(wanted), 8)], ", ")
	if len(wanted) > 8 {
		list += fmt.Sprintf(" and %d more", len(wanted)-8)
	}
	switch by {
	case decide.ByKeyword:
		return "The page has none of its keywords: " + list + "."
	case decide.ByExcludedKeyword:
		return "The page has one of its excluded keywords: " + list + "."
	}
	name := [...]string{"placement", "site", "segment", "device", "topic"}[by]
	has := [...]string{s.Placement, s.Site, s.Segment, s.Device, strings.Join(s.Topics(), ", ")}[by]
	return fmt.Sprintf("It needs the %s %s, and this request has %s.", name, list, cmp.Or(has, "none"))
}

// A DeliveryStatus tells how a campaign stands.
type DeliveryStatus struct {
	Reason       ad.Reason // why it serves nobody now; "" if it serves
	Total, Today int64     // ads handed out, if it has a total or a daily cap
	Planned      int64     // of its total by now, if that is paced
}

// Delivery returns a campaign's status, which is zero for an unknown one.
func (e *Engine) Delivery(ctx context.Context, campaignID string) DeliveryStatus {
	c := (*e.campaigns.Load())[campaignID]
	if c == nil {
		return DeliveryStatus{}
	}
	now, snapshot := e.options.Now(), c.snapshot.Load()
	if !snapshot.Limits.Counted() {
		return DeliveryStatus{Reason: c.standing(snapshot, now)}
	}
	e.recount(ctx)
	day, _ := snapshot.Limits.Day(now)
	d := c.delivered.Load().On(day)
	return DeliveryStatus{c.standing(snapshot, now), d.Total, d.Today, snapshot.Limits.Planned(now)}
}

// recount learns what other servers have handed out, at most twice a second.
func (e *Engine) recount(ctx context.Context) {
	if now := time.Now().UnixMilli(); now-e.delivery.countedAt.Load() < 500 || e.storeDown.Load() {
		return
	}
	delivered, _ := e.store.Delivered(ctx) // without them, this server's own counts must do
	for id, c := range *e.campaigns.Load() {
		c.noteDelivered(delivered[id])
	}
	e.delivery.countedAt.Store(time.Now().UnixMilli())
}
