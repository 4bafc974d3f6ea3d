package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

func (a *app) reportCommand() *cobra.Command {
	var campaign string
	command := &cobra.Command{
		Use: "report", Short: "Show delivery and results", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.reading(command.Context(), func(db *store.Store) error {
				results, err := db.Results(command.Context(), campaign)
				if err != nil {
					return err
				}
				report := engine.NewReport(campaign, results)
				return a.print(report, func(s sheet) { showReport(s, &report) })
			})
		},
	}
	command.Flags().StringVar(&campaign, "campaign", "", "the campaign's `id` (default all campaigns)")
	return withDB(command)
}

func showReport(s sheet, r *engine.Report) {
	s.row("Decisions", fmt.Sprint(r.Decisions, breakdown(r.Reasons)))
	s.row("Impressions", r.Impressions)
	s.row("Viewable", r.Viewable)
	s.row("Clicks", fmt.Sprintf("%d (%s)", r.Clicks, percent(r.ClickRate, 2)))
	s.row("Conversions", fmt.Sprintf("%d (value %.2f)", r.Conversions, r.Value))
	s.row("Holdout", describeHoldout(r.Holdout))
	if r.ConversionHoldout != nil {
		s.row("Holdout, conversions", describeHoldout(*r.ConversionHoldout))
	}
	for _, part := range []struct {
		name   string
		counts map[string]int64
	}{{"No ad", r.NoAd}, {"Ignored events", r.IgnoredEvents}} {
		var total int64
		for _, n := range part.counts {
			total += n
		}
		s.row(part.name, fmt.Sprint(total, breakdown(part.counts)))
	}
	b := r.Blocking
	s.row("Blocking cost", fmt.Sprintf("%d impressions, %s of requests%s", b.Impressions, percent(b.Share, 1), breakdown(b.Categories)))

	if len(r.Campaigns) > 1 {
		s.row()
		s.row("CAMPAIGN", "HOLDOUT")
		for _, c := range r.Campaigns {
			s.row(c.CampaignID, describeHoldout(c.Holdout))
		}
	}
	if len(r.Candidates) > 0 {
		s.row()
		s.row("CAMPAIGN", "CANDIDATE", "STATUS", "IMPRESSIONS", "CLICKS", "RATE", "CONVERSIONS", "TEXT")
	}
	for _, c := range r.Candidates {
		s.row(c.CampaignID, c.CandidateID, c.Status, c.Impressions, c.Clicks, percent(c.ClickRate, 2), c.Conversions, c.Text)
	}
	if len(r.Placements) > 0 {
		s.row()
		s.row("PLACEMENT", "IMPRESSIONS", "VIEWABLE", "CLICKS", "RATE", "CONVERSIONS")
	}
	for _, p := range r.Placements {
		s.row(p.Placement, p.Impressions, p.Viewable, p.Clicks, percent(p.ClickRate, 2), p.Conversions)
	}
	showLanguage(s, r)
	if len(b.Articles) > 0 {
		s.row()
		s.row("BLOCKED", "CATEGORY", "ARTICLE")
	}
	for _, article := range b.Articles {
		s.row(article.Requests, article.Category, article.URL)
	}
}

func showLanguage(s sheet, r *engine.Report) {
	if len(r.Programs) > 0 {
		s.row()
		s.row("PROGRAM", "STATE", "DRAFTS", "BLOCKED", "APPROVED", "REJECTED", "APPROVAL RATE")
	}
	for _, p := range r.Programs {
		rate := "-"
		if p.ApprovalRate != nil {
			rate = percent(*p.ApprovalRate, 0)
		}
		s.row(p.Version, modelVersion{Live: p.Live, Challenger: p.Challenger}.state(), p.Drafts, p.Blocked, p.Approved, p.Rejected, rate)
	}
	if len(r.Costs) > 0 {
		s.row()
		s.row("CAMPAIGN", "PURPOSE", "CALLS", "INPUT TOKENS", "OUTPUT TOKENS")
	}
	for _, c := range r.Costs {
		s.row(cmp.Or(c.CampaignID, "(shared)"), c.Purpose, c.Calls, c.InputTokens, c.OutputTokens)
	}
}

func breakdown(counts map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func describeHoldout(h engine.HoldoutResult) string {
	verdict, event := strings.ReplaceAll(h.Verdict, "_", " "), "click"
	if h.Conversions != nil {
		event = "conversion"
	}
	if h.Lift != nil {
		verdict += fmt.Sprintf(": %s rate %s against the holdout (95%% interval %s to %s)", event, signedPercent(*h.Lift), signedPercent(*h.Low), signedPercent(*h.High))
	}
	if h.ImpressionsNeeded != nil {
		verdict += fmt.Sprintf("; it may take about %d more impressions", *h.ImpressionsNeeded)
	}
	return verdict
}
