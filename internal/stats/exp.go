package stats

import "math"

// ExpRange bounds the argument of Exp, on both sides.
const ExpRange = 700

const expSteps = 512

var powersOfTwo = func() (powers [expSteps]uint64) {
	for i := range powers {
		powers[i] = math.Float64bits(math.Exp2(float64(i) / expSteps))
	}
	return powers
}()

// Exp is math.Exp within ±ExpRange, to 12 digits. It is inlined, and takes a fraction of the time.
func Exp(x float64) float64 {
	const round = 3 << 51 // adding it leaves a whole number in the low bits
	y := x*(expSteps/math.Ln2) + round
	k, r := math.Float64bits(y), x-(y-round)*(math.Ln2/expSteps)
	return math.Float64frombits(powersOfTwo[k%expSteps]+k/expSteps<<52) * (1 + r + r*r*(0.5+r*(1.0/6)))
}
