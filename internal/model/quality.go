package model

import (
	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

// qualityVersion 2 added the judge.
const qualityVersion = 2

// A QualityInput is an ad in its context. Only the text is needed.
type QualityInput struct {
	Text, Brand, Article string
	Embedding            ad.Embedding // of the text; read only if the model learned from its embedder
	Judgement            ad.Judgement // read only if it is by the model's judge
}

// A Quality model gives Ĉ, the probability that a reviewer approves an ad.
type Quality struct {
	space     qualitySpace
	sparse    ctr.Logistic
	alone     ctr.Logistic // turns the log odds of sparse into Ĉ
	embedded  *embeddedQuality
	judge     string       // the language model whose opinion replaces all of the above, where there is one
	judged    ctr.Logistic // turns its log odds into Ĉ
	fitted    text.Index   // the keys of the texts that it learned from
	threshold float64      // 0 until certified
}

// Predict returns Ĉ. A nil model knows nothing and returns 0.5.
func (q *Quality) Predict(in QualityInput) float64 {
	if q == nil {
		return 0.5
	}
	if q.judge != "" && in.Judgement.Judge == q.judge {
		return q.judged.Predict(dense(in.Judgement.LogOdds))
	}
	var room [512]ctr.Feature
	logit := q.sparse.Logit(q.space.appendFeatures(room[:0], in.Text, readTraits(in)))
	if e := q.embedded; e != nil && e.reads(in.Embedding) {
		return e.blend.Predict(dense(logit, e.fit.Logit(e.features(in.Embedding))))
	}
	return q.alone.Predict(dense(logit))
}

// dense numbers values from 0.
func dense(values ...float64) []ctr.Feature {
	features := make([]ctr.Feature, len(values))
	for i, v := range values {
		features[i] = ctr.Feature{Index: uint32(i), Value: float32(v)}
	}
	return features
}

// MarshalBinary returns the model's file, with its threshold.
func (q *Quality) MarshalBinary() ([]byte, error) {
	var e encoder
	q.space.encode(&e)
	putLogistic(&e, q.sparse)
	putLogistic(&e, q.alone)
	putSlice(&e, q.fitted.Hashes())
	e.put(q.threshold, q.embedded != nil)
	if q.embedded != nil {
		q.embedded.encode(&e)
	}
	if putSlice(&e, []byte(q.judge)); q.judge != "" {
		putLogistic(&e, q.judged)
	}
	return e.seal(artifact.Quality, qualityVersion)
}

// LoadQuality reads what MarshalBinary wrote.
func LoadQuality(file []byte) (*Quality, error) {
	d, err := unseal(file, artifact.Quality, qualityVersion)
	if err != nil {
		return nil, err
	}
	q := &Quality{space: decodeQualitySpace(d)}
	q.sparse, q.alone, q.fitted = getLogistic(d, q.space.size()), getLogistic(d, 1), decodeIndex(d)
	var embedded bool
	if d.get(&q.threshold, &embedded); embedded {
		q.embedded = decodeEmbeddedQuality(d)
	}
	if d.version >= 2 {
		if q.judge = string(getSlice[byte](d)); q.judge != "" {
			q.judged = getLogistic(d, 1)
		}
	}
	d.require(q.threshold >= 0 && q.threshold <= 1)
	if err := d.finish(); err != nil {
		return nil, err
	}
	return q, nil
}

func putLogistic(e *encoder, m ctr.Logistic) {
	putSlice(e, m.Weights)
	e.put(m.Bias)
}

func getLogistic(d *decoder, size int) ctr.Logistic {
	m := ctr.Logistic{Weights: getSlice[float32](d)}
	d.get(&m.Bias)
	d.require(len(m.Weights) == size && artifact.Plausible(m.Weights...) && artifact.Plausible(m.Bias))
	return m
}
