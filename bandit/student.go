package bandit

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// studentPosterior returns the law of shift + scale × a draw of Student's t, cut where at most
// exp(−tail) of it is left.
func studentPosterior(freedom, shift, scale, tail float64) posterior {
	reach := scale * math.Sqrt(freedom*math.Expm1(2*tail/freedom))
	return posterior{method: student, alpha: freedom, beta: scale, shift: shift, low: shift - reach, high: shift + reach}
}

// studentCDF is within 2e-7 of the CDF of Student's t.
func studentCDF(freedom, t float64) float64 {
	if freedom < 20 {
		return distuv.StudentsT{Sigma: 1, Nu: freedom}.CDF(t)
	}
	// Hill's normal transform.
	a := freedom - 0.5
	z := math.Copysign(math.Sqrt(a*math.Log1p(t*t/freedom)), t)
	return normalCDF(z + z*(z*z+3)/(48*a*a))
}
