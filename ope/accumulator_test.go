package ope

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*math.Abs(want) }

func sumUp(t rapid.TB, options Options, rows []Row) *Accumulator {
	a := &Accumulator{Options: options}
	for _, row := range rows {
		if err := a.Add(row); err != nil {
			t.Fatal(err)
		}
	}
	return a
}

// times is some equal rows, of which the first few are clicked.
func times(count, clicks int, row Row) []Row {
	rows := make([]Row, count)
	for i := range rows {
		if rows[i] = row; i < clicks {
			rows[i].Reward = 1
		}
	}
	return rows
}

// valueRows have rewards of both signs, weights from 0 to 20 and a poor model.
func valueRows(n int) []Row {
	rng, rows := rand.New(rand.NewPCG(1, 1)), make([]Row, n)
	for i := range rows {
		p, target := 0.95, rng.Float64()
		if rng.Float64() < 0.05 {
			p = 0.05
		}
		reward := rng.ExpFloat64() - 0.3
		rows[i] = Row{Reward: reward * float64(i%2), Propensity: p, TargetPropensity: target, Predicted: true, PredictedReward: rng.Float64(), TargetPredictedReward: rng.Float64()}
	}
	return rows
}

func TestValuesFollowTheirFormulas(t *testing.T) {
	const lambda = 3
	for _, predicted := range []bool{true, false} {
		rows := valueRows(2000)
		mean := func(term func(w, r, q, v float64) float64) (sum float64) {
			for _, row := range rows {
				sum += term(row.TargetPropensity/row.Propensity, row.Reward, row.PredictedReward, row.TargetPredictedReward)
			}
			return sum / float64(len(rows))
		}
		meanWeight, meanReward := mean(func(w, _, _, _ float64) float64 { return w }), mean(func(_, r, _, _ float64) float64 { return r })
		for i := 0; i < len(rows) && !predicted; i++ {
			rows[i].Predicted, rows[i].PredictedReward, rows[i].TargetPredictedReward = false, meanReward, meanReward
		}
		result := sumUp(t, Options{Lambda: lambda}, rows).Result()
		for name, term := range map[Estimator]func(w, r, q, v float64) float64{
			IPS:        func(w, r, _, _ float64) float64 { return w * r },
			SNIPS:      func(w, r, _, _ float64) float64 { return w * r / meanWeight },
			ClippedIPS: func(w, r, _, _ float64) float64 { return min(w, lambda) * r },
			DM:         func(_, _, _, v float64) float64 { return v },
			DR:         func(w, r, q, v float64) float64 { return v + w*(r-q) },
			SNDR:       func(w, r, q, v float64) float64 { return v + w*(r-q)/meanWeight },
			ShrunkDR:   func(w, r, q, v float64) float64 { return v + lambda*w/(w*w+lambda)*(r-q) },
			SwitchDR: func(w, r, q, v float64) float64 {
				if w > lambda {
					return v
				}
				return v + w*(r-q)
			},
		} {
			if got, want := result.Estimates[name].Value, mean(term); !near(got, want, 1e-11) {
				t.Errorf("%s with predictions %v is %v, want %v", name, predicted, got, want)
			}
		}
		if want := result.Estimates[result.Headline].Value - meanReward; !near(result.Lift.Value, want, 1e-9) {
			t.Errorf("the lift is %v, want %v", result.Lift.Value, want)
		}
	}
}

func TestMomentsGiveTheSpreadOfAnyCombination(t *testing.T) {
	var m moments
	var values []float64
	factors := vector{-1, 2, -3, 0.5, 1.5}
	for _, row := range valueRows(500) {
		m.add(row.Weight(), row.Reward, row.PredictedReward, row.TargetPredictedReward, 1)
		values = append(values, factors.dot(termsOf(row.Weight(), row.Reward, row.PredictedReward, row.TargetPredictedReward)))
	}
	var squares, cubes float64
	mean := meanOf(values)
	for _, x := range values {
		x -= mean
		squares, cubes = squares+x*x, cubes+x*x*x
	}
	if s := m.spreadOf(factors, 500); !near(s.mean, mean, 1e-10) || !near(s.squares, squares, 1e-10) || !near(s.cubes, cubes, 1e-10) {
		t.Errorf("got %+v, want mean %v, squares %v and cubes %v", s, mean, squares, cubes)
	}
}

