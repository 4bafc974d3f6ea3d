package bandit

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A plan is what the threads of one run share.
type plan struct {
	*Simulation
	width   int // the lanes in use
	newGame func(w *world, width int) game
	steps   []int   // at which results are taken
	reigns  []reign // nil without drift
	stride  int     // the steps between looks at the context

	_     [64]byte // keeps the counter off the cache lines that are only read
	pulls atomic.Int64
}

func (s *Simulation) plan(width int, newGame func(w *world, width int) game) *plan {
	p := &plan{Simulation: s, width: width, newGame: newGame, steps: make([]int, min(max(s.Points, 1), s.Horizon))}
	p.stride = min(1<<14, 1<<22/len(s.Arms)) / width
	for i := range p.steps {
		p.steps[i] = int(int64(i+1) * int64(s.Horizon) / int64(len(p.steps)))
	}
	if s.DriftTo != nil {
		first := s.bestAt(0)
		p.reigns = s.findReigns([]reign{{first, 0}}, 0, first, s.Horizon-1)
	}
	return p
}

// A batch is a run of simulations. Batches are cut, seeded and summed in a way that does not depend on
// the threads, so neither does any rounding.
type batch struct {
	first, count int
	standings    []standing
	done         chan struct{}
}

func (p *plan) run(ctx context.Context) (Curve, error) {
	threads := min(cmp.Or(p.Threads, runtime.GOMAXPROCS(0)), (p.Sims+p.width-1)/p.width)
	// Few batches are under way at a time, which bounds the memory.
	queue := make(chan *batch, threads+min(3*threads, MaxPoints/len(p.steps)))
	group, ctx := errgroup.WithContext(ctx)
	for range threads {
		group.Go(func() error { return newWorld(p).work(ctx, queue) })
	}
	standings, err := p.collect(ctx, queue)
	close(queue)
	if err = cmp.Or(group.Wait(), err); err != nil {
		return nil, err
	}
	curve, sims := make(Curve, len(p.steps)), float64(p.Sims)
	for i, at := range standings {
		curve[i] = Point{p.steps[i], at.regret.estimate(sims, 1), at.reward.estimate(sims, 1), at.share.estimate(sims, float64(p.steps[i]))}
	}
	return curve, nil
}

// collect hands out the batches, and sums them in order.
func (p *plan) collect(ctx context.Context, queue chan<- *batch) ([]standing, error) {
	size := p.width * max(min(p.Sims/256, 1<<20/p.Horizon)/p.width, 1)
	var underWay []*batch
	next := 0
	handOut := func(b *batch) {
		b.first, b.count = next, min(size, p.Sims-next)
		next += b.count
		underWay = append(underWay, b)
		queue <- b
	}
	for len(underWay) < cap(queue) && next < p.Sims {
		handOut(&batch{standings: make([]standing, len(p.steps)), done: make(chan struct{}, 1)})
	}
	standings := make([]standing, len(p.steps))
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for len(underWay) > 0 {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
			if p.Progress != nil {
				p.Progress(float64(p.pulls.Load()) / (float64(p.Sims) * float64(p.Horizon)))
			}
		case <-underWay[0].done:
			b := underWay[0]
			for i, more := range b.standings {
				standings[i].merge(more, float64(b.count), float64(b.first+b.count))
			}
			if underWay = underWay[1:]; next < p.Sims {
				handOut(b)
			}
		}
	}
	return standings, ctx.Err()
}
