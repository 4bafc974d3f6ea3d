package attribution

import (
	"maps"
	"slices"

	"github.com/adloop/adloop/internal/artifact"
)

// An anchor is the convention for journeys that all have the same length. They show how the channels differ
// at each position, but any amount can be moved from the baseline into a whole position. The convention
// gives each position's weakest channel the mean of all those differences.
type anchor struct {
	Weakest []float64 `json:"weakest"` // by position: the fitted effect of its weakest channel
	Floor   float64   `json:"floor"`   // what that channel gets instead
}

// anchorFor returns the anchor that goes with some parameters, or nil if the journeys need none.
func (m *Additive) anchorFor(parameters []float64) *anchor {
	if m.mixes == nil {
		return nil
	}
	a, differences, effects := &anchor{}, 0.0, m.effects(nil, parameters, m.fittedKinds)
	for _, position := range m.mixes {
		means := position.meanEffects(effects)
		weakest := slices.Min(means)
		a.Weakest = append(a.Weakest, weakest)
		for _, mean := range means {
			a.Floor, differences = a.Floor+mean-weakest, differences+1
		}
	}
	a.Floor /= differences
	return a
}

// A mix lists, for each channel that is not rare at one position, the kinds of touch that it has there.
type mix [][]kindWeight

type kindWeight struct {
	kind   int32
	weight float64
}

// mixAt takes the position from a journey's number of touches. A negative one passes the journey over.
func (d *design) mixAt(position func(touches int) int) (m mix) {
	const rare = 0.01
	byKind, all := map[int32]float64{}, 0.0
	for i := range d.journeys() {
		touches, _ := d.row(i)
		if at := position(len(touches)); at >= 0 {
			byKind[touches[at]] += d.rows[i].weight
			all += d.rows[i].weight
		}
	}
	kinds, weights := map[int32][]kindWeight{}, map[int32]float64{}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		channel := d.kinds[kind].channel
		kinds[channel] = append(kinds[channel], kindWeight{kind, byKind[kind]})
		weights[channel] += byKind[kind]
	}
	for _, channel := range slices.Sorted(maps.Keys(kinds)) {
		if weights[channel] >= all*min(rare, 0.5/float64(len(kinds))) {
			m = append(m, kinds[channel])
		}
	}
	return m
}

func (m mix) meanEffects(effects []float64) (means []float64) {
	for _, kinds := range m {
		sum, weight := 0.0, 0.0
		for _, k := range kinds {
			sum, weight = sum+k.weight*effects[k.kind], weight+k.weight
		}
		means = append(means, sum/weight)
	}
	return means
}

// apply changes a journey's effects, unless a is nil.
func (a *anchor) apply(effects []float64) {
	if a != nil {
		for i := range effects {
			effects[i] = max(0, effects[i]-a.Weakest[min(i, len(a.Weakest)-1)]+a.Floor)
		}
	}
}

func (a *anchor) rewrite(_ []Touch, effects []float64) { a.apply(effects) }

func (a *anchor) valid() bool {
	return a == nil || len(a.Weakest) > 0 && artifact.Plausible(a.Weakest...) && artifact.Plausible(a.Floor)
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
