package attribution

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/stats"
)

// An Additive model takes the log odds of converting as a baseline, which the controls set, plus a
// positive effect for each touch. A journey's conversions are divided in proportion to the effects.
//
// The log of an effect is the sum of the channel's level; a curve over the touch's age, which all channels
// share and each tilts; the channel's boost for a touch of the last hour or so; and a power of the number
// of the journey's touches in that channel.
type Additive struct {
	additiveFile
	schema *Schema

	// What is known of the journeys that it was fitted to. A loaded model has none of this.
	wider       *widerModel
	fittedKinds []touchKind
	mixes       []mix // by position, if all journeys have the same length
	lastMix     mix   // otherwise that of the last touch, if all journeys end on one
}

// additiveFile is the stored format.
type additiveFile struct {
	Parameters []float64 `json:"parameters"`
	MeanLogAge float64   `json:"mean_log_age"`
	Anchor     *anchor   `json:"anchor,omitempty"`
}

// The parameters, in order: these, then the controls' weights, then three for each channel.
const (
	biasAt = iota
	levelAt
	repeatAt
	curveAt
	controlsAt = curveAt + len(ageKnots) - 1
)

// A channel's parameters.
const (
	ownLevel = iota
	ownTilt
	ownBoost
	perChannel
)

// ageKnots are the ages in days at which the curve bends. It is 0 at ageKnots[pivotKnot].
var ageKnots = [...]float64{0, 1, 2, 4, 8, 16, 32, 128}

const pivotKnot = 3

func channelsAt(s *Schema) int { return controlsAt + s.Width() }

// Ages are rounded to bins about 12% wide, from two minutes on, so that equal touches share their sums.
const (
	ageBins      = 96
	binsPerLog   = 8
	ageUnitsADay = 96
)

func ageBin(days float64) int {
	return min(int(math.Log(1+days*ageUnitsADay)*binsPerLog+0.5), ageBins-1)
}

// An ageTerms holds what the effect of a touch depends on, at one age.
type ageTerms struct {
	logAge, freshness float64
	curve             [len(ageKnots) - 1]float64 // how much of each of the curve's steps applies
}

var termsByBin = func() (terms [ageBins]ageTerms) {
	for bin := range terms {
		t, days := &terms[bin], math.Expm1(float64(bin)/binsPerLog)/ageUnitsADay
		t.logAge, t.freshness = math.Log1p(days), math.Exp(-24*days)
		for k := range t.curve {
			from, to := math.Log1p(ageKnots[k]), math.Log1p(ageKnots[k+1])
			if t.curve[k] = max(0, min((t.logAge-from)/(to-from), 1)); k < pivotKnot {
				t.curve[k]--
			}
		}
	}
	return terms
}()

// effects fills dst with the effect of each kind of touch. A channel without parameters is an average one.
func (m *Additive) effects(dst, parameters []float64, kinds []touchKind) []float64 {
	const largest = 30 // keeps a wild step of the search finite
	var shared [ageBins]float64
	for bin := range shared {
		shared[bin] = parameters[levelAt]
		for k, part := range termsByBin[bin].curve {
			shared[bin] += part * parameters[curveAt+k]
		}
	}
	dst, channels := dst[:0], parameters[channelsAt(m.schema):]
	for _, kind := range kinds {
		logEffect := shared[kind.bin] - parameters[repeatAt]*float64(kind.logCount)
		if at, terms := perChannel*int(kind.channel), &termsByBin[kind.bin]; at < len(channels) {
			logEffect += channels[at+ownLevel] + channels[at+ownTilt]*(terms.logAge-m.MeanLogAge) + channels[at+ownBoost]*terms.freshness
		}
		dst = append(dst, math.Exp(min(logEffect, largest)))
	}
	return dst
}

// Predict implements Model.
func (m *Additive) Predict(js *Journeys) []float64 {
	d := newDesign(js)
	effects, predictions := m.effects(nil, m.Parameters, d.kinds), make([]float64, js.Len())
	for i := range predictions {
		touches, features := d.row(i)
		predictions[i] = stats.Sigmoid(logOdds(m.Parameters, effects, touches, features))
	}
	return predictions
}

func logOdds(parameters, effects []float64, touches []int32, features []ctr.Feature) float64 {
	sum := parameters[biasAt]
	for _, f := range features {
		sum += parameters[controlsAt+int(f.Index)] * float64(f.Value)
	}
	for _, kind := range touches {
		sum += effects[kind]
	}
	return sum
}

// Score returns each touch's effect on the log odds.
func (m *Additive) Score(js *Journeys) []float64 {
	d := newDesign(js)
	effects, scores := m.effects(nil, m.Parameters, d.kinds), make([]float64, 0, len(d.touches))
	for i := range js.Len() {
		touches, _ := d.row(i)
		for _, kind := range touches {
			scores = append(scores, effects[kind])
		}
		m.Anchor.apply(scores[len(scores)-len(touches):])
	}
	return scores
}

// Decay returns the effect on the log odds of a channel's only touch, at each of some ages in days.
func (m *Additive) Decay(channel int32, ages []float64) []float64 {
	kinds := make([]touchKind, len(ages))
	for i, age := range ages {
		kinds[i] = touchKind{channel: channel, bin: int32(ageBin(max(age, 0)))}
	}
	return m.effects(nil, m.Parameters, kinds)
}

// MarshalBinary implements Model.
func (m *Additive) MarshalBinary() ([]byte, error) { return save(artifact.Additive, m.additiveFile) }

// LoadAdditive reverses MarshalBinary.
func LoadAdditive(schema *Schema, data []byte) (*Additive, error) {
	m := &Additive{schema: schema}
	if err := restore(artifact.Additive, data, &m.additiveFile, func() bool {
		return len(m.Parameters) == channelsAt(schema)+perChannel*len(schema.Channels) &&
			artifact.Plausible(m.Parameters...) && artifact.Plausible(m.MeanLogAge) && m.Anchor.valid()
	}); err != nil {
		return nil, err
	}
	return m, nil
}
