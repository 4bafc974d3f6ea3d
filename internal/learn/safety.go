package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

// safety holds out three in ten of the labels that came after the live model, and trains on all the others.
func (l Learner) safety(ctx context.Context, liveModel ad.Model, a *attempt) error {
	labels, labelsErr := l.Store.SafetyLabels(ctx)
	live, liveErr := Safety(liveModel)
	if err := cmp.Or(labelsErr, liveErr); err != nil {
		return err
	}
	if len(labels) == 0 {
		return a.skip("there are no labels; adloop import articles adds them")
	}
	a.From, a.To, a.Metrics["rows"] = labels[0].Serial, labels[len(labels)-1].Serial, float64(len(labels))
	seen, _ := slices.BinarySearchFunc(labels, liveModel.FittedTo+1, func(l ad.SafetyLabel, serial int64) int { return cmp.Compare(l.Serial, serial) })
	fresh := labels[seen:]
	tested := len(fresh) * 3 / 10
	if tested < fewestTested {
		return a.skip("%d labels are new to the live model, and a test needs %d", len(fresh), (fewestTested*10+2)/3)
	}
	slices.SortFunc(fresh, func(x, y ad.SafetyLabel) int { return cmp.Compare(opening(x.Page), opening(y.Page)) })

	challenger, err := model.TrainSafety(labels[:len(labels)-tested], l.Seed)
	if err != nil {
		return err
	}
	a.trained, a.fittedTo = challenger, a.To
	var c contest
	screen := ad.DefaultScreen()
	for _, label := range labels[len(labels)-tested:] {
		c.add(label.Unsafe, screen.Judge(challenger.Risk(label.Page)).Probability, screen.Judge(live.Risk(label.Page)).Probability)
	}
	c.judge(a, gainZ)
	return nil
}

func opening(p ad.Page) uint64 { return shuffled(p.Title + p.Text[:min(len(p.Text), 100)]) }
