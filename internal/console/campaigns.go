package console

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// A standing is a reason for no ad, or the lack of one, as people are told it.
type standing struct {
	Label, Tone string
	group       string // the list's tab
}

var standings = map[ad.Reason]standing{
	"":                 {"Serving", "good", "active"},
	ad.Paced:           {"On plan", "good", "active"},
	ad.DailyCapped:     {"Done for today", "info", "active"},
	ad.NoCandidates:    {"No approved ad", "bad", "active"},
	ad.NotStarted:      {"Scheduled", "info", "scheduled"},
	ad.Paused:          {"Paused", "warn", "paused"},
	ad.Ended:           {"Ended", "", "finished"},
	ad.Capped:          {"Total reached", "", "finished"},
	ad.FrequencyCapped: {Label: "Seen often enough"},
	ad.NotTargeted:     {Label: "Not targeted"},
	ad.NoCampaignFits:  {Label: "No campaign fits", Tone: "warn"},
	ad.UnsafeArticle:   {Label: "Unsafe article", Tone: "bad"},
	ad.UnreadArticle:   {Label: "Article not read yet", Tone: "info"},
	ad.StoreDown:       {Label: "Database down", Tone: "bad"},
	ad.Bot:             {Label: "Bot"},
	ad.Prefetch:        {Label: "Prefetch"},
	engine.Outranked:   {Label: "Outranked", Tone: "info"},
	engine.UnknownSite: {Label: "Not one of your sites", Tone: "bad"},
}

func standingOf(reason ad.Reason) standing {
	return cmp.Or(standings[reason], standing{Label: string(reason), group: "active"})
}

// refusalOf is standingOf for a request that got no ad, where a campaign's good state is the cause.
func refusalOf(reason ad.Reason) standing {
	return cmp.Or(map[ad.Reason]standing{
		ad.Paced: {Label: "Held back by pacing", Tone: "info"}, ad.NotStarted: {Label: "Not started yet", Tone: "info"},
	}[reason], standingOf(reason))
}

type campaignRow struct {
	*ad.Campaign
	Standing standing
	Delivery engine.DeliveryStatus
	Tally    ad.Tally
}

func (c *Console) campaignRow(r *request, campaign *ad.Campaign) campaignRow {
	delivery := c.Engine.Delivery(r.Context(), campaign.ID)
	row := campaignRow{Campaign: campaign, Standing: standingOf(delivery.Reason), Delivery: delivery}
	if row.Behind() && delivery.Reason != ad.NoCandidates { // which is the cause, and says more
		row.Standing.Label, row.Standing.Tone = "Behind plan", "warn"
	}
	return row
}

// Behind reports whether a paced campaign has served under nine tenths of what was due, by more than chance.
func (row campaignRow) Behind() bool {
	short := row.Delivery.Planned - row.Delivery.Total
	return row.Standing.group == "active" && short > max(row.Delivery.Planned/10, 20)
}

// Dates names the flight's next edge, or its last.
func (row campaignRow) Dates() string {
	word, date := "until ", row.End
	switch row.Delivery.Reason {
	case ad.NotStarted:
		word, date = "from ", row.Start
	case ad.Ended:
		word = "on "
	}
	if at, err := time.Parse(time.DateOnly, date); err == nil {
		return word + day(at)
	}
	return ""
}

func (row campaignRow) matches(words []string) bool {
	text := row.ID + " " + row.Brand + " " + row.Destination
	for _, anchor := range row.Anchors {
		text += " " + anchor.Text
	}
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

type campaignTab struct {
	State, Label string
	Count        int
}

type campaignsView struct {
	Rows  []campaignRow
	Tabs  []campaignTab
	Pager pager
	Any   bool // whatever the search
}

func (c *Console) listCampaigns(r *request) error {
	campaigns, err := c.Store.Campaigns(r.Context())
	tallies, talliesErr := c.Store.CampaignTallies(r.Context())
	if err := cmp.Or(err, talliesErr); err != nil {
		return err
	}
	view := campaignsView{Any: len(campaigns) > 0, Tabs: []campaignTab{
		{"", "All", 0}, {"active", "Active", 0}, {"scheduled", "Scheduled", 0}, {"paused", "Paused", 0}, {"finished", "Finished", 0},
	}}
	words := strings.Fields(strings.ToLower(r.form.Get("q")))
	for _, campaign := range campaigns {
		row := c.campaignRow(r, campaign)
		if row.Tally = tallies[row.ID]; len(words) > 0 && !row.matches(words) {
			continue
		}
		for i, tab := range view.Tabs {
			if tab.State != "" && tab.State != row.Standing.group {
				continue
			}
			if view.Tabs[i].Count++; tab.State == r.form.Get("state") {
				view.Rows = append(view.Rows, row)
			}
		}
	}
	view.Rows, view.Pager = paginate(r, view.Rows, 50)
	return r.render(page{Template: "campaigns", Title: "Campaigns", Section: "campaigns", Data: view})
}

func (c *Console) pauseCampaign(r *request) error {
	stored, err := c.Store.Campaign(r.Context(), r.id())
	if err != nil {
		return err
	}
	changed, message := *stored, " is resumed."
	if changed.Paused = r.form.checked("paused"); changed.Paused {
		message = " is paused."
	}
	if err := c.apply(r.Context(), c.Store.ReplaceCampaign(r.Context(), stored, &changed, c.Now())); err != nil {
		return err
	}
	return r.done(r.destination(), stored.Brand+message)
}
