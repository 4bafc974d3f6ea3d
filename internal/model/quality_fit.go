package model

import (
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/stats"
)

const (
	qualityFolds = 5
	// clearGain is how many nats of held-out loss a heavier penalty or an embedding must save to be used.
	clearGain = 2
	// enoughToCalibrate is the number of held-out scores after which no more folds are fitted.
	enoughToCalibrate = 1000
	// penaltyGrowsFrom is the number of labels from which penalties grow in step with them. That bounds
	// the steps of a fit, and so keeps its time linear.
	penaltyGrowsFrom = 2500
	// leastSlope keeps the order of ads when the labels show no skill at all.
	leastSlope = 0.05
)

// qualityPenalties are tried in order. The heavier suit reviewers who often disagree.
var qualityPenalties = []float64{0.25, 2, 16}

// crossFit fits the rows' features to their targets, under the penalty that does best on held-out
// folds. To the rows of those folds it adds their log odds under a fit that did not see them.
func crossFit(rows []qualityRow, size int) (ctr.Logistic, error) {
	var best []qualityRow
	var penalty, least float64
	for _, p := range qualityPenalties {
		p *= max(float64(len(rows))/penaltyGrowsFrom, 1)
		scored, err := scoreFolds(rows, size, p)
		if err != nil {
			return ctr.Logistic{}, err
		}
		_, loss, err := calibrate(scored, 1)
		if err != nil {
			return ctr.Logistic{}, err
		}
		if best != nil && loss > least-clearGain {
			break
		}
		best, penalty, least = scored, p, loss
	}
	for i, r := range best {
		rows[i].heldOut = slices.Concat(rows[i].heldOut, r.heldOut)
	}
	return fitWithout(rows, -1, size, penalty)
}

// scoreFolds returns a copy of the rows in which those of the first folds have one held-out score, and the rest none.
func scoreFolds(rows []qualityRow, size int, penalty float64) ([]qualityRow, error) {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].heldOut = nil
	}
	for fold, scored := 0, 0.0; fold < qualityFolds && scored < enoughToCalibrate; fold++ {
		fit, err := fitWithout(rows, fold, size, penalty)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			if r := &rows[i]; r.fold == fold {
				r.heldOut = []float64{fit.Logit(r.features)}
				scored += r.share
			}
		}
	}
	return rows, nil
}

func fitWithout(rows []qualityRow, fold, size int, penalty float64) (ctr.Logistic, error) {
	examples := make([]ctr.Example, 0, len(rows))
	for _, r := range rows {
		if r.fold != fold {
			examples = append(examples, ctr.Example{Features: r.features, Label: r.target, Weight: 1})
		}
	}
	return fitWithPrior(examples, size, penalty)
}

// calibrate maps the held-out log odds of so many fits to the chance of approval (Platt scaling), and
// returns the total loss. With few labels the map stays near the mean of those log odds.
func calibrate(rows []qualityRow, fits int) (fit ctr.Logistic, loss float64, err error) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r qualityRow) bool { return len(r.heldOut) != fits })
	means := make([]float64, fits)
	for _, r := range rows {
		for j, logit := range r.heldOut {
			means[j] += logit / float64(len(rows))
		}
	}
	usual := 1 / float32(fits)
	examples := make([]ctr.Example, len(rows))
	for i, r := range rows {
		e := ctr.Example{Features: dense(r.heldOut...), Label: r.verdict, Weight: r.share}
		for j := range e.Features {
			e.Features[j].Value -= float32(means[j])
			e.Offset += float64(usual * e.Features[j].Value)
		}
		examples[i] = e
	}
	if fit, err = fitWithPrior(examples, fits, 2); err != nil {
		return fit, 0, err
	}
	for j, w := range fit.Weights {
		fit.Weights[j] = max(usual+w, leastSlope)
		fit.Bias -= float64(fit.Weights[j]) * means[j]
	}
	for _, r := range rows {
		loss += r.share * stats.Softplus((1-2*r.verdict)*fit.Logit(dense(r.heldOut...)))
	}
	return fit, loss, nil
}

// fitWithPrior adds half an approval and half a rejection, so that labels of one kind give a finite bias.
func fitWithPrior(examples []ctr.Example, size int, penalty float64) (ctr.Logistic, error) {
	fit, err := ctr.Fit(append(slices.Clip(examples), ctr.Example{Label: 0.5, Weight: 1}), ctr.Options{Size: size, L2: penalty, Tolerance: 0.05})
	if err != nil {
		return ctr.Logistic{}, err
	}
	return *fit, nil
}