func TestEqualWeightsGiveTheExactPoissonInterval(t *testing.T) {
	const rows = 100_000
	tail := distuv.UnitNormal.Survival(z975)
	for _, clicks := range []float64{0, 1, 3, 10, 200} {
		got := sumUp(t, Options{}, times(rows, int(clicks), Row{Propensity: 1, TargetPropensity: 1})).Result().Estimates[IPS]
		low, high := 0.0, distuv.Gamma{Alpha: clicks + 1, Beta: rows}.Quantile(1-tail)
		if clicks > 0 {
			low = distuv.Gamma{Alpha: clicks, Beta: rows}.Quantile(tail)
		}
		if slack := 0.01 * (high - low); math.Abs(got.Low-low) > slack || math.Abs(got.High-high) > slack {
			t.Errorf("%v clicks give %v to %v, want %v to %v", clicks, got.Low, got.High, low, high)
		}
	}
}

func TestMergedPartsEqualTheWhole(t *testing.T) {
	rows := valueRows(3000)
	rows[2999].Unsupported, rows[2998].Reward = 0.5, 100
	var merged Accumulator
	for _, part := range [][]Row{rows[:1], nil, rows[1:1200], rows[1200:]} {
		if err := merged.Merge(sumUp(t, Options{}, part)); err != nil {
			t.Fatal(err)
		}
	}
	got, want := merged.Result(), sumUp(t, Options{}, rows).Result()
	for name, e := range want.Estimates {
		if g := got.Estimates[name]; !near(g.Value, e.Value, 1e-10) || !near(g.Low, e.Low, 1e-10) || !near(g.High, e.High, 1e-10) {
			t.Errorf("%s is %+v, want %+v", name, g, e)
		}
	}
	if got.Explanation != want.Explanation || got.UnsupportedShare != want.UnsupportedShare || got.Weights[3].Rows != want.Weights[3].Rows {
		t.Errorf("got %+v, want %+v", got, want)
	}
	plain := times(1, 0, Row{Propensity: 1})
	if merged.Merge(sumUp(t, Options{Lambda: 2}, rows[:1])) == nil || merged.Merge(sumUp(t, Options{}, plain)) == nil || merged.Add(plain[0]) == nil {
		t.Error("rows of another kind were accepted")
	}
}

func TestVerdicts(t *testing.T) {
	taken, other := Row{Propensity: 0.5, TargetPropensity: 1}, Row{Propensity: 0.5}
	half := Row{Propensity: 0.5, TargetPropensity: 0.5}
	for name, c := range map[string]struct {
		parts       [][]Row
		want        Verdict
		unsupported float64
	}{
		"no rows":            {nil, TooEarly, 0},
		"few rows":           {[][]Row{times(9, 9, taken), times(9, 0, other)}, TooEarly, 0},
		"no clicks":          {[][]Row{times(500, 0, taken), times(500, 0, other)}, TooEarly, 0},
		"a small gain":       {[][]Row{times(5000, 60, taken), times(5000, 50, other)}, TooEarly, 0},
		"a gain":             {[][]Row{times(5000, 100, taken), times(5000, 50, other)}, Better, 0},
		"a loss":             {[][]Row{times(5000, 50, taken), times(5000, 100, other)}, Worse, 0},
		"the same policy":    {[][]Row{times(5000, 50, half)}, TooEarly, 0},
		"no matching rows":   {[][]Row{times(100, 5, other)}, Unreliable, 1},
		"three huge weights": {[][]Row{times(5000, 50, half), times(3, 3, Row{Propensity: 0.001, TargetPropensity: 1})}, Unreliable, 0},
		"a filtered log":     {[][]Row{times(5000, 50, taken)}, Unreliable, 0},
		"missing weight":     {[][]Row{times(3000, 30, taken), times(7000, 140, other)}, Unreliable, 0.4},
		"no exploration":     {[][]Row{times(990, 10, Row{Propensity: 1, TargetPropensity: 1}), times(10, 0, Row{Propensity: 1})}, TooEarly, 0.01},
		"a loss that the unsupported could undo": {
			[][]Row{times(4900, 50, taken), times(4900, 100, other), times(200, 0, Row{Propensity: 0.5, Unsupported: 1})}, Unreliable, 0.02,
		},
		"a gain even if the unsupported earn nothing": {
			[][]Row{times(4000, 400, taken), times(4000, 40, other), times(2000, 20, Row{Propensity: 0.5, Unsupported: 1})}, Better, 0.2,
		},
	} {
		var rows []Row
		for _, part := range c.parts {
			rows = append(rows, part...)
		}
		r := sumUp(t, Options{}, rows).Result()
		if r.Verdict != c.want || !near(r.UnsupportedShare, c.unsupported, 1e-9) || r.Estimates[r.Headline].High < c.unsupported*0.99 {
			t.Errorf("%s: got %s with %v unsupported and %+v: %s", name, r.Verdict, r.UnsupportedShare, r.Estimates[r.Headline], r.Explanation)
		}
	}
}

