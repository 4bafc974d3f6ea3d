// Package ctr predicts clicks from sparse features, and scores the predictions.
//
// [Fit] finds a [Logistic] exactly, from examples that are all in memory. A [Learner] approaches the same model
// one example at a time, for a log of any length, and can add the pairs of a factorisation machine.
// [Hash] gives a column's value its feature's index.
//
// [AUC] and [LogLoss] score predictions that are in memory. A [Tally] gives those scores, the calibration
// and the confusion matrix one prediction at a time.
package ctr

import (
	"errors"
	"fmt"

	"github.com/adloop/adloop/internal/stats"
)

// A Feature is one entry of a sparse vector. Values may be negative, and those of a repeated index add up.
type Feature struct {
	Index uint32
	Value float32
}

// An Example is one row to learn from. It may stand for many impressions: give their click rate as
// the Label and their number as the Weight.
type Example struct {
	Features []Feature
	Label    float64 // from 0 to 1
	Weight   float64 // 1 for a plain row; 0 leaves the row out
	Offset   float64 // known log odds, to which the model's are added
}

// Options configure Fit.
type Options struct {
	// Size is the number of weights. Every feature's index must be below it.
	Size int
	// L2 is the penalty: Fit minimises Σ Weight·loss + L2/2·|Weights|². It must be positive,
	// and equals 1/C in scikit-learn. The bias is not penalised.
	L2 float64
	// NoBias holds the bias at 0.
	NoBias bool
	// Tolerance ends the search once a step changes the weights by less than this share of their norm.
	// 0 means 0.001.
	Tolerance float64
}

// A Logistic is a linear model of log odds.
type Logistic struct {
	Weights []float32
	Bias    float64
}

// Logit returns the log odds for features, without any offset. Their indexes must be below len(m.Weights).
func (m *Logistic) Logit(features []Feature) float64 {
	sum := m.Bias
	for _, f := range features {
		sum += float64(m.Weights[f.Index]) * float64(f.Value)
	}
	return sum
}

// Predict returns the probability of label 1.
func (m *Logistic) Predict(features []Feature) float64 { return Sigmoid(m.Logit(features)) }

// Sigmoid turns log odds into a probability.
func Sigmoid(logit float64) float64 { return stats.Sigmoid(logit) }

// Dot returns the inner product of features and weights, in the weights' precision.
func Dot[T float32 | float64](features []Feature, weights []T) (sum T) {
	var odd T // a second sum, so that each addition need not wait for the last
	for ; len(features) >= 2; features = features[2:] {
		sum += weights[features[0].Index] * T(features[0].Value)
		odd += weights[features[1].Index] * T(features[1].Value)
	}
	if len(features) == 1 {
		sum += weights[features[0].Index] * T(features[0].Value)
	}
	return sum + odd
}

// Fit finds the L2-regularised logistic regression of examples. It draws no random numbers, so equal
// input gives an equal model. Errors count examples from 0.
func Fit(examples []Example, options Options) (*Logistic, error) {
	if err := validate(examples, options); err != nil {
		return nil, fmt.Errorf("ctr: %w", err)
	}
	if options.Tolerance == 0 {
		options.Tolerance = 1e-3
	}
	s := newSolver(examples, options)
	if err := s.solve(options.Tolerance); err != nil {
		return nil, fmt.Errorf("ctr: %w", err)
	}
	m := &Logistic{Weights: make([]float32, options.Size), Bias: s.weights[biasColumn]}
	for column, index := range s.indexes {
		m.Weights[index] = float32(s.weights[column+1])
	}
	return m, nil
}

func validate(examples []Example, options Options) error {
	switch {
	case options.Size < 0:
		return fmt.Errorf("size is %d; it must not be negative", options.Size)
	case options.L2 <= 0 || !stats.Finite(options.L2):
		return fmt.Errorf("L2 is %v; it must be positive and finite", options.L2)
	case !(options.Tolerance >= 0 && options.Tolerance < 1):
		return fmt.Errorf("tolerance is %v; it must be at least 0 and below 1", options.Tolerance)
	}
	total := 0.0
	for i, e := range examples {
		if err := e.validate(options.Size); err != nil {
			return fmt.Errorf("example %d: %w", i, err)
		}
		total += e.Weight
	}
	if total == 0 {
		return errors.New("no example has a weight above 0")
	}
	return nil
}

func (e Example) validate(size int) error {
	if err := validateOutcome(e.Label, e.Weight); err != nil {
		return err
	}
	if !stats.Finite(e.Offset) {
		return fmt.Errorf("offset is %v; it must be finite", e.Offset)
	}
	for _, f := range e.Features {
		if int64(f.Index) >= int64(size) {
			return fmt.Errorf("feature %d is outside the model's size of %d", f.Index, size)
		}
		if !stats.Finite(float64(f.Value)) {
			return fmt.Errorf("feature %d is %v; it must be finite", f.Index, f.Value)
		}
	}
	return nil
}

func validateOutcome(label, weight float64) error {
	if !(label >= 0 && label <= 1) {
		return fmt.Errorf("label is %v; it must be from 0 to 1", label)
	}
	if weight < 0 || !stats.Finite(weight) {
		return fmt.Errorf("weight is %v; it must be finite and not negative", weight)
	}
	return nil
}
