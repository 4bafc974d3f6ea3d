package bandit

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

var specs = []string{"uniform", "epsilon-greedy:0.1", "epsilon-greedy:1", "softmax:0.05", "ucb1", "thompson", "thompson:0.4", "thompson:3"}

func mustParse(t testing.TB, spec string) Rule {
	t.Helper()
	rule, err := Parse(spec)
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

func probabilities(rule formula, arms []Arm, o Options) []float64 {
	dst := slices.Repeat([]float64{math.NaN()}, len(arms))
	rule.Probabilities(dst, arms, o)
	return dst
}

func isDistribution(p []float64) bool {
	sum := 0.0
	for _, x := range p {
		if !(x >= 0) {
			return false
		}
		sum += x
	}
	return math.Abs(sum-1) < 1e-9
}

func forEachRule(t *testing.T, test func(*testing.T, Rule)) {
	for _, spec := range specs {
		t.Run(spec, func(t *testing.T) { test(t, mustParse(t, spec)) })
	}
}

func TestOrderOfArmsDoesNotMatter(t *testing.T) {
	forEachRule(t, func(t *testing.T, rule Rule) {
		rng := rand.New(rand.NewPCG(1, 1))
		for range 300 {
			arms, scale := campaign(rng, 1+rng.IntN(12))
			for range rng.IntN(8) {
				arms = append(arms, arms[rng.IntN(len(arms))])
			}
			if rng.IntN(3) == 0 {
				arms[0].Pulls = 0
			}
			o := Options{Scale: scale * float64(rng.IntN(3)), TopK: rng.IntN(8), Floor: 0.02}
			before := probabilities(rule, arms, o)
			if !isDistribution(before) {
				t.Fatalf("%v gives %v", arms, before)
			}
			rng.Shuffle(len(arms), func(i, j int) {
				arms[i], arms[j], before[i], before[j] = arms[j], arms[i], before[j], before[i]
			})
			if after := probabilities(rule, arms, o); !(gap(before, after) < 1e-12) {
				t.Fatalf("%v gives %v, and %v in another order", arms, after, before)
			}
		}
	})
}

func TestEqualArmsShareEvenly(t *testing.T) {
	forEachRule(t, func(t *testing.T, rule Rule) {
		rule.Probabilities(nil, nil, Options{Scale: 1, TopK: 5, Floor: 0.02})
		for _, n := range []int{1, 2, 20, 500} {
			arms := slices.Repeat([]Arm{{Alpha: 8, Beta: 900, Bonus: 0.3, Pulls: 10}}, n)
			got := probabilities(rule, arms, Options{Scale: 100, TopK: 5, Floor: 0.02})
			if !(gap(got, slices.Repeat([]float64{1 / float64(n)}, n)) < 1e-15) {
				t.Errorf("%d arms: %v", n, got)
			}
		}
	})
}

func TestAnyNumbersGiveADistribution(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 10), rapid.SampledFrom(
		[]float64{0, 1, 5e-324, 1e-300, 1e-9, 1e-3, 1e9, 1e17, 1e300, math.Inf(1), math.Inf(-1), math.NaN()}))
	arm := rapid.Custom(func(t *rapid.T) Arm {
		return Arm{number.Draw(t, "alpha"), number.Draw(t, "beta"), number.Draw(t, "bonus") * float64(rapid.IntRange(0, 1).Draw(t, "on")), number.Draw(t, "pulls")}
	})
	forEachRule(t, func(t *testing.T, rule Rule) {
		rapid.Check(t, func(t *rapid.T) {
			arms := rapid.SliceOfN(arm, 1, 6).Draw(t, "arms")
			o := Options{number.Draw(t, "scale"), rapid.IntRange(-1, 8).Draw(t, "k"), number.Draw(t, "floor")}
			if got := probabilities(rule, arms, o); !isDistribution(got) {
				t.Fatalf("%+v with %+v gives %v", arms, o, got)
			}
		})
	})
}

func TestDrawsMatchProbabilities(t *testing.T) {
	forEachRule(t, func(t *testing.T, rule Rule) {
		const draws = 100_000
		rng := rand.New(rand.NewPCG(2, 2))
		arms, scale := campaign(rng, 8)
		want := probabilities(rule, arms, Options{Scale: scale, TopK: 5, Floor: 0.02})
		counts := make([]float64, len(arms))
		for range draws {
			counts[Draw(want, rng.Float64())]++
		}
		for i, p := range want {
			if math.Abs(counts[i]-draws*p) > 4.5*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("arm %d of probability %v was drawn %v times", i, p, counts[i])
			}
		}
	})
}

func TestRulesAreSafeForConcurrentUse(t *testing.T) {
	forEachRule(t, func(t *testing.T, rule Rule) {
		var group sync.WaitGroup
		for n := range 4 {
			arms, scale := campaign(rand.New(rand.NewPCG(3, 3)), 3+n)
			want := probabilities(rule, arms, Options{Scale: scale})
			group.Go(func() {
				for range 100 {
					if got := probabilities(rule, arms, Options{Scale: scale}); !slices.Equal(got, want) {
						t.Errorf("got %v, want %v", got, want)
					}
				}
			})
		}
		group.Wait()
	})
}

