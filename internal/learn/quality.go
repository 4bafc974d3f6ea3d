package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

// latestLabels bounds the time and memory of training. It is over a year of reviews.
const latestLabels = 10_000

// quality holds out the latest quarter of the labels. They certify the challenger's threshold,
// and those of them that the live model has not seen either decide between the two.
func (l Learner) quality(ctx context.Context, liveModel ad.Model, a *attempt) error {
	labels, labelsErr := l.Store.Feedback(ctx)
	live, liveErr := Quality(liveModel)
	if err := cmp.Or(labelsErr, liveErr); err != nil {
		return err
	}
	if len(labels) == 0 {
		return a.skip("there are no labels; reviews and adloop import labels add them")
	}
	a.From, a.To, a.Metrics["rows"] = labels[0].Serial, labels[len(labels)-1].Serial, float64(len(labels))
	// The labels of one import share a time, and their file may be sorted by verdict.
	slices.SortStableFunc(labels, func(x, y ad.Feedback) int {
		if order := x.At.Compare(y.At); order != 0 {
			return order
		}
		return cmp.Compare(shuffled(x.Text), shuffled(y.Text))
	})
	labels = labels[max(len(labels)-latestLabels, 0):]
	train, heldOut := labels[:len(labels)-len(labels)/4], labels[len(labels)-len(labels)/4:]
	tested := slices.DeleteFunc(slices.Clone(heldOut), func(f ad.Feedback) bool { return f.Serial <= liveModel.FittedTo })
	switch {
	case len(heldOut) < fewestTested:
		return a.skip("there are %d labels, and training needs %d", len(labels), 4*fewestTested)
	case len(tested) < fewestTested:
		return a.skip("%d labels are new to the live model, and a test needs %d", len(tested), fewestTested)
	}

	challenger, err := model.TrainQuality(train, l.Seed)
	if err != nil {
		return err
	}
	challenger.Certify(heldOut)
	a.trained = challenger
	approvalRate := 0.0
	for _, f := range train {
		a.fittedTo = max(a.fittedTo, f.Serial)
		approvalRate += oneIf(f.Approved) / float64(len(train))
	}
	var c contest
	for _, f := range tested {
		input, rival := model.QualityInput{Text: f.Text, Brand: f.Brand, Article: f.Article, Embedding: f.Embedding}, approvalRate
		if live != nil {
			rival = live.Predict(input)
		}
		c.add(f.Approved, challenger.Predict(input), rival)
	}
	threshold, trusted := challenger.Threshold()
	a.Metrics["threshold"], a.Metrics["trusted"] = threshold, oneIf(trusted)
	if _, liveTrusted := live.Threshold(); live == nil || trusted && !liveTrusted {
		c.judge(a, 0) // any gain will do for the first model, and for the first that can spare reviewers
	} else {
		c.judge(a, gainZ)
	}
	return nil
}
