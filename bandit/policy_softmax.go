package bandit

import (
	"math/rand/v2"
)

// softmaxPolicy is the rule softmax over the arms' mean rewards.
type softmaxPolicy struct {
	*memory
	rule    softmax
	lottery lottery
}

func newSoftmax(m *memory, temperature float64) Policy {
	return &softmaxPolicy{m, softmax{temperature}, newLottery(m.tallies, (*tally).mean, 1/temperature)}
}

func (p *softmaxPolicy) SelectArm(rng *rand.Rand) int { return p.lottery.draw(rng.Uint64()) }

func (p *softmaxPolicy) Update(arm int, reward float64) {
	t := p.record(arm, reward)
	p.lottery.set(arm, t.Sum/t.Pulls)
}

func (p *softmaxPolicy) Probabilities(dst []float64) { p.rule.share(p.scores(dst, (*tally).mean)) }

type annealedSoftmax struct {
	*softmaxPolicy
	start float64
}

func newAnnealedSoftmax(m *memory, start float64) Policy {
	return &annealedSoftmax{newSoftmax(m, start/cooling(m.rewards)).(*softmaxPolicy), start}
}

func (p *annealedSoftmax) Update(arm int, reward float64) {
	p.softmaxPolicy.Update(arm, reward)
	p.rule.temperature = p.start / cooling(p.rewards)
	p.lottery.sharpness = finite(1 / p.rule.temperature)
}

// hedgePolicy is the rule softmax over the arms' total rewards.
type hedgePolicy struct{ softmaxPolicy }

func newHedge(m *memory, rate float64) Policy {
	return &hedgePolicy{softmaxPolicy{m, softmax{1 / rate}, newLottery(m.tallies, (*tally).sum, rate)}}
}

func (p *hedgePolicy) Update(arm int, reward float64) { p.lottery.set(arm, p.record(arm, reward).Sum) }

func (p *hedgePolicy) Probabilities(dst []float64) { p.rule.share(p.scores(dst, (*tally).sum)) }

// exp3Policy spreads the share γ of its pulls evenly over the K arms, and the rest by their weights.
// A reward multiplies its arm's weight by exp(γ × reward / (K × the arm's probability)).
type exp3Policy struct {
	*memory
	gamma   float64
	lottery lottery
}

func newExp3(m *memory, gamma float64) Policy {
	return &exp3Policy{m, gamma, newLottery(m.tallies, (*tally).sum, 1)}
}

func (p *exp3Policy) SelectArm(rng *rand.Rand) int {
	if rng.Float64() < p.gamma {
		return rng.IntN(len(p.tallies))
	}
	return p.lottery.draw(rng.Uint64())
}

func (p *exp3Policy) Update(arm int, reward float64) {
	gain := p.gamma * reward / ((1-p.gamma)*p.lottery.share(arm)*float64(len(p.tallies)) + p.gamma)
	if t := p.record(arm, gain); gain > 0 {
		p.lottery.setExactly(arm, t.Sum)
	}
}

func (p *exp3Policy) Probabilities(dst []float64) {
	dst = p.scores(dst, (*tally).sum)
	softmax{1}.share(dst)
	addFloor(dst, p.gamma)
}
