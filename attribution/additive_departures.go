package attribution

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/stats"
)

// Real journeys never have quite the model's form, and with enough of them that error is larger than the noise.
// So the intervals come from a wider model, with looser priors and further parameters that are all 0 in the
// Additive one. They follow the Additive's own, in this order.
const (
	bendAt = iota // adds a multiple of the square of the log odds, so that the link need not be logistic
	flatAt        // adds the same to every touch's effect, which may then be negative
	bareAt        // adds to the log odds of a journey with no touch, so that the others do not dictate them
	departures
)

// The departures' priors are normal around 0, with these standard deviations.
const (
	bendPrior = 0.1 // a probit link has about −0.05
	flatPrior = 0.1
	barePrior = 1
	// With fewer than fewestBare conversions that had no touch, little can be measured, and this is assumed instead.
	assumedBarePrior = 0.1
	fewestBare       = 20
)

// loosening is the part of the Additive's prior precisions that the wider model keeps.
const loosening = 0.25

// A widerModel is what the journeys say of the Additive's parameters and the departures together.
type widerModel struct {
	*curvature
	move     []float64 // from the Additive to the likeliest wider model, by one step of Newton's method
	centre   float64   // the log odds at which the bend is 0
	seesBare bool      // enough journeys went without ads to show how those convert
	pair     []string  // for Result.Pair
}

// widen fits the wider model to the journeys of the fit.
func (f *additiveFit) widen(js *Journeys) (*widerModel, error) {
	own, all := len(f.Parameters), js.Totals()
	w := &widerModel{move: make([]float64, own+departures), centre: stats.Logit(all.Conversions / all.Weight), seesBare: js.untouched().Conversions >= fewestBare}
	precisions, usage := slices.Clone(f.precisions), slices.Clone(f.usage)
	// The straight part of the prior has next to no curvature, so the journeys alone bound a weak channel.
	for i := channelsAt(f.schema) + ownLevel; i < own; i += perChannel {
		if f.Parameters[i] < idleLevel {
			precisions[i] = idleSlope * idleSlope
		}
	}
	floats.Scale(loosening, precisions)
	deviations := [departures]float64{bendAt: bendPrior, flatAt: flatPrior, bareAt: assumedBarePrior}
	if w.seesBare {
		deviations[bareAt] = barePrior
	}
	for _, deviation := range deviations {
		precisions, usage = append(precisions, 1/(deviation*deviation)), append(usage, f.usage[biasAt])
	}
	w.curvature = newCurvature(precisions, usage)
	f.prior(f.Parameters, w.move) // at the optimum, the journeys pull as hard the other way
	pairs := newPairCheck(len(js.Channels))
	err := f.addJourneys(w.curvature, 1, func(touches []int32, logOdds, surplus, variance float64) {
		pairs.add(f.kinds, touches, surplus, variance)
		for i, slope := range [departures]float64{
			bendAt: (logOdds - w.centre) * (logOdds - w.centre), flatAt: float64(len(touches)), bareAt: float64(1 - min(len(touches), 1)),
		} {
			w.slope(own+i, slope)
			w.move[own+i] += surplus * slope
		}
	})
	if err != nil {
		return nil, err
	}
	w.pair = pairs.clearest(js.Channels)
	w.divide(w.move, blas.Trans)
	w.divide(w.move, blas.NoTrans)
	return w, nil
}

// A link turns the Additive's log odds into the wider model's chance of converting. The zero link is the Additive's own.
type link struct{ bend, centre, bare float64 }

// caused returns 1 − P(without ads)/P(with them), given the log odds with them and what the ads add.
func (l link) caused(logOdds, ads float64) float64 {
	bent := func(z float64) float64 { return z + l.bend*(z-l.centre)*(z-l.centre) }
	return max(0, 1-stats.Sigmoid(bent(logOdds-ads)+l.bare)/stats.Sigmoid(bent(logOdds)))
}

// doubtOf returns the variance of each share under the wider model, and how far that model moves the share.
func (m *Additive) doubtOf(converted *Journeys, d *design, all float64, rng *rand.Rand) (variances, shifts []float64) {
	const step = 0.01
	var effects []float64
	shares := func(parameters []float64) []float64 {
		own, further := parameters[:len(m.Parameters)], parameters[len(m.Parameters):]
		effects = m.effects(effects, own, d.kinds)
		if m.Anchor == nil { // an anchor has already settled what all touches have in common
			floats.AddConst(further[flatAt], effects)
		}
		return m.sums(converted, d, own, effects, link{further[bendAt], m.wider.centre, further[bareAt]}, m.anchorFor(own).rewrite).shares(all)
	}
	parameters := append(slices.Clone(m.Parameters), make([]float64, departures)...)
	shifts = shares(floats.AddScaledTo(make([]float64, len(parameters)), parameters, step, m.wider.move))
	floats.Sub(shifts, shares(parameters))
	floats.Scale(1/step, shifts)
	return m.wider.variances(parameters, step, rng, shares), shifts
}
