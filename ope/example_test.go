package ope_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/ope"
)

// The logging policy showed ad A nine times in ten. Would it have paid to show B always?
func Example() {
	var sums ope.Accumulator
	for _, rows := range []struct {
		ope.Row
		count int64
	}{
		{ope.Row{Reward: 1, Propensity: 0.9, TargetPropensity: 0}, 900}, // A, clicked
		{ope.Row{Reward: 0, Propensity: 0.9, TargetPropensity: 0}, 89_100},
		{ope.Row{Reward: 1, Propensity: 0.1, TargetPropensity: 1}, 150}, // B, clicked
		{ope.Row{Reward: 0, Propensity: 0.1, TargetPropensity: 1}, 9_850},
	} {
		if err := sums.AddMany(rows.Row, rows.count); err != nil {
			log.Fatal(err)
		}
	}
	result := sums.Result()
	headline := result.Estimates[result.Headline]
	fmt.Printf("%s: %.4f (%.4f to %.4f) against %.4f\n", result.Verdict, headline.Value, headline.Low, headline.High, result.Logging.Value)
	// Output: better: 0.0150 (0.0127 to 0.0176) against 0.0105
}

// A and B were shown in turn. B, the target, is clicked twice as often.
func ExampleBet() {
	var bet ope.Bet
	rows := 0
	for ; !bet.Won(); rows++ {
		row := ope.Row{Propensity: 0.5, TargetPropensity: float64(rows % 2)}
		if rows%200 == 0 || rows%100 == 1 {
			row.Reward = 1
		}
		if err := bet.Add(row); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("won after about %d thousand rows\n", rows/1000)
	// Output: won after about 5 thousand rows
}

// A policy that learns logs each choice's probability. Afterwards the log can judge one that never ran.
func ExampleAccumulator() {
	logging, err := bandit.New("epsilon-greedy:0.3", 3)
	if err != nil {
		log.Fatal(err)
	}
	rng, rates := rand.New(rand.NewPCG(1, 2)), []float64{0.02, 0.04, 0.1}
	target := []float64{0, 0, 1} // always the last ad
	probabilities := make([]float64, 3)
	var sums ope.Accumulator
	for range 50_000 {
		logging.Probabilities(probabilities)
		ad, reward := bandit.Draw(probabilities, rng.Float64()), 0.0
		if rng.Float64() < rates[ad] {
			reward = 1
		}
		logging.Update(ad, reward)
		if err := sums.Add(ope.Row{Reward: reward, Propensity: probabilities[ad], TargetPropensity: target[ad]}); err != nil {
			log.Fatal(err)
		}
	}
	result := sums.Result()
	fmt.Printf("%s: %.2f\n", result.Verdict, result.Estimates[result.Headline].Value)
	// Output: better: 0.10
}

// Two ads were shown at random. Phones click on A and desktops on B, and the target knows it.
func ExampleFitModel() {
	rng, ads, devices := rand.New(rand.NewPCG(1, 2)), []string{"A", "B"}, []string{"phone", "desktop"}
	sample := ope.Sample{Columns: []string{"device"}, HasTargetActions: true, Vouched: true}
	for range 20_000 {
		ad, device := rng.IntN(2), rng.IntN(2)
		row := ope.Observation{
			Row:    ope.Row{Propensity: 0.5},
			Action: ope.Text([]byte(ads[ad])), TargetAction: ope.Text([]byte(ads[device])), Cells: []ope.Cell{ope.Text([]byte(devices[device]))},
		}
		if ad == device {
			if row.TargetPropensity = 1; rng.Float64() < 0.2 {
				row.Reward = 1
			}
		}
		sample.Rows = append(sample.Rows, row)
	}
	if _, err := ope.FitModel(sample, 1); err != nil { // sets the rows' predictions
		log.Fatal(err)
	}
	var sums ope.Accumulator
	for _, row := range sample.Rows {
		if err := sums.Add(row.Row); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("doubly robust: %.1f\n", sums.Result().Estimates[ope.DR].Value)
	// Output: doubly robust: 0.2
}
