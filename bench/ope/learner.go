package main

import (
	"math/rand/v2"

	"github.com/adloop/adloop/bandit"
	"github.com/adloop/adloop/ope"
)

// batchAfter returns the rows until the next refresh of the probabilities: 100, or a fiftieth of those so far.
func batchAfter(done, rows int) int { return min(max(100, done/50), rows-done) }

const defaultRule = "thompson:0.45"

// A learner is a logging policy that learns, with adloop's floor of 2%.
type learner struct {
	rule          bandit.Rule
	arms          []bandit.Arm
	probabilities []float64
}

func newLearner(spec string, arms int, rate float64) *learner {
	rule, err := bandit.Parse(spec)
	must(err)
	l := &learner{rule, make([]bandit.Arm, arms), make([]float64, arms)}
	for i := range l.arms {
		l.arms[i] = bandit.Arm{Alpha: 2, Beta: 2 / rate}
	}
	return l
}

func (l *learner) refresh() {
	l.rule.Probabilities(l.probabilities, l.arms, bandit.Options{Scale: 1, Floor: 0.02})
}

func (l *learner) learn(arm int, shown, clicks int64) {
	l.arms[arm].Alpha += float64(clicks)
	l.arms[arm].Beta += float64(shown - clicks)
}

func thompsonCells() []cell { return learnerCells(defaultRule) }

func greedyCells() []cell { return learnerCells("epsilon-greedy:0.1") }

func learnerCells(rule string) (cells []cell) {
	apart := []float64{0.004, 0.005, 0.006, 0.008, 0.01}
	for _, kind := range []struct {
		name          string
		rates, target []float64
	}{
		{"equal arms, uniform", rates(0.005, 0.005), rates(0.2, 0.2)},
		{"equal arms, one arm", rates(0.005, 0.005), rates(1, 0)},
		{"equal arms of 2%, one arm", rates(0.02, 0.02), rates(1, 0)},
		{"arms apart, uniform", apart, rates(0.2, 0.2)},
		{"arms apart, the worst", apart, rates(1, 0)},
		{"arms apart, the best", apart, []float64{0, 0, 0, 0, 1}},
		{"5% to 10%, the second", []float64{0.09, 0.1, 0.05, 0.06, 0.07}, rates(1, 0)},
	} {
		for _, rows := range []int{2000, 20_000, 200_000} {
			cells = append(cells, cell{kind.name, rows, func(rng *rand.Rand, log *sample) { drawLearner(rng, log, rule, kind.rates, kind.target, rows) }})
		}
	}
	return cells
}

// drawLearner predicts with the posterior means of the moment. The logging policy's value is its mean over the log.
func drawLearner(rng *rand.Rand, log *sample, rule string, rates, target []float64, rows int) {
	l := newLearner(rule, len(rates), rates[0])
	predicted := func(arm int) float64 { return l.arms[arm].Alpha / (l.arms[arm].Alpha + l.arms[arm].Beta) }
	for arm, rate := range rates {
		log.target += target[arm] * rate
	}
	for done := 0; done < rows; done += batchAfter(done, rows) {
		l.refresh()
		batch, row := batchAfter(done, rows), ope.Row{Predicted: true}
		for arm := range rates {
			row.TargetPredictedReward += target[arm] * predicted(arm)
		}
		rest := multinomial{rng, int64(batch), 1}
		for arm, rate := range rates {
			row.Propensity, row.TargetPropensity, row.PredictedReward = l.probabilities[arm], target[arm], predicted(arm)
			shown := rest.take(row.Propensity)
			clicks := binomial(rng, shown, rate)
			row.Reward = 0
			log.add(row, shown-clicks)
			row.Reward = 1
			log.add(row, clicks)
			l.learn(arm, shown, clicks)
			log.logging += row.Propensity * rate * float64(batch) / float64(rows)
		}
	}
}