func TestDrawSkipsImpossibleArms(t *testing.T) {
	p := []float64{0, 0.25, 0, 0.75 - 1e-12, 0}
	for u, want := range map[float64]int{0: 1, 0.2499: 1, 0.25: 3, math.Nextafter(1, 0): 3} {
		if got := Draw(p, u); got != want {
			t.Errorf("u = %v drew %d, want %d", u, got, want)
		}
	}
	if got := Draw([]float64{0, 0}, 0.5); got != -1 {
		t.Errorf("drew %d from nothing", got)
	}
}

func TestWorkedCases(t *testing.T) {
	scores := func(bonuses ...float64) (arms []Arm) {
		for _, b := range bonuses {
			arms = append(arms, Arm{Alpha: 1, Beta: 1, Bonus: b})
		}
		return arms
	}
	for _, c := range []struct {
		spec string
		arms []Arm
		o    Options
		want []float64
	}{
		{"epsilon-greedy", scores(1, 5, 2, 3, 4), Options{TopK: 5}, []float64{.02, .92, .02, .02, .02}},
		{"epsilon-greedy", scores(1, 2), Options{TopK: 5}, []float64{.05, .95}},
		{"epsilon-greedy", scores(1, 2, 3, 4), Options{TopK: 2}, []float64{0, 0, .05, .95}},
		{"epsilon-greedy", scores(2, 2, 3, 1), Options{TopK: 2}, []float64{.025, .025, .95, 0}},
		{"epsilon-greedy", scores(3, 3*(1+1e-14), 1, 0), Options{}, []float64{.475, .475, .025, .025}},
		{"epsilon-greedy", scores(3, 3*(1+1e-9)), Options{}, []float64{.05, .95}},
		{"epsilon-greedy", []Arm{{2, 98, 0, 0}, {1, 99, 0.5, 0}}, Options{Scale: 100}, []float64{.95, .05}},
		{"epsilon-greedy", []Arm{{2, 98, 0, 0}, {1, 99, 0.5, 0}}, Options{Scale: 10}, []float64{.05, .95}},
		{"softmax:2", scores(1e4, 1e4+2*math.Log(3)), Options{}, []float64{.25, .75}},
		{"ucb1", []Arm{{9, 1, 5, 10}, {1, 1, 0, 0}, {1, 9, 0, 0}}, Options{Scale: 1}, []float64{0, .5, .5}},
		// √(2 ln 110 / 10) − √(2 ln 110 / 100) is 0.663.
		{"ucb1", []Arm{{85, 15, 0, 100}, {2, 8, 0, 10}}, Options{Scale: 50}, []float64{0, 1}},
		{"ucb1", []Arm{{87, 13, 0, 100}, {2, 8, 0, 10}}, Options{Scale: 50}, []float64{1, 0}},
		{"thompson", scores(0, 2, 2, 1), Options{Floor: 0.02}, []float64{.005, .495, .495, .005}},
		{"thompson", scores(0, 2), Options{Scale: 1, Floor: 0.02}, []float64{.01, .99}},
	} {
		if got := probabilities(mustParse(t, c.spec), c.arms, c.o); !(gap(got, c.want) < 1e-12) {
			t.Errorf("%s on %v with %+v gives %v, want %v", c.spec, c.arms, c.o, got, c.want)
		}
	}
	if got := probabilities(epsilonGreedy{0.1}, scores(5, 4, 3, 2, 1), Options{}); got[0] != 0.92 || got[1] != 0.02 {
		t.Errorf("the logged propensities would read %v", got)
	}
}

func TestParse(t *testing.T) {
	for spec, want := range map[string]string{
		"Uniform": "uniform", " UCB1 ": "ucb1", "softmax": "softmax:0.05", "thompson:1.0": "thompson",
		"Epsilon-Greedy": "epsilon-greedy:0.1", "epsilon_greedy: .20": "epsilon-greedy:0.2", "THOMPSON:0.40": "thompson:0.4",
	} {
		if got := mustParse(t, spec).String(); got != want {
			t.Errorf("%q reads as %q, want %q", spec, got, want)
		}
	}
	for spec, want := range map[string]string{
		"": "use uniform", "tomson": "use uniform", "ucb1:2": "no parameter", "uniform:": "no parameter",
		"epsilon-greedy:10": "from 0 to 1", "epsilon-greedy:nan": "from 0 to 1", "epsilon-greedy:0,1": "from 0 to 1",
		"softmax:0": "above 0", "softmax:inf": "above 0", "thompson:-1": "above 0", "thompson:": "above 0",
	} {
		if _, err := Parse(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", spec, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, spec := range append(specs, "thompson:1e-320", "thompson:1e300", "softmax:5e-324", "epsilon-greedy:-0") {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		rule, err := Parse(spec)
		if err != nil {
			return
		}
		if again := mustParse(t, rule.String()); again != rule {
			t.Fatalf("%q reads back as %q", rule, again)
		}
		if got := probabilities(rule, []Arm{{1, 1, 0, 1}, {30, 70, 0.1, 9}, {30, 70, 0.1, 9}}, Options{Scale: 1}); !isDistribution(got) {
			t.Fatalf("%q gives %v", rule, got)
		}
	})
}
