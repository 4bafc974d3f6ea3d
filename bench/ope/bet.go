package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/ope"
)

// A duel is between two policies that differ in how often they pick action 0.
type duel struct {
	name            string
	logging, target float64 // their probabilities of action 0; a logging one of 0 is Thompson sampling over five arms
	rate            float64 // the logging policy's click rate
	lifts           []float64
}

var usualLifts = []float64{0.15, 0.4}

var duels = []duel{
	{"weights to 1.2", 0.5, 0.6, 0.02, []float64{0.01, 0.05}},
	{"weights to 2", 0.5, 1, 0.002, usualLifts}, {"weights to 2", 0.5, 1, 0.02, []float64{0.03, 0.15}},
	{"weights to 10", 0.1, 1, 0.002, usualLifts}, {"weights to 10", 0.1, 1, 0.02, usualLifts},
	{"weights to 50", 0.02, 1, 0.002, []float64{0.4, 1}}, {"weights to 50", 0.02, 1, 0.02, usualLifts},
	{"weights to 250", 0.004, 1, 0.02, []float64{0.4, 1}}, {"Thompson", 0, 1, 0.01, nil},
}

// play looks after every row, and returns the rows until the bet is won, or infinity.
func (d duel) play(rng *rand.Rand, lift float64, rows int) float64 {
	var l *learner
	logging := []float64{d.logging, 1 - d.logging}
	if d.logging == 0 {
		l = newLearner(defaultRule, 5, d.rate)
		logging = l.probabilities
	}
	gap := d.rate * lift / (d.target - d.logging) // between action 0 and the others
	var bet ope.Bet
	for done, refresh := 0, 0; done < rows; done++ {
		if l != nil && done == refresh {
			l.refresh()
			refresh += batchAfter(done, rows)
		}
		action := bandit.Draw(logging, rng.Float64())
		row, rate := ope.Row{Propensity: logging[action], TargetPropensity: 1 - d.target}, d.rate-gap*d.logging
		if action == 0 {
			row.TargetPropensity, rate = d.target, rate+gap
		}
		if rng.Float64() < rate {
			row.Reward = 1
		}
		if must(bet.Add(row)); row.Reward > 0 && bet.Won() {
			return float64(done + 1)
		} else if l != nil {
			l.learn(action, 1, int64(row.Reward))
		}
	}
	return math.Inf(1)
}

// oneLookRows is what a one-sided test at 5% with one planned look needs to find the lift half the time.
func (d duel) oneLookRows(lift float64) float64 {
	weightVariance := (d.target - d.logging) * (d.target - d.logging) / d.logging / (1 - d.logging)
	return 1.645 * 1.645 * weightVariance / d.rate / (lift * lift)
}

// falseWins is the share of the runs with no lift that are ever won.
func (d duel) falseWins(runs, rows int, rng *rand.Rand) (share float64) {
	for range runs {
		if !math.IsInf(d.play(rng, 0, rows), 1) {
			share += 1 / float64(runs)
		}
	}
	return share
}

func (d duel) medianRows(runs int, lift float64, rng *rand.Rand) float64 {
	rows := make([]float64, runs)
	for i := range rows {
		rows[i] = d.play(rng, lift, int(10*d.oneLookRows(lift)))
	}
	return median(rows)
}

// betStudy draws every row, so it gives the power a fifth of the runs.
func betStudy(out io.Writer, runs int, rng *rand.Rand) {
	_, _ = fmt.Fprintln(out, "log\tclick rate\tfalse wins in 500,000 looks\tmedian rows to win a lift, and over those of one planned look")
	for _, d := range duels {
		line := fmt.Sprintf("%s\t%g\t%.3f\t", d.name, d.rate, d.falseWins(runs, 500_000, rng))
		for _, lift := range d.lifts {
			rows := d.medianRows(runs/5+1, lift, rng)
			line += fmt.Sprintf("%+.0f%%: %.0f (%.1f)  ", 100*lift, rows, rows/d.oneLookRows(lift))
		}
		_, _ = fmt.Fprintln(out, line)
	}
}
