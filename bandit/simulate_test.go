package bandit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func simulate(t testing.TB, s Simulation, text string) Curve {
	t.Helper()
	curve, err := s.Run(t.Context(), mustSpec(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return curve
}

func checkAgreement(t *testing.T, what any, got, want Point) {
	t.Helper()
	for _, pair := range [][2]Estimate{{got.Regret, want.Regret}, {got.Reward, want.Reward}, {got.BestArmShare, want.BestArmShare}} {
		if !(math.Abs(pair[0].Mean-pair[1].Mean) <= 1e-9+4*math.Hypot(pair[0].SE, pair[1].SE)) {
			t.Errorf("%v gives %+v, want %+v", what, got, want)
			return
		}
	}
}

func TestSimulationsMatchSlowVersion(t *testing.T) {
	worlds := map[string]Simulation{
		"Gaussian": {Arms: []Payout{{0.2, 1, true}, {1, 0.5, true}, {-0.5, 2, true}}},
		"late":     {Arms: Bernoulli(0.2, 0.8, 0.5), Delay: 7},
		"drifting": {Arms: Bernoulli(0.9, 0.1, 0.6), DriftTo: []float64{0.1, 0.9, 0.6}},
		"jumping":  {Arms: []Payout{{0.9, 0.3, true}, {Mean: 0.3}}, DriftTo: []float64{-1, 0.4}, DriftAt: 20},
	}
	for name, s := range worlds {
		for _, f := range families {
			spec := mustSpec(t, f.name)
			if f.unitRewards && s.hasGaussianArm() || f.name == "ucb2" && s.Delay > 0 { // the textbook's UCB2 knows no delay
				continue
			}
			s.Sims, s.Horizon = 4000, 40
			got := simulate(t, s, f.name).Final()
			s.Sims = 700
			checkAgreement(t, name+" "+f.name, got, slowSimulation(s, spec))
		}
	}
}

func TestFastPathsMatchThePolicies(t *testing.T) {
	for _, arms := range [][]Payout{Bernoulli(0.1, 0.1, 0.3), Bernoulli(1, 0.9, 1, 0), Bernoulli(0, 0.02), Bernoulli(0.4)} {
		for _, text := range []string{"epsilon-greedy:0", "epsilon-greedy:0.2", "epsilon-greedy:1", "softmax:0.1", "softmax:1e-4", "ucb1"} {
			s := Simulation{Arms: arms, Sims: 6000, Horizon: 60}
			want, err := s.RunWith(t.Context(), func(arms int) Policy { return mustNew(t, text, arms) })
			if err != nil {
				t.Fatal(err)
			}
			s.Sims, s.Seed = 20_000, 1
			checkAgreement(t, fmt.Sprint(text, arms), simulate(t, s, text).Final(), want.Final())
		}
	}
}

func TestUniformMatchesClosedForms(t *testing.T) {
	// Each pull has regret 0 or 0.6 and pays 1 or 0, with even chances.
	const sims = 20_003
	for _, at := range simulate(t, Simulation{Arms: Bernoulli(0.2, 0.8), Sims: sims, Horizon: 10, Points: 3}, "uniform") {
		n, se := float64(at.Step), math.Sqrt(float64(at.Step)/sims)/2
		want := Point{at.Step, Estimate{0.3 * n, 0.6 * se}, Estimate{n / 2, se}, Estimate{0.5, se / n}}
		checkAgreement(t, "uniform", at, want)
		if !(gap([]float64{at.Regret.SE / want.Regret.SE, at.Reward.SE / se, at.BestArmShare.SE * n / se}, []float64{1, 1, 1}) < 0.02) || !slices.Contains([]int{3, 6, 10}, at.Step) {
			t.Errorf("got %+v, want %+v", at, want)
		}
	}
}

func TestThreadsAndPointsDoNotChangeTheResult(t *testing.T) {
	forEachPolicy(t, func(t *testing.T, spec Spec) {
		s := Simulation{Arms: Bernoulli(0.1, 0.25, 0.3), Sims: 203, Horizon: 50, Points: 50, Threads: 1, Seed: 5}
		want := simulate(t, s, spec.String())
		if s.Threads = 5; !slices.Equal(simulate(t, s, spec.String()), want) {
			t.Error("five threads give another curve")
		}
		if s.Points = 0; simulate(t, s, spec.String()).Final() != want.Final() {
			t.Error("fewer points give another result")
		}
		if s.Seed++; simulate(t, s, spec.String()).Final() == want.Final() {
			t.Error("another seed gives the same result")
		}
	})
}

// A scripted policy pulls what its function says, given the pulls that it has made and the rewards it has had.
type scripted struct {
	choose         func(pulls, rewards int) int
	pulls, rewards int
}

func (p *scripted) SelectArm(*rand.Rand) int { p.pulls++; return p.choose(p.pulls-1, p.rewards) }
func (p *scripted) Update(int, float64)      { p.rewards++ }
func (p *scripted) Probabilities([]float64)  {}

func script(choose func(pulls, rewards int) int) Factory {
	return func(int) Policy { return &scripted{choose: choose} }
}

func TestDelayHoldsRewardsBack(t *testing.T) {
	for _, delay := range []int{0, 1, 5, 19, 20, 1000} {
		s := Simulation{Arms: Bernoulli(1, 0), Sims: 130, Horizon: 20, Delay: delay}
		curve, err := s.RunWith(t.Context(), script(func(pulls, rewards int) int { return bit(rewards != max(pulls-delay, 0)) }))
		if err != nil || curve.Final().Regret.Mean != 0 {
			t.Errorf("a delay of %d gives %v, %v", delay, curve, err)
		}
	}
}

func TestRegretFollowsTheBestArmOfTheMoment(t *testing.T) {
	rng := rand.New(rand.NewPCG(26, 26))
	for round := range 200 {
		s := Simulation{Sims: 1, Horizon: 2 + rng.IntN(300)}
		for range 1 + rng.IntN(30) {
			s.Arms, s.DriftTo = append(s.Arms, Payout{Mean: float64(rng.IntN(11)) / 10}), append(s.DriftTo, rng.Float64()*float64(rng.IntN(2)))
		}
		s.DriftAt = round % 2 * rng.IntN(s.Horizon)
		want := 0.0
		for step := range s.Horizon {
			want += s.meanAt(s.bestAt(step), step) - s.meanAt(step%len(s.Arms), step)
		}
		curve, err := s.RunWith(t.Context(), script(func(pulls, _ int) int { return pulls % len(s.Arms) }))
		if err != nil || !(math.Abs(curve.Final().Regret.Mean-want) < 1e-9) {
			t.Fatalf("%+v gives %v, %v, want a regret of %v", s, curve, err, want)
		}
	}
}

func TestRunStopsEarly(t *testing.T) {
	s := Simulation{Arms: Bernoulli(0.1, 0.2), Sims: MaxSims, Horizon: MaxHorizon}
	for _, arm := range []int{-1, 2} {
		if _, err := s.RunWith(t.Context(), script(func(int, int) int { return arm })); err == nil || !strings.Contains(err.Error(), fmt.Sprint("chose arm ", arm)) {
			t.Errorf("arm %d gives the error %v", arm, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	s.Progress = func(share float64) {
		if share > 0 {
			cancel()
		}
	}
	if _, err := s.Run(ctx, mustSpec(t, "epsilon-greedy")); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestMemoryDoesNotGrowWithTheSimulations(t *testing.T) {
	const sims = 400_000
	var made atomic.Int64
	var heap []uint64
	_, err := Simulation{Arms: Bernoulli(0.5), Sims: sims, Horizon: 2, Points: 2, Threads: 1}.RunWith(t.Context(), func(int) Policy {
		if n := made.Add(1); n == 100 || n == sims {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // empties the pools
			runtime.ReadMemStats(&stats)
			heap = append(heap, stats.HeapAlloc)
		}
		return &scripted{choose: func(int, int) int { return 0 }}
	})
	if err != nil || made.Load() != sims || heap[1] > heap[0]+sims/2 {
		t.Errorf("%d policies were made, with heaps of %v bytes: %v", made.Load(), heap, err)
	}
}

func TestBadSimulationsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*Simulation){
		"from 1 to 100000 arms":     func(s *Simulation) { s.Arms = nil },
		"sims must":                 func(s *Simulation) { s.Sims = 0 },
		"horizon must":              func(s *Simulation) { s.Horizon = -1 },
		"delay must":                func(s *Simulation) { s.Delay = -1 },
		"arm 1: a rate":             func(s *Simulation) { s.Arms[1].Mean = math.NaN() },
		"only a Gaussian":           func(s *Simulation) { s.Arms[0].SD = 1 },
		"each of the 2 arms":        func(s *Simulation) { s.DriftTo = []float64{1} },
		"arm 0, after the drift":    func(s *Simulation) { s.DriftTo = []float64{2, 1} },
		"without means to drift":    func(s *Simulation) { s.DriftAt = 3 },
		"cannot play Gaussian arms": func(s *Simulation) { s.Arms[0].Gaussian = true },
	} {
		s := Simulation{Arms: Bernoulli(0.1, 0.2), Sims: 1, Horizon: 10}
		spoil(&s)
		if _, err := s.Run(t.Context(), mustSpec(t, "exp3")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// BenchmarkSimulation makes 160,000 pulls of arms with rates from 0 to 0.3.
func BenchmarkSimulation(b *testing.B) {
	for _, f := range families {
		for _, n := range []int{2, 10, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%d", f.name, n), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(8, 8))
				s := Simulation{Arms: make([]Payout, n), Horizon: 10_000, Sims: lanes, Threads: 1}
				for i := range s.Arms {
					s.Arms[i].Mean = 0.3 * rng.Float64()
				}
				for b.Loop() {
					s.Seed++
					simulate(b, s, f.name)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*s.Sims*s.Horizon), "ns/pull")
			})
		}
	}
}
