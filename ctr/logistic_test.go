package ctr

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/stats"
)

func randomExamples(rng *rand.Rand, rows, size, each int, level, maxWeight float64) []Example {
	truth := make([]float64, size)
	for j := range truth {
		truth[j] = rng.NormFloat64()
	}
	examples := make([]Example, rows)
	for i := range examples {
		e := Example{Weight: math.Pow(maxWeight, rng.Float64()), Offset: 0.3 * rng.NormFloat64()}
		logit := level + e.Offset + 0.3*rng.NormFloat64()
		for range each {
			f := Feature{uint32(math.Pow(float64(size), rng.Float64())), float32((0.5 + rng.NormFloat64()) / math.Sqrt(float64(each)))}
			e.Features = append(e.Features, f)
			logit += truth[f.Index] * float64(f.Value)
		}
		e.Label = min(1, math.Floor(e.Weight*Sigmoid(logit)+rng.Float64())/e.Weight)
		examples[i] = e
	}
	return examples
}

// slowFit minimises along one coordinate at a time, by bisection. The last weight is the bias.
func slowFit(examples []Example, o Options) []float64 {
	columns := make([][]float64, o.Size+1)
	for j := range columns {
		columns[j] = make([]float64, len(examples))
	}
	logits := make([]float64, len(examples))
	for i, e := range examples {
		for _, f := range e.Features {
			columns[f.Index][i] += float64(f.Value)
		}
		columns[o.Size][i], logits[i] = 1, e.Offset
	}
	w := make([]float64, o.Size+1)
	if o.NoBias {
		columns = columns[:o.Size]
	}
	for moved := 1.0; moved > 1e-7; {
		moved = 0
		for j, x := range columns {
			low, high := -4.0, 4.0
			for high-low > 1e-9 {
				d, slope := (low+high)/2, 0.0
				if j < o.Size {
					slope = o.L2 * (w[j] + d)
				}
				for i, e := range examples {
					slope += e.Weight * x[i] * (1/(1+math.Exp(-logits[i]-d*x[i])) - e.Label)
				}
				if slope > 0 {
					high = d
				} else {
					low = d
				}
			}
			w[j] += low
			for i := range logits {
				logits[i] += low * x[i]
			}
			moved = max(moved, math.Abs(low))
		}
	}
	return w
}

func TestFitReachesTheOptimum(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 1))
		level, maxWeight := 0.0, 1.0
		if seed%2 == 1 {
			level, maxWeight = -7, 1e7
		}
		examples := randomExamples(rng, 80, 10, 3, level, maxWeight)
		options := Options{Size: 10, L2: math.Pow(10, 2*rng.Float64()-1), NoBias: seed%3 == 0}
		m, err := Fit(examples, options)
		if err != nil {
			t.Fatal(err)
		}
		for j, want := range slowFit(examples, options) {
			got := m.Bias
			if j < options.Size {
				got = float64(m.Weights[j])
			}
			if math.Abs(got-want) > 5e-3 {
				t.Errorf("seed %d: weight %d is %v, want %v", seed, j, got, want)
			}
		}
		if again, _ := Fit(examples, options); !reflect.DeepEqual(m, again) {
			t.Errorf("seed %d: two fits differ", seed)
		}
	}
}

func TestBiasAloneIsTheWeightedRate(t *testing.T) {
	for _, offset := range []float64{0, -30, 30} {
		m, err := Fit([]Example{{Label: 0.001, Weight: 1e9, Offset: offset}, {Label: 1, Weight: 1e3, Offset: offset}, {Label: 1}}, Options{L2: 1})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := Sigmoid(m.Bias+offset), (1e6+1e3)/(1e9+1e3); math.Abs(got/want-1) > 1e-5 {
			t.Errorf("offset %v: rate is %v, want %v", offset, got, want)
		}
	}
}

func TestOneClassGivesAFiniteModel(t *testing.T) {
	x := []Feature{{0, 1}}
	m, err := Fit([]Example{{Features: x, Weight: 5}}, Options{Size: 1, L2: 1})
	if err != nil || !stats.Finite(m.Logit(x)) || m.Predict(x) > 1e-6 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestFitRefusesBadInput(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for want, bad := range map[string]Example{
		"example 1: weight is -1":     {Weight: -1},
		"example 1: weight is NaN":    {Weight: nan},
		"example 1: weight is +Inf":   {Weight: inf},
		"example 1: label is 2":       {Label: 2},
		"example 1: label is NaN":     {Label: nan},
		"example 1: offset is +Inf":   {Offset: inf},
		"example 1: feature 0 is NaN": {Features: []Feature{{0, float32(nan)}}},
		"feature 4 is outside":        {Features: []Feature{{4, 1}}},
		"no example has a weight":     {},
		"too large":                   {Weight: 1e308, Features: []Feature{{0, 1e30}}},
	} {
		if _, err := Fit([]Example{{}, bad}, Options{Size: 4, L2: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, bad := range []Options{{}, {L2: nan}, {L2: 1, Size: -1}, {L2: 1, Tolerance: nan}} {
		if _, err := Fit([]Example{{Weight: 1}}, bad); err == nil {
			t.Errorf("accepted %+v", bad)
		}
	}
}

func BenchmarkFit(b *testing.B) {
	for name, examples := range map[string][]Example{
		"text":       randomExamples(rand.New(rand.NewPCG(1, 1)), 40_000, 1<<18, 200, 0, 1),
		"aggregated": randomExamples(rand.New(rand.NewPCG(1, 1)), 300_000, 1<<18, 10, -7, 1e6),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := Fit(examples, Options{Size: 1 << 18, L2: 0.5}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
