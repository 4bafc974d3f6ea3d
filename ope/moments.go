package ope

import "math"

// Every estimator is, to first order, the mean of a linear combination of these numbers of a row: with
// weight w, reward r, prediction q and target prediction v, they are r, wr, wq, v and w. Those that are
// often 0 come first, where that saves most work.
const (
	termR = iota
	termWR
	termWQ
	termV
	termW
	terms
)

// A vector holds a row's terms, or the factors of a combination of them.
type vector [terms]float64

func termsOf(w, r, q, v float64) vector { return vector{r, w * r, w * q, v, w} }

func (c vector) dot(z vector) (sum float64) {
	for i := range c {
		sum += c[i] * z[i]
	}
	return sum
}

// moments are the sums of all products of up to three terms, by ascending index. They give the variance
// and skew of any combination, even one whose factors are known only after the last row.
type moments struct {
	first  vector
	second [terms]vector
	third  [terms][terms]vector
}

func (m *moments) add(w, r, q, v, count float64) {
	z := termsOf(w, r, q, v)
	for i := range terms {
		a := count * z[i]
		if a == 0 {
			continue
		}
		m.first[i] += a
		for j := i; j < terms; j++ {
			ab := a * z[j]
			m.second[i][j] += ab
			for k := j; k < terms; k++ {
				m.third[i][j][k] += ab * z[k]
			}
		}
	}
}

func (m *moments) merge(other *moments) {
	for i := range terms {
		m.first[i] += other.first[i]
		for j := i; j < terms; j++ {
			m.second[i][j] += other.second[i][j]
			for k := j; k < terms; k++ {
				m.third[i][j][k] += other.third[i][j][k]
			}
		}
	}
}

// A spread describes the values that a combination takes in the rows.
type spread struct {
	rows, mean     float64
	squares, cubes float64 // summed over the deviations from the mean
}

func (m *moments) spreadOf(c vector, rows float64) spread {
	var squares, cubes, squaresSize, cubesSize float64
	for i := range terms {
		for j := range terms {
			square := c[i] * c[j] * m.second[min(i, j)][max(i, j)]
			squares, squaresSize = squares+square, squaresSize+math.Abs(square)
			for k := range terms {
				low, high := min(i, j, k), max(i, j, k)
				cube := m.third[low][i+j+k-low-high][high] * c[i] * c[j] * c[k]
				cubes, cubesSize = cubes+cube, cubesSize+math.Abs(cube)
			}
		}
	}
	mean := c.dot(m.first) / rows
	s := spread{rows: rows, mean: mean, cubes: cubes - 3*mean*squares + 2*rows*mean*mean*mean}
	// Where rewards differ only in their last digits, rounding must not narrow the interval.
	const rounding = 1e-13
	s.squares = max(squares-rows*mean*mean, rounding*squaresSize)
	if math.Abs(s.cubes) < rounding*cubesSize {
		s.cubes = 0
	}
	return s
}

// Quantiles of the normal distribution.
const (
	z975  = 1.959963984540054
	z9999 = 3.719016485455709
)

// margin returns how far the true mean may lie from the rows' mean: above it for a positive quantile z,
// below it for a negative one. unseen is the most extreme value on that side that one more row could have.
//
// It is the quantile of a Bayesian bootstrap of the rows and that one more, which is Gaffke's bound. A gamma
// distribution of the same mean, variance and skew stands in for the draws. For clicks of equal weight
// this is the exact Poisson interval, and for many rows it is the normal one.
func (s spread) margin(z, unseen float64) float64 {
	extra := unseen - s.mean
	if extra*z < 0 {
		extra = 0
	}
	deviation := math.Sqrt(s.squares + extra*extra)
	cubed := deviation * deviation * deviation
	if cubed == 0 {
		return 0
	}
	skew := 2 * min(max((s.cubes+extra*extra*extra)/cubed, -1), 1)
	u := z/6 - skew/36 // Wilson and Hilferty's cube, multiplied out so that no skew divides
	return (extra + deviation*2*u*(3+3*skew*u+skew*skew*u*u)) / s.rows
}
