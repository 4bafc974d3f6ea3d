package attribution

import (
	"maps"
	"math"
	"slices"
)

// An anchor is the convention for journeys that all have the same length. They show how the channels differ
// at each position, but any amount can be moved from the baseline into a whole position. The convention
// gives each position's weakest channel the mean of all those differences.
type anchor struct {
	Weakest []float64 `json:"weakest"` // by position: the fitted effect of its weakest channel
	Floor   float64   `json:"floor"`   // what that channel gets instead
}

func newAnchor(converted *design, effects []float64, length int) *anchor {
	a, differences := &anchor{Weakest: make([]float64, length)}, 0.0
	for position := range length {
		means := meanEffects(converted, effects, func(touches int) int {
			if touches != length {
				return -1
			}
			return position
		})
		if len(means) > 0 {
			a.Weakest[position] = slices.Min(means)
		}
		for _, mean := range means {
			a.Floor, differences = a.Floor+mean-a.Weakest[position], differences+1
		}
	}
	a.Floor /= max(differences, 1)
	return a
}

// meanEffects returns the mean effect of each channel that is not rare at a position.
// The position depends on a journey's number of touches, and is negative to pass the journey over.
func meanEffects(converted *design, effects []float64, position func(touches int) int) (means []float64) {
	const rare = 0.01
	sums, all := map[int32][2]float64{}, 0.0
	for i := range converted.journeys() {
		touches, _ := converted.row(i)
		if at, weight := position(len(touches)), converted.rows[i].conversions; at >= 0 {
			channel := converted.kinds[touches[at]].channel
			sum := sums[channel]
			sums[channel], all = [2]float64{sum[0] + weight*effects[touches[at]], sum[1] + weight}, all+weight
		}
	}
	for _, channel := range slices.Sorted(maps.Keys(sums)) {
		if sum := sums[channel]; sum[1] >= all*min(rare, 1/float64(len(sums))) {
			means = append(means, sum[0]/sum[1])
		}
	}
	return means
}

// apply changes a journey's effects, unless a is nil.
func (a *anchor) apply(effects []float64) {
	if a != nil {
		for i := range effects {
			effects[i] = math.Max(0, effects[i]-a.Weakest[min(i, len(a.Weakest)-1)]+a.Floor)
		}
	}
}

func (a *anchor) rewrite(_ []Touch, effects []float64) { a.apply(effects) }

func (a *anchor) valid() bool {
	return a == nil || len(a.Weakest) > 0 && plausible(a.Weakest...) && plausible(a.Floor)
}

// tooFew reports whether some of the journeys are too few to show how they differ from the rest.
func tooFew(weight float64, all Totals) bool {
	const part, conversions = 0.01, 50
	return weight <= part*all.Weight && weight*all.Conversions/all.Weight < conversions
}

// commonLength returns the number of touches that all journeys have, but for too few, or else 0.
func commonLength(js *Journeys) int {
	weights := map[int]float64{}
	for _, j := range js.All() {
		weights[len(j.Touches)] += j.Weight
	}
	all := js.Totals()
	for length, weight := range weights {
		if tooFew(all.Weight-weight, all) {
			return length
		}
	}
	return 0
}
