package attribution

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
)

// Real journeys never have quite the model's form, and with enough of them that error is larger than the noise.
// So the intervals come from a wider model, whose further parameters are all 0 in the Additive one.
// They follow the Additive's own, in this order.
const (
	bendAt = iota // adds a multiple of the square of the log odds, so that the link need not be logistic
	flatAt        // adds the same to every touch's effect, which may then be negative
	departures
)

// departurePriors are standard deviations. A probit link has a bend of about −0.05.
var departurePriors = [departures]float64{bendAt: 0.1, flatAt: 0.1}

// A widerModel is what the journeys say of the Additive's parameters and the departures together.
type widerModel struct {
	*curvature
	move   []float64 // from the Additive to the best wider model, by one step of Newton's method
	centre float64   // the log odds at which the bend is 0
}

// widen fits the wider model.
func (f *additiveFit) widen(centre float64) (*widerModel, error) {
	own := len(f.Parameters)
	precisions, usage := slices.Clone(f.precisions), slices.Clone(f.usage)
	for _, deviation := range departurePriors {
		precisions, usage = append(precisions, 1/(deviation*deviation)), append(usage, f.usage[biasAt])
	}
	w := &widerModel{newCurvature(precisions, usage), make([]float64, own+departures), centre}
	err := f.addJourneys(w.curvature, 1, func(touches []int32, logOdds, surplus float64) {
		for i, slope := range [departures]float64{bendAt: (logOdds - centre) * (logOdds - centre), flatAt: float64(len(touches))} {
			w.slope(own+i, slope)
			w.move[own+i] += surplus * slope
		}
	})
	if err != nil {
		return nil, err
	}
	w.divide(w.move, blas.Trans)
	w.divide(w.move, blas.NoTrans)
	return w, nil
}

// A bend turns the Additive's log odds into the wider model's.
type bend struct{ size, centre float64 }

func (b bend) of(logOdds float64) float64 {
	return logOdds + b.size*(logOdds-b.centre)*(logOdds-b.centre)
}

// doubtOf returns the variance of each share under the wider model, and how far that model moves the share.
func (m *Additive) doubtOf(converted *Journeys, d *design, all float64, rng *rand.Rand) (variances, shifts []float64) {
	const step = 0.01
	var effects []float64
	shares := func(parameters []float64) []float64 {
		own, further := parameters[:len(m.Parameters)], parameters[len(m.Parameters):]
		effects = m.effects(effects, own, d.kinds)
		if m.Anchor == nil { // an anchor has already settled what all touches have in common
			for i := range effects {
				effects[i] += further[flatAt]
			}
		}
		return m.sums(converted, d, own, effects, bend{further[bendAt], m.wider.centre}, m.anchorFor(own).rewrite).shares(all)
	}
	parameters := append(slices.Clone(m.Parameters), make([]float64, departures)...)
	return m.wider.variances(parameters, step, rng, shares), slopesAlong(parameters, m.wider.move, step, shares)
}

// slopesAlong returns how fast each figure changes as the parameters go along a move.
func slopesAlong(parameters, move []float64, step float64, measure func(parameters []float64) []float64) []float64 {
	moved := slices.Clone(parameters)
	for i := range moved {
		moved[i] += step * move[i]
	}
	slopes := measure(moved)
	for i, before := range measure(parameters) {
		slopes[i] = (slopes[i] - before) / step
	}
	return slopes
}
