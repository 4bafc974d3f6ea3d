package attribution

import (
	"errors"

	"github.com/adloop/adloop/ctr"
)

// A Model says which touches matter. It takes journeys of the Schema that it was fitted to, to which
// channels that it has never seen may have been appended.
type Model interface {
	// Predict returns each journey's probability of converting, or nil if the model has no such notion.
	Predict(js *Journeys) []float64
	// Score returns a number for each touch of each journey, in one run. A journey's conversions are
	// divided in proportion to its numbers: see Credits.
	Score(js *Journeys) []float64
	// MarshalBinary returns what is needed, beside the Schema, to apply the model again.
	MarshalBinary() ([]byte, error)
}

// ErrOneOutcome is the error of fitting a learned model where all converted, or none did.
var ErrOneOutcome = errors.New("the model needs both journeys that converted and journeys that did not")

// Credits returns each touch's part of its journey, for all touches of all journeys in one run.
// Whatever the model, no part is negative and those of a journey add up to 1: a score that is negative
// or not finite counts as 0, and a journey with only zeros is divided evenly.
// For the credit of conversions, pass js.Converted() and multiply by each journey's Conversions or Value.
func Credits(m Model, js *Journeys) []float64 { return normalise(m.Score(js), js) }

func normalise(scores []float64, js *Journeys) []float64 {
	rest := scores
	for _, j := range js.All() {
		own, sum := rest[:len(j.Touches)], 0.0
		for i, score := range own {
			if !(score > 0 && score < 1e290) {
				own[i] = 0
			}
			sum += own[i]
		}
		for i := range own {
			if sum > 0 {
				own[i] /= sum
			} else {
				own[i] = 1 / float64(len(own))
			}
		}
		rest = rest[len(own):]
	}
	return scores
}

// A Fit says how well a model predicts conversions.
type Fit struct {
	AUC     float64 `json:"auc"`
	LogLoss float64 `json:"log_loss"`
}

// Evaluate scores a model's predictions. It reports false if the model makes none, or the journeys lack an outcome.
func Evaluate(m Model, js *Journeys) (Fit, bool) {
	predictions := m.Predict(js)
	if predictions == nil {
		return Fit{}, false
	}
	labels, weights := make([]float64, js.Len()), make([]float64, js.Len())
	for i, j := range js.All() {
		labels[i], weights[i] = j.Conversions/j.Weight, j.Weight
	}
	auc, aucErr := ctr.AUC(predictions, labels, weights)
	loss, lossErr := ctr.LogLoss(predictions, labels, weights)
	return Fit{auc, loss}, aucErr == nil && lossErr == nil
}
