package lstm

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"
)

const (
	exactPlayers  = 7  // up to this many, every coalition is scored
	sampledOrders = 16 // beyond it, so many orders of arrival, in pairs that reverse each other
	maxPlayers    = 32
)

// A coalition is a set of players, a bit for each.
type coalition = uint64

// A game finds the Shapley values of one journey after another. A coalition is worth the
// log odds of converting with its touches alone.
type game struct {
	pass       *pass
	seed       uint64
	clock      clock
	players    []int // of each touch
	coalitions []coalition
	worth      []float64
	batch      batch
}

// shapley fills credit with the value of each of the journey's touches. The values may be negative,
// and sum to the log odds with all touches less those with none.
func (g *game) shapley(ctx context.Context, s sample, credit []float64) {
	n := g.choosePlayers(s.touches)
	var values [maxPlayers]float64
	if n <= exactPlayers {
		g.exact(ctx, s, values[:n])
	} else {
		g.sampled(ctx, s, values[:n])
	}
	var sizes [maxPlayers]float64
	for _, player := range g.players {
		sizes[player]++
	}
	for i, player := range g.players {
		credit[i] = values[player] / sizes[player]
	}
}

// offset takes the negative values of a channel's touches from its positive ones, and keeps their sum.
// Negative values are about to count as 0, which would otherwise pay a useless channel for its noise.
func offset(touches []touch, values []float64) {
	type sums struct{ gains, losses float64 }
	channels := map[int32]sums{}
	for i, t := range touches {
		c := channels[t.embedding]
		channels[t.embedding] = sums{c.gains + max(values[i], 0), c.losses + max(-values[i], 0)}
	}
	for i, t := range touches {
		if c := channels[t.embedding]; values[i] > 0 {
			values[i] *= max(0, 1-c.losses/c.gains)
		} else if values[i] < 0 {
			values[i] *= max(0, 1-c.gains/c.losses)
		}
	}
}

// choosePlayers makes each touch a player, unless there are too many. Then a channel's touches play as one,
// and so do all channels but the latest, which keeps the work in proportion to the journey's length.
func (g *game) choosePlayers(touches []touch) int {
	g.players = zeroed(g.players, len(touches))
	if len(touches) <= maxPlayers {
		for i := range g.players {
			g.players[i] = i
		}
		return len(touches)
	}
	var channels []int32
	for i, t := range slices.Backward(touches) {
		player := slices.Index(channels, t.embedding)
		if player < 0 {
			if len(channels) < maxPlayers {
				channels = append(channels, t.embedding)
			}
			player = len(channels) - 1
		}
		g.players[i] = player
	}
	return len(channels)
}

func (g *game) exact(ctx context.Context, s sample, values []float64) {
	n := len(values)
	g.coalitions = g.coalitions[:0]
	for c := range coalition(1) << n {
		g.coalitions = append(g.coalitions, c)
	}
	g.score(ctx, s)
	for _, c := range g.coalitions[:len(g.coalitions)-1] {
		// The chance that a given other player arrives just after c.
		chance := 1 / float64(n*combin.Binomial(n-1, bits.OnesCount64(c)))
		for player := range values {
			values[player] += chance * (g.worth[c|1<<player] - g.worth[c])
		}
	}
}

func (g *game) sampled(ctx context.Context, s sample, values []float64) {
	// The orders depend on the journey and not on its place, so that equal journeys get equal credit.
	var hash uint64
	for _, t := range s.touches {
		hash = (hash ^ uint64(t.embedding)<<32 ^ uint64(math.Float32bits(t.age))) * 0x9e3779b97f4a7c15
	}
	n, rng := len(values), rand.New(rand.NewPCG(g.seed, hash))
	g.coalitions = append(g.coalitions[:0], 0, 1<<n-1)
	var orders [sampledOrders][]int
	for i := range orders {
		if i%2 == 0 {
			orders[i] = rng.Perm(n)
		} else {
			orders[i] = slices.Clone(orders[i-1])
			slices.Reverse(orders[i])
		}
		var c coalition
		for _, player := range orders[i][:n-1] {
			c |= 1 << player
			g.coalitions = append(g.coalitions, c)
		}
	}
	g.score(ctx, s)
	none, all, between := g.worth[0], g.worth[1], g.worth[2:]
	for i, order := range orders {
		before := none
		for k, player := range order {
			after := all
			if k < n-1 {
				after = between[i*(n-1)+k]
			}
			values[player] += (after - before) / sampledOrders
			before = after
		}
	}
}

// score finds the worth of each of g.coalitions, unless ctx ends.
func (g *game) score(ctx context.Context, s sample) {
	g.worth = zeroed(g.worth, len(g.coalitions))
	b := &g.batch
	b.reset()
	for k, c := range g.coalitions {
		first := len(b.touches)
		for i, t := range s.touches {
			if c>>g.players[i]&1 == 1 {
				b.touches = append(b.touches, t)
			}
		}
		kept := b.touches[first:]
		g.clock.reset(kept, s.touches)
		b.samples = append(b.samples, sample{touches: kept, controls: s.controls})
		if b.full() || k == len(g.coalitions)-1 {
			if ctx.Err() != nil {
				return
			}
			for i, logOdds := range g.pass.forward(b.samples) {
				g.worth[k+1-len(b.samples)+i] = float64(logOdds)
			}
			b.reset()
		}
	}
}
