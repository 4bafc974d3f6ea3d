package attribution

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/artifact"
)

// A Logistic is a logistic regression on the controls and the number of touches in each channel.
// A touch scores its channel's coefficient, or 0 if that is negative or the channel is new.
type Logistic struct {
	logisticFile
	posterior *curvature // nil once the model has been saved; the bias is its last parameter
}

// logisticFile is the stored format.
type logisticFile struct {
	Weights []float32 `json:"weights"` // of the controls' features, then of the channels
	Bias    float64   `json:"bias"`
}

// FitLogistic fits a Logistic to js.Learnable(), with a standard normal prior on each coefficient.
func FitLogistic(ctx context.Context, js *Journeys) (*Logistic, error) {
	if js, _ = js.Learnable(); !js.HasBothOutcomes() {
		return nil, ErrOneOutcome
	}
	size := js.Width() + len(js.Channels)
	examples, usage := make([]ctr.Example, js.Len()), make([]float64, size+1)
	var block, features []ctr.Feature
	for i, j := range js.All() {
		if features = countFeatures(features[:0], js, j, size); len(block)+len(features) > cap(block) {
			block = make([]ctr.Feature, 0, max(len(features), 1<<14))
		}
		block = append(block, features...)
		examples[i] = ctr.Example{Features: block[len(block)-len(features):], Label: j.Conversions / j.Weight, Weight: j.Weight}
		for _, f := range features {
			usage[f.Index] += j.Weight
		}
		usage[size] += j.Weight
	}
	fitted, err := ctr.Fit(examples, ctr.Options{Size: size, L2: 1})
	if err != nil {
		return nil, err
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	precisions := append(slices.Repeat([]float64{1}, size), 1.0/(biasPrior*biasPrior))
	m := &Logistic{logisticFile{fitted.Weights, fitted.Bias}, newCurvature(precisions, usage)}
	for _, e := range examples {
		m.posterior.slope(size, 1)
		for _, f := range e.Features {
			m.posterior.slope(int(f.Index), float64(f.Value))
		}
		p := fitted.Predict(e.Features)
		m.posterior.endJourney(e.Weight * p * (1 - p))
	}
	return m, m.posterior.factor()
}

// countFeatures appends the controls, and each touch whose channel's index is below size.
func countFeatures(dst []ctr.Feature, js *Journeys, j *Journey, size int) []ctr.Feature {
	const lookBack = 16 // repeats of a channel share a feature if it is near; they add up either way
	dst, width := js.Features(dst, j.Controls), js.Width()
	for _, t := range j.Touches {
		index, recent := uint32(width+int(t.Channel)), dst[max(0, len(dst)-lookBack):]
		if i := slices.IndexFunc(recent, func(f ctr.Feature) bool { return f.Index == index }); i >= 0 {
			recent[i].Value++
		} else if int(index) < size {
			dst = append(dst, ctr.Feature{Index: index, Value: 1})
		}
	}
	return dst
}

// Predict implements Model.
func (m *Logistic) Predict(js *Journeys) []float64 {
	fitted, predictions := ctr.Logistic{Weights: m.Weights, Bias: m.Bias}, make([]float64, js.Len())
	var features []ctr.Feature
	for i, j := range js.All() {
		features = countFeatures(features[:0], js, j, len(m.Weights))
		predictions[i] = fitted.Predict(features)
	}
	return predictions
}

func (m *Logistic) parameters() (parameters []float64) {
	for _, weight := range m.Weights {
		parameters = append(parameters, float64(weight))
	}
	return append(parameters, m.Bias)
}

// Score implements Model.
func (m *Logistic) Score(js *Journeys) []float64 { return scoreByChannel(nil, js, m.parameters()) }

func scoreByChannel(dst []float64, js *Journeys, parameters []float64) []float64 {
	coefficients := make([]float64, len(js.Channels))
	copy(coefficients, parameters[js.Width():len(parameters)-1])
	for _, j := range js.All() {
		for _, t := range j.Touches {
			dst = append(dst, coefficients[t.Channel])
		}
	}
	return dst
}

func (m *Logistic) refine(ctx context.Context, r *Result, js *Journeys, rng *rand.Rand) error {
	if m.posterior == nil {
		return nil
	}
	converted := js.Converted().packed()
	var credits []float64
	// Whole draws, since a coefficient just below 0 has no slope.
	variances := m.posterior.variances(m.parameters(), 1, rng, func(parameters []float64) []float64 {
		credits = normalise(scoreByChannel(credits[:0], converted, parameters), converted)
		shares, rest := make([]float64, len(js.Channels)), credits
		for _, j := range converted.All() {
			for i, t := range j.Touches {
				shares[t.Channel] += rest[i] * j.Conversions / r.Conversions
			}
			rest = rest[len(j.Touches):]
		}
		return shares
	})
	for i, variance := range variances {
		r.Channels[i].variance += variance
	}
	r.Intervals = ModelIntervals
	return ctx.Err()
}

// MarshalBinary implements Model.
func (m *Logistic) MarshalBinary() ([]byte, error) { return save(artifact.Logistic, m.logisticFile) }

// LoadLogistic reverses MarshalBinary.
func LoadLogistic(schema *Schema, data []byte) (*Logistic, error) {
	var m Logistic
	if err := restore(artifact.Logistic, data, &m.logisticFile, func() bool {
		return len(m.Weights) == schema.Width()+len(schema.Channels) && artifact.Plausible(m.parameters()...)
	}); err != nil {
		return nil, err
	}
	return &m, nil
}
