package attribution

import "math"

const expSteps = 256

var powersOfTwo = func() (powers [expSteps]float64) {
	for i := range powers {
		powers[i] = math.Exp2(-float64(i) / expSteps)
	}
	return powers
}()

// expMinus returns e to the −x for x ≥ 0, to 13 digits. It stops falling at 700. The fit spends most of its
// time here, and this takes a fraction of the time of math.Exp.
func expMinus(x float64) float64 {
	if !(x < 700) {
		x = 700
	}
	steps := uint64(int64(x*(expSteps/math.Ln2) + 0.5))
	r := float64(int64(steps))*(math.Ln2/expSteps) - x
	rest := 1 + r + r*r*(0.5+r*(1.0/6)+r*r*(1.0/24))
	return rest * (powersOfTwo[steps%expSteps] * math.Float64frombits((1023-steps/expSteps)<<52))
}

// sigmoid is ctr.Sigmoid by way of expMinus. It is never 0.
func sigmoid(z float64) float64 {
	odds := expMinus(math.Abs(z))
	if z > 0 {
		return 1 / (1 + odds)
	}
	return odds / (1 + odds)
}
