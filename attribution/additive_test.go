package attribution

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

func additiveResult(t *testing.T, js *Journeys) *Result {
	return must(Attribute(t.Context(), must(FitAdditive(t.Context(), js)), js, 1))
}

func TestAdditiveGradient(t *testing.T) {
	for _, js := range []*Journeys{must(Simulate("long", 200, 1)).Journeys, fromPaths(t, pathRow{"a b a", 5, 2}, pathRow{"b", 1, 9})} {
		f, rng := newAdditiveFit(js), rand.New(rand.NewPCG(4, 4))
		for i := range f.Parameters {
			f.Parameters[i] += 0.7 * rng.NormFloat64()
		}
		got := make([]float64, len(f.Parameters))
		want := fd.Gradient(nil, func(x []float64) float64 { return f.loss(x, got) }, f.Parameters, &fd.Settings{Formula: fd.Central})
		if f.loss(f.Parameters, got); !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	}
}

func TestAdditiveSeesThroughRetargeting(t *testing.T) {
	s := must(Simulate("long", 60_000, 5))
	r := additiveResult(t, s.Journeys)
	last := must(Attribute(t.Context(), Rule{Kind: Last}, s.Journeys, 1))
	if e := s.Errors(r); e.Journey > 0.06 || e.Share > 0.015 || r.Doubts != nil {
		t.Errorf("errors %+v, doubts %v", e, r.Doubts)
	}
	if ours, theirs := r.Channel("retargeting").Share.Share, last.Channel("retargeting").Share.Share; ours > 0.08 || theirs < 0.3 {
		t.Errorf("retargeting gets %v, and %v by last touch", ours, theirs)
	}
}

func TestIntervalsHoldTheTruth(t *testing.T) {
	held, all := 0, 0
	for seed := range uint64(12) {
		s := must(Simulate("long", 10_000, seed))
		r := additiveResult(t, s.Journeys)
		if part, truth := r.Incremental, s.caused/r.Conversions; !part.Extrapolated || part.Low > truth || part.High < truth || r.Pair != nil {
			t.Errorf("the incremental part is truly %v, not %+v; the pair is %q", truth, part, r.Pair)
		}
		for _, truth := range s.TrueResult().Channels {
			c := r.Channel(truth.Channel)
			if all++; c.Low <= truth.Share.Share && truth.Share.Share <= c.High && c.High-c.Low < 0.3 {
				held++
			}
		}
	}
	if held < all*92/100 {
		t.Errorf("%d of %d intervals hold the truth", held, all)
	}
}

func TestWhereEffectsDoNotAddUp(t *testing.T) {
	s := must(Simulate("sequence", 20_000, 1))
	r := additiveResult(t, s.Journeys)
	if !slices.Equal(r.Pair, []string{"social", "email"}) {
		t.Errorf("the pair is %q", r.Pair)
	}
	// The model's own figure is far off, but a tenth of the journeys had no ads.
	if part, truth := r.Incremental, s.caused/r.Conversions; part.Extrapolated || part.Low > truth || part.High < truth || part.High-part.Low > 0.2 {
		t.Errorf("the incremental part is truly %v, not %+v", truth, part)
	}
}

func TestWhatTheDataCannotShowGetsARange(t *testing.T) {
	conventions := func(r *Result) (names []string) {
		for _, d := range r.Doubts {
			names = append(names, d.Convention)
		}
		return names
	}
	s := must(Simulate("two-touch", 30_000, 1))
	r := additiveResult(t, s.Journeys)
	if !slices.Equal(conventions(r), []string{"anchored"}) || s.Errors(r).Journey > 0.05 {
		t.Fatalf("two-touch: %v, %+v", r.Doubts, s.Errors(r))
	}
	// Moving log odds from the baseline into every first or last touch changes the truth, and not the journeys.
	for position := range 2 {
		shifted := &Simulation{Journeys: s.Journeys, Truth: slices.Clone(s.Truth)}
		for i := position; i < len(shifted.Truth); i += 2 {
			shifted.Truth[i] += 3
		}
		normalise(shifted.Truth, s.Converted())
		for _, truth := range shifted.TrueResult().Channels {
			if fits := r.Channel(truth.Channel).Range; truth.Share.Share < fits[0] || truth.Share.Share > fits[1] {
				t.Errorf("%s truly has %v, outside %v", truth.Channel, truth.Share.Share, fits)
			}
		}
	}

	rows := []pathRow{{"a", 100, 900}, {"x y", 300, 700}, {"a x y", 500, 500}, {"a a", 150, 850}}
	if r = additiveResult(t, fromPaths(t, rows...)); !slices.Equal(conventions(r), []string{"smooth decay", "like the others"}) {
		t.Errorf("paths: %v", r.Doubts)
	}
	r = additiveResult(t, fromPaths(t, append(rows, pathRow{"", 50, 950})...))
	if x, y := r.Channel("x"), r.Channel("y"); !slices.Equal(conventions(r), []string{"like the others"}) || x.Range[0] != 0 || x.Range[1] < x.Share.Share+y.Share.Share {
		t.Errorf("twins: %v, %v", r.Doubts, x.Range)
	}
	r = additiveResult(t, fromPaths(t, pathRow{"site", 50, 950}, pathRow{"a site", 200, 800}, pathRow{"a a site", 300, 700}))
	if fits := r.Channel("site").Range; fits[0] > 0.1 || fits[1] < 0.99 {
		t.Errorf("a channel of every journey: %v, %v", r.Doubts, fits)
	}
}

func TestTheIncrementalPartIsTheLiftOverNoAds(t *testing.T) {
	rows := []pathRow{{"a", 4000, 16_000}, {"", 1000, 19_000}}
	if got := additiveResult(t, fromPaths(t, rows...)).Incremental; math.Abs(got.Conversions-3000) > 10 || got.Low > 0.6 || got.High < 0.6 || got.High-got.Low > 0.05 {
		t.Errorf("got %+v, want 3000 of 5000", got)
	}
}

func TestConvertersWithoutTouchesTeachNothing(t *testing.T) {
	rows := []pathRow{{"a", 100, 900}, {"b", 20, 980}, {"a b", 130, 870}}
	want, got := additiveResult(t, fromPaths(t, rows...)), additiveResult(t, fromPaths(t, append(rows, pathRow{"", 400, 0})...))
	if got.Channel("a").Conversions != want.Channel("a").Conversions || got.Channel(NoTouch).Conversions != 400 {
		t.Errorf("got %+v, want %+v", got.Channels, want.Channels)
	}
}

func TestFitsRefuseAndStop(t *testing.T) {
	if _, err := FitAdditive(t.Context(), fromPaths(t, pathRow{"a", 3, 0})); !errors.Is(err, ErrOneOutcome) {
		t.Errorf("only converters: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FitAdditive(ctx, fromPaths(t, pathRow{"a", 3, 5})); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}
