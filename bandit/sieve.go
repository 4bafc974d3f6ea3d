package bandit

import (
	"math"
	"math/rand/v2"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// A sieve is thompsonPolicy for many arms. It draws from the same law, but skips most of the draws that
// would lose. The winning draw nearly always clears a bar, the least of the recent ones, and most arms
// seldom do. Above the bar such an arm's density lies under an exponential curve. The arm proposes a
// rate from that curve with the chance of the area under it, and keeps it with the chance density / curve.
// Only when no rate clears the bar are those arms drawn, below it.
type sieve struct {
	*thompsonPolicy
	bar, lowest float64 // the least winning draws before the bar was set, and since
	left        int     // pulls until it is set again
	close       []int   // the arms that are drawn in full: those near the bar, or pulled since
	tails       []tail
	hazards     []float64 // the running sum of −ln(1 − an arm's chance to propose)
}

// A tail is an arm's posterior above the bar.
type tail struct {
	close       bool
	alpha, beta float64 // 0 once a reward has changed them
	logScale    float64 // of the density
	slope, span float64 // the curve's log rises at this slope, and it grows by this share up to 1
}

// newThompson returns a sieve where it is faster, and the densities are log-concave and not too narrow.
func newThompson(m *memory, spread float64) Policy {
	p, arms := newThompsonPolicy(m, spread), len(m.tallies)
	if arms < 8 || spread < 0.01 || spread > 1 {
		return p
	}
	return &sieve{thompsonPolicy: p, tails: make([]tail, arms), hazards: make([]float64, arms)}
}

func (p *sieve) setBar() {
	p.bar, p.lowest, p.close = p.lowest, 1, p.close[:0]
	p.left = 24 + int(2*math.Sqrt(float64(len(p.tails)))) // balances this loop against the close arms
	logBar, logRest, hazard := math.Log(p.bar), math.Log1p(-p.bar), 0.0
	for arm := range p.tails {
		t := &p.tails[arm]
		if t.alpha == 0 {
			t.alpha, t.beta = p.tallies[arm].arm().sampled(1, p.spread)
			t.logScale = math.NaN()
		}
		if chance := t.fit(p.bar, logBar, logRest); chance < 0.3 {
			t.close, hazard = false, hazard-math.Log1p(-chance)
		} else {
			t.close, p.close = true, append(p.close, arm)
		}
		p.hazards[arm] = hazard
	}
}

// fit lays the curve on the density at the bar, and returns the area under it, or NaN.
func (t *tail) fit(bar, logBar, logRest float64) float64 {
	if n := t.alpha + t.beta; t.alpha >= bar*n || n > 1e9 { // beyond that the scale loses its digits
		return math.NaN()
	} else if math.IsNaN(t.logScale) {
		t.logScale = -mathext.Lbeta(t.alpha, t.beta)
	}
	if t.slope = (t.alpha-1)/bar - (t.beta-1)/(1-bar); t.slope == 0 {
		t.slope = 1e-9 // a steeper curve will do too
	}
	t.span = math.Expm1(t.slope * (1 - bar))
	return math.Exp(t.logScale+(t.alpha-1)*logBar+(t.beta-1)*logRest) * t.span / t.slope
}

func (p *sieve) SelectArm(rng *rand.Rand) int {
	if p.left--; p.left < 0 {
		p.setBar()
	}
	s, best, high := stream(rng.Uint64()), 0, 0.0
	for _, arm := range p.close {
		if rate := p.draw(arm, &s); rate > high {
			best, high = arm, rate
		}
	}
	// The arms that propose are those in whose stretch of the hazards a Poisson process has an event.
	for at, end := 0.0, p.hazards[len(p.hazards)-1]; ; {
		u := s.float()
		if u >= end-at { // the wait below is at least u
			break
		} else if at -= math.Log(1 - u); at >= end {
			break
		}
		arm := sort.Search(len(p.hazards), func(i int) bool { return p.hazards[i] > at })
		if t := &p.tails[arm]; !t.close {
			if over := math.Log1p(s.float()*t.span) / t.slope; p.bar+over > high && t.keeps(p.bar, over, s.float()) {
				best, high = arm, p.bar+over
			}
		}
		at = p.hazards[arm]
	}
	if high <= p.bar {
		for arm := range p.tails {
			if rate := p.drawBelowBar(arm, &s); rate > high {
				best, high = arm, rate
			}
		}
	}
	p.lowest = lesser(p.lowest, high)
	return best
}

// keeps reports whether u is below density / curve at a rate that is this far over the bar.
func (t *tail) keeps(bar, over, u float64) bool {
	return u < math.Exp((t.alpha-1)*math.Log1p(over/bar)+(t.beta-1)*math.Log1p(-over/(1-bar))-t.slope*over)
}

func (p *sieve) draw(arm int, s *stream) float64 {
	var pair [2]float64
	s.gammas(pair[:], p.laws[2*arm:2*arm+2])
	return pair[0] / (pair[0] + pair[1])
}

// drawBelowBar returns 0 for an arm that was drawn in full.
func (p *sieve) drawBelowBar(arm int, s *stream) float64 {
	for !p.tails[arm].close {
		if rate := p.draw(arm, s); rate <= p.bar {
			return rate
		}
	}
	return 0
}

func (p *sieve) Update(arm int, reward float64) {
	p.thompsonPolicy.Update(arm, reward)
	t := &p.tails[arm]
	if t.alpha = 0; !t.close {
		t.close, p.close = true, append(p.close, arm)
	}
}
