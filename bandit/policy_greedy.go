package bandit

import "math/rand/v2"

type uniformPolicy struct{ *memory }

func newUniform(m *memory, _ float64) Policy { return uniformPolicy{m} }

func (p uniformPolicy) SelectArm(rng *rand.Rand) int   { return rng.IntN(len(p.tallies)) }
func (p uniformPolicy) Update(arm int, reward float64) { p.record(arm, reward) }
func (p uniformPolicy) Probabilities(dst []float64)    { spreadEvenly(dst[:len(p.tallies)]) }

// greedyPolicy is the rule epsilonGreedy over the arms' mean rewards.
type greedyPolicy struct {
	*memory
	rule  epsilonGreedy
	board leaderboard
}

func newGreedy(m *memory, epsilon float64) Policy {
	return &greedyPolicy{m, epsilonGreedy{epsilon}, newLeaderboard(m.tallies, meanLine, 0)}
}

func meanLine(t *tally) line { return line{base: t.mean()} }

func (p *greedyPolicy) SelectArm(rng *rand.Rand) int {
	if rng.Float64() < p.rule.epsilon {
		return rng.IntN(len(p.tallies))
	} else if p.board.holds(0, 0) {
		return p.board.leader
	}
	return p.board.top(0, rng)
}

func (p *greedyPolicy) Update(arm int, reward float64) {
	p.board.set(arm, meanLine(p.record(arm, reward)))
}

func (p *greedyPolicy) Probabilities(dst []float64) { p.rule.share(p.scores(dst, (*tally).mean), 0) }

type annealedGreedy struct {
	*greedyPolicy
	start float64
}

func newAnnealedGreedy(m *memory, start float64) Policy {
	return &annealedGreedy{newGreedy(m, start/cooling(m.rewards)).(*greedyPolicy), start}
}

func (p *annealedGreedy) Update(arm int, reward float64) {
	p.greedyPolicy.Update(arm, reward)
	p.rule.epsilon = p.start / cooling(p.rewards)
}
