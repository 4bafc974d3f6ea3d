package console

import (
	"cmp"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// reasonMeanings explains each reason for showing no ad, or for not counting an event.
var reasonMeanings = map[ad.Reason]string{
	ad.UnsafeArticle:   "The article is of a kind that the campaign keeps away from.",
	ad.UnreadArticle:   "The campaign waits until an article has been screened.",
	ad.Paused:          "The campaign or the placement was paused.",
	ad.NotStarted:      "The campaign's first day had not come.",
	ad.Ended:           "The campaign's last day had passed.",
	ad.Capped:          "The campaign had delivered all its ads.",
	ad.DailyCapped:     "The campaign had delivered its ads for the day.",
	ad.FrequencyCapped: "The reader had seen enough of the campaign.",
	ad.Paced:           "Pacing held the campaign back, to spread its ads evenly.",
	ad.NotTargeted:     "The page or the reader is not one that the campaign aims at.",
	ad.NoCampaignFits:  "No campaign could serve there. A house ad would fill these.",
	ad.NoCandidates:    "Reviewers had rejected all of the campaign's ads.",
	ad.StoreDown:       "Caps could not be kept, so capped campaigns did not serve.",
	ad.Bot:             "Crawlers and scripts that asked for an ad.",
	ad.Prefetch:        "A browser loaded the page ahead of its reader.",
	ad.BotEvent:        "Crawlers and link scanners that followed an ad's links.",
	ad.PrefetchEvent:   "A browser followed an ad's link ahead of its reader.",
	ad.HeadEvent:       "Something checked an ad's link without opening it.",
}

var ignoredEventLabels = map[ad.Reason]string{ad.BotEvent: "View or click by a bot", ad.PrefetchEvent: "Prefetched link", ad.HeadEvent: "Link check"}

// A reasonRow counts the requests or events of one reason. Share is of all in its table.
type reasonRow struct {
	Reason         ad.Reason
	Label, Meaning string
	Count          int64
	Share          float64
}

// reasonRows parts the requests of readers who got no ad from all that was not a reader's.
func reasonRows(report *engine.Report) (unserved, ignored []reasonRow) {
	for _, counts := range []map[string]int64{report.NoAd, report.IgnoredEvents} {
		for name, n := range counts {
			reason := ad.Reason(name)
			row := reasonRow{Reason: reason, Label: cmp.Or(ignoredEventLabels[reason], refusalOf(reason).Label), Meaning: reasonMeanings[reason], Count: n}
			if reason == ad.Bot || reason == ad.Prefetch || reason.IsIgnoredEvent() {
				ignored = append(ignored, row)
			} else {
				unserved = append(unserved, row)
			}
		}
	}
	for _, rows := range [][]reasonRow{unserved, ignored} {
		slices.SortFunc(rows, func(a, b reasonRow) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
		})
		all := float64(totalOf(rows))
		for i := range rows {
			rows[i].Share = float64(rows[i].Count) / all
		}
	}
	return unserved, ignored
}

func totalOf(rows []reasonRow) (total int64) {
	for _, row := range rows {
		total += row.Count
	}
	return total
}

// A deliveryRow tells how a campaign stands against its caps and its plan.
type deliveryRow struct {
	campaignRow
	Served int64
	Paced  bool // it has a plan
}

func (a *analysis) delivery(r *request, c campaignResult) deliveryRow {
	row := deliveryRow{campaignRow: a.campaignRow(r, c.Campaign), Served: c.Served, Paced: c.Limits().HasGoal()}
	if len(c.Anchors) == 0 {
		row.Standing = standing{Label: "Imported"}
	}
	return row
}

func (a *analysis) showDelivery(r *request) error {
	s, err := a.scope(r)
	if err != nil {
		return err
	}
	report := s.report()
	v := struct {
		Scope             *scope
		Campaigns         []deliveryRow
		Pager             pager
		Unserved, Ignored []reasonRow
		Stats             []headline
	}{Scope: s}
	for _, c := range s.ranking() {
		v.Campaigns = append(v.Campaigns, a.delivery(r, c))
	}
	urgency := func(row deliveryRow) int {
		return map[bool]int{true: 2}[row.Behind()] + map[bool]int{true: 1}[row.Paced]
	}
	slices.SortStableFunc(v.Campaigns, func(a, b deliveryRow) int { return urgency(b) - urgency(a) })
	v.Campaigns, v.Pager = paginate(r, v.Campaigns, campaignsInPage)
	v.Unserved, v.Ignored = reasonRows(&report)
	served, unserved := report.Decisions-report.Reasons[string(ad.Imported)], totalOf(v.Unserved)
	v.Stats = []headline{
		{Label: "Ads handed out", Value: count(served)},
		{Label: "Requests with no ad", Value: count(unserved)},
		{Label: "Fill rate", Value: percent(float64(served) / float64(served+unserved))},
		{Label: "Bots and scanners ignored", Value: count(totalOf(v.Ignored))},
	}
	return r.render(s.page("results_delivery", v))
}
