package bandit_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/adloop/adloop/bandit"
)

func ExampleNew() {
	policy, err := bandit.New("thompson", 2)
	if err != nil {
		log.Fatal(err)
	}
	rng, rates := rand.New(rand.NewPCG(1, 2)), []float64{0.1, 0.4}
	for range 2000 {
		arm, reward := policy.SelectArm(rng), 0.0
		if rng.Float64() < rates[arm] {
			reward = 1
		}
		policy.Update(arm, reward)
	}

	state, err := policy.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	var later bandit.Learner
	if err := later.UnmarshalBinary(state); err != nil {
		log.Fatal(err)
	}
	if _, err := later.AddArm(); err != nil {
		log.Fatal(err)
	}
	probabilities := make([]float64, later.Arms())
	later.Probabilities(probabilities)
	fmt.Printf("%.1f\n", probabilities)
	// Output: [0.0 0.4 0.6]
}

// loseShift stays with an arm while it pays, and otherwise moves on to the next.
type loseShift struct{ arm, arms int }

func (p *loseShift) SelectArm(*rand.Rand) int { return p.arm }

func (p *loseShift) Update(arm int, reward float64) {
	if reward == 0 {
		p.arm = (arm + 1) % p.arms
	}
}

func (p *loseShift) Probabilities(dst []float64) {
	clear(dst[:p.arms])
	dst[p.arm] = 1
}

func ExampleSimulation_RunWith() {
	simulation := bandit.Simulation{Arms: bandit.Bernoulli(0.1, 0.1, 0.1, 0.1, 0.9), Sims: 2000, Horizon: 250}
	own, err := simulation.RunWith(context.Background(), func(arms int) bandit.Policy { return &loseShift{arms: arms} })
	if err != nil {
		log.Fatal(err)
	}
	spec, err := bandit.ParseSpec("thompson")
	if err != nil {
		log.Fatal(err)
	}
	builtIn, err := simulation.Run(context.Background(), spec)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("regret %.0f against %.0f\n", own.Final().Regret.Mean, builtIn.Final().Regret.Mean)
	// Output: regret 64 against 9
}
