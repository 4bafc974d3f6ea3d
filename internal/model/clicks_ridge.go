package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
)

// A ridge minimises Σ weight·(value − score − the group's intercept)² + penalty·|weights|².
// The intercepts are projected out, which ctr.Fit cannot do.
type ridge struct {
	size    int
	penalty float64
	steps   int // the most conjugate-gradient steps
}

const fullSteps = 100

func (r ridge) solve(contrasts []contrast) []float64 {
	const tolerance = 0.02
	weights, residual, product := make([]float64, r.size), make([]float64, r.size), make([]float64, r.size)
	along := make([]float64, len(contrasts))
	spread := func(dst []float64) {
		centreWithinGroups(contrasts, along)
		for i := range contrasts {
			if pull := along[i] * contrasts[i].weight; pull != 0 {
				for _, f := range contrasts[i].features {
					dst[f.Index] += pull * float64(f.Value)
				}
			}
		}
	}
	for i, c := range contrasts {
		along[i] = c.value
	}
	spread(residual)
	direction, left := slices.Clone(residual), floats.Dot(residual, residual)
	enough := max(left*tolerance*tolerance, 1e-18)
	for step := 0; step < r.steps && left > enough; step++ {
		for i := range contrasts {
			along[i] = dotFeatures(contrasts[i].features, direction)
		}
		spread(floats.ScaleTo(product, r.penalty, direction))
		length := left / floats.Dot(direction, product)
		floats.AddScaled(weights, length, direction)
		floats.AddScaled(residual, -length, product)
		next := floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, next/left, direction)
		left = next
	}
	return weights
}

func dotFeatures[T float32 | float64](features []ctr.Feature, weights []T) (sum T) {
	var odd T // a second sum, so that each addition need not wait for the last
	for ; len(features) >= 2; features = features[2:] {
		sum += weights[features[0].Index] * T(features[0].Value)
		odd += weights[features[1].Index] * T(features[1].Value)
	}
	if len(features) == 1 {
		sum += weights[features[0].Index] * T(features[0].Value)
	}
	return sum + odd
}

// eachGroup visits the runs of contrasts that share a group.
func eachGroup(contrasts []contrast, visit func(from, to int)) {
	for from, to := 0, 0; from < len(contrasts); from = to {
		for to < len(contrasts) && contrasts[to].group == contrasts[from].group {
			to++
		}
		visit(from, to)
	}
}

// centreWithinGroups subtracts from each value the weighted mean of its group.
func centreWithinGroups(contrasts []contrast, values []float64) {
	eachGroup(contrasts, func(from, to int) {
		var sum, weight float64
		for i := from; i < to; i++ {
			sum += contrasts[i].weight * (values[i] - values[from])
			weight += contrasts[i].weight
		}
		floats.AddConst(-values[from]-sum/weight, values[from:to])
	})
}
