package web

import "github.com/adloop/adloop/internal/ad"

type decisionRequest struct {
	Campaign string         `json:"campaign"`
	Article  requestArticle `json:"article" required:"false"`
	User     requestUser    `json:"user" required:"false"`
	Explain  bool           `json:"explain,omitempty" doc:"List the candidates. Needs a key."`
}

type requestArticle struct {
	URL   string `json:"url,omitempty"`
	Title string `json:"title,omitempty" doc:"Needs a key."`
	Text  string `json:"text,omitempty" doc:"Needs a key. Without it the page is fetched, if its site is registered."`
}

type requestUser struct {
	ID       string                     `json:"id,omitempty"`
	Segment  string                     `json:"segment,omitempty"`
	Agent    string                     `json:"agent,omitempty" doc:"The reader's User-Agent, by which bots are told."`
	Features map[string]ad.FeatureValue `json:"features,omitempty" doc:"Categories, such as a device or a country."`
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
	Unlogged      bool                 `json:"unlogged,omitempty" doc:"The store is down, so this request and its events will not count."`
	Candidates    []ad.ScoredCandidate `json:"candidates,omitempty"`
}

type servedAd struct {
	CampaignID  string `json:"campaign_id"`
	AnchorID    string `json:"anchor_id"`
	CandidateID string `json:"candidate_id"`
	ad.Creative
}