func TestHeadlineUsesOnlyAModelThatHelpsAndIsTrusted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		factor  float64
		doubted bool
		want    Estimator
	}{{1, false, SNDR}, {1, true, SNIPS}, {-1, false, SNIPS}} {
		rows := make([]Row, 5000)
		for i := range rows {
			mean := 10 * rng.NormFloat64()
			rows[i] = Row{Reward: mean + rng.NormFloat64(), Propensity: 0.5, TargetPropensity: float64(i % 2), Predicted: true, PredictedReward: c.factor * mean, TargetPredictedReward: c.factor * mean}
		}
		if got := sumUp(t, Options{DoubtPredictions: c.doubted}, rows).Result().Headline; got != c.want {
			t.Errorf("%+v: the headline is %s", c, got)
		}
	}
}

func TestAnyValidRowsGiveASoundResult(t *testing.T) {
	probability := rapid.OneOf(rapid.SampledFrom([]float64{MinPropensity, 1e-6, 0.5, 1}), rapid.Float64Range(MinPropensity, 1))
	reward := rapid.OneOf(rapid.SampledFrom([]float64{0, 1, 1e-310, 1e9 + 1, 1e9, MaxReward, -MaxReward}), rapid.Float64Range(-MaxReward, MaxReward))
	rapid.Check(t, func(t *rapid.T) {
		a := Accumulator{Options: Options{Lambda: rapid.Float64Range(0, math.MaxFloat64).Draw(t, "lambda")}}
		predicted := rapid.Bool().Draw(t, "predicted")
		for range rapid.IntRange(0, 6).Draw(t, "kinds") {
			row := Row{
				Reward: reward.Draw(t, "r"), Propensity: probability.Draw(t, "p"), TargetPropensity: rapid.OneOf(rapid.Float64Range(0, 1), probability).Draw(t, "target"),
				Predicted: predicted, PredictedReward: reward.Draw(t, "q"), TargetPredictedReward: reward.Draw(t, "v"),
			}
			if err := a.AddMany(row, rapid.Int64Range(0, 1e12).Draw(t, "count")); err != nil {
				t.Fatal(err)
			}
		}
		r := a.Result()
		if _, err := json.Marshal(r); err != nil {
			t.Fatalf("%v: %+v", err, r)
		}
		intervals := []Interval{r.Lift, r.Logging}
		for _, e := range r.Estimates {
			intervals = append(intervals, e.Interval)
		}
		for _, i := range intervals {
			if !(i.Low <= i.Value && i.Value <= i.High) {
				t.Fatalf("%+v does not hold its value", i)
			}
		}
		if headline := r.Estimates[r.Headline].Value; headline < r.RewardRange[0] || headline > r.RewardRange[1] || r.UnsupportedShare < 0 || r.UnsupportedShare > 1 {
			t.Fatalf("out of range: %+v", r)
		}
	})
}

func TestWeightBins(t *testing.T) {
	var rows []Row
	for _, w := range []float64{0, 0.01, 1, 1.5, 2, 1e12} {
		rows = append(rows, Row{Propensity: 1 / max(w, 1), TargetPropensity: min(w, 1)})
	}
	want := []Bin{{0, 0, 1, 0}, {0, 0.0625, 1, 0}, {0.5, 1, 1, 0}, {1, 2, 2, 0}, {1 << 25, 1e12, 1, 1}}
	for i, bin := range sumUp(t, Options{}, rows).Result().Weights {
		if bin.WeightShare = math.Round(bin.WeightShare); bin != want[i] {
			t.Errorf("bin %d is %+v, want %+v", i, bin, want[i])
		}
	}
}

func TestBadRowsAreRefused(t *testing.T) {
	for want, row := range map[string]Row{
		"propensity 0 is zero":                {},
		"propensity NaN is not a number":      {Propensity: math.NaN()},
		"logarithms":                          {Propensity: -0.7},
		"propensity 45 is above 1":            {Propensity: 45},
		"below the limit":                     {Propensity: 1e-300},
		"target_propensity -2 is negative":    {Propensity: 1, TargetPropensity: -2},
		"unsupported probability 2":           {Propensity: 1, Unsupported: 2},
		"reward +Inf":                         {Propensity: 1, Reward: math.Inf(1)},
		"target_predicted_reward NaN is not ": {Propensity: 1, Predicted: true, TargetPredictedReward: math.NaN()},
	} {
		var a Accumulator
		if err := a.Add(row); err == nil || !strings.Contains(err.Error(), want) || a != (Accumulator{}) {
			t.Errorf("got %v, want %q and no change", err, want)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	var a Accumulator
	rows := times(1024, 10, Row{Propensity: 0.9, TargetPropensity: 0.3, Predicted: true, PredictedReward: 0.01, TargetPredictedReward: 0.02})
	for i := 0; b.Loop(); i++ {
		if err := a.Add(rows[i%1024]); err != nil {
			b.Fatal(err)
		}
	}
}
