package model

import (
	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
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
	target, along := make([]float64, r.size), make([]float64, len(contrasts))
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
	spread(target)
	return stats.ConjugateGradients{Steps: r.steps, Tolerance: 0.02, Floor: 1e-18, Times: func(product, v []float64) {
		for i := range contrasts {
			along[i] = ctr.Dot(contrasts[i].features, v)
		}
		spread(floats.ScaleTo(product, r.penalty, v))
	}}.Solve(target)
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
