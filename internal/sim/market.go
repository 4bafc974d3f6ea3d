package sim

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/engine"
)

// A Market is one campaign on the real engine, with readers whose click rates are known.
type Market struct {
	Campaign *ad.Campaign
	Now      time.Time

	rates  []float64
	store  NewsStore
	engine *engine.Engine
	rng    *rand.Rand
}

// marketAnchors are alike in pairs, except the first, so that novelty favours that one.
var marketAnchors = []string{
	"A quiet week by the sea", "Light shoes for long runs", "Light shoes for long trail runs", "Fresh coffee every morning",
	"Fresh coffee every single morning", "Warm socks for cold days", "Warm socks for cold winter days",
}

// NewMarket stores a campaign with an anchor for each of up to seven rates. The store must be empty.
func NewMarket(ctx context.Context, store NewsStore, settings ad.Campaign, rates []float64, seed uint64) (m *Market, err error) {
	settings.ID, settings.Brand, settings.Destination, settings.Generate = "market", "Brand", "https://example.com/", new(0)
	for _, text := range marketAnchors[:len(rates)] {
		settings.Anchors = append(settings.Anchors, ad.Anchor{Text: text})
	}
	m = &Market{Campaign: &settings, Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), rates: rates, store: store, rng: rand.New(rand.NewPCG(seed, 1))}
	m.engine, err = engine.New(ctx, store, engine.Options{Now: func() time.Time { return m.Now }, Random: rand.New(rand.NewPCG(seed, 2)).Uint64})
	return m, err
}

// Serve stores the campaign as it now is, and shows so many ads. It returns the expected click rate of the ranked ones.
// An hour then passes, which closes their reward window.
func (m *Market) Serve(ctx context.Context, views int) (rate float64, err error) {
	if err := cmp.Or(decide.Check(m.Campaign), m.store.PutCampaign(ctx, m.Campaign, m.Now), m.engine.Sync(ctx)); err != nil {
		return 0, err
	}
	ranked := 0.0
	for requests := range slices.Chunk(slices.Repeat([]engine.Request{{Campaign: m.Campaign.ID}}, views), decide.RefreshEvents) {
		m.Now = m.Now.Add(time.Second)
		answers, err := m.engine.DecideAll(ctx, requests)
		events := make([]ad.Event, len(answers))
		for i, answer := range answers {
			own := m.rates[answer.Candidate-1]
			if events[i].RequestID = answer.ID; m.rng.Float64() < own {
				events[i].Type = ad.Click
			}
			if answer.Reason == ad.Ranked {
				rate, ranked = rate+own, ranked+1
			}
		}
		_, recordErr := m.engine.Record(events)
		if m.engine.Refresh(); err != nil || recordErr != nil {
			return 0, errors.Join(err, recordErr)
		}
	}
	m.Now = m.Now.Add(time.Hour)
	return rate / ranked, nil
}
