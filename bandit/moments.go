package bandit

import "math"

// moments are the mean of some numbers and the sum of their squared deviations from it.
type moments struct{ mean, squares float64 }

func momentsOf(numbers []float64) moments {
	var sum, squares float64
	for _, x := range numbers {
		gap := x - numbers[0] // keeps the digits of numbers that lie close together
		sum, squares = sum+gap, squares+gap*gap
	}
	shift := sum / float64(len(numbers))
	return moments{numbers[0] + shift, max(squares-sum*shift, 0)}
}

// merge takes in the moments of count more numbers, which make total in all.
func (m *moments) merge(more moments, count, total float64) {
	gap, share := more.mean-m.mean, count/total
	m.mean += gap * share
	m.squares += more.squares + gap*gap*share*(total-count)
}

// An Estimate is a mean over simulations with its standard error, which is NaN for a single simulation.
type Estimate struct{ Mean, SE float64 }

// estimate returns the Estimate from count numbers, in the given unit.
func (m moments) estimate(count, unit float64) Estimate {
	return Estimate{m.mean / unit, math.Sqrt(m.squares/(count*(count-1))) / unit}
}

// A standing holds the moments, over simulations, of the sums at one step.
type standing struct{ regret, reward, share moments }

func (s *standing) merge(more standing, count, total float64) {
	s.regret.merge(more.regret, count, total)
	s.reward.merge(more.reward, count, total)
	s.share.merge(more.share, count, total)
}
