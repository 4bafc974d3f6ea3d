package attribution

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/adloop/adloop/internal/stats"
)

// The priors are normal, with these standard deviations. All are centred on 0 but that of the common level.
const (
	biasPrior     = 10
	levelPrior    = 2
	usualLevel    = -1
	repeatPrior   = 0.5
	curvePrior    = 0.5
	controlPrior  = 1.5
	ownLevelPrior = 1.5
	ownTiltPrior  = 0.3
	ownBoostPrior = 1
)

// Some channels do nothing, which on a log scale is far below the rest. So below idleLevel the prior
// of a channel's level falls off only as a straight line, of this slope.
const (
	idleSlope = 0.3
	idleLevel = -idleSlope * ownLevelPrior * ownLevelPrior
)

// FitAdditive finds the likeliest Additive model of js.Learnable(). It draws no random numbers.
// The log odds are not linear in the parameters, so ctr.Fit cannot do this.
func FitAdditive(ctx context.Context, js *Journeys) (*Additive, error) {
	if js, _ = js.Learnable(); !js.HasBothOutcomes() {
		return nil, ErrOneOutcome
	}
	f := newAdditiveFit(js)
	// The search runs in the units of a curvature, which is worked out again as the parameters settle.
	const mostRounds, sampleSize, sparsest = 40, 10_000, 8
	for round, done := 0, false; !done && round < mostRounds; round++ {
		units := newCurvature(f.precisions, f.usage)
		err := f.addJourneys(units, min(js.Len()/sampleSize+1, sparsest), nil)
		if err != nil {
			return nil, err
		}
		if done, err = f.search(ctx, units, 6+4*round); err != nil {
			return nil, err
		}
	}
	var err error
	if f.wider, err = f.widen(js); err != nil {
		return nil, err
	}
	f.fittedKinds = f.kinds
	length := commonLength(js)
	for position := range length {
		f.mixes = append(f.mixes, f.mixAt(func(touches int) int {
			if touches != length {
				return -1
			}
			return position
		}))
	}
	if f.Anchor = f.anchorFor(f.Parameters); f.Anchor == nil && endsOnATouch(js) {
		f.lastMix = f.mixAt(func(touches int) int { return touches - 1 })
	}
	return f.Additive, nil
}

type additiveFit struct {
	*Additive
	*design
	precisions, usage []float64 // by parameter
	effect, pull      []float64 // by kind of touch
}

func newAdditiveFit(js *Journeys) *additiveFit {
	f := &additiveFit{Additive: &Additive{schema: js.Schema}, design: newDesign(js)}
	f.precisions = slices.Concat([]float64{biasAt: biasPrior, levelAt: levelPrior, repeatAt: repeatPrior},
		slices.Repeat([]float64{curvePrior}, controlsAt-curveAt), slices.Repeat([]float64{controlPrior}, js.Width()),
		slices.Repeat([]float64{ownLevel: ownLevelPrior, ownTilt: ownTiltPrior, ownBoost: ownBoostPrior}, len(js.Channels)))
	for i, deviation := range f.precisions {
		f.precisions[i] = 1 / (deviation * deviation)
	}

	f.usage, f.pull = make([]float64, len(f.precisions)), make([]float64, len(f.kinds))
	for i := range controlsAt {
		f.usage[i] = math.Inf(1)
	}
	touches, channels := 0.0, f.usage[channelsAt(js.Schema):]
	for i := range f.journeys() {
		kinds, features := f.row(i)
		weight := f.rows[i].weight
		for _, feature := range features {
			f.usage[controlsAt+int(feature.Index)] += weight
		}
		for _, kind := range kinds {
			f.pull[kind] += weight
		}
	}
	for k, kind := range f.kinds {
		touches, f.MeanLogAge = touches+f.pull[k], f.MeanLogAge+f.pull[k]*termsByBin[kind.bin].logAge
		for own := range perChannel {
			channels[perChannel*int(kind.channel)+own] += f.pull[k]
		}
	}
	if touches > 0 {
		f.MeanLogAge /= touches
	}

	// The search starts where the touches of a usual journey add 1 to its log odds.
	all := js.Totals()
	f.Parameters = make([]float64, len(f.precisions))
	f.Parameters[biasAt], f.Parameters[levelAt] = math.Log(all.Conversions/(all.Weight-all.Conversions))-1, -math.Log(max(touches/all.Weight, 1))
	return f
}

// prior returns the negative log prior, and fills in its gradient.
func (f *additiveFit) prior(parameters, gradient []float64) (loss float64) {
	for i, x := range parameters {
		if i == levelAt {
			x -= usualLevel
		}
		gradient[i] = f.precisions[i] * x
		loss += gradient[i] * x / 2
	}
	for i := channelsAt(f.schema) + ownLevel; i < len(parameters); i += perChannel {
		below := min(parameters[i]-idleLevel, 0)
		loss, gradient[i] = loss-f.precisions[i]*below*below/2, gradient[i]-f.precisions[i]*below
	}
	return loss
}

