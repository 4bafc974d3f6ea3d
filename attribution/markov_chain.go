package attribution

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"
)

// A chain counts the moves between states. A state is the last few channels of a journey; state 0 is the
// start. Before a journey is as long as the order its states form a tree, so they change no removal effect.
type chain struct {
	order, channels int
	states          map[string]int32 // by key
	keys            []string         // by state: its channels, 4 bytes each

	wins, worth, ends []float64 // by state: the conversions, value and people of journeys that ended there

	from, to []int32   // by move
	flow     []float64 // by move: the people who made it
	// A move's number plus 1, by state and channel: in a table while that is small, and otherwise in a map.
	table  []int32
	sparse map[uint64]int32
}

func appendChannel(key []byte, channel int32) []byte {
	return binary.LittleEndian.AppendUint32(key, uint32(channel))
}

func newChain(ctx context.Context, js *Journeys, order int) (*chain, error) {
	c := &chain{order: order, channels: len(js.Channels), states: map[string]int32{}, sparse: map[uint64]int32{}}
	c.state("")
	for i, j := range js.All() {
		if i%4096 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		at := int32(0)
		for _, t := range j.Touches {
			move := c.move(at, t.Channel)
			c.flow[move] += j.Weight
			at = c.to[move]
		}
		c.wins[at], c.worth[at], c.ends[at] = c.wins[at]+j.Conversions, c.worth[at]+j.Value, c.ends[at]+j.Weight
	}
	return c, nil
}

func (c *chain) state(key string) int32 {
	const tableSize = 1 << 22
	state, known := c.states[key]
	if !known {
		state = int32(len(c.keys))
		c.states[key], c.keys = state, append(c.keys, key)
		c.wins, c.worth, c.ends = append(c.wins, 0), append(c.worth, 0), append(c.ends, 0)
		if len(c.table) < tableSize {
			c.table = append(c.table, make([]int32, c.channels)...)
		}
	}
	return state
}

// move returns the number of the move from a state to a channel.
func (c *chain) move(from, channel int32) int32 {
	if slot := int(from)*c.channels + int(channel); slot < len(c.table) && c.table[slot] > 0 {
		return c.table[slot] - 1
	}
	return c.rareMove(from, channel)
}

func (c *chain) rareMove(from, channel int32) int32 {
	slot := uint64(from)*uint64(c.channels) + uint64(channel)
	if move := c.sparse[slot]; move > 0 {
		return move - 1
	}
	key := appendChannel([]byte(c.keys[from]), channel)
	c.from, c.to, c.flow = append(c.from, from), append(c.to, c.state(string(key[max(0, len(key)-4*c.order):]))), append(c.flow, 0)
	if slot < uint64(len(c.table)) {
		c.table[slot] = int32(len(c.to))
	} else {
		c.sparse[slot] = int32(len(c.to))
	}
	return int32(len(c.to) - 1)
}

// channelAt returns one of the channels in a state's key, from 0 to len(key)/4.
func channelAt(key string, i int) int {
	return int(binary.LittleEndian.Uint32([]byte(key[4*i : 4*i+4])))
}

// The intervals come from a wild bootstrap: each count is moved up or down by a small part of its
// standard deviation, and the change in the shares is scaled back up.
const (
	replicates    = 16
	jiggleSize    = 0.25
	fewReplicates = 1.17 // the square of Student's t at 16 degrees of freedom over the normal's quantile
)

// jiggle returns the flows and wins of each replicate of the journeys that made the chain.
func (c *chain) jiggle(js *Journeys, rng *rand.Rand) (flows, wins [replicates][]float64) {
	type noise [replicates]float32
	moves, ends := make([]noise, len(c.flow)), make([]noise, len(c.wins))
	size := func(count float64) float32 { return float32(jiggleSize * min(count, math.Sqrt(count))) }
	// Among many journeys, one light journey in a few stands for the rest. No count can fall to 0 that way.
	const sample, sparsest, light = 100_000, 8, 32
	stride := min(js.Len()/sample+1, sparsest)
	for i, j := range js.All() {
		scale := float32(1)
		if j.Weight <= light {
			if scale = float32(math.Sqrt(float64(stride))); i%stride != 0 {
				continue
			}
		}
		var won, all noise
		winners, losers, signs := scale*size(j.Conversions), scale*size(j.Weight-j.Conversions), rng.Uint64()
		for b := range all {
			won[b] = winners * float32(int(signs&1)*2-1)
			all[b] = won[b] + losers*float32(int(signs&2)-1)
			signs >>= 2
		}
		at := int32(0)
		for _, t := range j.Touches {
			move := c.move(at, t.Channel)
			for b, sum := 0, &moves[move]; b < replicates; b += 4 {
				sum[b], sum[b+1], sum[b+2], sum[b+3] = sum[b]+all[b], sum[b+1]+all[b+1], sum[b+2]+all[b+2], sum[b+3]+all[b+3]
			}
			at = c.to[move]
		}
		for b := range won {
			ends[at][b] += won[b]
		}
	}
	moved := func(counts []float64, by []noise, b int) []float64 {
		sums := make([]float64, len(counts))
		for i, count := range counts {
			sums[i] = count + float64(by[i][b])
		}
		return sums
	}
	for b := range replicates {
		flows[b], wins[b] = moved(c.flow, moves, b), moved(c.wins, ends, b)
	}
	return flows, wins
}
