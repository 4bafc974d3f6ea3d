package bandit

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// lanes is the most simulations that a thread plays in step. Each pull of one simulation waits for the
// one before it, but the processor can overlap those of different simulations.
const lanes = 16

// A squad is the policies of some simulations that are played in step, one to a lane.
type squad interface {
	selectArms(arms []int, random *stream)
	update(arms []int, rewards []float64)
}

// A policySquad makes a squad of any policies.
type policySquad struct {
	policies []Policy
	rng      *rand.Rand
}

func (s *policySquad) selectArms(arms []int, random *stream) {
	if s.rng == nil {
		s.rng = rand.New(random)
	}
	for lane, p := range s.policies {
		arms[lane] = p.SelectArm(s.rng)
	}
}

func (s *policySquad) update(arms []int, rewards []float64) {
	for lane, p := range s.policies {
		p.Update(arms[lane], rewards[lane])
	}
}

// maxSquadArms is the most arms of the squads below. They look at every arm for every pull, which
// beats a leaderboard's or a lottery's tree while the arms are few.
const maxSquadArms = 64

// A row holds one arm's numbers in every lane. The assembler depends on its layout.
type row struct{ base, slope, pulls, sum [lanes]float64 }

// record adds each lane's reward to its arm's row, and gathers the tallies that result.
func (gathered *row) record(rows []row, arms []int, rewards []float64) {
	rewards = rewards[:len(arms)]
	for lane := range min(len(arms), lanes) {
		r := &rows[arms[lane]]
		pulls, sum := r.pulls[lane]+1, r.sum[lane]+rewards[lane]
		r.pulls[lane], r.sum[lane], gathered.pulls[lane], gathered.sum[lane] = pulls, sum, pulls, sum
	}
}

// topArmsPortable sets, for each lane, a bit for each arm whose line is highest at x but for rounding.
func topArmsPortable(top *[lanes]uint64, rows []row, x float64) {
	var scores [maxSquadArms][4]float64
	for lane := 0; lane < lanes; lane += 4 { // four at a time, so that none waits for its own last step
		lowest := math.Inf(-1)
		a, b, c, d := lowest, lowest, lowest, lowest
		for i := range min(len(rows), maxSquadArms) {
			base, slope, s := (*[4]float64)(rows[i].base[lane:]), (*[4]float64)(rows[i].slope[lane:]), &scores[i]
			s[0], s[1], s[2], s[3] = base[0]+float64(slope[0]*x), base[1]+float64(slope[1]*x), base[2]+float64(slope[2]*x), base[3]+float64(slope[3]*x)
			a, b, c, d = max(a, s[0]), max(b, s[1]), max(c, s[2]), max(d, s[3])
		}
		least := func(best float64) float64 { return best - float64(tieTolerance*math.Abs(best)) }
		a, b, c, d = least(a), least(b), least(c), least(d)
		var e, f, g, h int
		for i := min(len(rows), maxSquadArms) - 1; i >= 0; i-- {
			s := &scores[i]
			e, f, g, h = 2*e+bit(s[0] >= a), 2*f+bit(s[1] >= b), 2*g+bit(s[2] >= c), 2*h+bit(s[3] >= d)
		}
		*(*[4]uint64)(top[lane:]) = [4]uint64{uint64(e), uint64(f), uint64(g), uint64(h)}
	}
}

// anyOf returns the place of a random one of the bits that are set.
func anyOf(set uint64, s stream) (stream, int) {
	if set&(set-1) != 0 {
		var random uint64
		s, random = s.step()
		for skip, _ := bits.Mul64(random, uint64(bits.OnesCount64(set))); skip > 0; skip-- {
			set &= set - 1
		}
	}
	return s, bits.TrailingZeros64(set)
}

// A ucb1Squad plays as ucb1Policy does.
type ucb1Squad struct {
	rows  []row
	top   [lanes]uint64
	total float64
	moved row // the pulled arm of each lane
}

func newUCB1Squad(blank []row, _ float64) squad {
	s := &ucb1Squad{rows: blank}
	for i := range s.rows {
		for lane := range lanes {
			s.rows[i].base[lane] = untried
		}
	}
	return s
}

func (s *ucb1Squad) selectArms(arms []int, random *stream) {
	topArms(&s.top, s.rows, math.Sqrt(ucb1Reach(s.total)))
	state := *random
	for lane, top := range s.top[:len(arms)] {
		state, arms[lane] = anyOf(top, state)
	}
	*random = state
}

func (s *ucb1Squad) update(arms []int, rewards []float64) {
	s.total++
	rows, arms := s.rows, arms[:len(rewards)]
	s.moved.record(rows, arms, rewards)
	ucb1Lines(&s.moved)
	for lane := range min(len(arms), lanes) {
		r := &rows[arms[lane]]
		r.base[lane], r.slope[lane] = s.moved.base[lane], s.moved.slope[lane]
	}
}

// ucb1LinesPortable sets the row's lines from its tallies. A lane with no pulls may get any line.
func ucb1LinesPortable(r *row) {
	for lane := range lanes {
		l := ucb1Line(&tally{Pulls: r.pulls[lane], Sum: r.sum[lane]})
		r.base[lane], r.slope[lane] = l.base, l.slope
	}
}
