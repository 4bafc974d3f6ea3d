package console

import (
	"fmt"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

const (
	campaignsInOverview = 6
	campaignsInPage     = 20
)

// A summary is the overview, and the first page of results.
type summary struct {
	Scope     *scope
	Trend     *trend
	Holdout   *finding
	Campaigns []resultRow
	Pager     pager
	Advice    []advice
	Pool      *poolResults // of one campaign
	Freshness freshness
}

// A resultRow is a campaign with its results and its delivery.
type resultRow struct {
	measure
	Delivery deliveryRow
	Holdout  finding
}

// Advice is something that needs a person, and where to see to it.
type advice struct {
	Icon, Text string
	Action     link
}

func (a *analysis) summarise(r *request, campaigns int) (*summary, error) {
	s, err := a.scope(r)
	if err != nil {
		return nil, err
	}
	v := &summary{Scope: s, Freshness: newFreshness()}
	if v.Trend, err = a.trend(r, s); err != nil {
		return nil, err
	}
	var listed []campaignResult
	listed, v.Pager = paginate(r, s.ranking(), campaigns)
	for _, c := range listed {
		row, err := a.resultRow(r, c)
		if err != nil {
			return nil, err
		}
		v.Campaigns = append(v.Campaigns, row)
	}
	if v.Holdout, err = a.holdout(r, s, &v.Freshness); err != nil {
		return nil, err
	}
	return v, drawWhiskers(v.Campaigns)
}

func (a *analysis) resultRow(r *request, c campaignResult) (resultRow, error) {
	holdout, err := a.judgeHoldout(r.Context(), c.Campaign)
	return resultRow{measured(c.Tally), a.delivery(r, c), describeHoldout(holdout, goalOf(c.Campaign), c.Holdout != nil && *c.Holdout > 0)}, err
}

func (a *analysis) showSummary(r *request) error {
	v, err := a.summarise(r, campaignsInPage)
	if err != nil {
		return err
	}
	if v.Scope.Campaign != nil {
		if v.Pool, err = a.topCreatives(r, v.Scope.Campaign, &v.Freshness); err != nil {
			return err
		}
	}
	return r.render(v.Scope.page("results", v))
}

func (a *analysis) showOverview(r *request) error {
	r.form.Del("campaign")
	v, err := a.summarise(r, campaignsInOverview)
	if err != nil {
		return err
	}
	if v.Advice, err = a.advise(r, v.Scope); err != nil {
		return err
	}
	return r.render(page{Template: "overview", Title: "Overview", Section: "overview", Assets: []string{"figures.css"}, Data: v})
}

// Shares of requests that are worth a word.
const (
	notableBlocking = 0.01
	notableUnfilled = 0.05
)

func (a *analysis) advise(r *request, s *scope) (all []advice, err error) {
	waiting, err := a.Store.CountEdits(r.Context(), "", ad.Pending)
	if waiting > 0 && r.who.May(ad.Reviewer) {
		all = append(all, advice{"review", plural(waiting, "draft") + " waiting for review", link{"Review", "/console/review"}})
	}
	behind := 0
	for _, c := range s.campaigns {
		if c.Limits().HasGoal() && a.campaignRow(r, c).Behind() {
			behind++
		}
	}
	if behind > 0 {
		all = append(all, advice{"warning", plural(behind, "campaign") + " behind plan", link{"See delivery", "/console/results/delivery"}})
	}
	// Anybody can make up an origin, so only the twin of a registered site is named here.
	for _, u := range a.unserved(unservedShown) {
		if host := u.Request.Site; u.UnknownSite() && (a.Engine.IsSite("www."+host) || a.Engine.IsSite(strings.TrimPrefix(host, "www."))) {
			all = append(all, advice{"sites", host + " asks for ads, but is not one of your sites", link{"See sites", u.Why}})
			break
		}
	}
	report := s.report()
	if report.Blocking.Share >= notableBlocking {
		all = append(all, advice{"blocked", percent(report.Blocking.Share) + " of requests were on unsafe articles", link{"See articles", "/console/blocked"}})
	}
	if unfilled := report.NoAd[string(ad.NoCampaignFits)]; float64(unfilled) > notableUnfilled*float64(report.Decisions+unfilled) {
		all = append(all, advice{"why", fmt.Sprintf("No campaign fitted %s", plural(unfilled, "request")), link{"Find out why", "/console/why"}})
	}
	return all, err
}
