package bandit

import (
	"math"
	"math/rand/v2"
	"slices"
)

// thompsonPolicy is the rule thompson over Beta(1 + rewards, 1 + pulls − rewards) posteriors. It draws
// a rate for each arm and pulls the greatest, which needs no integral.
type thompsonPolicy struct {
	*memory
	spread float64
	laws   []gammaLaw // a Beta draw is the first of two gamma draws over their sum
	draws  []float64
}

func newThompsonPolicy(m *memory, spread float64) *thompsonPolicy {
	p := &thompsonPolicy{m, spread, make([]gammaLaw, 2*len(m.tallies)), make([]float64, 2*len(m.tallies))}
	for arm := range m.tallies {
		p.prepare(arm)
	}
	return p
}

func (t tally) arm() Arm { return Arm{Alpha: 1 + t.Sum, Beta: 1 + (t.Pulls - t.Sum)} }

func (p *thompsonPolicy) prepare(arm int) {
	a := p.tallies[arm].arm()
	alpha, beta := narrowed(a.Alpha, a.Beta, p.spread)
	p.laws[2*arm], p.laws[2*arm+1] = newGammaLaw(alpha), newGammaLaw(beta)
}

func (p *thompsonPolicy) SelectArm(rng *rand.Rand) int {
	s, draws := stream(rng.Uint64()), p.draws
	s.gammas(draws, p.laws)
	rates := draws[:len(draws)/2]
	for arm := range rates {
		rates[arm] = draws[2*arm] / (draws[2*arm] + draws[2*arm+1])
	}
	return greatest(rates, rng)
}

// greatest returns the index of the greatest draw, or a random one of several that are equal.
func greatest(draws []float64, rng *rand.Rand) int {
	best, high, ties := 0, draws[0], 0
	for i, draw := range draws {
		if draw > high {
			best, high, ties = i, draw, 1
		} else if draw == high {
			ties++
		}
	}
	if ties > 1 {
		for range rng.IntN(ties) {
			best += 1 + slices.Index(draws[best+1:], high)
		}
	}
	return best
}

func (p *thompsonPolicy) Update(arm int, reward float64) {
	t := p.record(arm, reward)
	if p.spread != 1 || reward*(1-reward) != 0 {
		p.prepare(arm)
		return
	}
	a, missed := t.arm(), bit(reward == 0) // only one of the two shapes has changed
	p.laws[2*arm+missed] = newGammaLaw([2]float64{a.Alpha, a.Beta}[missed])
}

func (p *thompsonPolicy) Probabilities(dst []float64) {
	arms := make([]Arm, len(p.tallies))
	for i, t := range p.tallies {
		arms[i] = t.arm()
	}
	preciseBest(dst[:len(arms)], arms, 1, p.spread)
}

// discountedThompson multiplies every arm's counts by the discount before it records a reward.
type discountedThompson struct {
	*thompsonPolicy
	discount float64
}

func newDiscountedThompson(m *memory, discount float64) Policy {
	return &discountedThompson{newThompsonPolicy(m, 1), discount}
}

func (p *discountedThompson) Update(arm int, reward float64) {
	for i := range p.tallies {
		p.tallies[i].Pulls *= p.discount
		p.tallies[i].Sum *= p.discount
		p.prepare(i)
	}
	p.record(arm, reward)
	p.prepare(arm)
}

// gaussianThompson is Thompson sampling for normal rewards whose means and variances are unknown, so
// their unit does not matter. The prior is flat on an arm's mean, and holds the variance V of all
// rewards as one observation of its variance. After n rewards with squared deviations S, the mean is then
// Student's t with n degrees of freedom and the scale √(V + S) / n. Each arm is pulled once first.
type gaussianThompson struct {
	*memory
	spread  float64
	all     moments
	total   float64
	untried int
	laws    []gammaLaw // half a χ² with the arm's degrees of freedom
	draws   []float64
}

func newGaussianThompson(m *memory, spread float64) Policy {
	p := &gaussianThompson{memory: m, spread: spread, laws: make([]gammaLaw, len(m.tallies)), draws: make([]float64, len(m.tallies))}
	for arm, t := range m.tallies {
		if t.Pulls == 0 {
			p.untried++
			continue
		}
		p.total += t.Pulls
		p.all.merge(moments{t.mean(), t.Squares}, t.Pulls, p.total)
		p.laws[arm] = newGammaLaw(t.Pulls / 2)
	}
	return p
}

// informed reports whether every arm has a posterior. Until rewards differ, nothing gives them a scale.
func (p *gaussianThompson) informed() bool {
	return p.untried == 0 && !tied(p.all.mean+math.Sqrt(p.all.squares/p.total), p.all.mean)
}

func (p *gaussianThompson) SelectArm(rng *rand.Rand) int {
	if !p.informed() {
		p.Probabilities(p.draws)
		return Draw(p.draws, rng.Float64())
	}
	s, variance := stream(rng.Uint64()), p.all.squares/p.total
	s.gammas(p.draws, p.laws)
	for arm := range p.tallies {
		t := &p.tallies[arm]
		p.draws[arm] = t.mean() + p.scale(t, variance)*s.normal()*math.Sqrt(t.Pulls/(2*p.draws[arm]))
	}
	return greatest(p.draws, rng)
}

func (p *gaussianThompson) scale(t *tally, variance float64) float64 {
	return finite(p.spread * math.Sqrt(variance+t.Squares) / t.Pulls)
}

func (p *gaussianThompson) Update(arm int, reward float64) {
	own := moments{p.tallies[arm].mean(), p.tallies[arm].Squares}
	t := p.record(arm, reward)
	own.merge(moments{mean: reward}, 1, t.Pulls)
	t.Squares = own.squares
	p.total++
	p.all.merge(moments{mean: reward}, 1, p.total)
	p.untried -= bit(t.Pulls == 1)
	p.laws[arm] = newGammaLaw(t.Pulls / 2)
}

func (p *gaussianThompson) Probabilities(dst []float64) {
	dst = dst[:len(p.tallies)]
	if !p.informed() {
		greedy(p.scores(dst, func(t *tally) float64 { return float64(bit(t.Pulls == 0)) }))
		return
	}
	r := races.Get().(*race)
	defer races.Put(r)
	r.precision, r.arms = &precise, resize(r.arms, len(dst))
	top, tail := slices.Max(p.scores(dst, (*tally).mean)), r.tailAmong(len(dst))
	low, high := math.Inf(-1), math.Inf(-1)
	for i := range p.tallies {
		t := &p.tallies[i]
		r.arms[i] = studentPosterior(t.Pulls, t.mean()-top, max(p.scale(t, p.all.squares/p.total), 1/huge/huge), tail)
		low, high = max(low, r.arms[i].low), max(high, r.arms[i].high)
	}
	if !r.decide(dst, low, high) {
		greedy(p.scores(dst, (*tally).mean))
	}
}
