package learn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

// trials plays 60 days of 20 reviews, with a look after each, and returns the share won and the median number of reviews of those.
func trials(challenger, live float64) (won float64, median int) {
	const runs = 2000
	rng := rand.New(rand.NewPCG(1, 2))
	var lengths []int
	for range runs {
		var sides [2]ad.Verdicts
		for review := range 1200 {
			side, rate := &sides[0], live
			if rng.Float64() < ChallengerShare {
				side, rate = &sides[1], challenger
			}
			if rng.Float64() < rate {
				side.Approved++
			} else {
				side.Rejected++
			}
			if outcome := trialOutcome(sides[1], sides[0]); outcome != 0 {
				if outcome > 0 {
					lengths = append(lengths, review+1)
				}
				break
			}
		}
	}
	if slices.Sort(lengths); len(lengths) > 0 {
		median = lengths[len(lengths)/2]
	}
	return float64(len(lengths)) / runs, median
}

func TestTrialsFindRealGainsAndNoOthers(t *testing.T) {
	for _, c := range []struct{ challenger, live, least, most float64 }{
		{0.05, 0.05, 0, 0.05}, {0.3, 0.3, 0, 0.05}, {0.6, 0.6, 0, 0.05}, {0.95, 0.95, 0, 0.05},
		{0.75, 0.6, 0.85, 1}, {0.9, 0.3, 0.99, 1},
	} {
		won, median := trials(c.challenger, c.live)
		if t.Logf("%g against %g wins %.3f, after a median of %d reviews", c.challenger, c.live, won, median); won < c.least || won > c.most {
			t.Fail()
		}
	}
}
