package attribution

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/adloop/adloop/internal/artifact"
)

// MaxOrder is the highest order of a Markov chain.
const MaxOrder = 32

// maxChainSize bounds a chain's channels times its different moves. Solving one of that size takes minutes.
const maxChainSize = 2e10

// ErrTooLarge is the error of fitting a Markov chain that would take too long to solve.
var ErrTooLarge = errors.New("the chain is too large")

// A Markov gives each channel credit in proportion to its removal effect: the part of the conversions
// that are lost if every state of the chain that holds the channel leads nowhere.
//
// Removal effects belong to a whole set of journeys. Attribute gives
// their exact shares. Score divides each journey by the effects of its channels, which adds up to other shares.
type Markov struct {
	Order int `json:"order"`
	// Effects and ValueEffects are by channel.
	Effects      []float64 `json:"effects"`
	ValueEffects []float64 `json:"value_effects"`

	fittedTo *Journeys
	chain    *chain
	work     float64 // of one solve
}

// FitMarkov solves the chain whose states are runs of up to order touches. It does not simulate.
func FitMarkov(ctx context.Context, js *Journeys, order int) (*Markov, error) {
	if order < 1 || order > MaxOrder {
		return nil, fmt.Errorf("the order of a Markov chain must be from 1 to %d, not %d", MaxOrder, order)
	}
	c, err := newChain(ctx, js, order)
	if err != nil {
		return nil, err
	}
	if float64(c.channels)*float64(len(c.flow)) > maxChainSize {
		return nil, fmt.Errorf("%w: its %d channels times its %d different moves are over the limit of %g; group the channels, or lower the order",
			ErrTooLarge, c.channels, len(c.flow), maxChainSize)
	}
	m := &Markov{Order: order, fittedTo: js, chain: c}
	effects, work, err := c.removalEffects(ctx, c.flow, [][]float64{c.wins, c.worth}, 1e-12)
	if err != nil {
		return nil, err
	}
	m.Effects, m.ValueEffects, m.work = effects[0], effects[1], work
	return m, nil
}

// Predict returns the rate at which journeys that ended in the same state converted. A loaded model returns nil.
func (m *Markov) Predict(js *Journeys) []float64 {
	const priorJourneys = 10 // a rare state is drawn towards the overall rate
	if m.chain == nil {
		return nil
	}
	all := m.fittedTo.Totals()
	rate := all.Conversions / max(all.Weight, 1)
	predictions := make([]float64, js.Len())
	var key []byte
	for i, j := range js.All() {
		key = key[:0]
		for _, t := range j.Touches[max(0, len(j.Touches)-m.Order):] {
			key = appendChannel(key, t.Channel)
		}
		if state, known := m.chain.states[string(key)]; known {
			predictions[i] = (m.chain.wins[state] + priorJourneys*rate) / (m.chain.ends[state] + priorJourneys)
		} else {
			predictions[i] = rate
		}
	}
	return predictions
}

// Score gives each channel of a journey its removal effect, divided among its touches.
func (m *Markov) Score(js *Journeys) []float64 {
	scores, counts := make([]float64, 0, js.Totals().Touches), make([]float64, len(js.Channels))
	effects := append(slices.Clone(m.Effects), make([]float64, len(js.Channels))...)
	for _, j := range js.All() {
		for _, t := range j.Touches {
			counts[t.Channel]++
		}
		for _, t := range j.Touches {
			scores = append(scores, effects[t.Channel]/counts[t.Channel])
		}
		for _, t := range j.Touches {
			counts[t.Channel] = 0
		}
	}
	return scores
}

func (m *Markov) refine(ctx context.Context, r *Result, js *Journeys, rng *rand.Rand) error {
	if js != m.fittedTo {
		m.shareOutAgain(r, js)
		return nil
	}
	conversions := floats.Sum(m.chain.wins[1:])
	shares := proportions(m.Effects)
	m.shareOut(r, shares, proportions(m.ValueEffects), conversions, floats.Sum(m.chain.worth[1:]))
	const affordable = 1e9 // about a second for each solve
	if m.work > affordable {
		r.Intervals = NoIntervals
		return nil
	}
	r.Intervals = ModelIntervals
	flows, wins := m.chain.jiggle(js, rng)
	for b := range replicates {
		effects, _, err := m.chain.removalEffects(ctx, flows[b], wins[b:b+1], 1e-6)
		if err != nil {
			return err
		}
		for i, share := range proportions(effects[0]) {
			shift := (share - shares[i]) / jiggleSize * conversions / r.Conversions
			r.Channels[i].variance += shift * shift / replicates * fewReplicates
		}
	}
	return nil
}

func (m *Markov) shareOut(r *Result, shares, valueShares []float64, conversions, value float64) {
	for i := range shares {
		c := &r.Channels[i]
		c.Conversions, c.Value, c.RemovalEffect = shares[i]*conversions, valueShares[i]*value, new(m.Effects[i])
	}
}

// shareOutAgain divides what the model's channels earned in other journeys among those of them that occur there.
func (m *Markov) shareOutAgain(r *Result, js *Journeys) {
	present := make([]bool, len(r.Channels))
	for _, j := range js.All() {
		for _, t := range j.Touches {
			present[t.Channel] = true
		}
	}
	var conversions, value float64
	effects, valueEffects := slices.Clone(m.Effects), slices.Clone(m.ValueEffects)
	for i := range effects {
		conversions, value = conversions+r.Channels[i].Conversions, value+r.Channels[i].Value
		if !present[i] {
			effects[i], valueEffects[i] = 0, 0
		}
	}
	if floats.Sum(effects) > 0 && (value == 0 || floats.Sum(valueEffects) > 0) {
		m.shareOut(r, proportions(effects), proportions(valueEffects), conversions, value)
	}
}

func proportions(amounts []float64) []float64 {
	shares := make([]float64, len(amounts))
	if sum := floats.Sum(amounts); sum > 0 {
		for i, amount := range amounts {
			shares[i] = amount / sum
		}
	}
	return shares
}

// MarshalBinary implements Model. It keeps the effects, and not the chain.
func (m *Markov) MarshalBinary() ([]byte, error) { return save(artifact.Markov, m) }

// LoadMarkov reverses MarshalBinary.
func LoadMarkov(schema *Schema, data []byte) (*Markov, error) {
	var m Markov
	if err := restore(artifact.Markov, data, &m, func() bool {
		return len(m.Effects) == len(schema.Channels) && len(m.ValueEffects) == len(m.Effects) &&
			artifact.Plausible(m.Effects...) && artifact.Plausible(m.ValueEffects...)
	}); err != nil {
		return nil, err
	}
	return &m, nil
}
