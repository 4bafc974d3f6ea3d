package ctr

import (
	"fmt"
	"math"
	"slices"

	"github.com/adloop/adloop/internal/vec"
)

// Limits and defaults of LearnerOptions.
const (
	MinBits     = 8
	DefaultBits = 22
	MaxBits     = 22
	MinL2       = 0.1
	DefaultL2   = 20.0
	MaxL2       = 1e6
	MaxFields   = 256
)

// LearnerOptions configure NewLearner.
type LearnerOptions struct {
	// Bits sets the number of weights, 2^Bits. Every feature's index must be below that. 0 means DefaultBits.
	Bits int
	// L2 is the penalty on the weights, as in Options. 0 means DefaultL2.
	L2 float64
	// Fields, if above 0, makes the model a field-weighted factorisation machine. Each example must then
	// start with one feature of each field, always in the same order. Any further ones count only by themselves.
	Fields int
	// Seed sets the factors' starting values.
	Seed uint64
}

// A Learner fits a logistic regression or a factorisation machine one example at a time, in a fixed amount
// of memory. It approaches the model that Fit finds exactly from all the examples at once: each step is
// Newton's, with a diagonal summary of the curvature so far, as in an extended Kalman filter.
// Equal examples in equal order give an equal model, also if it is saved and loaded in between.
// It is not safe for concurrent use.
type Learner struct {
	// Logistic is the linear part, and without fields the whole model.
	Logistic
	options  LearnerOptions
	evidence []float32 // each weight's sum of curvature
	shares   []float32 // scratch
	seen     totals
	curve    Curve  // of what each example was given before it was learned
	pairs    *pairs // nil without fields
}

type totals struct{ Rows, Weight, Positives float64 }

const (
	// caution counts curvature more than once. A diagonal misses that columns repeat each other, so steps would be too bold.
	caution = 1.5
	// longestStep bounds the change that one example makes to its own log odds, however heavy it is.
	longestStep = 4
)

// NewLearner returns a model that has seen nothing.
func NewLearner(options LearnerOptions) (*Learner, error) {
	if options.Bits == 0 {
		options.Bits = DefaultBits
	}
	if options.L2 == 0 {
		options.L2 = DefaultL2
	}
	switch {
	case options.Bits < MinBits || options.Bits > MaxBits:
		return nil, fmt.Errorf("ctr: bits is %d; it must be from %d to %d", options.Bits, MinBits, MaxBits)
	case !(options.L2 >= MinL2 && options.L2 <= MaxL2):
		return nil, fmt.Errorf("ctr: L2 is %v; it must be from %v to %v", options.L2, MinL2, MaxL2)
	case options.Fields < 0 || options.Fields > MaxFields:
		return nil, fmt.Errorf("ctr: there are %d fields; the limit is %d", options.Fields, MaxFields)
	}
	l := &Learner{Logistic: Logistic{Weights: vec.MakeLarge[float32](1 << options.Bits)}, options: options, evidence: vec.MakeLarge[float32](1 << options.Bits)}
	if options.Fields > 0 {
		l.pairs = newPairs(options)
	}
	return l, nil
}

// Options returns those that the learner was made with, with the defaults filled in.
func (l *Learner) Options() LearnerOptions { return l.options }

// Learn takes one step, and returns the probability that the model gave the example before it.
// Only the weights' ratios matter. The example must be one that Fit would accept; Learn checks only the label, and panics.
func (l *Learner) Learn(e Example) float64 {
	if !(e.Label >= 0 && e.Label <= 1) { // or every later prediction could be NaN
		panic("ctr: a Label must be from 0 to 1; write 0 for no click, not -1")
	}
	logit := e.Offset + l.Logistic.Logit(e.Features)
	if l.pairs != nil {
		logit += l.pairs.logit(&l.pairs.latest, e.Features, l.evidence)
	}
	probability := Sigmoid(logit)
	if e.Weight == 0 {
		return probability
	}
	l.seen = totals{l.seen.Rows + 1, l.seen.Weight + e.Weight, l.seen.Positives + e.Weight*e.Label}
	l.setBias()
	l.curve.Add(probability, e.Weight*e.Label, e.Weight*(1-e.Label))
	weight := e.Weight / l.seen.Weight * l.seen.Rows
	gradient, curvature := float32(weight*(probability-e.Label)), float32(weight*probability*(1-probability))
	gradient = l.step(e.Features, gradient, curvature)
	if l.pairs != nil {
		l.pairs.learn(e.Features, gradient, uint64(l.seen.Rows))
	}
	return probability
}

// step moves each weight by its share of the example's uncertainty, and returns the gradient as damped by that.
func (l *Learner) step(features []Feature, gradient, curvature float32) float32 {
	l.shares = slices.Grow(l.shares[:0], len(features))
	l2, weights, evidence, shares := float32(l.options.L2), l.Weights, l.evidence[:len(l.Weights)], l.shares[:len(features)]
	var variance float32
	for i, f := range features {
		shares[i] = f.Value / (l2 + evidence[f.Index])
		variance += shares[i] * f.Value
	}
	damping := 1 / max(1+curvature*variance, max(gradient, -gradient)*variance/longestStep)
	gradient, curvature = damping*gradient, caution*damping*curvature
	for i, f := range features {
		weights[f.Index] -= gradient * shares[i]
		evidence[f.Index] += curvature * f.Value * f.Value
	}
	return gradient
}

// Expect hints that features will be learned or predicted a few examples from now. It saves time, and changes nothing.
func (l *Learner) Expect(features []Feature) { prefetch(&l.Weights[0], &l.evidence[0], features) }

// setBias makes the bias the log odds of all examples so far. So the weights are departures from the
// average, and however rare clicks are, no step is spent on getting down to their rate.
func (l *Learner) setBias() {
	half := l.seen.Weight / l.seen.Rows / 2
	l.Bias = math.Log((l.seen.Positives + half) / (max(l.seen.Weight-l.seen.Positives, 0) + half))
}

// Logit returns the log odds for features, without any offset.
func (l *Learner) Logit(features []Feature) float64 {
	if l.pairs == nil {
		return l.Logistic.Logit(features)
	}
	return l.Logistic.Logit(features) + l.pairs.logit(&l.pairs.latest, features, l.evidence)
}

// Predict returns the probability of label 1.
func (l *Learner) Predict(features []Feature) float64 { return Sigmoid(l.Logit(features)) }

// Threshold returns the probability that gave the best F-measure on the examples, each predicted before it was learned.
func (l *Learner) Threshold() float64 { return l.curve.BestThreshold() }

// Predictor returns a function like Predict. While nothing is learned, several may run at once.
func (l *Learner) Predictor() func([]Feature) float64 {
	if l.pairs == nil {
		return l.Logistic.Predict
	}
	w := newWorkspace(l.options.Fields)
	return func(features []Feature) float64 {
		return Sigmoid(l.Logistic.Logit(features) + l.pairs.logit(&w, features, l.evidence))
	}
}

// Interactions returns a function that takes apart what the pairs add to an example's log odds, compared with
// the average of some typical examples. It visits each field with itself, for what its value adds whatever the
// others are, and each pair i < j, for what only their combination adds. Without fields it visits nothing.
func (l *Learner) Interactions(typical []Example) func(features []Feature, visit func(i, j int, term float64)) {
	if l.pairs == nil {
		return func([]Feature, func(i, j int, term float64)) {}
	}
	return l.pairs.interactions(typical, l.evidence)
}
