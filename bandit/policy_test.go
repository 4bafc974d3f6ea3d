package bandit

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// policySpecs holds every policy with its usual parameter, and some with another.
func policySpecs(t testing.TB) (specs []Spec) {
	for _, f := range families {
		specs = append(specs, mustSpec(t, f.name))
	}
	for _, text := range []string{"epsilon-greedy:0", "softmax:0.0005", "thompson:0.4", "ucb2:1", "exp3:0.6", "hedge:3", "gaussian-thompson:0.4", "discounted-thompson:0.9"} {
		specs = append(specs, mustSpec(t, text))
	}
	return specs
}

func mustSpec(t testing.TB, text string) Spec {
	t.Helper()
	spec, err := ParseSpec(text)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func mustNew(t rapid.TB, text string, arms int) *Learner {
	t.Helper()
	l, err := New(text, arms)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func forEachPolicy(t *testing.T, test func(*testing.T, Spec)) {
	for _, spec := range policySpecs(t) {
		t.Run(spec.String(), func(t *testing.T) { test(t, spec) })
	}
}

func chances(l *Learner) []float64 {
	dst := slices.Repeat([]float64{math.NaN()}, l.Arms())
	l.Probabilities(dst)
	return dst
}

func isThompson(spec Spec) bool { return strings.Contains(spec.String(), "thompson") }

// click pays at rates of which many are equal, so that ties are common.
func click(arm int, rng *rand.Rand) float64 {
	return float64(bit(rng.Float64() < []float64{0.3, 0.5, 0.3, 0, 0.45}[arm%5]))
}

// A ledger compares draws with the probabilities at the time of each: by arm, and by size of probability.
type ledger map[[2]int]*struct{ surplus, variance float64 }

func (l ledger) add(t *testing.T, p []float64, drawn ...int) {
	t.Helper()
	if !isDistribution(p) {
		t.Fatalf("%v is no distribution", p)
	}
	shares, counts := map[[2]int]float64{}, map[[2]int]float64{}
	keys := func(arm int) [2][2]int { return [2][2]int{{0, arm}, {1, int(-math.Log2(p[arm] + 1e-3))}} }
	for arm := range p {
		for _, key := range keys(arm) {
			shares[key] += p[arm]
		}
	}
	for _, arm := range drawn {
		if p[arm] == 0 {
			t.Fatalf("arm %d was drawn from %v", arm, p)
		}
		for _, key := range keys(arm) {
			counts[key]++
		}
	}
	for key, share := range shares {
		if l[key] == nil {
			l[key] = new(struct{ surplus, variance float64 })
		}
		l[key].surplus += counts[key] - float64(len(drawn))*share
		l[key].variance += float64(len(drawn)) * share * max(1-share, 0)
	}
}

func (l ledger) check(t *testing.T) {
	t.Helper()
	for key, sum := range l {
		if math.Abs(sum.surplus) > 2+4.5*math.Sqrt(sum.variance) {
			t.Errorf("group %v was drawn %.1f ± %.1f times more than expected", key, sum.surplus, math.Sqrt(sum.variance))
		}
	}
}

func TestSelectArmMatchesProbabilities(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		rng, draws := rand.New(rand.NewPCG(12, 12)), ledger{}
		for round, arms := range []int{1, 2, 3, 7, 24} {
			// Thompson sampling's probabilities are dear, so they are taken less often, with more draws.
			steps, every, repeats := 1200, 1, 5
			if isThompson(spec) {
				steps, every, repeats = 400, 40, 600
			} else if spec.family().name == "ucb2" {
				repeats = 1 // each draw moves its epoch on
			}
			l, pulled := mustNew(t, spec.String(), arms), make([]int, repeats)
			for step := range steps {
				if step%every == 0 {
					p := chances(l)
					for i := range pulled {
						pulled[i] = l.SelectArm(rng)
					}
					draws.add(t, p, pulled...)
				} else {
					pulled[0] = l.SelectArm(rng)
				}
				l.Update(pulled[0], click(pulled[0], rng)+float64(round%2)*rng.NormFloat64()/4)
				if step%150 == 149 {
					if _, err := l.AddArm(); err != nil {
						t.Fatal(err)
					} else if err := l.RetireArm(l.inPlay[rng.IntN(len(l.inPlay))]); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
		draws.check(t)
	})
}

func TestSquadsMatchProbabilities(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		if spec.family().squad == nil {
			return
		}
		rng, random, draws := rand.New(rand.NewPCG(13, 13)), stream(13), ledger{}
		for round, size := range [][2]int{{1, 4}, {2, lanes}, {5, lanes}, {7, 5}, {maxSquadArms, 4}} {
			s, arms, rewards := spec.family().squad(make([]row, size[0]), spec.parameter), make([]int, size[1]), make([]float64, size[1])
			var twins []*Learner
			for range arms {
				twins = append(twins, mustNew(t, spec.String(), size[0]))
			}
			for range 400 {
				s.selectArms(arms, &random)
				for lane, arm := range arms {
					draws.add(t, chances(twins[lane]), arm)
					rewards[lane] = click(arm, rng) + float64(round%2)*(rng.NormFloat64()-50)
					twins[lane].Update(arm, rewards[lane])
				}
				s.update(arms, rewards)
			}
		}
		draws.check(t)
	})
}

func TestProbabilitiesMatchTheTextbook(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		rng := rand.New(rand.NewPCG(14, 14))
		l, book := mustNew(t, spec.String(), 4), newTextbook(spec, 4)
		for step := range 300 {
			want, tolerance := book.chances(rng), 1e-9
			if isThompson(spec) && step == 40 {
				const draws = 15_000
				for range draws - 1 {
					want[slices.Index(book.chances(rng), 1)]++
				}
				normalise(want)
				tolerance = 4 * math.Sqrt(0.25/draws)
			}
			if (!isThompson(spec) || step == 40) && !(gap(chances(l), want) < tolerance) {
				t.Fatalf("after %d pulls the probabilities are %v, want %v", step, chances(l), want)
			}
			arm := l.SelectArm(rng)
			reward := click(arm, rng)
			if !spec.family().unitRewards && step%3 == 0 {
				reward += rng.NormFloat64()
			}
			book.pull(arm)
			book.learn(arm, reward)
			l.Update(arm, reward)
		}
	})
}

