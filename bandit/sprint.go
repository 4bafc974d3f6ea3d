package bandit

import (
	"math"
	"math/bits"
)

// A sprint plays as greedyPolicy does, on Bernoulli arms that stand still and pay at once. Nearly every
// pull is then of the leader, and a run of those needs one random number each and no memory.
type sprint struct {
	explore uint64 // a pull explores when 53 random bits are below this
	runners []runner
}

// A runner is one simulation of a sprint.
type runner struct {
	tallies []tally
	random  stream
	leader  int
	rival   float64 // no other arm's mean is greater, or tied with a greater one
}

func newSprint(w *world, width int, epsilon float64) *sprint {
	s, arms := &sprint{uint64(int64(epsilon * (1 << 53))), make([]runner, width)}, len(w.arms)
	tallies := make([]tally, width*arms)
	for lane := range s.runners {
		s.runners[lane] = runner{tallies: tallies[lane*arms:][:arms], random: stream(w.luck.Uint64())}
	}
	return s
}

func (s *sprint) advance(w *world, steps int) error {
	for lane := range s.runners {
		r := &s.runners[lane]
		for left := steps; left > 0; {
			if left = r.follow(w.arms, s.explore, left); left > 0 {
				r.contest(w.arms, s.explore)
				left--
			}
		}
		var regret, reward, share float64
		for arm, t := range r.tallies {
			regret, reward, share = regret+t.Pulls*w.arms[arm].gap, reward+t.Sum, share+t.Pulls*w.arms[arm].best
		}
		w.regret[lane], w.reward[lane], w.share[lane] = regret, reward, share
	}
	w.step += steps
	return nil
}

// follow makes pulls while the leader is certain, and returns how many of them are left.
func (r *runner) follow(payers []payer, explore uint64, left int) int {
	// Of the numbers that do not explore, the leader's rate lie below click.
	click, _ := bits.Mul64((1<<53-explore)<<10, payers[r.leader].threshold<<1)
	click += explore
	state, lead, rival := r.random, r.tallies[r.leader], r.rival
	for ; left > 0 && lead.Sum > rival*lead.Pulls; left-- {
		var random uint64
		if state, random = state.step(); random>>11 >= explore {
			lead.Pulls++
			lead.Sum += below(random, click)
			continue
		}
		state, random = state.step()
		arm, _ := bits.Mul64(random, uint64(len(payers)))
		state, random = state.step()
		r.tallies[r.leader] = lead
		t := &r.tallies[arm]
		t.Pulls++
		t.Sum += below(random, payers[arm].threshold)
		if mean := t.Sum / t.Pulls * (1 + 2*tieTolerance); mean > rival && int(arm) != r.leader {
			rival = mean
		}
		lead = r.tallies[r.leader]
	}
	r.random, r.tallies[r.leader], r.rival = state, lead, rival
	return left
}

// contest makes a pull when the leader is in doubt, and then finds it again.
func (r *runner) contest(payers []payer, explore uint64) {
	var room [maxSquadArms]float64
	means, best := room[:len(r.tallies)], 0.0
	for arm := range means {
		means[arm] = r.tallies[arm].mean()
		best = greater(best, means[arm])
	}
	var top uint64
	for arm, mean := range means {
		top |= uint64(bit(tied(mean, best))) << arm
	}
	if r.random.Uint64()>>11 < explore {
		top = math.MaxUint64 >> (64 - len(means))
	}
	var pulled int
	r.random, pulled = anyOf(top, r.random)
	t := &r.tallies[pulled]
	t.Pulls++
	t.Sum += below(r.random.Uint64(), payers[pulled].threshold)
	means[pulled] = t.mean()

	best, r.rival, r.leader = 0, 0, 0
	for arm, mean := range means {
		if r.rival = greater(r.rival, lesser(mean, best)); mean > best {
			best, r.leader = mean, arm
		}
	}
	r.rival *= 1 + 2*tieTolerance
}
