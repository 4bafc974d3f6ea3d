package learn

import (
	"cmp"
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/lm"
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
	c := qualityContest{all: labels, live: live}
	labels = labels[max(len(labels)-latestLabels, 0):]
	c.train, c.heldOut = labels[:len(labels)-len(labels)/4], labels[len(labels)-len(labels)/4:]
	isNew := func(f ad.Feedback) bool { return f.Serial > liveModel.FittedTo }
	if len(c.heldOut) < fewestTested {
		return a.skip("there are %d labels, and training needs %d", len(labels), 4*fewestTested)
	}
	const tooFew = "%d labels are new to the live model, and a test needs %d"
	fresh := len(filter(c.heldOut, isNew))
	if fresh < fewestTested && l.Language.JudgeName() == "" {
		return a.skip(tooFew, fresh, fewestTested)
	}

	if err := l.embedLabels(ctx, labels); err != nil {
		return err
	}
	var err error
	if c.builtin, err = model.TrainQuality(c.train, l.Seed); err != nil {
		return err
	}
	c.builtin.Certify(c.heldOut)
	// A second reviewer's verdict on an ad that was learned from is no test.
	isTest := func(f ad.Feedback) bool { return isNew(f) && (f.CandidateID == "" || !c.builtin.WasFittedTo(f.Text)) }
	for _, f := range c.train {
		a.fittedTo = max(a.fittedTo, f.Serial)
	}
	aside := ""
	if l.Language.JudgeName() != "" {
		if aside, err = l.tryJudge(ctx, &c, a); err != nil || a.Promoted {
			return err
		}
	}
	tested := filter(c.heldOut, isTest)
	if judge := live.Judge(); judge != "" && judge == l.Language.JudgeName() { // the live model must be at its best
		tested = filter(tested, func(f ad.Feedback) bool { return f.Judgement.Judge == judge })
	}
	if len(tested) < fewestTested {
		return a.skip(tooFew+"%s", len(tested), fewestTested, aside)
	}
	c.challenge(a, c.builtin, tested)
	a.Reason += aside
	return nil
}

// A qualityContest is the labels and the models of one run.
type qualityContest struct {
	all, train, heldOut []ad.Feedback
	live, builtin       *model.Quality
}

// challenge tests a certified model against the live one.
func (c *qualityContest) challenge(a *attempt, challenger *model.Quality, tested []ad.Feedback) {
	threshold, trusted := challenger.Threshold()
	a.trained, a.Metrics["threshold"], a.Metrics["trusted"] = challenger, threshold, oneIf(trusted)
	z := float64(gainZ)
	if _, liveTrusted := c.live.Threshold(); c.live == nil || trusted && !liveTrusted {
		z = 0 // any gain will do for the first model, and for the first that can spare reviewers
	}
	c.between(challenger, c.live, tested).judge(a, z)
}

// between returns two models' predictions. A nil rival predicts the share of approvals.
func (c *qualityContest) between(challenger, rival *model.Quality, tested []ad.Feedback) *contest {
	var predictions contest
	approvalRate := float64(len(filter(c.train, func(f ad.Feedback) bool { return f.Approved }))) / float64(len(c.train))
	for _, f := range tested {
		input, other := model.QualityInput{Text: f.Text, Brand: f.Brand, Article: f.Article, Embedding: f.Embedding, Judgement: f.Judgement}, approvalRate
		if rival != nil {
			other = rival.Predict(input)
		}
		predictions.add(f.Approved, challenger.Predict(input), other)
	}
	return &predictions
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !keep(x) })
}

// embedLabels gives the labels the endpoint's vectors, which are the ones that candidates have.
// While the endpoint fails, the model learns from wording alone.
func (l Learner) embedLabels(ctx context.Context, labels []ad.Feedback) error {
	if l.Language == nil || l.Language.Embedder == nil {
		return nil
	}
	pages := make([]ad.Page, len(labels))
	for i, f := range labels {
		pages[i].Text = f.Text
	}
	embedded, err := l.Language.Embed(ctx, pages)
	if lm.CauseOf(err) != "" {
		return nil
	}
	for i := 0; i < len(labels) && err == nil; i++ {
		labels[i].Embedding = embedded[i].Embedding
	}
	return err
}
