package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/adloop/adloop/ope"
)

// A world is a set of contexts with the same actions.
type world struct {
	name     string
	contexts []context
	// value draws the reward of a click, and has the mean meanValue. If it is nil, a click earns 1.
	value     func(*rand.Rand) float64
	meanValue float64
	// predict is the reward model, if there is one.
	predict func(context, action int, truth float64) float64
}

type context struct {
	share                  float64
	logging, target, rates []float64
}

// epsilonGreedy is the logging policy of ε = 0.1 over five actions.
var epsilonGreedy = []float64{0.92, 0.02, 0.02, 0.02, 0.02}

func rates(leader, others float64) []float64 {
	return []float64{leader, others, others, others, others}
}

// agreeing has a deterministic target that picks the logging policy's leader in a share of the requests.
func agreeing(name string, share float64, rates []float64) world {
	return world{name: name, meanValue: 1, contexts: []context{
		{share, epsilonGreedy, []float64{1, 0, 0, 0, 0}, rates}, {1 - share, epsilonGreedy, []float64{0, 1, 0, 0, 0}, rates},
	}}
}

func uniformTarget(name string, rates []float64) world {
	return world{name: name, meanValue: 1, contexts: []context{{1, epsilonGreedy, []float64{0.2, 0.2, 0.2, 0.2, 0.2}, rates}}}
}

func rareClicks() []world {
	even := rates(0.005, 0.005)
	return []world{
		agreeing("agrees 90%", 0.9, even), agreeing("agrees 50%", 0.5, even), agreeing("agrees never", 0, even),
		agreeing("agrees 50%, other 1%", 0.5, []float64{0.005, 0.01, 0.005, 0.005, 0.005}), uniformTarget("uniform", even),
	}
}

func cellsOf(worlds []world, sizes ...int) (cells []cell) {
	for _, w := range worlds {
		for _, rows := range sizes {
			cells = append(cells, cell{w.name, rows, func(rng *rand.Rand, log *sample) { w.draw(rng, log, rows) }})
		}
	}
	return cells
}

func clickCells() []cell { return cellsOf(rareClicks(), 2000, 20_000, 200_000) }

func modelCells() []cell {
	models := []struct {
		name    string
		predict func(context, action int, truth float64) float64
	}{
		{"true model", func(_, _ int, truth float64) float64 { return truth }},
		{"model 10 times high", func(_, _ int, truth float64) float64 { return min(10*truth, 1) }},
		{"wild model", func(context, action int, _ float64) float64 { return []float64{0.02, 0.6, 0, 0.3}[(context+action)%4] }},
	}
	segments := agreeing("segments of 10% and 70%", 0.5, rates(0.1, 0.15))
	segments.contexts[1].rates = rates(0.7, 0.8)
	var worlds []world
	for _, model := range models {
		for _, w := range append(rareClicks(), segments) {
			w.name, w.predict = model.name+": "+w.name, model.predict
			worlds = append(worlds, w)
		}
	}
	return cellsOf(worlds, 2000, 20_000, 200_000)
}

func valueCells() (cells []cell) {
	logNormal := func(sd float64) func(*rand.Rand) float64 {
		return func(rng *rand.Rand) float64 { return 50 * math.Exp(sd*rng.NormFloat64()-sd*sd/2) }
	}
	refund := func(rng *rand.Rand) float64 {
		if rng.Float64() < 0.1 {
			return -100 * rng.ExpFloat64()
		}
		return 40 * rng.ExpFloat64()
	}
	for _, kind := range []struct {
		name       string
		rate, mean float64
		value      func(*rand.Rand) float64
		sizes      []int
	}{
		{"1% buy, log-normal 1", 0.01, 50, logNormal(1), []int{2000, 20_000, 200_000}},
		{"1% buy, log-normal 2", 0.01, 50, logNormal(2), []int{2000, 20_000, 200_000}},
		{"2% buy or refund", 0.02, 26, refund, []int{2000, 20_000}},
		{"normal −3 ± 1", 1, -3, func(rng *rand.Rand) float64 { return rng.NormFloat64() - 3 }, []int{200, 2000}},
		{"log-normal 1.5", 1, 50, logNormal(1.5), []int{200, 2000}},
	} {
		clicks := rates(kind.rate, min(1.3*kind.rate, 1))
		halves := world{name: "one of two", contexts: []context{{1, []float64{0.5, 0.5}, []float64{0, 1}, clicks[:2]}}}
		for _, w := range []world{agreeing("agrees 50%", 0.5, clicks), uniformTarget("uniform", clicks), halves} {
			w.name, w.value, w.meanValue = kind.name+": "+w.name, kind.value, kind.mean
			w.predict = func(_, action int, truth float64) float64 { return truth * (0.8 + 0.1*float64(action)) }
			cells = append(cells, cellsOf([]world{w}, kind.sizes...)...)
		}
	}
	return cells
}

// nullCells have targets that are exactly as good as the logging policy, so that better and worse are false.
func nullCells() []cell {
	var worlds []world
	for name, rate := range []float64{0.002, 0.02, 0.3} {
		prefix := []string{"0.2%: ", "2%: ", "30%: "}[name]
		even := rates(rate, rate)
		worlds = append(worlds, agreeing(prefix+"agrees 90%", 0.9, even), agreeing(prefix+"agrees never", 0, even),
			agreeing(prefix+"agrees always", 1, even), uniformTarget(prefix+"uniform", even))
	}
	return cellsOf(worlds, 200, 2000, 20_000, 200_000, 2_000_000)
}

// draw draws how many rows there are of each kind, and the values of the clicks alone.
func (w world) draw(rng *rand.Rand, log *sample, rows int) {
	rest := multinomial{rng, int64(rows), 1}
	for i, c := range w.contexts {
		predictions, targetPrediction := make([]float64, len(c.rates)), 0.0
		for action, rate := range c.rates {
			if w.predict != nil {
				predictions[action] = w.predict(i, action, rate*w.meanValue)
			}
			targetPrediction += c.target[action] * predictions[action]
			log.target += c.share * c.target[action] * rate * w.meanValue
			log.logging += c.share * c.logging[action] * rate * w.meanValue
		}
		for action, rate := range c.rates {
			row := ope.Row{
				Propensity: c.logging[action], TargetPropensity: c.target[action],
				Predicted: w.predict != nil, PredictedReward: predictions[action], TargetPredictedReward: targetPrediction,
			}
			shown := rest.take(c.share * row.Propensity)
			clicks := binomial(rng, shown, rate)
			log.add(row, shown-clicks)
			if row.Reward = 1; w.value == nil {
				log.add(row, clicks)
				continue
			}
			for range clicks {
				row.Reward = w.value(rng)
				log.add(row, 1)
			}
		}
	}
}

// A multinomial shares out some rows, one kind after another.
type multinomial struct {
	rng         *rand.Rand
	rows        int64
	probability float64 // of the kinds not yet taken
}

func (m *multinomial) take(probability float64) int64 {
	taken := binomial(m.rng, m.rows, probability/m.probability)
	m.rows, m.probability = m.rows-taken, m.probability-probability
	return taken
}

func binomial(rng *rand.Rand, n int64, p float64) int64 {
	if n == 0 || !(p > 0) {
		return 0
	} else if p > 1-1e-9 {
		return n
	}
	return int64(distuv.Binomial{N: float64(n), P: p, Src: rng}.Rand())
}
