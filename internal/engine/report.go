package engine

import (
	"math"

	"github.com/adloop/adloop/internal/ad"
)

// A Report tells of delivery and results, of one campaign or of all.
type Report struct {
	CampaignID string `json:"campaign_id,omitempty"`
	Decisions  int64  `json:"decisions" doc:"Ads handed out."`
	ad.Tally
	ClickRate         float64              `json:"click_rate"`
	Reasons           map[string]int64     `json:"reasons" doc:"Decisions by reason."`
	NoAd              map[string]int64     `json:"no_ad" doc:"Requests that got no ad, by reason."`
	IgnoredEvents     map[string]int64     `json:"ignored_events" doc:"Calls to event URLs that were not a reader's, by reason."`
	Blocking          Blocking             `json:"blocking"`
	Holdout           HoldoutResult        `json:"holdout"`
	ConversionHoldout *HoldoutResult       `json:"conversion_holdout,omitempty" doc:"The same for conversions, once there are any."`
	Campaigns         []CampaignHoldout    `json:"campaigns,omitempty" doc:"In the report on all: each campaign that has had impressions with a holdout."`
	Candidates        []ad.CandidateResult `json:"candidates"`
	Placements        []ad.PlacementResult `json:"placements" doc:"The 200 with most impressions."`
	Programs          []ad.ProgramResult   `json:"programs" doc:"The versions of the prompt program that have written drafts."`
	Tokens            int64                `json:"tokens" doc:"That language models have used."`
	Costs             []ad.Cost            `json:"costs"`
}

// A CampaignHoldout is one campaign's verdict. Among many, some are wrong by chance.
type CampaignHoldout struct {
	CampaignID string        `json:"campaign_id"`
	Holdout    HoldoutResult `json:"holdout"`
}

// Blocking is what keeping away from unsafe articles has cost.
type Blocking struct {
	Requests    int64               `json:"requests"`
	Share       float64             `json:"share" doc:"Of the requests that would otherwise have had an ad."`
	Impressions int64               `json:"lost_impressions" doc:"The blocked requests times the share of decisions that are shown."`
	Categories  map[string]int64    `json:"categories"`
	Articles    []ad.BlockedArticle `json:"articles" doc:"Those that cost most."`
}

// NewReport sums up stored results.
func NewReport(campaignID string, results ad.Results) Report {
	r := Report{
		CampaignID: campaignID, Reasons: map[string]int64{}, NoAd: map[string]int64{}, IgnoredEvents: map[string]int64{},
		Placements: results.Placements, Candidates: results.Candidates, Holdout: JudgeHoldout(results.Holdout), Programs: results.Programs, Costs: results.Costs,
	}
	r.ConversionHoldout = JudgeConversions(results.Holdout)
	for cells, n := results.Holdout, 0; len(cells) > 0 && campaignID == ""; cells, n = cells[n:], 0 {
		for n < len(cells) && cells[n].CampaignID == cells[0].CampaignID {
			n++
		}
		r.Campaigns = append(r.Campaigns, CampaignHoldout{cells[0].CampaignID, JudgeHoldout(cells[:n])})
	}
	for _, c := range r.Costs {
		r.Tokens += c.Tokens()
	}
	for _, t := range results.Totals {
		switch {
		case t.Reason.IsDecision():
			r.Decisions += t.Requests
			r.Reasons[string(t.Reason)] += t.Requests
			r.Add(t.Tally)
		case t.Reason.IsIgnoredEvent():
			r.IgnoredEvents[string(t.Reason)] += t.Requests
		default:
			r.NoAd[string(t.Reason)] += t.Requests
		}
	}
	r.ClickRate = r.Rate()
	blocked, shown := r.NoAd[string(ad.UnsafeArticle)], 1.0
	if r.Impressions > 0 {
		shown = float64(r.Impressions) / float64(r.Decisions)
	}
	r.Blocking = Blocking{
		Requests: blocked, Share: float64(blocked) / float64(max(blocked+r.Decisions-r.Reasons[string(ad.Imported)], 1)),
		Impressions: int64(math.Round(float64(blocked) * shown)), Categories: results.BlockedByCategory, Articles: results.BlockedArticles,
	}
	return r
}
