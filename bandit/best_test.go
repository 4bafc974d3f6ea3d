package bandit

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/adloop/adloop/internal/testdata"
)

func gap(a, b []float64) (worst float64) {
	for i := range a {
		worst = max(worst, math.Abs(a[i]-b[i]))
	}
	return worst
}

func logUniform(rng *rand.Rand, low, high float64) float64 {
	return low * math.Pow(high/low, rng.Float64())
}

// campaign returns n distinct arms that are all in play, as a server sees them, and their scale.
// Their widths differ up to 100-fold.
func campaign(rng *rand.Rand, n int) ([]Arm, float64) {
	level := logUniform(rng, 0.0005, 0.2)
	arms := make([]Arm, n)
	for i := range arms {
		alpha := logUniform(rng, 10, 1e5)
		rate := level * math.Exp(rng.NormFloat64()/math.Sqrt(alpha)/2)
		arms[i] = Arm{Alpha: alpha, Beta: alpha/rate - alpha, Bonus: 0.01 * rng.Float64(), Pulls: alpha / rate}
	}
	return arms, 1 / level
}

func TestBestProbabilitiesMatchQuadrature(t *testing.T) {
	data, err := os.ReadFile(testdata.Path(t, "expected/pbest_expected.json"))
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Cases []struct {
			Name        string
			Alpha, Beta []float64
			Best        []float64 `json:"p_best"`
		}
	}
	if err := json.Unmarshal(data, &file); err != nil || len(file.Cases) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, c := range file.Cases {
		arms, got := make([]Arm, len(c.Alpha)), make([]float64, len(c.Alpha))
		for i := range arms {
			arms[i] = Arm{Alpha: c.Alpha[i], Beta: c.Beta[i]}
		}
		BestProbabilities(got, arms, 1)
		exact := gap(got, c.Best)
		thompson{1}.Probabilities(got, arms, Options{Scale: 1})
		served := gap(got, c.Best)
		t.Logf("%s: off by %.1e, and by %.1e when serving", c.Name, exact, served)
		if !(exact <= 1e-5 && served <= 1e-3) {
			t.Errorf("%s is too far off", c.Name)
		}
	}
}

func benchmarkCampaigns(b *testing.B, n int, run func(dst []float64, arms []Arm, scale float64)) {
	rng := rand.New(rand.NewPCG(7, uint64(n)))
	var sets [256][]Arm
	var scales [256]float64
	for i := range sets {
		sets[i], scales[i] = campaign(rng, n)
	}
	dst := make([]float64, n)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		run(dst, sets[i%len(sets)], scales[i%len(sets)])
	}
}

func BenchmarkBestProbabilities(b *testing.B) {
	for _, n := range []int{4, 10, 50, 500} {
		b.Run(fmt.Sprint(n), func(b *testing.B) { benchmarkCampaigns(b, n, BestProbabilities) })
	}
}

func BenchmarkRules(b *testing.B) {
	for _, rule := range []Rule{thompson{1}, epsilonGreedy{0.1}, softmax{0.05}, ucb1{}} {
		for _, n := range []int{4, 20, 40, 500} {
			b.Run(fmt.Sprintf("%s/%d", rule, n), func(b *testing.B) {
				benchmarkCampaigns(b, n, func(dst []float64, arms []Arm, scale float64) {
					rule.Probabilities(dst, arms, Options{Scale: scale, TopK: 5, Floor: 0.02})
				})
			})
		}
	}
}
