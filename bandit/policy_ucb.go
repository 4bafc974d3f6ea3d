package bandit

import (
	"math"
	"math/rand/v2"
)

// untried is the score of an arm that has had no reward, under the policies that pull those first.
const untried = huge

// ucb1Policy is the rule ucb1 over the arms' mean rewards. An arm's score is a line in √(2 ln(all pulls)).
type ucb1Policy struct {
	*memory
	board leaderboard
	total float64 // the pulls of the arms in play

	// The clock is concave in the pulls. It therefore lies between its last exact value, low, and
	// high, which follows the tangent. That spares most pulls a logarithm.
	low, high, tangent float64
}

func newUCB1(m *memory, _ float64) Policy {
	p := &ucb1Policy{memory: m}
	for _, t := range m.tallies {
		p.total += t.Pulls
	}
	p.readClock()
	p.board = newLeaderboard(m.tallies, ucb1Line, p.low)
	return p
}

func ucb1Line(t *tally) line {
	if t.Pulls == 0 {
		return line{base: untried}
	}
	return line{t.Sum / t.Pulls, ucb1Optimism(1, t.Pulls)}
}

func (p *ucb1Policy) readClock() {
	p.low = math.Sqrt(ucb1Reach(p.total))
	p.high, p.tangent = p.low, 1/(p.total*p.low)
}

func (p *ucb1Policy) SelectArm(rng *rand.Rand) int {
	if p.board.holds(p.low, p.high) {
		return p.board.leader
	}
	p.readClock()
	return p.board.top(p.low, rng)
}

func (p *ucb1Policy) Update(arm int, reward float64) {
	p.total++
	p.high += p.tangent
	p.board.set(arm, ucb1Line(p.record(arm, reward)))
}

func (p *ucb1Policy) Probabilities(dst []float64) {
	reach := ucb1Reach(p.total)
	greedy(p.scores(dst, func(t *tally) float64 {
		if t.Pulls == 0 {
			return untried
		}
		return t.mean() + ucb1Optimism(reach, t.Pulls)
	}))
}

// ucb2Policy pulls each arm once. It then picks the arm with the greatest mean + √((1+α) ln(e t/n) / 2n),
// where n is its pulls and t all pulls, and stays with it for an epoch: until n is the next ⌈(1+α)^r⌉.
type ucb2Policy struct {
	*memory
	alpha    float64
	total    float64
	logPulls []float64
	room     []float64
}

func newUCB2(m *memory, alpha float64) Policy {
	p := &ucb2Policy{memory: m, alpha: alpha, logPulls: make([]float64, len(m.tallies)), room: make([]float64, len(m.tallies))}
	for i, t := range m.tallies {
		p.total += t.Pulls
		p.logPulls[i] = math.Log(t.Pulls)
	}
	return p
}

func (p *ucb2Policy) SelectArm(rng *rand.Rand) int {
	if p.epochLeft == 0 {
		p.Probabilities(p.room)
		p.epochArm = Draw(p.room, rng.Float64())
		p.epochLeft = p.epochLength(p.epochArm)
	}
	p.epochLeft--
	return p.epochArm
}

func (p *ucb2Policy) epochLength(arm int) int {
	pulls := p.tallies[arm].Pulls
	if pulls == 0 {
		return 1
	}
	end := math.Pow(1+p.alpha, math.Floor(p.logPulls[arm]/math.Log1p(p.alpha)))
	for end <= pulls {
		end *= 1 + p.alpha
	}
	return int(min(math.Ceil(end)-pulls, math.MaxInt32))
}

func (p *ucb2Policy) Update(arm int, reward float64) {
	p.total++
	p.record(arm, reward)
	p.logPulls[arm] = math.NaN() // until an epoch begins
}

func (p *ucb2Policy) Probabilities(dst []float64) {
	dst = dst[:len(p.tallies)]
	if p.epochLeft > 0 {
		clear(dst)
		dst[p.epochArm] = 1
		return
	}
	logTotal := math.Log(p.total)
	for i, t := range p.tallies {
		if math.IsNaN(p.logPulls[i]) {
			p.logPulls[i] = math.Log(t.Pulls)
		}
		if dst[i] = untried; t.Pulls > 0 {
			dst[i] = t.mean() + math.Sqrt((1+p.alpha)*(1+logTotal-p.logPulls[i])/(2*t.Pulls))
		}
	}
	greedy(dst)
}
