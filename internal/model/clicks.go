package model

import (
	"math"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// A ClickCreative is a candidate as the click model sees it.
type ClickCreative struct {
	ID string // unique within its group
	ad.Creative
	Generated bool
}

// A ClickRow counts what one creative got in one context. The counts may be weighted.
type ClickRow struct {
	Group               string // a campaign or a test; only creatives of one group are compared
	Creative            *ClickCreative
	Topic               ad.Topic
	Features            []string // each name=value
	Impressions, Clicks float64
}

// A ClickPair says which of two texts clearly won, where the counts are lost.
type ClickPair struct{ Group, Winner, Loser string }

// Clicks is the slow part of P̂. A nil model has no opinion.
type Clicks struct {
	vocabulary *text.Vocabulary
	weights    []float32
	rate       float64
}

// A ClickPrior is what the model expects of a creative apart from the creative's own clicks.
type ClickPrior struct{ score float64 }

// TrainClicks fits a model. Equal input gives an equal model.
func TrainClicks(rows []ClickRow, pairs []ClickPair, _ uint64) (*Clicks, error) {
	all := groupTotals(rows)
	var texts []string
	var total [2]float64
	for _, r := range rows {
		texts = append(texts, r.Creative.Text)
		total[0], total[1] = total[0]+r.Clicks, total[1]+r.Impressions
	}
	for _, p := range pairs {
		texts = append(texts, p.Winner, p.Loser)
	}
	m := &Clicks{vocabulary: text.NewVocabulary(texts, 2), rate: (total[0] + 0.5) / (total[1] + 1)}
	var examples []ctr.Example
	for _, r := range rows {
		if g := all[r.Group]; r.Impressions > 0 {
			examples = append(examples, ctr.Example{
				Features: m.features(nil, r.Creative.Text, 1), Label: r.Clicks / r.Impressions, Weight: r.Impressions,
				Offset: math.Log((g[0] + 0.5) / (g[1] - g[0] + 0.5)),
			})
		}
	}
	for _, p := range pairs {
		examples = append(examples, ctr.Example{Features: m.features(m.features(nil, p.Winner, 4), p.Loser, -4), Label: 1, Weight: 1})
	}
	fit, err := ctr.Fit(examples, ctr.Options{Size: m.vocabulary.Len(), L2: 100, NoBias: true})
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "the click model cannot be trained: %v", err)
	}
	m.weights = fit.Weights
	return m, nil
}

func groupTotals(rows []ClickRow) map[string][2]float64 {
	all := map[string][2]float64{}
	for _, r := range rows {
		all[r.Group] = [2]float64{all[r.Group][0] + r.Clicks, all[r.Group][1] + r.Impressions}
	}
	return all
}

func (m *Clicks) features(dst []ctr.Feature, s string, scale float32) []ctr.Feature {
	f := m.vocabulary.Features(s)
	for i, index := range f.Index {
		dst = append(dst, ctr.Feature{Index: index, Value: scale * f.Value[i]})
	}
	return dst
}

// Prior returns what is expected of a creative.
func (m *Clicks) Prior(c ClickCreative) ClickPrior {
	if m == nil {
		return ClickPrior{}
	}
	return ClickPrior{(&ctr.Logistic{Weights: m.weights}).Logit(m.features(nil, c.Text, 1))}
}

// LogRatio returns the log of the expected rate on a topic, relative to the group's level.
func (p *ClickPrior) LogRatio(ad.Topic) float64 { return p.score }

// Relevant reports whether a user feature changes the ranking of creatives.
func (m *Clicks) Relevant(string) bool { return false }

// Affinity returns the log ratio by which user features change a creative's rate.
func (m *Clicks) Affinity(*ClickPrior, []string) float64 { return 0 }

// Predict returns the probability of a click.
func (m *Clicks) Predict(row ClickRow) float64 {
	return ctr.Sigmoid(math.Log(m.rate/(1-m.rate)) + m.Prior(*row.Creative).score)
}

// CompareClicks returns two models' log losses on later rows, and the z of the challenger's gain.
func CompareClicks(challenger, live *Clicks, rows []ClickRow) (challengerLoss, liveLoss, z float64) {
	all := groupTotals(rows)
	var shown, variance float64
	for _, r := range rows {
		p, q := challenger.Predict(r), (all[r.Group][0]+0.5)/(all[r.Group][1]+1)
		if live != nil {
			q = live.Predict(r)
		}
		challengerLoss -= r.Clicks*math.Log(p) + (r.Impressions-r.Clicks)*math.Log(1-p)
		liveLoss -= r.Clicks*math.Log(q) + (r.Impressions-r.Clicks)*math.Log(1-q)
		d := math.Log(p / (1 - p) * (1 - q) / q)
		shown, variance = shown+r.Impressions, variance+r.Impressions*q*(1-q)*d*d
	}
	if variance == 0 {
		return 0, 0, 0
	}
	return challengerLoss / shown, liveLoss / shown, (liveLoss - challengerLoss) / math.Sqrt(variance)
}

// MarshalBinary returns the model's file.
func (m *Clicks) MarshalBinary() ([]byte, error) {
	var e encoder
	hashes, rarity := m.vocabulary.Parts()
	putSlice(&e, hashes)
	putSlice(&e, rarity)
	putSlice(&e, m.weights)
	e.put(m.rate)
	return e.seal(kindClicks, 1)
}

// LoadClicks reverses MarshalBinary.
func LoadClicks(file []byte) (*Clicks, error) {
	d, err := unseal(file, kindClicks, 1)
	if err != nil {
		return nil, err
	}
	vocabulary, ok := text.VocabularyFromParts(getSlice[uint32](d), getSlice[float32](d))
	m := &Clicks{vocabulary: vocabulary, weights: getSlice[float32](d)}
	d.get(&m.rate)
	d.require(ok && len(m.weights) == vocabulary.Len())
	if err := d.finish(); err != nil {
		return nil, err
	}
	return m, nil
}
