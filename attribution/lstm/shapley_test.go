package lstm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// slowShapley averages each touch's gain over the given orders of arrival.
func slowShapley(n *network, s sample, orders [][]int) []float64 {
	worths := map[int]float64{}
	worth := func(arrived int) float64 {
		if _, known := worths[arrived]; !known {
			part := sample{controls: s.controls}
			for i, t := range s.touches {
				if arrived>>i&1 == 1 {
					part.touches = append(part.touches, t)
				}
			}
			worths[arrived], _ = slowNetwork(n, part)
		}
		return worths[arrived]
	}
	values := make([]float64, len(s.touches))
	for _, order := range orders {
		arrived := 0
		for _, i := range order {
			values[i] += (worth(arrived|1<<i) - worth(arrived)) / float64(len(orders))
			arrived |= 1 << i
		}
	}
	return values
}

func TestShapleyValuesOfShortJourneysAreExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for length := 1; length <= exactPlayers; length++ {
		n := randomNetwork(rng, shape{embeddings: 4, controls: 2, hidden: 5, visitGap: 0.1 * float64(length%2)})
		s, got := randomSample(rng, n.shape, length), make([]float64, length)
		(&game{pass: &pass{net: n}}).shapley(t.Context(), s, got)
		if want := slowShapley(n, s, combin.Permutations(length, length)); !floats.EqualApprox(got, want, 1e-4) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestSampledValuesAverageToTheExactOnes(t *testing.T) {
	const length, seeds = exactPlayers + 1, 300
	rng := rand.New(rand.NewPCG(3, 4))
	n := randomNetwork(rng, shape{embeddings: 4, hidden: 5})
	s, mean, got := randomSample(rng, n.shape, length), make([]float64, length), make([]float64, length)
	for seed := range uint64(seeds) {
		(&game{pass: &pass{net: n}, seed: seed}).shapley(t.Context(), s, got)
		floats.AddScaled(mean, 1.0/seeds, got)
	}
	want := slowShapley(n, s, combin.Permutations(length, length))
	if size := floats.Norm(want, 2); floats.Distance(mean, want, 2) > 0.03*size || floats.Distance(got, want, 2) > 0.5*size {
		t.Errorf("got %v, and on average %v; want %v", got, mean, want)
	}
}

func TestShapleyValuesAddUpAtAnyLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, channels := range []int{3, 12, 100} {
		n := randomNetwork(rng, shape{embeddings: channels, controls: 2, hidden: 4})
		g := game{pass: &pass{net: n}}
		for _, length := range []int{0, exactPlayers + 1, maxPlayers, maxPlayers + 1, 300} {
			s, got := randomSample(rng, n.shape, length), make([]float64, length)
			g.shapley(t.Context(), s, got)
			all, _ := slowNetwork(n, s)
			none, _ := slowNetwork(n, sample{controls: s.controls})
			if !(math.Abs(floats.Sum(got)-(all-none)) < 1e-4) {
				t.Errorf("%d touches of %d channels: the values add up to %v, want %v", length, channels, floats.Sum(got), all-none)
			}
		}
	}
}

func TestAChannelsLossesOffsetItsGains(t *testing.T) {
	values := []float64{3, -2, 1, 5, 1, -3, 0}
	offset([]touch{{1, 0}, {1, 0}, {1, 0}, {2, 0}, {3, 0}, {3, 0}, {4, 0}}, values)
	if want := []float64{1.5, 0, 0.5, 5, 0, -2, 0}; !floats.EqualApprox(values, want, 1e-12) {
		t.Errorf("got %v, want %v", values, want)
	}
}

func TestSubsetsKeepTheClockOfTheData(t *testing.T) {
	whole := []touch{{1, 7}, {2, 5}, {3, 1}, {4, 0}}
	for c, want := range map[clock][]touch{fromEnd: {{1, 7}, {2, 5}}, fromLastTouch: {{1, 2}, {2, 0}}, inSteps: {{1, 1}, {2, 0}}} {
		some := slices.Clone(whole[:2])
		if c.reset(some, whole); !slices.Equal(some, want) {
			t.Errorf("clock %d gives %v, want %v", c, some, want)
		}
	}
}
