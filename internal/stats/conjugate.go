package stats

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ConjugateGradients solves A·x = b roughly, for a positive definite A that is known only by its products.
type ConjugateGradients struct {
	Times     func(product, v []float64) // sets product to A·v
	Stepped   func(length float64)       // if set, is told what multiple of the last v was added to x
	Scale     []float64                  // a diagonal preconditioner, or nil
	Steps     int                        // at most
	Tolerance float64                    // the share of b's norm that may be left
	Floor     float64                    // a squared norm that is small enough in any case
}

// Solve returns x, and leaves the residual in b.
func (c ConjugateGradients) Solve(b []float64) []float64 {
	x, product, scaled := make([]float64, len(b)), make([]float64, len(b)), b
	if c.Scale != nil {
		scaled = floats.MulTo(make([]float64, len(b)), c.Scale, b)
	}
	direction, size := slices.Clone(scaled), floats.Dot(b, scaled)
	enough := max(size*c.Tolerance*c.Tolerance, c.Floor)
	// A size that has overflowed takes one step, so that the caller sees it in x.
	for step := 0; step < c.Steps && (size > enough || step == 0 && !Finite(size)); step++ {
		c.Times(product, direction)
		length := size / floats.Dot(direction, product)
		floats.AddScaled(x, length, direction)
		if floats.AddScaled(b, -length, product); c.Stepped != nil {
			c.Stepped(length)
		}
		if c.Scale != nil {
			floats.MulTo(scaled, c.Scale, b)
		}
		next := floats.Dot(b, scaled)
		floats.AddScaledTo(direction, scaled, next/size, direction)
		size = next
	}
	return x
}
