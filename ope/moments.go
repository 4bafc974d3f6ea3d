package ope

import "math"

// Every estimator is, to first order, the mean of a linear combination of these numbers of a row: with
// weight w, reward r, prediction q and target prediction v, they are r, wr, wq, v and w. Those that are
// 0 in a row without a reward come first.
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
	if r != 0 {
		z := termsOf(w, r, q, v)
		for i := range termWQ {
			m.first[i] += count * z[i]
			for j := i; j < terms; j++ {
				product := count * z[i] * z[j]
				m.second[i][j] += product
				for k := j; k < terms; k++ {
					m.third[i][j][k] += product * z[k]
				}
			}
		}
	}
	// The same for the other terms, which every row has. Written out, it is three times as fast.
	const x, y, z = termWQ, termV, termW
	wq := w * q
	cx, cy, cz := count*wq, count*v, count*w
	xx, xy, xz, yy, yz, zz := cx*wq, cx*v, cx*w, cy*v, cy*w, cz*w
	m.first[x] += cx
	m.first[y] += cy
	m.first[z] += cz
	m.second[x][x] += xx
	m.second[x][y] += xy
	m.second[x][z] += xz
	m.second[y][y] += yy
	m.second[y][z] += yz
	m.second[z][z] += zz
	m.third[x][x][x] += xx * wq
	m.third[x][x][y] += xx * v
	m.third[x][x][z] += xx * w
	m.third[x][y][y] += xy * v
	m.third[x][y][z] += xy * w
	m.third[x][z][z] += xz * w
	m.third[y][y][y] += yy * v
	m.third[y][y][z] += yy * w
	m.third[y][z][z] += yz * w
	m.third[z][z][z] += zz * w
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
	z975  = 2 // 1.96, rounded up to pay for the approximations
	z9999 = 3.72
)

// wary takes back most of what the skew would take off the margin on the side of z. A logging policy that
// learns answers a lucky click of a large weight by showing that action more, at small weights. So the log
// keeps its luck, as does a gambler who stops when ahead.
func (s spread) wary(z float64) spread {
	if s.cubes*z < 0 {
		s.cubes /= 4
	}
	return s
}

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
	deviation := math.Hypot(math.Sqrt(s.squares), extra)
	if deviation == 0 {
		return 0
	}
	share := extra / deviation
	skew := 2 * min(max(s.cubes/deviation/deviation/deviation+share*share*share, -1), 1)
	u := z/6 - skew/36 // Wilson and Hilferty's cube, multiplied out so that no skew divides
	return (extra + deviation*2*u*(3+3*skew*u+skew*skew*u*u)) / s.rows
}
