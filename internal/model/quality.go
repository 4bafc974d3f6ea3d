package model

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

const qualityVersion = 1

// A QualityInput is an ad in its context. Only the text is needed.
type QualityInput struct {
	Text, Brand, Article string
	Embedding            ad.Embedding
}

// A Quality model gives Ĉ, the probability that a reviewer approves an ad.
type Quality struct {
	words     *text.Vocabulary
	fit       ctr.Logistic
	fitted    text.Index // the keys of the texts that it learned from
	threshold float64    // 0 until certified
}

// TrainQuality learns from reviewers' verdicts.
func TrainQuality(labels []ad.Feedback, _ uint64) (*Quality, error) {
	if len(labels) == 0 {
		return nil, ad.Errorf(ad.Invalid, "there are no quality labels to learn from")
	}
	q := &Quality{}
	texts := make([]string, len(labels))
	for i, l := range labels {
		texts[i] = l.Text
		q.fitted.Add(textKey(l.Text))
	}
	q.words = text.NewVocabulary(texts, 1)
	examples := []ctr.Example{{Label: 0.5, Weight: 1}}
	for _, l := range labels {
		e := ctr.Example{Features: q.features(l.Text), Weight: 1}
		if l.Approved {
			e.Label = 1
		}
		examples = append(examples, e)
	}
	fit, err := ctr.Fit(examples, ctr.Options{Size: q.words.Len(), L2: 0.5})
	if err != nil {
		return nil, err
	}
	q.fit = *fit
	return q, nil
}

func (q *Quality) features(s string) []ctr.Feature {
	f := q.words.Features(s)
	features := make([]ctr.Feature, len(f.Index))
	for i, at := range f.Index {
		features[i] = ctr.Feature{Index: at, Value: f.Value[i]}
	}
	return features
}

// Predict returns Ĉ. A nil model knows nothing and returns 0.5.
func (q *Quality) Predict(in QualityInput) float64 {
	if q == nil {
		return 0.5
	}
	return q.fit.Predict(q.features(in.Text))
}

// MarshalBinary returns the model's file.
func (q *Quality) MarshalBinary() ([]byte, error) {
	var e encoder
	hashes, rarity := q.words.Parts()
	putSlice(&e, hashes)
	putSlice(&e, rarity)
	putSlice(&e, q.fit.Weights)
	putSlice(&e, q.fitted.Hashes())
	e.put(q.fit.Bias, q.threshold)
	return e.seal(kindQuality, qualityVersion)
}

// LoadQuality reads what MarshalBinary wrote.
func LoadQuality(file []byte) (*Quality, error) {
	d, err := unseal(file, kindQuality, qualityVersion)
	if err != nil {
		return nil, err
	}
	q := &Quality{}
	var ok bool
	q.words, ok = text.VocabularyFromParts(getSlice[uint32](d), getSlice[float32](d))
	q.fit.Weights, q.fitted = getSlice[float32](d), text.NewIndex(getSlice[uint32](d))
	d.get(&q.fit.Bias, &q.threshold)
	d.require(ok && len(q.fit.Weights) == q.words.Len() && plausible(q.fit.Weights...) && plausible(q.fit.Bias) && math.Abs(q.threshold) <= 1)
	if err := d.finish(); err != nil {
		return nil, err
	}
	return q, nil
}
