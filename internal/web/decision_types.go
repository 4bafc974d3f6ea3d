package web

import (
	"cmp"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

type decisionRequest struct {
	Campaign  string         `json:"campaign,omitempty"`
	Placement string         `json:"placement,omitempty" doc:"Without campaign, the server chooses one."`
	Exclude   []string       `json:"exclude,omitempty" doc:"Campaigns that the page shows already. One is chosen only if no other can serve."`
	Article   requestArticle `json:"article" required:"false"`
	User      requestUser    `json:"user" required:"false"`
	Explain   bool           `json:"explain,omitempty" doc:"List the candidates, or say why there is no ad. Needs a key."`
}

type requestArticle struct {
	URL      string   `json:"url,omitempty"`
	Title    string   `json:"title,omitempty" doc:"Needs a key."`
	Text     string   `json:"text,omitempty" doc:"Needs a key. Without it the page is fetched, if its site is registered."`
	Topic    string   `json:"topic,omitempty" doc:"Its section or topic, for targeting."`
	Keywords []string `json:"keywords,omitempty" doc:"For targeting; at most 100."`
}

type requestUser struct {
	ID       string                     `json:"id,omitempty"`
	Segment  string                     `json:"segment,omitempty"`
	Agent    string                     `json:"agent,omitempty" doc:"The reader's User-Agent, by which bots and devices are told."`
	Features map[string]ad.FeatureValue `json:"features,omitempty" doc:"Categories, such as a device or a country."`
}

// dropUnfit leaves out the topic and keywords that break the limits. A page's meta tags may hold anything, and it still needs its ad.
func (a *requestArticle) dropUnfit() {
	unfit := func(s string) bool { return ad.CheckText("", s, 0, ad.MaxKeyword) != nil }
	if unfit(a.Topic) {
		a.Topic = ""
	}
	a.Keywords = slices.DeleteFunc(a.Keywords, unfit)
	a.Keywords = a.Keywords[:min(len(a.Keywords), ad.MaxKeywords)]
}

// maxExcluded is more than a page has placements.
const maxExcluded = 100

// fillIn checks the body, and copies it into a request.
func (b *decisionRequest) fillIn(r *engine.Request) (err error) {
	switch {
	case b.Campaign == "" && b.Placement == "":
		return ad.Errorf(ad.Invalid, "campaign is missing; give it, or a placement to let the server choose one")
	case len(b.Exclude) > maxExcluded:
		return ad.Errorf(ad.Invalid, "exclude: at most %d entries, not %d", maxExcluded, len(b.Exclude))
	case len(b.Article.Keywords) > ad.MaxKeywords:
		return ad.Errorf(ad.Invalid, "article.keywords: at most %d entries, not %d", ad.MaxKeywords, len(b.Article.Keywords))
	case b.Placement != "":
		r.Placement, err = ad.ParsePlacementID(b.Placement)
	}
	for _, keyword := range b.Article.Keywords {
		err = cmp.Or(err, ad.CheckText("a keyword", keyword, 0, ad.MaxKeyword))
	}
	for _, id := range b.Exclude {
		err = cmp.Or(err, ad.CheckText("an entry of exclude", id, 0, ad.MaxID))
	}
	r.Campaign, r.Exclude, r.Explain = b.Campaign, b.Exclude, b.Explain && r.Trusted
	r.URL, r.Page, r.Topic, r.Keywords = b.Article.URL, ad.Page{Title: b.Article.Title, Text: b.Article.Text}, b.Article.Topic, b.Article.Keywords
	user, userErr := ad.NewUser(b.User.ID, b.User.Segment, b.User.Features)
	if b.User.Agent != "" && user.Device() == "" {
		user.Features = append(user.Features, "device="+deviceOf(b.User.Agent))
		slices.Sort(user.Features)
	}
	if r.User = user; isBot(b.User.Agent) {
		r.NotAReader = ad.Bot
	}
	return cmp.Or(err, userErr, ad.CheckText("article.topic", r.Topic, 0, ad.MaxKeyword))
}

type decisionReply struct {
	RequestID     string               `json:"request_id" format:"uuid"`
	Reason        ad.Reason            `json:"reason" doc:"ranked, default or holdout; or why there is no ad."`
	Category      string               `json:"category,omitempty" doc:"Of an unsafe article."`
	Propensity    float64              `json:"propensity,omitempty" doc:"The probability with which this ad was drawn."`
	PolicyVersion string               `json:"policy_version,omitempty"`
	Ad            *servedAd            `json:"ad" doc:"Null when there is no ad."`
	ImpressionURL string               `json:"impression_url,omitempty"`
	ViewableURL   string               `json:"viewable_url,omitempty"`
	ClickURL      string               `json:"click_url,omitempty"`
	Unlogged      bool                 `json:"unlogged,omitempty" doc:"The store is down, or the address has had its decisions for the day, so this request and its events will not count."`
	Candidates    []ad.ScoredCandidate `json:"candidates,omitempty"`
	Why           *engine.Explanation  `json:"why,omitempty" doc:"With explain, when there is no ad."`
}

type servedAd struct {
	CampaignID  string `json:"campaign_id"`
	Brand       string `json:"brand"`
	AnchorID    string `json:"anchor_id"`
	CandidateID string `json:"candidate_id"`
	ad.Creative
}
