package bandit

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The sieve must draw by P(best) wherever its bar stands.
func TestSieveMatchesProbabilities(t *testing.T) {
	for _, tallies := range [][]tally{
		{{5000, 1350, 0}, {300, 66, 0}, {100, 18, 0}, {40, 5, 0}, {12, 0, 0}, {25, 2, 0}, {900, 220, 0}, {60, 9, 0}},
		append(make([]tally, 20), tally{Pulls: 1}, tally{Pulls: 1, Sum: 1}, tally{Pulls: 9, Sum: 8}, tally{Pulls: 2.5, Sum: 2.4}),
		append(slices.Repeat([]tally{{Pulls: 2000, Sum: 4}}, 9), tally{Pulls: 1e6, Sum: 3500}, tally{Pulls: 700}),
	} {
		for _, spread := range []float64{1, 0.45} {
			rng, p := rand.New(rand.NewPCG(27, 27)), newThompson(&memory{tallies: tallies}, spread).(*sieve)
			want, drawn, draws := make([]float64, len(tallies)), make([]int, 60_000), ledger{}
			p.Probabilities(want)
			for _, raised := range []bool{false, true} {
				for i := range drawn {
					if raised && p.left == 1 { // to the next winning draw, so that about half fall below it
						p.lowest = 1
					}
					drawn[i] = p.SelectArm(rng)
				}
				draws.add(t, want, drawn...)
				draws.check(t)
			}
		}
	}
}
