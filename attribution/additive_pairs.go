package attribution

import "math"

// A pairCheck looks for one channel straight after another whose journeys convert unlike what the Additive expects.
// It is a score test that ignores what the fit has absorbed, and so errs towards finding none.
type pairCheck struct {
	channels          int
	surplus, variance []float64 // by pair
}

// newPairCheck returns nil where the channels are too many for their pairs to show anything.
func newPairCheck(channels int) *pairCheck {
	const mostChannels = 300
	if channels > mostChannels {
		return nil
	}
	return &pairCheck{channels, make([]float64, channels*channels), make([]float64, channels*channels)}
}

// add takes a journey's conversions less the expected ones, and their variance. Repeats of a channel are no pair.
func (c *pairCheck) add(kinds []touchKind, touches []int32, surplus, variance float64) {
	for i := 1; c != nil && i < len(touches); i++ {
		if first, then := int(kinds[touches[i-1]].channel), int(kinds[touches[i]].channel); first != then {
			c.surplus[first*c.channels+then] += surplus
			c.variance[first*c.channels+then] += variance
		}
	}
}

// clearest returns the pair that is most surely off, if any is off by enough to matter.
func (c *pairCheck) clearest(names []string) (pair []string) {
	const fewestDeviations, leastLogOdds, leastVariance = 5, 0.2, 20
	if c == nil {
		return nil
	}
	best := float64(fewestDeviations)
	for at, variance := range c.variance {
		off := math.Abs(c.surplus[at])
		if z := off / math.Sqrt(variance); variance > leastVariance && off > leastLogOdds*variance && z > best {
			best, pair = z, []string{names[at/c.channels], names[at%c.channels]}
		}
	}
	return pair
}
