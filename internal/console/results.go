package console

import (
	"cmp"
	"context"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// ResultsConfig is what the pages of results share with the commands.
type ResultsConfig struct {
	// ExportDecisions writes the log as CSV.
	ExportDecisions func(context.Context, io.Writer, ad.LogFilter) error
	// Attribute divides conversions among channels. It calls progress for each decision that it reads.
	Attribute func(ctx context.Context, q AttributionQuery, progress func()) (Attribution, error)
}

var resultFuncs = template.FuncMap{"chance": chance, "web": isWebAddress}

// An analysis serves the pages that tell how things went: results, review and learning.
type analysis struct {
	*Console
	sums      *recentSums
	exporting chan struct{} // has a value for each long export under way
}

func (c *Console) resultRoutes() []route {
	a := &analysis{Console: c, sums: newRecentSums(c.Stopping), exporting: make(chan struct{}, exportsAtOnce)}
	return []route{
		{"GET /console/{$}", viewers, a.showOverview},
		{"GET /console/results", viewers, a.showSummary},
		{"GET /console/results/creatives", viewers, a.showCreatives},
		{"GET /console/results/segments", viewers, a.showSegments},
		{"GET /console/results/placements", viewers, a.showPlacementResults},
		{"GET /console/results/delivery", viewers, a.showDelivery},
		{"GET /console/topics", viewers, a.showTopics},
		{"GET /console/blocked", viewers, a.showBlocked},
		{"POST /console/blocked", admins, a.judgeArticle},
		{"GET /console/attribution", viewers, a.showAttribution},
		{"POST /console/attribution", viewers, a.startAttribution},
		{"GET /console/export/{table}", viewers, a.export},

		{"GET /console/review", reviewers, a.showReview},
		{"GET /console/review/{candidate}", reviewers, a.showCandidate},
		{"POST /console/review/{candidate}", reviewers, a.review},

		{"GET /console/learning", viewers, a.showLearning},
		{"GET /console/learning/{loop}", viewers, a.showLoop},
		{"POST /console/learning/{loop}", admins, a.steerLoop},
		{"GET /console/what-if", viewers, a.showWhatIf},
		{"POST /console/what-if", viewers, a.startWhatIf},
		{"POST /console/tasks/{id}/stop", viewers, a.stopTask},
	}
}

// A campaignChoice is the campaign that was chosen, or "" for all, and those that could be.
type campaignChoice struct {
	ID      string
	Choices []option
}

func newCampaignChoice(f *form) campaignChoice {
	return campaignChoice{f.text("campaign"), options("", "All campaigns")}
}

// A scope is the campaign that a page is about, or all of them.
type scope struct {
	campaignChoice
	Campaign *ad.Campaign // nil for all
	Path     string

	campaigns []*ad.Campaign // those within it, with the ones that are known only from imported decisions
	totals    map[string][]ad.Total
}

// scope reads the field "campaign".
func (a *analysis) scope(r *request) (*scope, error) {
	s := &scope{campaignChoice: newCampaignChoice(r.form), Path: r.URL.Path, totals: map[string][]ad.Total{}}
	if err := a.Engine.Sync(r.Context()); err != nil { // another server may have made the last change
		return nil, err
	}
	totals, err := a.Store.Totals(r.Context(), s.ID)
	if err != nil {
		return nil, err
	}
	served := a.Engine.Campaigns()
	all := served
	for _, t := range totals {
		if s.totals[t.CampaignID] == nil && t.CampaignID != "" && findCampaign(served, t.CampaignID) == nil {
			all = append(all, &ad.Campaign{ID: t.CampaignID})
		}
		s.totals[t.CampaignID] = append(s.totals[t.CampaignID], t)
	}
	for _, c := range all {
		if s.Choices = append(s.Choices, option{c.ID, c.ID}); c.ID == s.ID {
			s.Campaign = c
		}
		if s.ID == "" || c.ID == s.ID {
			s.campaigns = append(s.campaigns, c)
		}
	}
	if s.ID != "" && s.Campaign == nil {
		return nil, ad.NoCampaign(s.ID)
	}
	return s, nil
}

// findCampaign searches campaigns that are in the order of their ids.
func findCampaign(campaigns []*ad.Campaign, id string) *ad.Campaign {
	if i, found := slices.BinarySearchFunc(campaigns, id, func(c *ad.Campaign, id string) int { return strings.Compare(c.ID, id) }); found {
		return campaigns[i]
	}
	return nil
}

// Empty reports whether there is no campaign at all.
func (s *scope) Empty() bool { return len(s.campaigns) == 0 }

// Editable reports whether the scope is a campaign that has settings.
func (s *scope) Editable() bool { return s.Campaign != nil && len(s.Campaign.Anchors) > 0 }

// report sums up the totals alone.
func (s *scope) report() engine.Report {
	var results ad.Results
	for _, totals := range s.totals {
		results.Totals = append(results.Totals, totals...)
	}
	return engine.NewReport(s.ID, results)
}

// A campaignResult is what a campaign has earned since it began.
type campaignResult struct {
	*ad.Campaign
	ad.Tally
	Served int64 // ads handed out, imported ones aside
}

// ranking returns the scope's campaigns, those with most impressions first.
func (s *scope) ranking() []campaignResult {
	ranked := make([]campaignResult, len(s.campaigns))
	for i, c := range s.campaigns {
		report := engine.NewReport(c.ID, ad.Results{Totals: s.totals[c.ID]})
		ranked[i] = campaignResult{c, report.Tally, report.Decisions - report.Reasons[string(ad.Imported)]}
	}
	slices.SortStableFunc(ranked, func(a, b campaignResult) int { return cmp.Compare(b.Impressions, a.Impressions) })
	return ranked
}

// Tabs lists the pages of results.
func (s *scope) Tabs() []link {
	return []link{
		{"Summary", "/console/results"}, {"Creatives", "/console/results/creatives"}, {"Segments", "/console/results/segments"},
		{"Placements", "/console/results/placements"}, {"Delivery", "/console/results/delivery"}, {"Topics", "/console/topics"},
	}
}

// page returns one of the pages of results.
func (s *scope) page(name string, data any) page {
	p := page{Template: name, Title: "Results", Lead: "All campaigns together.", Section: "results", Assets: []string{"figures.css"}, Data: data}
	if s.Campaign != nil {
		p.Title, p.Lead = "Results of "+cmp.Or(s.Campaign.Brand, s.ID), s.ID
		if !s.Editable() {
			p.Lead = "Known only from imported decisions."
		}
	}
	return p
}

func isWebAddress(url string) bool {
	return strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://")
}
