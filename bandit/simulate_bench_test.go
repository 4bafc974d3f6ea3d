package bandit

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkSimulation reports the time of one pull, over 10,000 pulls of arms with rates from 0 to 0.3.
func BenchmarkSimulation(b *testing.B) {
	for _, f := range families {
		for _, n := range []int{2, 10, 1000} {
			b.Run(fmt.Sprintf("%s/%d", f.name, n), func(b *testing.B) {
				rng := rand.New(rand.NewPCG(8, 8))
				s := Simulation{Arms: make([]Payout, n), Horizon: 10_000, Sims: b.N/10_000 + 1, Threads: 1}
				for i := range s.Arms {
					s.Arms[i].Mean = 0.3 * rng.Float64()
				}
				b.ReportMetric(simulate(b, s, f.name).Final().Regret.Mean, "regret")
			})
		}
	}
}
