package bandit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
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

// Factory returns the Factory of a built-in policy for these arms. If an arm is Gaussian, thompson
// stands for gaussian-thompson, and the other policies that need rewards from 0 to 1 are refused.
func (s Simulation) Factory(spec Spec) (Factory, error) {
	f := spec.family()
	if f.unitRewards && s.hasGaussianArm() {
		if f.name != "thompson" {
			return nil, fmt.Errorf("%s needs rewards from 0 to 1, and cannot play Gaussian arms", f.name)
		}
		f = &families[familyIndex("gaussian-thompson")]
	}
	return func(arms int) Policy { return f.policy(&memory{tallies: make([]tally, arms)}, spec.parameter) }, nil
}

// Check returns the error that Run would give for these settings.
func (s Simulation) Check() error {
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

// A plan is what the threads of one Run share.
type plan struct {
	fresh  Factory
	steps  []int
	reigns []reign // nil without drift
	stride int     // the pulls between looks at the context
}

// A batch is a run of simulations. Batches are cut and summed in an order that does not depend on the
// threads, so neither does any rounding.
type batch struct {
	first, count int
	standings    []standing
	done         chan struct{}
}

// Run plays the simulations. It stops early, with an error, if the context ends or the policy chooses
// an arm that is not there. It never calls the policy's Probabilities.
func (s Simulation) Run(ctx context.Context, fresh Factory) (Curve, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	p := s.plan(fresh)
	threads := min(cmp.Or(s.Threads, runtime.GOMAXPROCS(0)), s.Sims)
	// Few batches are under way at a time, which bounds the memory.
	queue := make(chan *batch, threads+min(3*threads, MaxPoints/len(p.steps)))
	var pulls atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range threads {
		group.Go(func() error { return newWorld(&s, &pulls).work(ctx, p, queue) })
	}
	standings, err := s.collect(ctx, len(p.steps), queue, &pulls)
	close(queue)
	if err = cmp.Or(group.Wait(), err); err != nil {
		return nil, err
	}
	curve, sims := make(Curve, len(p.steps)), float64(s.Sims)
	for i, at := range standings {
		curve[i] = Point{p.steps[i], at.regret.estimate(sims, 1), at.reward.estimate(sims, 1), at.share.estimate(sims, float64(p.steps[i]))}
	}
	return curve, nil
}

func (s *Simulation) plan(fresh Factory) *plan {
	p := &plan{fresh: fresh, steps: make([]int, min(max(s.Points, 1), s.Horizon)), stride: min(1<<14, 1<<22/len(s.Arms))}
	for i := range p.steps {
		p.steps[i] = int(int64(i+1) * int64(s.Horizon) / int64(len(p.steps)))
	}
	if s.DriftTo != nil {
		first := s.bestAt(0)
		p.reigns = s.findReigns([]reign{{first, 0}}, 0, first, s.Horizon-1)
	}
	return p
}

// collect hands out the batches, and sums them in order.
func (s *Simulation) collect(ctx context.Context, points int, queue chan<- *batch, pulls *atomic.Int64) ([]standing, error) {
	size := max(min(s.Sims/256, 1<<19/s.Horizon), 1)
	var underWay []*batch
	next := 0
	handOut := func(b *batch) {
		b.first, b.count = next, min(size, s.Sims-next)
		next += b.count
		underWay = append(underWay, b)
		queue <- b
	}
	for len(underWay) < cap(queue) && next < s.Sims {
		handOut(&batch{standings: make([]standing, points), done: make(chan struct{}, 1)})
	}
	standings := make([]standing, points)
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for len(underWay) > 0 {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
			if s.Progress != nil {
				s.Progress(float64(pulls.Load()) / (float64(s.Sims) * float64(s.Horizon)))
			}
		case <-underWay[0].done:
			b := underWay[0]
			for i, more := range b.standings {
				standings[i].merge(more, float64(b.count), float64(b.first+b.count))
			}
			if underWay = underWay[1:]; next < s.Sims {
				handOut(b)
			}
		}
	}
	return standings, ctx.Err()
}

func (w *world) work(ctx context.Context, p *plan, queue <-chan *batch) error {
	for b := range queue {
		clear(b.standings)
		for i := range b.count {
			if err := w.simulate(ctx, p, b.first+i, b.standings, float64(i+1)); err != nil {
				return err
			}
		}
		b.done <- struct{}{}
	}
	return nil
}
