package attribution

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Removal effects are solved backwards. Let f(s) be the part of the visits to state s that have passed
// through the channel. It is 1 where the state holds the channel, 0 at the start, and elsewhere the mean
// of f over the moves into s. The removal effect is the mean of f over the conversions. Nothing is
// subtracted, so a tiny effect is as exact as a large one.

// An inflow is a move, seen from the state that it leads to.
type inflow struct {
	from int32
	part float64 // of the state's arrivals
}

// A backChain lists the moves into each state. A move from a state to itself changes nothing, and is left out.
type backChain struct {
	*chain
	starts   []int32 // state s has inflows[starts[s]:starts[s+1]]
	inflows  []inflow
	arrivals []float64
}

func (c *chain) backwards(flow []float64) *backChain {
	b := &backChain{chain: c, starts: make([]int32, len(c.keys)+2), inflows: make([]inflow, len(flow)), arrivals: make([]float64, len(c.keys))}
	for move, to := range c.to {
		if c.from[move] != to {
			b.starts[to+2]++
			b.arrivals[to] += flow[move]
		}
	}
	for s := 1; s < len(b.starts); s++ {
		b.starts[s] += b.starts[s-1]
	}
	for move, to := range c.to {
		if c.from[move] != to {
			b.inflows[b.starts[to+1]] = inflow{c.from[move], flow[move] / b.arrivals[to]}
			b.starts[to+1]++
		}
	}
	return b
}

// removalEffects returns the channels' effects on each of some rewards by state, and the multiplications that took.
func (c *chain) removalEffects(ctx context.Context, flow []float64, rewards [][]float64, tolerance float64) (effects [][]float64, work float64, err error) {
	const usualSweeps, matrixSpeedUp, cheap, mostStates = 40, 4, 1e6, 6000
	for range rewards {
		effects = append(effects, make([]float64, c.channels))
	}
	b, states := c.backwards(flow), float64(len(c.keys))
	work = states * states * states / matrixSpeedUp
	if c.order == 1 && states <= mostStates && work < max(cheap, usualSweeps*states*float64(len(flow))) {
		err = b.invert(rewards, effects)
	} else {
		work, err = b.iterate(ctx, rewards, effects, tolerance)
	}
	for k, reward := range rewards {
		if total := floats.Sum(reward[1:]); total > 0 {
			floats.Scale(1/total, effects[k])
		}
	}
	return effects, work, err
}

// invert solves a chain of order 1 for all channels at once: with N the inverse of 1 − moves, f(s) is N(s,c)/N(c,c).
func (b *backChain) invert(rewards, effects [][]float64) error {
	n := mat.NewDense(len(b.keys), len(b.keys), nil)
	for s := range b.keys {
		n.Set(s, s, 1)
		for _, in := range b.inflows[b.starts[s]:b.starts[s+1]] {
			n.Set(s, int(in.from), -in.part)
		}
	}
	if err := n.Inverse(n); err != nil {
		return errors.New("the chain cannot be solved: its counts differ by too many orders of magnitude")
	}
	for k, reward := range rewards {
		var sums mat.VecDense
		sums.MulVec(n.T(), mat.NewVecDense(len(reward), reward))
		for s := 1; s < len(b.keys); s++ {
			effects[k][channelAt(b.keys[s], 0)] = max(0, sums.AtVec(s)/n.At(s, s))
		}
	}
	return nil
}

// lanes is the number of channels that one sweep solves for.
const lanes = 8

// iterate solves by Gauss-Seidel sweeps, for several channels at a time.
func (b *backChain) iterate(ctx context.Context, rewards, effects [][]float64, tolerance float64) (work float64, err error) {
	var group errgroup.Group
	var next, sweeps atomic.Int64
	for range min(runtime.GOMAXPROCS(0), 8) {
		group.Go(func() error {
			f, held := make([][lanes]float64, len(b.keys)), make([]uint8, len(b.keys))
			for first := int(next.Add(lanes)) - lanes; first < b.channels; first = int(next.Add(lanes)) - lanes {
				clear(f)
				b.markHolders(held, first)
				for done := false; !done; sweeps.Add(1) {
					if done = b.sweep(f, held, rewards[0], tolerance); ctx.Err() != nil {
						return ctx.Err()
					}
				}
				for k, reward := range rewards {
					for s, amount := range reward {
						for lane := range min(lanes, b.channels-first) {
							effects[k][first+lane] += amount * f[s][lane]
						}
					}
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(sweeps.Load()) * lanes * float64(len(b.inflows)+2*len(b.keys)), err
}

// markHolders sets, for each state, the bits of the channels from first on that it holds.
func (b *backChain) markHolders(held []uint8, first int) {
	for s, key := range b.keys {
		held[s] = 0
		for i := range len(key) / 4 {
			if lane := channelAt(key, i) - first; lane >= 0 && lane < lanes {
				held[s] |= 1 << lane
			}
		}
	}
}

// sweep raises f towards the solution. It reports whether the people whom it moved, who bound the
// conversions still to be found, are few beside the conversions found so far.
func (b *backChain) sweep(f [][lanes]float64, held []uint8, wins []float64, tolerance float64) (done bool) {
	var moved, found [lanes]float64
	for s := 1; s < len(f); s++ {
		var f0, f1, f2, f3, f4, f5, f6, f7 float64
		for _, in := range b.inflows[b.starts[s]:b.starts[s+1]] {
			g, p := &f[in.from], in.part
			f0, f1, f2, f3, f4, f5, f6, f7 = f0+p*g[0], f1+p*g[1], f2+p*g[2], f3+p*g[3], f4+p*g[4], f5+p*g[5], f6+p*g[6], f7+p*g[7]
		}
		own, arrivals, won, holds := &f[s], b.arrivals[s], wins[s], held[s]
		for lane, x := range [lanes]float64{f0, f1, f2, f3, f4, f5, f6, f7} {
			if holds>>lane&1 == 1 {
				x = 1
			}
			moved[lane] += arrivals * math.Abs(x-own[lane])
			found[lane] += won * x
			own[lane] = x
		}
	}
	for lane := range moved {
		if moved[lane] > tolerance*max(found[lane], 1e-6) {
			return false
		}
	}
	return true
}
