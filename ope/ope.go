// Package ope estimates what a target policy would have earned, from the log of another policy.
//
// An [Accumulator] takes the log row by row, in constant memory, and gives estimates with 95% intervals
// and a verdict, for one look at the data. A [Bet] tests whether the target beats the logging policy, and
// may be looked at as often as one likes. A [Model] predicts rewards for a log that has no predictions.
package ope

import (
	"fmt"
	"math"
)

// Limits on a row's numbers. They keep the sums of cubes finite.
const (
	MinPropensity = 1e-30
	MaxReward     = 1e30
)

// almostOne lets a probability that was summed in floating point pass as 1.
const almostOne = 1 + 1e-9

// A Row is one logged decision.
type Row struct {
	Reward           float64
	Propensity       float64 // the probability with which the logging policy chose the logged action
	TargetPropensity float64 // the probability with which the target would have chosen it
	Unsupported      float64 // the target's probability of the actions that the logging policy could not have chosen

	// Predicted says that the two predictions are set. Set it on all rows or on none. The model
	// must not have been fitted to this row's reward.
	Predicted             bool
	PredictedReward       float64 // of the logged action
	TargetPredictedReward float64 // the mean prediction over the target's actions
}

// Weight returns the importance weight of a valid row.
func (r *Row) Weight() float64 {
	if r.TargetPropensity < MinPropensity {
		return 0
	}
	return r.TargetPropensity / r.Propensity
}

// Validate reports the first number that cannot be right.
func (r *Row) Validate() error {
	switch {
	case !(r.Propensity >= MinPropensity && r.Propensity <= almostOne):
		return probabilityError("propensity", r.Propensity)
	case !(r.TargetPropensity >= 0 && r.TargetPropensity <= almostOne):
		return probabilityError("target_propensity", r.TargetPropensity)
	case !(r.Unsupported >= 0 && r.Unsupported <= almostOne):
		return probabilityError("the unsupported probability", r.Unsupported)
	case !(math.Abs(r.Reward) <= MaxReward):
		return rewardError("reward", r.Reward)
	case !(math.Abs(r.PredictedReward) <= MaxReward):
		return rewardError("predicted_reward", r.PredictedReward)
	case !(math.Abs(r.TargetPredictedReward) <= MaxReward):
		return rewardError("target_predicted_reward", r.TargetPredictedReward)
	}
	return nil
}

func probabilityError(name string, p float64) error {
	why := "is not a number"
	switch {
	case p < 0:
		why = "is negative; if the column holds logarithms of probabilities, take exp of them first"
	case p == 0:
		why = "is zero, but the logged action was chosen, so its probability was above 0; if it was rounded, export more digits"
	case p > 1:
		why = "is above 1; it must be a probability, not a percentage, a score or a weight"
	case p < MinPropensity:
		why = fmt.Sprintf("is below the limit of %g", MinPropensity)
	}
	return fmt.Errorf("%s %v %s", name, p, why)
}

func rewardError(name string, reward float64) error {
	return fmt.Errorf("%s %v is not a number from %g to %g", name, reward, -MaxReward, MaxReward)
}
