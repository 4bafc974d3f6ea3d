package ctr

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/stats"
)

const (
	biasColumn     = 0
	maxNewtonSteps = 500
	maxInnerSteps  = 250
	innerTolerance = 0.1
)

// A solver runs Newton's method, finding each step by conjugate gradients. Unlike coordinate and
// stochastic methods it is not slowed by rows of very unequal weight.
type solver struct {
	rows    []Example // with features renumbered to columns, the bias among them
	indexes []uint32  // the caller's index for each column after the bias
	l2      float64

	weights, gradient, scale []float64 // by column; scale is the preconditioner
	logits, curvature        []float64 // by row
}

// newSolver keeps only the columns in use, so that a large hash space costs nothing in each step.
func newSolver(examples []Example, options Options) *solver {
	s := &solver{l2: options.L2, rows: make([]Example, 0, len(examples))}
	entries := len(examples)
	for _, e := range examples {
		entries += len(e.Features)
	}
	packed := make([]Feature, 0, entries)
	columns := make([]uint32, options.Size)
	for _, e := range examples {
		if e.Weight == 0 {
			continue
		}
		start := len(packed)
		if !options.NoBias {
			packed = append(packed, Feature{biasColumn, 1})
		}
		for _, f := range e.Features {
			if columns[f.Index] == 0 {
				s.indexes = append(s.indexes, f.Index)
				columns[f.Index] = uint32(len(s.indexes))
			}
			packed = append(packed, Feature{columns[f.Index], f.Value})
		}
		e.Features = packed[start:]
		s.rows = append(s.rows, e)
		s.logits = append(s.logits, e.Offset)
	}
	s.weights, s.gradient, s.scale = s.vector(), s.vector(), s.vector()
	s.curvature = make([]float64, len(s.rows))
	return s
}

func (s *solver) vector() []float64 { return make([]float64, len(s.indexes)+1) }

func (s *solver) solve(tolerance float64) error {
	shift := make([]float64, len(s.rows))
	// Heavy rows under a light penalty throw early steps far into the tails, where there is no
	// curvature to steer by. So the penalty starts near the weight of a row and is eased.
	goal := s.l2
	s.l2 = max(goal, s.meanInformation())
	for range maxNewtonSteps {
		s.differentiate()
		step := s.newtonStep(shift)
		slope := floats.Dot(s.gradient, step)
		if !stats.Finite(slope) {
			return errors.New("the weights or values are too large to add up")
		}
		length := s.lineSearch(step, shift)
		floats.AddScaled(s.weights, length, step)
		floats.AddScaled(s.logits, length, shift)
		small := floats.Norm(step[1:], 2) <= tolerance*floats.Norm(s.weights[1:], 2)+1e-12 && math.Abs(step[biasColumn]) <= tolerance
		if s.l2 == goal && (small || -slope < 1e-14) {
			return nil
		}
		if length >= 0.5 {
			s.l2 = max(goal, s.l2/3)
		}
	}
	return errors.New("the fit did not converge; raise L2 or the tolerance")
}

// meanInformation is the mean curvature of a row that is fitted exactly.
func (s *solver) meanInformation() float64 {
	sum := 0.0
	for _, row := range s.rows {
		sum += row.Weight * row.Label * (1 - row.Label)
	}
	return sum / float64(len(s.rows))
}

// differentiate sets the gradient, each row's curvature and the preconditioner.
func (s *solver) differentiate() {
	floats.ScaleTo(s.gradient, s.l2, s.weights)
	s.gradient[biasColumn] = 0
	clear(s.scale)
	for i, row := range s.rows {
		p := Sigmoid(s.logits[i])
		residual, curvature := row.Weight*(p-row.Label), row.Weight*max(p*(1-p), 1e-12)
		s.curvature[i] = curvature
		for _, f := range row.Features {
			value := float64(f.Value)
			s.gradient[f.Index] += residual * value
			s.scale[f.Index] += curvature * value * value
		}
	}
	for j, diagonal := range s.scale {
		s.scale[j] = 1 / (s.l2 + diagonalShare*diagonal)
	}
}

// diagonalShare damps the preconditioner. The whole diagonal would scatter the many eigenvalues
// that equal L2 when features outnumber rows, which conjugate gradients otherwise settle at once.
const diagonalShare = 0.1

// newtonStep roughly solves Hessian·step = -gradient, and fills shift with the step's effect on each logit.
func (s *solver) newtonStep(shift []float64) []float64 {
	along := make([]float64, len(s.rows))
	clear(shift)
	return stats.ConjugateGradients{
		Times:   func(product, v []float64) { s.hessianTimes(v, product, along) },
		Stepped: func(length float64) { floats.AddScaled(shift, length, along) },
		Scale:   s.scale, Steps: maxInnerSteps, Tolerance: innerTolerance,
	}.Solve(floats.ScaleTo(s.vector(), -1, s.gradient))
}

// hessianTimes sets product to Hessian·v, and along to each row's inner product with v.
func (s *solver) hessianTimes(v, product, along []float64) {
	floats.ScaleTo(product, s.l2, v)
	product[biasColumn] = 0
	for i := range s.rows {
		features := s.rows[i].Features
		along[i] = Dot(features, v)
		pull := along[i] * s.curvature[i]
		for _, f := range features {
			product[f.Index] += pull * float64(f.Value)
		}
	}
}

// lineSearch returns a multiple of step near the lowest objective along it. It brackets the zero of
// the derivative, which stays exact where differences of the objective would be lost to rounding.
func (s *solver) lineSearch(step, shift []float64) float64 {
	across, squared := floats.Dot(s.weights[1:], step[1:]), floats.Dot(step[1:], step[1:])
	flat := 0.1 * math.Abs(floats.Dot(s.gradient, step))
	low, high, length := 0.0, math.Inf(1), 1.0
	for range 60 {
		slope := s.l2 * (across + length*squared)
		for i := range s.rows {
			slope += s.rows[i].Weight * (Sigmoid(s.logits[i]+length*shift[i]) - s.rows[i].Label) * shift[i]
		}
		switch {
		case math.Abs(slope) <= flat:
			return length
		case slope < 0:
			low = length
		default:
			high = length
		}
		length = min(2*length, (low+high)/2)
	}
	return low
}
