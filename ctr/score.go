package ctr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/adloop/adloop/internal/stats"
)

// AUC returns the chance that a positive outscores a negative, with ties counting half.
// A row is a positive of weight·label and a negative of weight·(1-label). Nil weights are all 1.
func AUC(scores, labels, weights []float64) (float64, error) {
	rows, err := scoredRows(scores, labels, weights)
	if err != nil {
		return 0, err
	}
	slices.SortFunc(rows, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	var roc rocArea
	for i := 0; i < len(rows); {
		var tied bin
		for score := rows[i].score; i < len(rows) && rows[i].score == score; i++ {
			tied = bin{tied.positives + rows[i].positive, tied.negatives + rows[i].negative}
		}
		roc.add(tied)
	}
	if roc.positives == 0 || roc.negatives == 0 {
		return 0, errors.New("ctr: AUC needs both positive and negative labels")
	}
	return roc.share(), nil
}

// A rocArea sums the area under the ROC curve. It takes groups of tied scores, from the highest down.
type rocArea struct{ area, positives, negatives float64 }

func (r *rocArea) add(tied bin) {
	*r = rocArea{r.area + tied.negatives*(r.positives+tied.positives/2), r.positives + tied.positives, r.negatives + tied.negatives}
}

func (r *rocArea) share() float64 { return r.area / r.positives / r.negatives }

// LogLoss returns the weighted mean cross-entropy in nats. Nil weights are all 1.
// No outcome is taken as less likely than 1e-15, so the result is finite.
func LogLoss(probabilities, labels, weights []float64) (float64, error) {
	rows, err := scoredRows(probabilities, labels, weights)
	if err != nil {
		return 0, err
	}
	var loss, total float64
	for i, r := range rows {
		if r.score < 0 || r.score > 1 {
			return 0, fmt.Errorf("ctr: row %d: probability is %v; it must be from 0 to 1", i, r.score)
		}
		loss += r.positive*surprise(r.score) + r.negative*surprise(1-r.score)
		total += r.positive + r.negative
	}
	if total == 0 {
		return 0, errors.New("ctr: no row has a weight above 0")
	}
	return loss / total, nil
}

// surprise is the log loss of an outcome that was given this probability.
func surprise(probability float64) float64 { return stats.Surprise(probability, 1e-15) }

type scored struct{ score, positive, negative float64 }

func scoredRows(scores, labels, weights []float64) ([]scored, error) {
	if len(labels) != len(scores) || weights != nil && len(weights) != len(scores) {
		return nil, fmt.Errorf("ctr: got %d scores, %d labels and %d weights", len(scores), len(labels), len(weights))
	}
	rows := make([]scored, len(scores))
	for i, score := range scores {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		if err := validateOutcome(labels[i], weight); err != nil {
			return nil, fmt.Errorf("ctr: row %d: %w", i, err)
		}
		if !stats.Finite(score) {
			return nil, fmt.Errorf("ctr: row %d: score is %v; it must be finite", i, score)
		}
		rows[i] = scored{score, weight * labels[i], weight * (1 - labels[i])}
	}
	return rows, nil
}
