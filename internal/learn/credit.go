package learn

import (
	"context"
	"strconv"
	"strings"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

const (
	// CreditHorizon is how much of the log credit is worked out from.
	CreditHorizon = 90 * day
	creditWindow  = 30 * day // from a touch to a conversion that it may have caused
	// With fewer conversions than this, a model knows less than the rule that recent touches count most.
	fewestConversions = 50
)

// A brandCredit is the journeys of a brand that has a campaign whose goal is conversions.
// Each candidate is a channel: its impressions are drawn at random, so the model finds what it causes.
type brandCredit struct {
	Customers
	cells map[int32]*ad.Count // that a touch's credit goes to, by the builder's event
}

type creditCell struct {
	candidate int32
	place     ad.Place
}

// Credit attributes each brand's conversions to the touches before them, and stores the parts of the campaigns that learn from that.
func (l Learner) Credit(ctx context.Context) error {
	all, err := l.Store.Campaigns(ctx)
	brands, campaigns := map[string]*brandCredit{}, map[string]map[creditCell]*ad.Count{}
	for _, c := range all {
		if c.LearnsFromCredit() {
			brands[strings.ToLower(c.Brand)], campaigns[c.ID] = &brandCredit{cells: map[int32]*ad.Count{}}, map[creditCell]*ad.Count{}
		}
	}
	if len(campaigns) == 0 {
		return err
	}
	since := l.Now().Add(-CreditHorizon)
	if err := l.Store.Log(ctx, ad.LogFilter{Since: since, Unarchived: true, Brief: true}, func(row *ad.LogRow) error {
		if brand := brands[strings.ToLower(row.Brand)]; brand != nil && wasSeen(row) {
			brand.add(row, campaigns[row.CampaignID])
		}
		return nil
	}); err != nil {
		return err
	}
	if err := l.Store.OtherTouches(ctx, func(t *ad.Touch) {
		for name, brand := range brands {
			if !t.At.Before(since) && (t.Brand == "" || strings.EqualFold(t.Brand, name)) {
				brand.addOther(t)
			}
		}
	}); err != nil {
		return err
	}
	for _, brand := range brands {
		if err := brand.share(ctx); err != nil {
			return err
		}
	}
	for id, cells := range campaigns {
		counts := make([]ad.Count, 0, len(cells))
		for _, count := range cells {
			counts = append(counts, *count)
		}
		if err := l.Store.SetCredits(ctx, id, counts); err != nil {
			return err
		}
	}
	return nil
}

// add takes a decision, and the cells of its campaign if that learns from credit.
func (b *brandCredit) add(row *ad.LogRow, cells map[creditCell]*ad.Count) {
	var count *ad.Count
	if key := (creditCell{row.Candidate, ad.Place{Segment: row.Place.Segment, Topic: row.Place.Topic}}); cells != nil {
		if cells[key] == nil {
			cells[key] = &ad.Count{Place: key.place, Candidate: key.candidate}
		}
		count = cells[key]
		count.Impressions, count.ShownAt = count.Impressions+1, row.ID.Time().Unix()
	}
	switch {
	case row.User.ID != "":
		if event := b.addDecision(row, "\x00"+row.CampaignID+"/"+strconv.Itoa(int(row.Candidate))); count != nil {
			b.cells[event] = count
		}
	case count != nil && row.Events[ad.Conversion]: // no other touch is known
		count.Credit++
	}
}

func (b *brandCredit) share(ctx context.Context) error {
	journeys, err := b.Build(attribution.Options{Window: creditWindow})
	if err != nil {
		return err
	}
	converted := journeys.Converted()
	if converted.Len() == 0 {
		return nil
	}
	var model attribution.Model = attribution.Rule{Kind: attribution.TimeDecay}
	if learnable, _ := journeys.Learnable(); learnable.Totals().Conversions >= fewestConversions && learnable.HasBothOutcomes() {
		if model, err = attribution.FitAdditive(ctx, learnable); err != nil {
			return err
		}
	}
	credits := attribution.Credits(model, converted)
	for _, j := range converted.All() {
		for i, t := range j.Touches {
			if count := b.cells[t.Event]; count != nil {
				count.Credit += credits[i]
			}
		}
		credits = credits[len(j.Touches):]
	}
	return nil
}
