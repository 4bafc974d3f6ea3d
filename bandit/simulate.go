package bandit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Payout is the true law of an arm's rewards: 1 with the chance Mean and otherwise 0, or a normal one.
type Payout struct {
	Mean, SD float64
	Gaussian bool
}

// Bernoulli returns arms that pay 1 at these rates.
func Bernoulli(rates ...float64) []Payout {
	arms := make([]Payout, len(rates))
	for i, rate := range rates {
		arms[i].Mean = rate
	}
	return arms
}

// A Simulation measures a policy on arms whose laws are known.
type Simulation struct {
	Arms    []Payout
	Sims    int // how many independent simulations to run, each from a fresh policy
	Horizon int // the pulls in each
	Delay   int // a reward reaches the policy after this many further pulls

	DriftTo []float64 // if set, the means move evenly to these, which they reach at the last pull
	DriftAt int       // if set too, they instead jump there after this many pulls

	Points   int // the result has at most this many evenly spaced steps; 0 means only the last
	Seed     uint64
	Threads  int                 // 0 means all; the result is the same for any number
	Progress func(share float64) // if set, Run calls it about ten times a second
}

// The limits of a Simulation.
const (
	MaxSims    = 1_000_000_000
	MaxHorizon = 1_000_000_000
	MaxDelay   = 10_000_000
	MaxPoints  = 1_000_000
	MaxPayout  = 1e12 // for the size of a Gaussian arm's mean and deviation
)

// A Point holds the results of the first Step pulls.
type Point struct {
	Step         int
	Regret       Estimate // the sum of the best arm's mean less the pulled arm's
	Reward       Estimate // the sum of the rewards
	BestArmShare Estimate // the share of pulls on an arm that was best at the time
}

// A Curve holds Points in order. The last is at the horizon.
type Curve []Point

// Final returns the results at the horizon.
func (c Curve) Final() Point { return c[len(c)-1] }

// A Factory returns a policy that has learned nothing yet. It is called from several goroutines at once.
type Factory func(arms int) Policy

// Check returns the error that Run would give for these settings and any of these policies.
func (s Simulation) Check(specs ...Spec) error {
	for _, spec := range specs {
		if f := s.familyOf(spec); f.unitRewards && s.hasGaussianArm() {
			return fmt.Errorf("%s needs rewards from 0 to 1, and cannot play Gaussian arms", f.name)
		}
	}
	within := func(name string, n, least, most int) error {
		if n < least || n > most {
			return fmt.Errorf("%s must be from %d to %d, not %d", name, least, most, n)
		}
		return nil
	}
	err := cmp.Or(checkArmCount(len(s.Arms)), within("sims", s.Sims, 1, MaxSims), within("the horizon", s.Horizon, 1, MaxHorizon),
		within("the delay", s.Delay, 0, MaxDelay), within("points", s.Points, 0, MaxPoints), within("threads", s.Threads, 0, 1024),
		within("the pull at which the means jump", s.DriftAt, 0, s.Horizon-1))
	switch {
	case err != nil:
		return err
	case s.DriftTo == nil && s.DriftAt > 0:
		return errors.New("the means cannot jump without means to drift to")
	case s.DriftTo != nil && len(s.DriftTo) != len(s.Arms):
		return fmt.Errorf("the drift needs a mean for each of the %d arms, and has %d", len(s.Arms), len(s.DriftTo))
	}
	for i, a := range s.Arms {
		if err := a.Check(); err != nil {
			return fmt.Errorf("arm %d: %w", i, err)
		} else if s.DriftTo == nil {
			continue
		}
		if a.Mean = s.DriftTo[i]; a.Check() != nil {
			return fmt.Errorf("arm %d, after the drift: %w", i, a.Check())
		}
	}
	return nil
}

// Check returns an error if no arm can pay like this.
func (p Payout) Check() error {
	switch {
	case !p.Gaussian && !(0 <= p.Mean && p.Mean <= 1):
		return fmt.Errorf("a rate must be from 0 to 1, not %g", p.Mean)
	case !p.Gaussian && p.SD != 0:
		return errors.New("only a Gaussian arm has a deviation")
	case !(math.Abs(p.Mean) <= MaxPayout):
		return fmt.Errorf("a mean must be from %g to %g, not %g", -MaxPayout, MaxPayout, p.Mean)
	case !(0 <= p.SD && p.SD <= MaxPayout):
		return fmt.Errorf("a deviation must be from 0 to %g, not %g", MaxPayout, p.SD)
	}
	return nil
}

func (s *Simulation) hasGaussianArm() bool {
	return slices.ContainsFunc(s.Arms, func(a Payout) bool { return a.Gaussian })
}

func (s *Simulation) familyOf(spec Spec) *family {
	if spec.family().name == "thompson" && s.hasGaussianArm() {
		return &families[familyIndex("gaussian-thompson")]
	}
	return spec.family()
}

// Run simulates a built-in policy, until the context ends. If an arm is Gaussian, thompson stands for
// gaussian-thompson, and the other policies that need rewards from 0 to 1 are refused.
func (s Simulation) Run(ctx context.Context, spec Spec) (Curve, error) {
	if err := s.Check(spec); err != nil {
		return nil, err
	}
	f := s.familyOf(spec)
	switch few := len(s.Arms) <= maxSquadArms; {
	case few && f.name == "epsilon-greedy" && s.Delay == 0 && s.DriftTo == nil && !s.hasGaussianArm():
		return s.plan(s.narrow(), func(w *world, width int) game { return newSprint(w, width, spec.parameter) }).run(ctx)
	case few && f.squad != nil && s.widest() >= lanes/4:
		return s.plan(s.widest(), func(w *world, width int) game { return squadGame{f.squad(w.blankRows(), spec.parameter), width} }).run(ctx)
	}
	return s.RunWith(ctx, func(arms int) Policy { return f.policy(&memory{tallies: make([]tally, arms)}, spec.parameter) })
}

// RunWith simulates any policy. It stops early, with an error, if the context ends or the policy
// chooses an arm that is not there. It never calls the policy's Probabilities.
func (s Simulation) RunWith(ctx context.Context, fresh Factory) (Curve, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	return s.plan(s.narrow(), func(_ *world, width int) game {
		policies := make([]Policy, width)
		for lane := range policies {
			policies[lane] = fresh(len(s.Arms))
		}
		return squadGame{&policySquad{policies: policies}, width}
	}).run(ctx)
}

// widest returns the most simulations to play in step. Each holds its own delayed rewards.
func (s *Simulation) widest() int { return max(min(lanes, s.Sims, 1<<21/(s.Delay+1)), 1) }

// narrow returns a number of them that stays in the cache and leaves work for every thread.
func (s *Simulation) narrow() int { return max(min(s.widest(), 2048/len(s.Arms), s.Sims/64), 1) }
