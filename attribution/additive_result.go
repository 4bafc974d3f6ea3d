package attribution

import (
	"context"
	"math/rand/v2"
)

// An additiveSums holds a model's credit by channel, and the part of it that ads caused.
type additiveSums struct {
	conversions, caused, causedValue []float64
	causedSquares                    float64
}

// shares returns each channel's part of all conversions, and then the part that ads caused.
func (s additiveSums) shares(all float64) []float64 {
	shares := make([]float64, len(s.conversions)+1)
	for i := range s.conversions {
		shares[i] = s.conversions[i] / all
		shares[len(s.conversions)] += s.caused[i] / all
	}
	return shares
}

// A rewrite moves part of a journey's log odds between its touches and its baseline, by changing the effects.
type rewrite func(touches []Touch, effects []float64)

// sums adds up the credit of converted journeys, of which d is the design.
func (m *Additive) sums(converted *Journeys, d *design, parameters, effects []float64, l link, change rewrite) additiveSums {
	channels := len(converted.Channels)
	s := additiveSums{make([]float64, channels), make([]float64, channels), make([]float64, channels), 0}
	var own []float64
	for i, j := range converted.All() {
		touches, features := d.row(i)
		own = own[:0]
		for _, kind := range touches {
			own = append(own, effects[kind])
		}
		change(j.Touches, own)
		total := 0.0
		for k := range own {
			if own[k] <= 0 {
				own[k] = 1e-300 // a journey with no effect at all is divided evenly
			}
			total += own[k]
		}
		caused := 0.0
		if len(touches) > 0 {
			caused = l.caused(logOdds(parameters, effects, touches, features), total)
		}
		s.causedSquares += j.Conversions * caused * caused
		for k, t := range j.Touches {
			part := own[k] / total
			s.conversions[t.Channel] += part * j.Conversions
			s.caused[t.Channel] += part * j.Conversions * caused
			s.causedValue[t.Channel] += part * j.Value * caused
		}
	}
	return s
}

func (m *Additive) refine(ctx context.Context, r *Result, js *Journeys, rng *rand.Rand) error {
	converted := js.Converted().packed()
	d := newDesign(converted)
	effects := m.effects(nil, m.Parameters, d.kinds)
	sums := m.sums(converted, d, m.Parameters, effects, link{}, m.Anchor.rewrite)
	r.Incremental = &Incremental{Extrapolated: m.wider == nil || !m.wider.seesBare}
	for i := range sums.caused {
		r.Channels[i].IncrementalConversions, r.Channels[i].IncrementalValue = &sums.caused[i], &sums.causedValue[i]
		r.Incremental.Conversions += sums.caused[i]
		r.Incremental.Value += sums.causedValue[i]
	}
	variance, shift := r.samplingVariance(r.Incremental.Conversions, sums.causedSquares), 0.0
	if m.wider != nil {
		variances, shifts := m.doubtOf(converted, d, r.Conversions, rng)
		for i := range js.Channels {
			r.Channels[i].variance += variances[i]
			r.Channels[i].shift = shifts[i]
		}
		r.Intervals, variance, shift = ModelIntervals, variance+variances[len(js.Channels)], shifts[len(js.Channels)]
		r.Pair = m.wider.pair
		learnable, _ := js.Learnable()
		m.doubt(r, learnable, func(change rewrite) []float64 {
			return m.sums(converted, d, m.Parameters, effects, link{}, change).shares(r.Conversions)
		})
	} else if m.Anchor != nil {
		r.Doubts = append(r.Doubts, anchoredDoubt(len(m.Anchor.Weakest)))
	}
	r.Incremental.settle(r.Incremental.Conversions, r.Conversions, variance, shift)
	return ctx.Err()
}
