package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/ope"
)

// A duel is a logging policy against a target that always picks action 0.
type duel struct {
	name    string
	logging []float64 // nil for Thompson sampling over five arms
	rate    float64   // the logging policy's click rate
}

var duels = []duel{
	{"weights to 2", []float64{0.5, 0.5}, 0.002}, {"weights to 2", []float64{0.5, 0.5}, 0.02},
	{"weights to 10", []float64{0.1, 0.9}, 0.002}, {"weights to 10", []float64{0.1, 0.9}, 0.02},
	{"weights to 50", []float64{0.02, 0.98}, 0.002}, {"weights to 50", []float64{0.02, 0.98}, 0.02},
	{"weights to 250", []float64{0.004, 0.996}, 0.02}, {"Thompson", nil, 0.01},
}

// play looks after every row, and returns the rows until the bet is won, or infinity.
func (d duel) play(rng *rand.Rand, lift float64, rows int) float64 {
	var l *learner
	logging, others := d.logging, d.rate
	if logging == nil {
		l = newLearner(defaultRule, 5, d.rate)
		logging = l.probabilities
	} else {
		others *= (1 - logging[0]*(1+lift)) / (1 - logging[0])
	}
	var bet ope.Bet
	for done, refresh := 0, 0; done < rows; done++ {
		if l != nil && done == refresh {
			l.refresh()
			refresh += batchAfter(done, rows)
		}
		action := bandit.Draw(logging, rng.Float64())
		row, rate := ope.Row{Propensity: logging[action]}, others
		if action == 0 {
			row.TargetPropensity, rate = 1, d.rate*(1+lift)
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
	return 1.645 * 1.645 * (1/d.logging[0] - 1) / d.rate / (lift * lift)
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
	_, _ = fmt.Fprintln(out, "log\tclick rate\tfalse wins in 500,000 looks\tmedian rows to win +15%\tover one look's\t+40%\tover one look's")
	for _, d := range duels {
		line := fmt.Sprintf("%s\t%g\t%.3f", d.name, d.rate, d.falseWins(runs, 500_000, rng))
		for _, lift := range []float64{0.15, 0.4} {
			if d.logging != nil {
				rows := d.medianRows(runs/5+1, lift, rng)
				line += fmt.Sprintf("\t%.0f\t%.1f", rows, rows/d.oneLookRows(lift))
			}
		}
		_, _ = fmt.Fprintln(out, line)
	}
}
