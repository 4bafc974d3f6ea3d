package model

import (
	"math/rand/v2"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
)

// TrainQuality learns from reviewers' verdicts, and calibrates Ĉ on folds that the seed deals.
// The model is not trusted until it is certified.
func TrainQuality(labels []ad.Feedback, seed uint64) (*Quality, error) {
	if len(labels) == 0 {
		return nil, ad.Errorf(ad.Invalid, "there are no quality labels to learn from")
	}
	q := &Quality{}
	texts, traits := make([]string, len(labels)), make([]qualityTraits, len(labels))
	for i := range labels {
		l := &labels[i]
		if err := l.Check(); err != nil {
			return nil, ad.Errorf(ad.Invalid, "quality label %d: %v", i+1, err)
		}
		texts[i], traits[i] = l.Text, readTraits(unembedded(l))
		q.fitted.Add(textKey(l.Text))
	}
	q.space = newQualitySpace(texts, traits)
	rows, err := newQualityRows(labels, seed)
	if err != nil {
		return nil, err
	}
	for i := range rows {
		rows[i].features, traits[i] = q.space.appendFeatures(nil, texts[i], traits[i]), nil
	}
	if q.sparse, err = crossFit(rows, q.space.size()); err != nil {
		return nil, err
	}
	if q.alone, _, err = calibrate(rows, 1); err != nil {
		return nil, err
	}
	if q.embedded, err = trainEmbeddedQuality(rows); err != nil {
		return nil, err
	}
	return q, nil
}

func unembedded(l *ad.Feedback) QualityInput {
	return QualityInput{Text: l.Text, Brand: l.Brand, Article: l.Article, Judgement: l.Judgement}
}

// A qualityRow is a label on its way through training.
type qualityRow struct {
	*ad.Feedback
	verdict  float64 // 1 if approved, or 0
	target   float64 // the verdict, softened by the rubric
	fold     int
	share    float64 // of the verdicts on its ad in its context
	features []ctr.Feature
	heldOut  []float64 // the log odds from each crossFit that scored the row
}

// newQualityRows deals the labels into folds with equal shares of approvals. Verdicts on the same ad
// in the same context stay together, or remembering one would pass for predicting the other.
func newQualityRows(labels []ad.Feedback, seed uint64) ([]qualityRow, error) {
	type setting struct {
		text           uint32
		brand, article string
	}
	type group struct{ fold, size int }
	groups, groupOf := make(map[setting]*group, len(labels)), make([]*group, len(labels))
	rows := make([]qualityRow, len(labels))
	var dealt [2]int
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(labels)) {
		r := &rows[i]
		if r.Feedback = &labels[i]; r.Approved {
			r.verdict, r.target = 1, 1
		}
		key := setting{textKey(r.Text), r.Brand, r.Article}
		if groups[key] == nil {
			groups[key] = &group{fold: dealt[int(r.verdict)] % qualityFolds}
			dealt[int(r.verdict)]++
		}
		groupOf[i] = groups[key]
		groupOf[i].size++
	}
	for i, g := range groupOf {
		rows[i].fold, rows[i].share = g.fold, 1/float64(g.size)
	}
	return rows, soften(rows)
}

// soften moves each target half-way to the chance of approval that its rubric scores imply, which
// tells a narrow verdict from a clear one. Scores that have nothing to do with approval blur all targets alike.
func soften(rows []qualityRow) error {
	var scored []*qualityRow
	var examples []ctr.Example
	for i := range rows {
		e := ctr.Example{Label: rows[i].verdict, Weight: 1}
		for j, score := range rows[i].Scores() {
			if *score != nil {
				e.Features = append(e.Features, ctr.Feature{Index: uint32(j), Value: float32(**score*2 - 1)})
			}
		}
		if e.Features != nil {
			scored, examples = append(scored, &rows[i]), append(examples, e)
		}
	}
	if scored == nil {
		return nil
	}
	fit, err := fitWithPrior(examples, len(ad.RubricNames), 1)
	if err != nil {
		return err
	}
	for i, r := range scored {
		r.target = (r.verdict + fit.Predict(examples[i].Features)) / 2
	}
	return nil
}