func TestPoliciesAreTheRulesThatServe(t *testing.T) {
	for _, text := range specs {
		rng, l, arms := rand.New(rand.NewPCG(15, 15)), mustNew(t, text, 5), make([]Arm, 5)
		for i := range arms {
			clicks, pulls := float64(20+rng.IntN(8)), float64(80+rng.IntN(20))
			for pull := range int(pulls) {
				l.Update(i, float64(bit(float64(pull) < clicks)))
			}
			if arms[i] = (Arm{Alpha: clicks, Beta: pulls - clicks, Pulls: pulls}); isThompson(l.spec) {
				arms[i].Alpha, arms[i].Beta = 1+clicks, 1+pulls-clicks
			}
		}
		if want := probabilities(mustParse(t, text), arms, Options{Scale: 1}); !(gap(chances(l), want) < 1e-3) {
			t.Errorf("%s gives %v, and serves %v", text, chances(l), want)
		}
	}
}

func TestEqualArmsAreDrawnEvenly(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		rng, draws := rand.New(rand.NewPCG(16, 16)), ledger{}
		for round := range 1500 {
			l := mustNew(t, spec.String(), 3)
			for i := range 6 * (round % 2) {
				l.Update(i%3, 0)
			}
			if spec.family().name != "discounted-thompson" || round%2 == 0 { // it has forgotten more of the first arm
				draws.add(t, []float64{1.0 / 3, 1.0 / 3, 1.0 / 3}, l.SelectArm(rng))
			}
		}
		draws.check(t)
	})
}

