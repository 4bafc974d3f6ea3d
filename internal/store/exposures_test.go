package store

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// Every decision but the first is clicked, so a page ends between an impression and its click.
func TestExposuresHaveEachShownDecisionOnce(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(3, 4))
	var b ad.Batch
	var want []ad.RequestID
	for n := range pageRows/2 + 100 {
		id, event := ad.NewRequestID(noon.Add(time.Duration(n)*time.Millisecond), rng.Uint64()), ad.Click
		if n == 0 {
			event = ad.Impression
		}
		b.Decisions = append(b.Decisions, ad.Decision{ID: id, CampaignID: "shoes", Candidate: 1, Reason: ad.Ranked})
		b.Events, want = append(b.Events, ad.Event{RequestID: id, Type: event, At: noon}), append(want, id)
	}
	f.commit(b)
	all, err := f.Exposures(t.Context(), noon.Add(time.Hour), len(want))
	f.must(err)
	if !slices.EqualFunc(all, want, func(e ad.Exposure, id ad.RequestID) bool {
		return e.ID == id && e.Clicked == (id != want[0]) && e.Weight == 1
	}) {
		t.Errorf("%d exposures are not the %d decisions", len(all), len(want))
	}
	some, err := f.Exposures(t.Context(), noon.Add(time.Hour), 1000)
	f.must(err)
	if last := some[len(some)-1]; some[0].Clicked || !some[1].Clicked || math.Abs(float64(len(some))*last.Weight/float64(len(want))-1) > 0.1 {
		t.Errorf("a sample of %d, each of weight %g, stands for %d", len(some), last.Weight, len(want))
	}
}
