package bandit

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
)

// A world pays the rewards of one simulation after another. Each thread has its own.
type world struct {
	*Simulation
	arms    []payer
	pending []pull // a ring of the rewards that are held back
	rng     *rand.Rand
	pulls   *atomic.Int64 // of all threads, for Progress

	// One simulation's state.
	step, unreported      int
	choices, luck         stream
	reigns                []reign // from the present one on
	regret, reward, share float64 // sums over the pulls so far

	_ [64]byte // keeps another thread's world off this one's cache lines
}

// A payer is an arm as it stands at some step.
type payer struct {
	mean, sd  float64
	gaussian  bool
	threshold uint64  // a Bernoulli arm pays when 53 random bits are below this
	gap, best float64 // how far it is behind the best arm; 1 if not at all, else 0
}

func (p *payer) place(mean, best float64) {
	p.mean, p.threshold, p.gap, p.best = mean, uint64(int64(min(max(mean, 0), 1)*(1<<53))), best-mean, 0
	if mean >= best || tied(mean, best) {
		p.gap, p.best = 0, 1
	}
}

type pull struct {
	arm    int
	reward float64
}

func newWorld(s *Simulation, pulls *atomic.Int64) *world {
	w := &world{Simulation: s, pulls: pulls, arms: make([]payer, len(s.Arms)), pending: make([]pull, min(s.Delay, s.Horizon))}
	w.rng = rand.New(&w.choices)
	best := s.Arms[s.bestAt(0)].Mean
	for i, a := range s.Arms {
		w.arms[i] = payer{sd: a.SD, gaussian: a.Gaussian}
		w.arms[i].place(a.Mean, best)
	}
	return w
}

// meanAt returns an arm's mean when step pulls have been made.
func (s *Simulation) meanAt(arm, step int) float64 {
	if s.DriftTo == nil {
		return s.Arms[arm].Mean
	}
	moved := float64(step) / float64(max(s.Horizon-1, 1))
	if s.DriftAt > 0 {
		moved = float64(bit(step >= s.DriftAt))
	}
	return (1-moved)*s.Arms[arm].Mean + moved*s.DriftTo[arm]
}

func (s *Simulation) bestAt(step int) (best int) {
	high := math.Inf(-1)
	for arm := range s.Arms {
		if mean := s.meanAt(arm, step); mean > high {
			best, high = arm, mean
		}
	}
	return best
}

// A reign is a run of steps, up to and including last, in which one arm is best.
type reign struct{ arm, last int }

// findReigns appends the reigns after step first, whose best arm is given, up to step last. Means move
// in straight lines or jump once, so an arm that is best at two steps is best between them.
func (s *Simulation) findReigns(reigns []reign, first, arm, last int) []reign {
	if later := s.bestAt(last); last-first <= 1 || tied(s.meanAt(arm, last), s.meanAt(later, last)) {
		if last-first <= 1 {
			arm = later
		}
		if previous := &reigns[len(reigns)-1]; previous.arm == arm {
			previous.last = last
			return reigns
		}
		return append(reigns, reign{arm, last})
	}
	middle := first + (last-first)/2
	reigns = s.findReigns(reigns, first, arm, middle)
	return s.findReigns(reigns, middle, reigns[len(reigns)-1].arm, last)
}

// A standing holds the moments, over simulations, of the sums at one step.
type standing struct{ regret, reward, share moments }

func (s *standing) merge(more standing, count, total float64) {
	s.regret.merge(more.regret, count, total)
	s.reward.merge(more.reward, count, total)
	s.share.merge(more.share, count, total)
}

// simulate plays the simulation with this number, and adds it to standings, which then hold total simulations.
func (w *world) simulate(ctx context.Context, p *plan, number int, standings []standing, total float64) error {
	seeds := rand.NewPCG(w.Seed, 0)
	seeds.Seed(seeds.Uint64(), uint64(number))
	w.choices, w.luck = stream(seeds.Uint64()), stream(seeds.Uint64())
	w.step, w.regret, w.reward, w.share, w.reigns = 0, 0, 0, 0, p.reigns
	policy := p.fresh(len(w.arms))
	for i, step := range p.steps {
		for w.step < step {
			pulls := min(step-w.step, p.stride-w.unreported)
			if err := w.play(policy, w.step+pulls); err != nil {
				return err
			}
			if w.unreported += pulls; w.unreported == p.stride {
				w.unreported = 0
				w.pulls.Add(int64(p.stride))
				if ctx.Err() != nil {
					return ctx.Err()
				}
			}
		}
		standings[i].merge(standing{moments{mean: w.regret}, moments{mean: w.reward}, moments{mean: w.share}}, 1, total)
	}
	return nil
}

// play makes pulls until there have been this many.
func (w *world) play(policy Policy, until int) error {
	for ; w.step < until; w.step++ {
		arm := policy.SelectArm(w.rng)
		if uint(arm) >= uint(len(w.arms)) {
			return fmt.Errorf("the policy chose arm %d, but the arms are 0 to %d", arm, len(w.arms)-1)
		}
		p := &w.arms[arm]
		if w.reigns != nil {
			if w.step > w.reigns[0].last {
				w.reigns = w.reigns[1:]
			}
			p.place(w.meanAt(arm, w.step), w.meanAt(w.reigns[0].arm, w.step))
		}
		var reward float64
		if p.gaussian {
			reward = p.mean + p.sd*w.luck.normal()
		} else {
			reward = float64(bit(w.luck.Uint64()>>11 < p.threshold))
		}
		w.regret, w.reward, w.share = w.regret+p.gap, w.reward+reward, w.share+p.best
		if len(w.pending) == 0 {
			policy.Update(arm, reward)
			continue
		}
		slot := &w.pending[w.step%len(w.pending)]
		if w.step >= len(w.pending) {
			policy.Update(slot.arm, slot.reward)
		}
		*slot = pull{arm, reward}
	}
	return nil
}

func (s *Simulation) hasGaussianArm() bool {
	return slices.ContainsFunc(s.Arms, func(a Payout) bool { return a.Gaussian })
}
