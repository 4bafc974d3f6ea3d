package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
)

// clickFolds is the number of fits, each blind to a share of the creatives.
const clickFolds = 5

// A contrast is a measured log ratio of one creative. It means something only beside the others of its group.
type contrast struct {
	member, fold    int
	group           int32
	features        []ctr.Feature
	value, variance float64
	weight          float64
	nominal         bool // from pairs: the value is assumed, so it says nothing of the size of effects
}

// A wordingFit is a cross-fitted regression of contrasts on features, not yet calibrated.
type wordingFit struct {
	contrasts []contrast
	ridge
	heldOut []float64 // by contrast, relative to its group
}

// fitWording needs the contrasts of a group to be adjacent.
func fitWording(contrasts []contrast, r ridge) *wordingFit {
	fit := &wordingFit{contrasts: contrasts, ridge: r, heldOut: make([]float64, len(contrasts))}
	for fold := range clickFolds {
		seen := slices.DeleteFunc(slices.Clone(contrasts), func(c contrast) bool { return c.fold == fold })
		scores := fit.scores(r.solve(seen))
		centreWithinGroups(contrasts, scores) // each fold has its own idea of the text that a group shares
		for i, c := range contrasts {
			if c.fold == fold {
				fit.heldOut[i] = scores[i]
			}
		}
	}
	return fit
}

func (f *wordingFit) scores(weights []float64) []float64 {
	scores := make([]float64, len(f.contrasts))
	for i := range scores {
		scores[i] = ctr.Dot(f.contrasts[i].features, weights)
	}
	return scores
}

// centred returns the held-out scores and the values, each less its group's mean.
func (f *wordingFit) centred() (scores, values []float64) {
	scores, values = slices.Clone(f.heldOut), make([]float64, len(f.contrasts))
	for i, c := range f.contrasts {
		values[i] = c.value
	}
	centreWithinGroups(f.contrasts, scores)
	centreWithinGroups(f.contrasts, values)
	return scores, values
}

// maxSlope bounds how far calibration may undo the penalty.
const maxSlope = 4

// calibratedSlope returns the factor that makes held-out scores match what was measured. It is 0 unless
// the match is more than doubt standard errors from chance, and nears the plain slope from there.
func calibratedSlope(doubt float64, fits ...*wordingFit) float64 {
	if slope := matchSlope(doubt, fits, false); slope > 0 {
		return slope
	}
	return matchSlope(doubt, fits, true)
}

func matchSlope(doubt float64, fits []*wordingFit, withNominal bool) float64 {
	type sums struct{ product, square float64 }
	var members []sums // the contrasts of one creative err together
	var all sums
	var sampling, largest float64
	for _, f := range fits {
		scores, values := f.centred()
		for i, c := range f.contrasts {
			if c.nominal && !withNominal {
				continue
			}
			members = append(members, make([]sums, max(c.member+1-len(members), 0))...)
			pull := c.weight * scores[i]
			members[c.member].product += pull * values[i]
			members[c.member].square += pull * scores[i]
			all.product += pull * values[i]
			all.square += pull * scores[i]
			sampling, largest = sampling+pull*pull*c.variance, max(largest, pull*pull)
		}
	}
	if all.product <= 0 || all.square < 1e-12 {
		return 0
	}
	slope, scatter := all.product/all.square, 0.0
	for _, m := range members {
		scatter += (m.product - slope*m.square) * (m.product - slope*m.square)
	}
	// A few creatives may fit a line by luck, so one is taken to have its usual scatter anyway. And
	// chance agreement counts twice: once as A predicts B, and once as B predicts A.
	variance := 2 * (max(scatter, sampling) + largest/usualOwnShape)
	return min(slope, maxSlope) * max(0, 1-doubt*doubt*variance/(all.product*all.product))
}

// scorer returns a fit to all contrasts, times slope. A member with a contrast gets its held-out
// score, placed around that fit's mean for the group so that newcomers are on the same footing.
func (f *wordingFit) scorer(slope float64, features [][]ctr.Feature) clickScorer {
	s := clickScorer{members: make([]float32, len(features))}
	if slope == 0 || len(f.contrasts) == 0 {
		return s
	}
	weights := f.solve(f.contrasts)
	floats.Scale(slope, weights)
	scores := f.scores(weights)
	s.weights, s.bias = make([]float32, f.size), float32(-floats.Sum(scores)/float64(len(scores)))
	for i, w := range weights {
		s.weights[i] = float32(w)
	}
	for member := range s.members {
		s.members[member] = s.score(features[member])
	}
	relative := slices.Clone(scores)
	centreWithinGroups(f.contrasts, relative)
	for i, c := range f.contrasts {
		if !c.nominal {
			s.members[c.member] = boundLogRatio(float32(scores[i]-relative[i]+slope*f.heldOut[i]) + s.bias)
		}
	}
	return s
}

func (s *clickScorer) score(features []ctr.Feature) float32 {
	if s.weights == nil {
		return 0
	}
	return boundLogRatio(ctr.Dot(features, s.weights) + s.bias)
}

func boundLogRatio(x float32) float32 { return min(max(x, -maxLogRatio), maxLogRatio) }

// ownShape returns the Gamma shape of the spread of true rates that the calibrated scores leave.
func (f *wordingFit) ownShape(slope float64) float64 {
	const assumed = 2 / (unexplainedVariance * unexplainedVariance) // two well-measured creatives with the usual spread
	excess, total := assumed/usualOwnShape, assumed
	scores, values := f.centred()
	eachGroup(f.contrasts, func(from, to int) {
		weight := 0.0
		for _, c := range f.contrasts[from:to] {
			weight += c.weight
		}
		for i, c := range f.contrasts[from:to] {
			if !c.nominal {
				miss, free := values[from+i]-slope*scores[from+i], 1-c.weight/weight
				excess += c.weight * c.weight * (miss*miss - free*c.variance)
				total += c.weight * c.weight * free
			}
		}
	})
	return 1 / math.Min(math.Max(excess/total, 0.001), 0.5)
}
