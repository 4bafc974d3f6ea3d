package ope_test

import (
	"fmt"
	"log"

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
