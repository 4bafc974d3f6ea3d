package bandit

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// A posterior is the law of shift + a Beta(alpha, beta) draw, made ready for quick evaluation.
// Under the method student it is instead Student's t, with alpha degrees of freedom and the scale beta.
type posterior struct {
	alpha, beta, shift float64
	low, high          float64 // all but a negligible share of the draws lie between these

	method      method
	mean, sharp float64    // sharp is 1 / deviation
	terms       [4]float64 // the method's constants
}

// A method is a way to compute the CDF. The more data a posterior has, the cheaper a way will do.
type method uint8

const (
	exact   method = iota
	peizer         // Peizer and Pratt's normal transform
	cubic          // the Cornish-Fisher normal transform, from the skewness and kurtosis
	student        // not a Beta at all
)

// sampled returns the Beta from which Thompson sampling draws the arm's rate, or 1 minus it under a negative scale.
func (a Arm) sampled(scale, spread float64) (alpha, beta float64) {
	if alpha, beta = a.shape(); scale < 0 {
		alpha, beta = beta, alpha
	}
	return narrowed(alpha, beta, spread)
}

// narrowed returns the Beta with the same mean and spread times the deviation, or a very wide one
// when no Beta is that wide.
func narrowed(alpha, beta, spread float64) (float64, float64) {
	if spread == 1 {
		return alpha, beta
	}
	n := alpha + beta
	factor := ((n+1)/(spread*spread) - 1) / n
	factor = min(max(factor, 0.01/max(n, 1)), 1e30)
	return alpha * factor, beta * factor
}

// bounds returns the rates below and above which a Beta has at most exp(−tail) of its mass, by
// Bernstein's inequality: only the side that the skew points to is heavier than a normal tail.
func bounds(alpha, beta, tail float64) (low, high float64) {
	n := alpha + beta
	mean := alpha / n
	reach := math.Sqrt(2 * tail * mean * (beta / n) / (n + 1))
	skew := 4.0 / 3 * tail * (1 - 2*mean) / (n + 2)
	low, high = mean-reach, mean+reach
	if skew > 0 {
		high += skew
	} else {
		low += skew
	}
	return max(low, 0), min(high, 1)
}

// prepare picks the cheapest method that is precise enough. The error of both transforms falls as
// min(alpha, beta)^−1.5.
func (p *posterior) prepare(needed *precision) {
	alpha, beta := p.alpha, p.beta
	n := alpha + beta
	switch {
	case p.method == student:
	case alpha >= needed.cubicFrom && beta >= needed.cubicFrom:
		mean, rest := alpha/n, beta/n
		p.method, p.mean, p.sharp = cubic, mean, math.Sqrt((n+1)/(mean*rest))
		skew := 2 * (rest - mean) * p.sharp / (n + 2)
		kurtosis := (1.5*skew*skew*(n+2) - 6) / (n + 3)
		p.terms = [4]float64{skew / 6, 1 + kurtosis/8 - skew*skew*(7.0/36), -skew / 6, skew*skew/9 - kurtosis/24}
	case alpha >= needed.peizerFrom && beta >= needed.peizerFrom:
		p.method = peizer
		p.terms = [4]float64{1.0/3 - alpha - 0.02/alpha - 0.01/n, n - 2.0/3 + 0.02*(1/alpha+1/beta+1/n)}
	default:
		p.method = exact
	}
}

// cdf returns the probability that a draw is at most x.
func (p *posterior) cdf(x float64) float64 {
	if x >= p.high {
		return 1
	}
	x -= p.shift
	switch c := &p.terms; {
	case p.method == student:
		return studentCDF(p.alpha, x/p.beta)
	case x <= 0:
		return 0
	case x >= 1:
		return 1
	case p.method == cubic:
		u := (x - p.mean) * p.sharp
		return normalCDF(c[0] + u*c[1] + u*u*(c[2]+u*c[3]))
	case p.method == peizer:
		y, n := 1-x, p.alpha+p.beta-1
		nx, ny, s, t := n*x, n*y, p.beta-0.5, p.alpha-0.5
		bend := 1 + x*curvature((s-ny)/(s+ny)) + y*curvature((t-nx)/(t+nx))
		return normalCDF((c[0] + c[1]*x) * math.Sqrt(bend/((n+1.0/6)*x*y)))
	}
	return exactCDF(p.alpha, p.beta, x)
}

// curvature is (1 − r² + 2r ln r) / (1 − r)² as a series in u = (r − 1) / (r + 1). The terms left
// out matter only far in the tails.
func curvature(u float64) float64 {
	v := u * u
	return -u * (2.0/3 + v*(2.0/15+v*(2.0/35+v*(2.0/63+v*(2.0/99)))))
}

func exactCDF(alpha, beta, x float64) float64 {
	// Past this the incomplete beta function loses its digits, and its gamma limit is as good.
	const lopsided = 1e8
	switch {
	case beta > lopsided:
		return gammaCDF(alpha, x*(alpha+beta))
	case alpha > lopsided:
		return 1 - gammaCDF(beta, (1-x)*(alpha+beta))
	}
	return min(mathext.RegIncBeta(alpha, beta, x), 1)
}

func gammaCDF(shape, x float64) float64 { return min(mathext.GammaIncReg(shape, x), 1) }

const (
	normalReach = 8  // deviations on each side
	normalSteps = 16 // pieces to a deviation
)

// normalPieces holds cubics that match the normal CDF and its slope at both ends of each piece.
var normalPieces = func() (pieces [2 * normalReach * normalSteps][4]float64) {
	at := func(i int) (value, slope float64) {
		z := float64(i)/normalSteps - normalReach
		return math.Erfc(-z/math.Sqrt2) / 2, math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi * normalSteps)
	}
	for i := range pieces {
		v0, s0 := at(i)
		v1, s1 := at(i + 1)
		pieces[i] = [4]float64{v0, s0, 3*(v1-v0) - 2*s0 - s1, 2*(v0-v1) + s0 + s1}
	}
	return pieces
}()

// normalCDF is within 3e-8 of the standard normal CDF.
func normalCDF(z float64) float64 {
	at := (z + normalReach) * normalSteps
	if !(at > 0) {
		return 0
	}
	if at >= float64(len(normalPieces)) {
		return 1
	}
	i := int(at)
	c, f := &normalPieces[i], at-float64(i)
	return c[0] + f*(c[1]+f*(c[2]+f*c[3]))
}
