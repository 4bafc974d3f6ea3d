package ope

import "fmt"

// A Verdict compares the target with the logging policy.
type Verdict string

// The verdicts.
const (
	Better     Verdict = "better"
	Worse      Verdict = "worse"
	TooEarly   Verdict = "too_early"  // more rows of the same kind may tell
	Unreliable Verdict = "unreliable" // this kind of log is not fit to judge this target
)

const (
	fewestRows          = 20   // also of effective rows, for a verdict of better or worse
	mostUnsupported     = 0.05 // as a share, where the verdict is open
	dominantWeightShare = 0.05 // of the sum of weights, in one row
	dominantWeightRatio = 20   // over the mean weight of the matched rows
)

// judge gives the verdict. supported is the lift's interval without the allowance for unsupported choices.
func (s *summary) judge(r *Result, supported Interval) (Verdict, string) {
	enough := r.EffectiveSampleSize >= fewestRows
	largestShare := ratio(r.LargestWeight, s.plain.first[termW])
	switch {
	case r.Rows == 0:
		return TooEarly, "The log has no rows."
	case r.Rows < fewestRows:
		return TooEarly, fmt.Sprintf("A verdict needs at least %d rows, and often many thousands.", fewestRows)
	case s.log.matched == 0:
		return Unreliable, "The target would have chosen none of the logged actions, so the log says nothing about it."
	case largestShare > max(dominantWeightShare, dominantWeightRatio/s.log.matched) || r.EffectiveSampleSize < min(200, s.log.matched/100):
		return Unreliable, fmt.Sprintf("A few rows dominate: one alone has %.0f%% of all weight, and the %d rows count as %.0f. "+
			"Check the smallest propensities, or let the logging policy explore more.", 100*largestShare, r.Rows, r.EffectiveSampleSize)
	case s.weightsTooLarge:
		return Unreliable, fmt.Sprintf("The weights average %.3g, and true probabilities would make that 1 at most. "+
			"Check both propensities, and that the log was not filtered by action.", r.MeanWeight)
	case enough && r.Lift.Low > 0:
		return Better, "The target would have earned more than the logging policy: the whole interval of the lift is above zero."
	case enough && r.Lift.High < 0:
		return Worse, "The target would have earned less than the logging policy: the whole interval of the lift is below zero."
	case r.UnsupportedShare > mostUnsupported || enough && (supported.Low > 0 || supported.High < 0):
		return Unreliable, fmt.Sprintf("The log has nothing on %.3g%% of the target's choices, and the answer depends on them. "+
			"Let the logging policy try those actions.", 100*r.UnsupportedShare)
	case !enough:
		return TooEarly, fmt.Sprintf("For this target the %d rows count as only %.0f, and a verdict needs more.", r.Rows, r.EffectiveSampleSize)
	}
	return TooEarly, "The log cannot yet tell whether the target is better or worse than the logging policy."
}
