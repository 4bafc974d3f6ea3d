package ctr

import (
	"fmt"
	"math"
)

// Limits and defaults of LearnerOptions.
const (
	MinBits, DefaultBits, MaxBits = 8, 22, 22
	DefaultRate, MaxRate          = 0.1, 10
	MaxFields                     = 256
)

// LearnerOptions configure NewLearner.
type LearnerOptions struct {
	// Bits sets the number of weights, 2^Bits. Every feature's index must be below that. 0 means DefaultBits.
	Bits int
	// Rate is the size of the steps. 0 means DefaultRate.
	Rate float64
	// Fields, if above 0, makes the model a field-weighted factorisation machine. Each example must then
	// start with one feature of each field, always in the same order. Any further ones count only by themselves.
	Fields int
	// Seed sets the factors' starting values.
	Seed uint64
}

// A Learner fits a logistic regression or a factorisation machine one example at a time, by AdaGrad, in a
// fixed amount of memory. It minimises the same loss as Fit, which is exact but holds all the examples.
// Equal examples in equal order give an equal model, also if it is saved and loaded in between.
// It is not safe for concurrent use.
type Learner struct {
	// Logistic is the linear part, and without fields the whole model.
	Logistic
	options LearnerOptions
	squares []float32 // each weight's sum of squared gradients
	seen    totals
	curve   Curve  // of what each example was given before it was learned
	pairs   *pairs // nil without fields
}

type totals struct{ Rows, Weight, Positives float64 }

// priorSquares damps a weight's first steps, so that a value seen once does not count for much.
var priorSquares float32 = 1

// NewLearner returns a model that has seen nothing.
func NewLearner(options LearnerOptions) (*Learner, error) {
	if options.Bits == 0 {
		options.Bits = DefaultBits
	}
	if options.Rate == 0 {
		options.Rate = DefaultRate
	}
	switch {
	case options.Bits < MinBits || options.Bits > MaxBits:
		return nil, fmt.Errorf("ctr: bits is %d; it must be from %d to %d", options.Bits, MinBits, MaxBits)
	case !(options.Rate > 0 && options.Rate <= MaxRate):
		return nil, fmt.Errorf("ctr: the rate is %v; it must be above 0 and at most %d", options.Rate, MaxRate)
	case options.Fields < 0 || options.Fields > MaxFields:
		return nil, fmt.Errorf("ctr: there are %d fields; the limit is %d", options.Fields, MaxFields)
	}
	l := &Learner{Logistic: Logistic{Weights: make([]float32, 1<<options.Bits)}, options: options, squares: make([]float32, 1<<options.Bits)}
	if options.Fields > 0 {
		l.pairs = newPairs(options)
	}
	return l, nil
}

// Options returns those that the learner was made with, with the defaults filled in.
func (l *Learner) Options() LearnerOptions { return l.options }

// Learn takes one step, and returns the probability that the model gave the example before it.
// Only the weights' ratios matter. The example must be one that Fit would accept; Learn does not check.
func (l *Learner) Learn(e Example) float64 {
	logit := e.Offset + l.Logistic.Logit(e.Features)
	if l.pairs != nil {
		logit += l.pairs.logit(&l.pairs.latest, e.Features, l.squares)
	}
	probability := Sigmoid(logit)
	if e.Weight == 0 {
		return probability
	}
	l.seen = totals{l.seen.Rows + 1, l.seen.Weight + e.Weight, l.seen.Positives + e.Weight*e.Label}
	l.setBias()
	l.curve.Add(probability, e.Weight*e.Label, e.Weight*(1-e.Label))
	gradient := float32((probability - e.Label) * (e.Weight / l.seen.Weight) * l.seen.Rows)
	if l.pairs != nil {
		l.pairs.learn(e.Features, gradient)
	}
	rate, weights, squares := float32(l.options.Rate), l.Weights, l.squares[:len(l.Weights)]
	for _, f := range e.Features {
		g := gradient * f.Value
		sum := squares[f.Index] + g*g
		squares[f.Index] = sum
		weights[f.Index] -= rate * g / sqrt32(sum+priorSquares)
	}
	return probability
}

// setBias makes the bias the log odds of all examples so far. So the weights are departures from the
// average, and however rare clicks are, no step is spent on getting down to their rate.
func (l *Learner) setBias() {
	half := l.seen.Weight / l.seen.Rows / 2
	l.Bias = math.Log((l.seen.Positives + half) / (max(l.seen.Weight-l.seen.Positives, 0) + half))
}

func sqrt32(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// Logit returns the log odds for features, without any offset.
func (l *Learner) Logit(features []Feature) float64 {
	if l.pairs == nil {
		return l.Logistic.Logit(features)
	}
	return l.Logistic.Logit(features) + l.pairs.logit(&l.pairs.latest, features, l.squares)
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
		return Sigmoid(l.Logistic.Logit(features) + l.pairs.logit(&w, features, l.squares))
	}
}

// Interactions visits each pair of fields, i < j, with what it adds to the log odds of features, unless that is 0.
func (l *Learner) Interactions(features []Feature, visit func(i, j int, term float64)) {
	if l.pairs != nil {
		l.pairs.terms(features, l.squares, visit)
	}
}

// Merge combines two logistic regressions that each went on from start with examples of their own, as on
// the partitions of a file. Each weight's change is the mean of theirs, by how much each saw of its
// feature. To combine more, merge them into l one after another.
func (l *Learner) Merge(other, start *Learner) error {
	if l.pairs != nil || l.options != other.options || l.options != start.options {
		return fmt.Errorf("ctr: only logistic regressions with equal options can be merged")
	}
	for i, before := range start.squares {
		if ours, theirs := l.squares[i]-before, other.squares[i]-before; theirs > 0 {
			l.Weights[i] += (other.Weights[i] - l.Weights[i]) * theirs / (max(ours, 0) + theirs)
			l.squares[i] += theirs
		}
	}
	l.curve.addScaled(&other.curve, 1)
	l.curve.addScaled(&start.curve, -1)
	l.seen.Rows += other.seen.Rows - start.seen.Rows
	l.seen.Weight += other.seen.Weight - start.seen.Weight
	if l.seen.Positives += other.seen.Positives - start.seen.Positives; l.seen.Rows > 0 {
		l.setBias()
	}
	return nil
}
