package attribution

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// maxDense is the number of parameters whose correlations are kept. With more, the least used are taken
// as independent, so that thousands of channels cost no more than their touches.
const maxDense = 400

// A curvature is the information that journeys hold on a model's parameters. Its inverse is their covariance.
type curvature struct {
	slots    []int32   // by parameter: its row in dense, or -1
	members  []int     // the reverse
	dense    []float64 // after factor, the upper Cholesky factor
	diagonal []float64 // by parameter, for those that are not in dense; after factor, its root

	slopes  []float64 // of the journey in hand, by parameter
	touched []int32
	packed  []slope
}

type slope struct {
	slot  int32
	value float64
}

// newCurvature starts from the priors' precisions. Usage says how often each parameter matters.
func newCurvature(precisions, usage []float64) *curvature {
	c := &curvature{slots: slices.Repeat([]int32{-1}, len(usage)), diagonal: slices.Clone(precisions), slopes: make([]float64, len(usage))}
	for i := range usage {
		c.members = append(c.members, i)
	}
	slices.SortStableFunc(c.members, func(a, b int) int { return cmp.Compare(usage[b], usage[a]) })
	c.members = c.members[:min(len(usage), maxDense)]
	n := len(c.members)
	c.dense = make([]float64, n*n)
	for slot, i := range c.members {
		c.slots[i], c.dense[slot*n+slot] = int32(slot), precisions[i]
	}
	return c
}

// slope adds to the derivative of the current journey's log odds by a parameter.
func (c *curvature) slope(parameter int, value float64) {
	if c.slopes[parameter] == 0 {
		c.touched = append(c.touched, int32(parameter))
	}
	c.slopes[parameter] += value
}

// endJourney adds the outer product of the slopes, times the variance of the journey's outcome.
func (c *curvature) endJourney(variance float64) {
	packed := c.packed[:0]
	for _, i := range c.touched {
		if value := c.slopes[i]; c.slots[i] < 0 {
			c.diagonal[i] += variance * value * value
		} else if value != 0 {
			packed = append(packed, slope{c.slots[i], value})
		}
		c.slopes[i] = 0
	}
	// Each pair goes to either side of the diagonal, and factor adds the sides up.
	for k, a := range packed {
		row, scaled := c.dense[int(a.slot)*len(c.members):], variance*a.value
		for _, b := range packed[k:] {
			row[b.slot] += scaled * b.value
		}
	}
	c.touched, c.packed = c.touched[:0], packed
}

func (c *curvature) factor() error {
	const rounding = 1e-12 // keeps a direction that only the prior holds from being lost beside huge counts
	n := len(c.members)
	for i := range n {
		c.dense[i*n+i] *= 1 + rounding
		for k := range i {
			c.dense[k*n+i] += c.dense[i*n+k]
		}
	}
	for i, x := range c.diagonal {
		c.diagonal[i] = math.Sqrt(x)
	}
	if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: c.dense}); !ok {
		return errors.New("the model cannot be fitted: the journeys' counts differ by too many orders of magnitude")
	}
	return nil
}

// divide applies the factor's inverse to v. With blas.NoTrans that turns standard deviations
// into a move of the parameters, and with blas.Trans it turns a gradient the other way.
func (c *curvature) divide(v []float64, transpose blas.Transpose) {
	n := len(c.members)
	own := make([]float64, n)
	for slot, i := range c.members {
		own[slot] = v[i]
	}
	blas64.Trsv(transpose, blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: n, Data: c.dense}, blas64.Vector{N: n, Inc: 1, Data: own})
	for i, slot := range c.slots {
		if v[i] /= c.diagonal[i]; slot >= 0 {
			v[i] = own[slot]
		}
	}
}

// draws is the number of draws behind a learned model's intervals.
const draws = 100

// variances returns the variance of each figure that measure makes of the parameters. Each draw is
// shrunk by step and its effect scaled back up, so a small step gives the delta method.
func (c *curvature) variances(parameters []float64, step float64, rng *rand.Rand, measure func(parameters []float64) []float64) []float64 {
	centre, drawn := measure(parameters), make([]float64, len(parameters))
	variances := make([]float64, len(centre))
	for range draws {
		for i := range drawn {
			drawn[i] = step * rng.NormFloat64()
		}
		c.divide(drawn, blas.NoTrans)
		for i, x := range parameters {
			drawn[i] += x
		}
		for i, figure := range measure(drawn) {
			shift := (figure - centre[i]) / step
			variances[i] += shift * shift / draws
		}
	}
	return variances
}