// loss returns the negative log posterior, and fills in its gradient.
func (f *additiveFit) loss(parameters, gradient []float64) float64 {
	loss := f.prior(parameters, gradient)
	f.effect = f.effects(f.effect, parameters, f.kinds)
	clear(f.pull)
	// For journeys of one person, a run of factors shares one logarithm.
	product := 1.0
	for i := range f.journeys() {
		touches, features := f.row(i)
		r, z := &f.rows[i], logOdds(parameters, f.effect, touches, features)
		distance := math.Abs(z)
		if !(distance < stats.ExpRange) {
			distance = stats.ExpRange
		}
		odds := stats.Exp(-distance)
		p := odds / (1 + odds)
		if loss -= r.conversions * z; z > 0 {
			p, loss = 1-p, loss+r.weight*z
		}
		if r.weight != 1 {
			loss += r.weight * math.Log1p(odds)
		} else if product *= 1 + odds; product > 1e100 {
			loss, product = loss+math.Log(product), 1
		}
		residual := r.weight*p - r.conversions
		gradient[biasAt] += residual
		for _, feature := range features {
			gradient[controlsAt+int(feature.Index)] += residual * float64(feature.Value)
		}
		for _, kind := range touches {
			f.pull[kind] += residual
		}
	}
	var byBin [ageBins]float64
	channels := gradient[channelsAt(f.schema):]
	for k, kind := range f.kinds {
		pull, terms, own := f.pull[k]*f.effect[k], &termsByBin[kind.bin], channels[perChannel*int(kind.channel):]
		byBin[kind.bin] += pull
		gradient[repeatAt] -= pull * float64(kind.logCount)
		own[ownLevel], own[ownTilt], own[ownBoost] = own[ownLevel]+pull, own[ownTilt]+pull*(terms.logAge-f.MeanLogAge), own[ownBoost]+pull*terms.freshness
	}
	for bin, pull := range byBin {
		gradient[levelAt] += pull
		floats.AddScaled(gradient[curveAt:controlsAt], pull, termsByBin[bin].curve[:])
	}
	return loss + math.Log(product)
}

// addJourneys completes c as the Gauss-Newton curvature at the parameters. Of single journeys that did not convert it
// reads one in stride. more, if set, may add a journey's further slopes; surplus is its conversions less the expected ones, which have that variance.
func (f *additiveFit) addJourneys(c *curvature, stride int, more func(touches []int32, logOdds, surplus, variance float64)) error {
	const stale = 1e-9 // a touch's freshness, once it is too small to matter
	channels := channelsAt(f.schema)
	f.effect = f.effects(f.effect, f.Parameters, f.kinds)
	for i := range f.journeys() {
		weight := f.rows[i].weight
		if f.rows[i].conversions == 0 && weight <= 1 {
			if weight *= float64(stride); i%stride != 0 {
				continue
			}
		}
		touches, features := f.row(i)
		shared := [controlsAt]float64{biasAt: 1}
		for _, k := range touches {
			kind, effect := f.kinds[k], f.effect[k]
			terms, own := &termsByBin[kind.bin], channels+perChannel*int(kind.channel)
			shared[levelAt] += effect
			shared[repeatAt] -= effect * float64(kind.logCount)
			for step, part := range &terms.curve {
				shared[curveAt+step] += effect * part
			}
			c.slope(own+ownLevel, effect)
			if c.slope(own+ownTilt, effect*(terms.logAge-f.MeanLogAge)); terms.freshness > stale {
				c.slope(own+ownBoost, effect*terms.freshness)
			}
		}
		for at, value := range &shared {
			c.slope(at, value)
		}
		for _, feature := range features {
			c.slope(controlsAt+int(feature.Index), float64(feature.Value))
		}
		z := logOdds(f.Parameters, f.effect, touches, features)
		p := stats.Sigmoid(z)
		if more != nil {
			more(touches, z, f.rows[i].conversions-weight*p, weight*p*(1-p))
		}
		c.endJourney(weight * p * (1 - p))
	}
	return c.factor()
}

// search takes some steps of L-BFGS. It is done once no parameter is more than a small part of its standard
// deviation from the optimum, or the loss has stopped falling.
func (f *additiveFit) search(ctx context.Context, units *curvature, steps int) (done bool, err error) {
	const closeEnough, noGain = 0.03, 0.01
	n := len(f.Parameters)
	moved := func(x []float64) []float64 {
		parameters := slices.Clone(x)
		units.divide(parameters, blas.NoTrans)
		floats.Add(parameters, f.Parameters)
		return parameters
	}
	var at []float64
	loss, gradient := 0.0, make([]float64, n)
	evaluate := func(x []float64) float64 {
		if !slices.Equal(x, at) {
			at, loss = append(at[:0], x...), f.loss(moved(x), gradient)
			units.divide(gradient, blas.Trans)
		}
		return loss
	}
	before := evaluate(make([]float64, n))
	found, err := optimize.Minimize(optimize.Problem{
		Func:   evaluate,
		Grad:   func(dst, x []float64) { evaluate(x); copy(dst, gradient) },
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}, make([]float64, n), &optimize.Settings{MajorIterations: steps, FuncEvaluations: 3*steps + 20, GradientThreshold: closeEnough},
		&optimize.LBFGS{Linesearcher: &optimize.MoreThuente{}, Store: 30})
	// A line search that fails, or never ends, has met the limit of rounding, and leaves the best point so far.
	if ctx.Err() != nil || found == nil {
		return false, errors.Join(ctx.Err(), err)
	}
	if found.F < before {
		f.Parameters = moved(found.X)
	}
	return found.Status == optimize.GradientThreshold || !(before-found.F > noGain), nil
}
