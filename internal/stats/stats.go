// Package stats holds the small formulas that models, scores and intervals share.
// The scores of whole sets of predictions, such as AUC and calibration, are in ctr.
package stats

import "math"

// Z95 is the number of standard deviations on each side of a normal 95% interval.
const Z95 = 1.959963984540054

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Sigmoid turns log odds into a probability, which is never 0.
func Sigmoid(logit float64) float64 {
	if math.Abs(logit) > ExpRange {
		logit = math.Copysign(ExpRange, logit)
	}
	return 1 / (1 + Exp(-logit))
}

// Logit reverses Sigmoid.
func Logit(probability float64) float64 { return math.Log(probability / (1 - probability)) }

// Softplus is log(1 + e^x): the log loss of an outcome that was given the log odds −x.
func Softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// Surprise is the log loss of an outcome that was given this probability, or the floor if that is more.
func Surprise(probability, floor float64) float64 { return -math.Log(max(probability, floor)) }

// Wilson returns the score interval, z deviations wide on each side, of a share of n trials.
// For a plain count the variance is share·(1−share)/n.
func Wilson(share, variance, n, z float64) (low, high float64) {
	pull := z * z / n
	middle, reach := (share+pull/2)/(1+pull), math.Sqrt(z*z*variance+pull*pull/4)/(1+pull)
	return middle - reach, middle + reach
}

// ChanceAUC returns the standard deviation of the AUC of random scores, by Mann and Whitney.
func ChanceAUC(positives, negatives float64) float64 {
	return math.Sqrt((positives + negatives + 1) / (12 * positives * negatives))
}
