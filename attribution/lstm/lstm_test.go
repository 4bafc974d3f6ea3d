package lstm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/attribution"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everyOption is small enough to train in no time.
var everyOption = []Options{
	{Hidden: 5, Epochs: 1},
	{Hidden: 5, Epochs: 1, Credit: Attention},
	{Hidden: 5, Epochs: 1, VisitGap: 12 * time.Hour},
	{Hidden: 5, Epochs: 1, VisitGap: 12 * time.Hour, Credit: Attention},
}

// simulated returns n journeys of up to five touches, whose chance of converting the caller sets.
func simulated(n, channels int, seed uint64, schema *attribution.Schema, chance func(channels []int) float64) *attribution.Journeys {
	rng := rand.New(rand.NewPCG(seed, 9))
	var b attribution.Builder
	for customer := range int32(n) {
		path, outcome := make([]int, rng.IntN(6)), attribution.Outcome{Weight: 1, End: 6 * attribution.Day}
		for i := range path {
			path[i] = int(math.Pow(float64(channels+1), rng.Float64())) - 1 // the first are the commonest
			b.Touch(customer, b.Channel(fmt.Sprintf("c%04d", path[i])), int64(i)*attribution.Day+rng.Int64N(attribution.Day))
		}
		if rng.Float64() < chance(path) {
			outcome.Conversions = 1
		}
		b.Outcome(customer, outcome)
	}
	return must(b.Build(attribution.Options{Schema: schema}))
}

func onlyTheFirstWorks(channels []int) float64 {
	if slices.Contains(channels, 0) {
		return 0.6
	}
	return 0.05
}

func TestItFindsTheOneChannelAmongThousands(t *testing.T) {
	js := simulated(12_000, 5000, 1, nil, onlyTheFirstWorks)
	m := must(Fit(t.Context(), js, Options{Hidden: 16, Epochs: 4}))
	fresh := simulated(3000, 9000, 2, js.Schema, onlyTheFirstWorks) // with channels that the model has not seen
	helped := fresh.Where(func(j *attribution.Journey) bool {
		return slices.ContainsFunc(j.Touches, func(t attribution.Touch) bool { return t.Channel == 0 })
	})
	if share := must(attribution.Attribute(t.Context(), m, helped, 1)).Channel("c0000").Share.Share; len(js.Channels) < 3000 || share < 0.9 {
		t.Errorf("among %d channels, the one that works has %v of the credit of its journeys", len(js.Channels), share)
	}
}

func TestAttentionFavoursTheTouchThatWorks(t *testing.T) {
	js := simulated(6000, 4, 1, nil, onlyTheFirstWorks)
	pairs := js.Where(func(j *attribution.Journey) bool {
		return len(j.Touches) == 2 && j.Touches[0].Channel != 0 && j.Touches[1].Channel == 0
	})
	for _, gap := range []time.Duration{0, 24 * time.Hour} {
		credits := attribution.Credits(must(Fit(t.Context(), js, Options{Hidden: 16, Epochs: 5, Credit: Attention, VisitGap: gap})), pairs)
		second := 0.0
		for pair := range slices.Chunk(credits, 2) {
			second += pair[1] / float64(pairs.Len())
		}
		if second < 0.55 {
			t.Errorf("with visits of %v, the touch that works has %v of the credit", gap, second)
		}
	}
}

func TestTrainingStopsBeforeItLearnsNoise(t *testing.T) {
	noise := func([]int) float64 { return 0.3 }
	js := simulated(1500, 60, 1, nil, noise)
	m := must(Fit(t.Context(), js, Options{Hidden: 16, Epochs: 100}))
	fit, _ := attribution.Evaluate(m, simulated(5000, 60, 2, js.Schema, noise))
	if entropy := -0.3*math.Log(0.3) - 0.7*math.Log(0.7); m.Training.Epochs > 20 || fit.LogLoss > entropy+0.02 {
		t.Errorf("%+v gives a loss of %v; that of a constant is %v", m.Training, fit.LogLoss, entropy)
	}
}

