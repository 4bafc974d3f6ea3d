package bandit

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A Policy chooses among arms and learns from their rewards.
// It is not safe for concurrent use.
type Policy interface {
	// SelectArm returns the index of the arm to pull next.
	SelectArm(rng *rand.Rand) int
	// Update records that pulling arm paid reward. It may come any number of pulls later.
	Update(arm int, reward float64)
	// Probabilities fills dst with the chance that SelectArm returns each arm.
	Probabilities(dst []float64)
}

// MaxArms is the most arms that a Learner has in play, or a Simulation has.
const MaxArms = 100_000

// A Learner is a built-in Policy whose arms can be added and retired, and whose state can be saved.
// An arm keeps its index for good. Make one with [New] or [Learner.UnmarshalBinary].
type Learner struct {
	spec   Spec
	arms   int   // retired ones included
	inPlay []int // rising; the memory and the policy know an arm by its place here
	memory *memory
	policy Policy
}

// A memory is all that a built-in policy has learned. Whatever else the policy keeps is derived from it.
type memory struct {
	tallies []tally
	rewards float64 // how many were recorded, for retired arms too

	epochArm, epochLeft int // UCB2 owes this arm this many pulls
}

// A tally sums up the rewards of one arm. Its fields are exported for encoding/binary.
type tally struct {
	Pulls   float64
	Sum     float64 // for Exp3, the log of the arm's weight
	Squares float64 // of the deviations from the mean; only Gaussian Thompson sampling keeps it
}

// record adds a reward and returns the arm's tally.
func (m *memory) record(arm int, reward float64) *tally {
	t := &m.tallies[arm]
	t.Pulls++
	t.Sum += reward
	m.rewards++
	return t
}

// mean is 0 before the first reward.
func (t *tally) mean() float64 {
	if t.Pulls == 0 {
		return 0
	}
	return t.Sum / t.Pulls
}

func (t *tally) sum() float64 { return t.Sum }

// scores fills dst with a score of each arm, and returns the part that it filled.
func (m *memory) scores(dst []float64, score func(*tally) float64) []float64 {
	for i := range m.tallies {
		dst[i] = score(&m.tallies[i])
	}
	return dst[:len(m.tallies)]
}

// cooling returns what an annealed policy's parameter is divided by after some rewards.
func cooling(rewards float64) float64 { return math.Log(rewards + math.E) }

// New returns the policy that [ParseSpec] reads from spec, with arms numbered from 0 and no rewards yet.
func New(spec string, arms int) (*Learner, error) {
	parsed, err := ParseSpec(spec)
	if err != nil {
		return nil, err
	} else if err := checkArmCount(arms); err != nil {
		return nil, err
	}
	l := &Learner{spec: parsed, arms: arms, inPlay: make([]int, arms), memory: &memory{tallies: make([]tally, arms)}}
	for i := range l.inPlay {
		l.inPlay[i] = i
	}
	l.derive()
	return l, nil
}

func checkArmCount(arms int) error {
	if arms < 1 || arms > MaxArms {
		return fmt.Errorf("there must be from 1 to %d arms, not %d", MaxArms, arms)
	}
	return nil
}

func (l *Learner) derive() { l.policy = l.spec.family().policy(l.memory, l.spec.parameter) }

// String returns the policy's name and parameter.
func (l *Learner) String() string { return l.spec.String() }

// Arms returns the number of arms, retired ones included.
func (l *Learner) Arms() int { return l.arms }

// SelectArm returns an arm that is in play. Ties are broken at random.
func (l *Learner) SelectArm(rng *rand.Rand) int { return l.inPlay[l.policy.SelectArm(rng)] }

// maxReward keeps every sum of squares finite.
const maxReward = 1e100

// Update records a reward. It ignores a NaN and the late reward of a retired arm, and panics for an arm
// that never was. Under thompson, discounted-thompson and exp3 a reward is held to the range from 0 to 1.
func (l *Learner) Update(arm int, reward float64) {
	if arm < 0 || arm >= l.arms {
		panic(fmt.Sprintf("bandit: Update of arm %d, but the arms are 0 to %d", arm, l.arms-1))
	}
	place, found := arm, len(l.inPlay) == l.arms
	if !found {
		place, found = slices.BinarySearch(l.inPlay, arm)
	}
	if !(reward >= 0 && reward <= 1) {
		if math.IsNaN(reward) {
			return
		} else if reward = min(max(reward, -maxReward), maxReward); l.spec.family().unitRewards {
			reward = min(max(reward, 0), 1)
		}
	}
	if found {
		l.policy.Update(place, reward)
	}
}

// Probabilities fills dst[:l.Arms()]. A retired arm gets 0. Under Thompson sampling the numbers are within 1e-5.
func (l *Learner) Probabilities(dst []float64) {
	dst = dst[:l.arms]
	l.policy.Probabilities(dst[:len(l.inPlay)])
	clear(dst[len(l.inPlay):])
	for place, arm := range slices.Backward(l.inPlay) {
		dst[place], dst[arm] = dst[arm], dst[place]
	}
}

// AddArm puts a new arm in play and returns its index. Under exp3 and hedge it starts level with the leader.
func (l *Learner) AddArm() (int, error) {
	if err := checkArmCount(len(l.inPlay) + 1); err != nil {
		return 0, err
	}
	var fresh tally
	if l.spec.family().cumulative {
		fresh.Sum = slices.Max(l.memory.scores(make([]float64, len(l.inPlay)), (*tally).sum))
	}
	l.inPlay, l.memory.tallies = append(l.inPlay, l.arms), append(l.memory.tallies, fresh)
	l.arms++
	l.derive()
	return l.arms - 1, nil
}

// RetireArm takes an arm out of play for good, and forgets its rewards.
func (l *Learner) RetireArm(arm int) error {
	place, found := slices.BinarySearch(l.inPlay, arm)
	if !found {
		return fmt.Errorf("arm %d is not in play", arm)
	} else if len(l.inPlay) == 1 {
		return errors.New("the last arm in play cannot be retired")
	}
	m := l.memory
	l.inPlay, m.tallies = slices.Delete(l.inPlay, place, place+1), slices.Delete(m.tallies, place, place+1)
	if m.epochArm == place {
		m.epochArm, m.epochLeft = 0, 0
	} else if m.epochArm > place {
		m.epochArm--
	}
	l.derive()
	return nil
}
