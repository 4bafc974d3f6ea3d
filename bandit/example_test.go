package bandit_test

import (
	"fmt"
	"log"

	"github.com/adloop/adloop/bandit"
)

func Example() {
	rule, err := bandit.Parse("thompson")
	if err != nil {
		log.Fatal(err)
	}
	// Three ads, with 10, 14 and 1 clicks in 1,000 impressions each.
	arms := []bandit.Arm{{Alpha: 11, Beta: 991}, {Alpha: 15, Beta: 987}, {Alpha: 2, Beta: 1000}}
	probabilities := make([]float64, len(arms))
	rule.Probabilities(probabilities, arms, bandit.Options{Scale: 1, Floor: 0.03})

	arm := bandit.Draw(probabilities, 0.5) // in real use, rand.Float64()
	fmt.Printf("%.2f: show ad %d and log the propensity %.2f\n", probabilities, arm, probabilities[arm])
	// Output: [0.21 0.78 0.01]: show ad 1 and log the propensity 0.78
}

func ExampleBestProbabilities() {
	// An ad that was clicked in its only impression, against one never shown.
	best := make([]float64, 2)
	bandit.BestProbabilities(best, []bandit.Arm{{Alpha: 2, Beta: 1}, {Alpha: 1, Beta: 1}}, 1)
	fmt.Printf("%.4f\n", best)
	// Output: [0.6667 0.3333]
}