func TestPathsCountByTheirWeights(t *testing.T) {
	rows := []struct{ weight, rate float64 }{{1e6, 0.02}, {2e5, 0.2}, {5e4, 0.5}}
	var b attribution.Builder
	for i, row := range append(rows, struct{ weight, rate float64 }{10, 1}) { // a few who take the first path again
		b.Touch(int32(i), b.Channel(fmt.Sprint(i%3)), 0)
		b.Outcome(int32(i), attribution.Outcome{Weight: row.weight, Conversions: row.weight * row.rate, End: attribution.NoTime})
	}
	js := must(b.Build(attribution.Options{Untimed: true}))
	got := must(Fit(t.Context(), js, Options{Hidden: 16, Epochs: 8})).Predict(js)
	for i, row := range rows {
		if math.Abs(got[i]/row.rate-1) > 0.05 {
			t.Errorf("path %d converts at %v, want %v", i, got[i], row.rate)
		}
	}
}

func TestTheSameSeedAndThreadsGiveTheSameModel(t *testing.T) {
	js := must(attribution.Simulate("long", 14_000, 1)).Journeys // enough for three threads
	some := js.Where(func(j *attribution.Journey) bool { return j.Customer < 200 })
	fit := func(seed uint64, threads int) *Model {
		return must(Fit(t.Context(), js, Options{Hidden: 8, Epochs: 1, Seed: seed, Threads: threads}))
	}
	m := fit(1, 3)
	if !slices.Equal(m.net.all, fit(1, 3).net.all) || slices.Equal(m.net.all, fit(2, 3).net.all) {
		t.Error("the model does not follow from the seed")
	}
	if !floats.EqualApprox(m.Predict(some), fit(1, 1).Predict(some), 1e-3) {
		t.Error("the threads change the model by more than rounding")
	}
	want := m.Score(some)
	m.Threads = 1
	later := some.Where(func(j *attribution.Journey) bool { return j.Customer >= 7 })
	if got := m.Score(later); !slices.Equal(got, want[len(want)-len(got):]) {
		t.Error("a journey's scores depend on the threads or on the other journeys")
	}
}

func TestScoresAreFiniteOnOddJourneys(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for round := range 60 {
		var b attribution.Builder
		span := []int64{1, 1000, 20_000 * attribution.Day}[rng.IntN(3)]
		for customer := range int32(2 + rng.IntN(12)) {
			for range []int{0, 1, 2, 40}[rng.IntN(4)] {
				b.Touch(customer, b.Channel(fmt.Sprint(rng.IntN(3))), rng.Int64N(span))
			}
			weight := []float64{1e-6, 1, 1, 3}[rng.IntN(4)]
			if round%15 == 0 {
				weight *= 1e15
			}
			b.Outcome(customer, attribution.Outcome{Weight: weight, Conversions: weight * float64(customer%2), End: span})
		}
		js := must(b.Build(attribution.Options{}))
		m := must(Fit(t.Context(), js, everyOption[round%len(everyOption)]))
		if sum := floats.Sum(m.Score(js)) + floats.Sum(m.Predict(js)); math.IsNaN(sum) || math.IsInf(sum, 0) || m.Training.KeptEpoch != 1 {
			t.Fatalf("round %d: the scores and predictions add up to %v after %+v", round, sum, m.Training)
		}
	}
}

func TestAnEndedContextStopsTheWork(t *testing.T) {
	js := simulated(2000, 4, 1, nil, onlyTheFirstWorks)
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	stop := func(float64) { calls++; cancel() }
	if _, err := Fit(ctx, js, Options{Progress: stop}); !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("Fit gave %v after %d batches", err, calls)
	}
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	if _, err := must(Fit(ctx, js, everyOption[0])).ScoreContext(ctx, js, stop); !errors.Is(err, context.Canceled) || calls != 2 {
		t.Errorf("ScoreContext gave %v after %d chunks", err, calls-1)
	}
}

func TestFitRefuses(t *testing.T) {
	js := simulated(100, 4, 1, nil, onlyTheFirstWorks)
	for _, o := range []Options{{Hidden: -1}, {Hidden: MaxHidden + 1}, {Epochs: -1}, {VisitGap: -1}, {Credit: 2}} {
		if _, err := Fit(t.Context(), js, o); err == nil {
			t.Errorf("%+v was accepted", o)
		}
	}
	if _, err := Fit(t.Context(), js.Converted(), Options{}); !errors.Is(err, attribution.ErrOneOutcome) {
		t.Errorf("converters alone gave %v", err)
	}
}
