package bandit

import (
	"math"
	"slices"
)

// A formula is the mathematics of a Rule.
type formula interface {
	Probabilities(dst []float64, arms []Arm, o Options)
}

// A namedRule is a formula under the name that it was parsed from.
type namedRule struct {
	formula
	spec Spec
}

func (r namedRule) String() string { return r.spec.String() }

type uniform struct{}

func (uniform) Probabilities(dst []float64, arms []Arm, _ Options) {
	spreadEvenly(dst[:len(arms)])
}

func spreadEvenly(dst []float64) {
	for i := range dst {
		dst[i] = 1 / float64(len(dst))
	}
}

// epsilonGreedy gives 1 − ε to the best arm and ε/K to each of the best K, that one included.
// Tied arms share what their places would get.
type epsilonGreedy struct{ epsilon float64 }

func (r epsilonGreedy) Probabilities(dst []float64, arms []Arm, o Options) {
	dst = dst[:len(arms)]
	meanScores(dst, arms, o.Scale)
	r.share(dst, o.TopK)
}

// share replaces scores with probabilities.
func (r epsilonGreedy) share(dst []float64, topK int) {
	best, bestCount := leaders(dst)
	k := len(dst)
	if 0 < topK && topK < k {
		k = topK
	}
	edge, edgeShare := edgeOfTop(dst, k)
	explore := r.epsilon / float64(k)
	for i, s := range dst {
		switch {
		case tied(s, edge):
			dst[i] = explore * edgeShare
		case s > edge:
			dst[i] = explore
		default:
			dst[i] = 0
		}
		if tied(s, best) {
			dst[i] += (1 - r.epsilon) / bestCount
		}
	}
}

// edgeOfTop returns the k-th greatest score, and the part of a place among the top k that falls
// to each score tied with it.
func edgeOfTop(scores []float64, k int) (edge, share float64) {
	if k == len(scores) {
		return -math.MaxFloat64, 1
	}
	var room [128]float64
	sorted := append(room[:0], scores...)
	slices.Sort(sorted)
	edge = sorted[len(sorted)-k]
	places, ties := k, 0
	for _, s := range scores {
		if tied(s, edge) {
			ties++
		} else if s > edge {
			places--
		}
	}
	return edge, float64(places) / float64(ties)
}

// softmax pulls an arm in proportion to exp(score / temperature).
type softmax struct{ temperature float64 }

func (r softmax) Probabilities(dst []float64, arms []Arm, o Options) {
	dst = dst[:len(arms)]
	meanScores(dst, arms, o.Scale)
	r.share(dst)
}

// share replaces scores with probabilities.
func (r softmax) share(dst []float64) {
	best, _ := leaders(dst)
	for i, s := range dst {
		dst[i] = 1
		if !tied(s, best) {
			dst[i] = math.Exp((s - best) / r.temperature)
		}
	}
	normalise(dst)
}

// normalise scales weights so that they sum to 1, and reports false if they are all 0.
func normalise(weights []float64) bool {
	sum := 0.0
	for _, w := range weights {
		sum += w
	}
	if !(sum > 0) {
		return false
	}
	for i := range weights {
		weights[i] /= sum
	}
	return true
}

// ucb1 pulls the arms that were never pulled, and then the one whose score is greatest once
// √(2 ln(all pulls) / its pulls) is added to its rate.
type ucb1 struct{}

func (ucb1) Probabilities(dst []float64, arms []Arm, o Options) {
	dst = dst[:len(arms)]
	total := 0.0
	for i, a := range arms {
		dst[i] = 1
		if a.Pulls > 0 {
			dst[i] = 0
			total += finite(a.Pulls)
		}
	}
	if normalise(dst) {
		return
	}
	reach := ucb1Reach(total)
	for i, a := range arms {
		dst[i] = a.score(o.Scale, finite(ucb1Optimism(reach, a.Pulls)))
	}
	greedy(dst)
}

func ucb1Reach(total float64) float64 { return 2 * math.Log(max(total, 1)) }

func ucb1Optimism(reach, pulls float64) float64 { return math.Sqrt(reach / pulls) }

// thompson pulls each arm with the probability that it is best, after the deviation of every
// posterior is multiplied by spread.
type thompson struct{ spread float64 }

func (r thompson) Probabilities(dst []float64, arms []Arm, o Options) {
	dst = dst[:len(arms)]
	bestProbabilities(dst, arms, o.Scale, r.spread, &serving)
	if o.Floor > 0 {
		addFloor(dst, min(o.Floor, 1))
	}
}

// addFloor takes a share of the probabilities and spreads it evenly.
func addFloor(dst []float64, floor float64) {
	each := floor / float64(len(dst))
	for i, p := range dst {
		dst[i] = (1-floor)*p + each
	}
}
