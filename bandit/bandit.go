// Package bandit chooses among arms, learns from their rewards, and simulates how well that goes.
//
// A [Rule] serves a caller who holds the beliefs about the arms: it gives every arm's probability,
// and [Draw] picks an arm from that vector. The entry of the drawn arm is therefore its exact propensity.
//
// A [Policy] keeps its own counts. [New] makes a built-in one, and a [Simulation] measures the
// regret of any.
package bandit

import "math"

// An Arm is what is known of one choice.
type Arm struct {
	Alpha, Beta float64 // the Beta posterior of its rate; one that is not positive counts as 1
	Bonus       float64 // the part of its score that does not depend on the rate; NaN counts as the lowest
	Pulls       float64 // how often it was pulled; only UCB1 reads it
}

// Options are the settings that rules share. An arm's score is Scale × rate + Bonus.
type Options struct {
	Scale float64 // the weight of the rate; 0 ignores rates
	TopK  int     // ε-greedy explores this many of the best arms; 0 means all
	Floor float64 // the share, from 0 to 1, that Thompson sampling spreads evenly
}

// A Rule gives the probability of pulling each arm. It is safe for concurrent use.
type Rule interface {
	// Probabilities fills dst[:len(arms)] with numbers that sum to 1 and do not depend on the
	// order of the arms.
	Probabilities(dst []float64, arms []Arm, o Options)
	// String returns the rule as Parse reads it, with its parameter.
	String() string
}

// Draw returns the arm in whose stretch of the probabilities u falls. For u uniform in [0, 1),
// each arm comes up with its probability. An arm of probability 0 is never returned: if there is
// no other, the result is -1.
func Draw(probabilities []float64, u float64) int {
	drawn, sum := -1, 0.0
	for i, p := range probabilities {
		if p > 0 {
			drawn = i
			if sum += p; u < sum {
				break
			}
		}
	}
	return drawn
}

// huge bounds every input, so that no sum or product of two of them overflows.
const huge = 1e150

// finite returns x within ±huge, and the lowest such value for NaN.
func finite(x float64) float64 {
	switch {
	case x > huge:
		return huge
	case x >= -huge:
		return x
	}
	return -huge
}

// shape returns the posterior's parameters as positive, finite numbers.
func (a Arm) shape() (alpha, beta float64) {
	positive := func(x float64) float64 {
		switch {
		case x > huge:
			return huge
		case x > 1/huge:
			return x
		case x > 0:
			return 1 / huge
		}
		return 1
	}
	return positive(a.Alpha), positive(a.Beta)
}

// score returns the arm's score at its mean rate plus optimism.
func (a Arm) score(scale, optimism float64) float64 {
	alpha, beta := a.shape()
	return finite(scale)*(alpha/(alpha+beta)+optimism) + finite(a.Bonus)
}

// meanScores fills dst with the arms' scores at their mean rates.
func meanScores(dst []float64, arms []Arm, scale float64) {
	for i, a := range arms {
		dst[i] = a.score(scale, 0)
	}
}

const tieTolerance = 1e-12

// tied reports whether score equals mark but for rounding.
func tied(score, mark float64) bool { return math.Abs(score-mark) <= tieTolerance*math.Abs(mark) }

// leaders returns the greatest score and the number of scores tied with it.
func leaders(scores []float64) (best, count float64) {
	best = math.Inf(-1)
	for _, s := range scores {
		if s > best {
			best = s
		}
	}
	for _, s := range scores {
		if tied(s, best) {
			count++
		}
	}
	return best, count
}

// greedy replaces scores with probabilities that the best arms share evenly.
func greedy(scores []float64) {
	best, count := leaders(scores)
	for i, s := range scores {
		scores[i] = 0
		if tied(s, best) {
			scores[i] = 1 / count
		}
	}
}