func TestArmsComeAndGo(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		rng, l := rand.New(rand.NewPCG(17, 17)), mustNew(t, spec.String(), 3)
		for range 200 {
			arm := l.SelectArm(rng)
			l.Update(arm, click(arm, rng))
		}
		if added, err := l.AddArm(); added != 3 || err != nil {
			t.Fatalf("the new arm is %d: %v", added, err)
		} else if err := l.RetireArm(1); err != nil {
			t.Fatal(err)
		}
		before := chances(l)
		l.Update(1, 1)
		l.Update(0, math.NaN())
		if after := chances(l); !slices.Equal(before, after) || after[1] != 0 || len(after) != 4 {
			t.Errorf("the probabilities were %v, and %v after rewards that do not count", before, after)
		}
		pulls := make([]int, 4)
		for range 2000 { // only the new arm pays
			arm := l.SelectArm(rng)
			l.Update(arm, float64(bit(arm == 3)))
			pulls[arm]++
		}
		if explores := spec.String() != "epsilon-greedy:0" && spec.String() != "softmax:0.0005"; pulls[1] > 0 || explores && pulls[3] < 600 {
			t.Errorf("the pulls are %v", pulls)
		}
		if l.RetireArm(1) == nil || l.RetireArm(4) == nil || l.RetireArm(0) != nil || l.RetireArm(3) != nil || l.RetireArm(2) == nil {
			t.Error("only arms in play can be retired, and not the last")
		}
	})
}

func TestAnyRewardsAndParametersLeaveAWorkingPolicy(t *testing.T) {
	extremes := rapid.SampledFrom([]float64{0, 1, 1, 5e-324, 1e-300, 1e-9, 1e9, 1e300, -1e300, math.Inf(1), math.Inf(-1), math.NaN()})
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 1), extremes)
	for index, f := range families {
		t.Run(f.name, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				spec := Spec{index, f.usual}
				if x := number.Draw(t, "parameter"); f.takes != nil && f.takes.least <= x && x <= f.takes.most {
					spec.parameter = x
				}
				rng, l := rand.New(rand.NewPCG(18, 18)), mustNew(t, spec.String(), rapid.IntRange(1, 3).Draw(t, "arms"))
				for _, reward := range rapid.SliceOfN(number, 0, 12).Draw(t, "rewards") {
					l.Update(l.SelectArm(rng), reward)
				}
				if l = restored(t, l); !isDistribution(chances(l)) {
					t.Fatalf("%v gives %v", spec, chances(l))
				}
				l.SelectArm(rng)
			})
		})
	}
}

func TestOnlySomePoliciesServe(t *testing.T) {
	for _, spec := range policySpecs(t) {
		rule, err := Parse(spec.String())
		if slices.Contains([]string{"uniform", "epsilon-greedy", "softmax", "ucb1", "thompson"}, spec.family().name) {
			if err != nil || rule.String() != spec.String() {
				t.Errorf("%s serves as %v: %v", spec, rule, err)
			}
		} else if err == nil || !strings.Contains(err.Error(), "cannot serve campaigns") {
			t.Errorf("%s gives the error %v", spec, err)
		}
	}
	for text, want := range map[string]string{
		"exp4": "hedge, gaussian-thompson or discounted-thompson", "exp3:0": "above 0 and at most 1, as in exp3:0.1", "ucb2:2": "alpha", "discounted-thompson:1.1": "discount",
	} {
		if _, err := New(text, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
	if _, err := New("ucb1", 0); err == nil {
		t.Error("a policy was made with no arms")
	}
}

func FuzzParseSpec(f *testing.F) {
	for _, spec := range policySpecs(f) {
		f.Add(spec.String())
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := ParseSpec(text)
		if err != nil {
			return
		}
		if again := mustSpec(t, spec.String()); again != spec {
			t.Fatalf("%q reads back as %q", spec, again)
		}
		if end := simulate(t, Simulation{Arms: Bernoulli(0, 0.5, 1), Sims: 4, Horizon: 30}, text).Final(); !(end.Regret.Mean <= 30) {
			t.Fatalf("%q gives %v", spec, end)
		}
	})
}
