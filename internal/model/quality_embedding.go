package model

import (
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
	"github.com/adloop/adloop/internal/text"
)

// An embedder is learned from if it has fewestEmbedded labels. Only the last mostEmbedded are read,
// since dense rows take much room.
const fewestEmbedded, mostEmbedded = 20, 10_000

// An embeddedQuality is a second opinion on ads that come with the vector of one embedder.
type embeddedQuality struct {
	embedder string
	centre   []float32 // of the labels' unit vectors
	scale    float32   // makes their mean squared distance from it 1, however closely an embedder packs them
	fit      ctr.Logistic
	blend    ctr.Logistic // turns the log odds of the sparse fit and of this one into Ĉ
}

// trainEmbeddedQuality learns from the embedder that most rows have. It returns nil unless that improves
// on the held-out scores that the sparse crossFit left in the rows.
func trainEmbeddedQuality(rows []qualityRow) (*embeddedQuality, error) {
	m := &embeddedQuality{scale: 1}
	type source struct {
		embedder string
		dims     int
	}
	counts := map[source]int{}
	var most source
	for _, r := range rows {
		if s := (source{r.Embedding.Embedder, len(r.Embedding.Vector)}); vectorLength(r.Embedding) > 0 {
			if counts[s]++; counts[s] >= counts[most] {
				most = s
			}
		}
	}
	if counts[most] < fewestEmbedded {
		return nil, nil
	}
	m.embedder, m.centre = most.embedder, make([]float32, most.dims)
	rows = slices.DeleteFunc(slices.Clone(rows), func(r qualityRow) bool { return !m.reads(r.Embedding) })
	rows = rows[max(len(rows)-mostEmbedded, 0):]
	spread := 1.0
	centre := make([]float64, most.dims)
	for _, r := range rows {
		weight := 1 / (vectorLength(r.Embedding) * float64(len(rows)))
		for j, v := range r.Embedding.Vector {
			centre[j] += weight * float64(v)
		}
	}
	for j, c := range centre {
		m.centre[j], spread = float32(c), spread-c*c
	}
	m.scale = float32(1 / math.Sqrt(max(spread, 1e-4)))
	for i := range rows {
		rows[i].features = m.features(rows[i].Embedding)
	}
	var err error
	if m.fit, err = crossFit(rows, most.dims); err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r qualityRow) bool { return len(r.heldOut) != 2 })
	var with float64
	if m.blend, with, err = calibrate(rows, 2); err != nil {
		return nil, err
	}
	for i := range rows {
		rows[i].heldOut = rows[i].heldOut[:1]
	}
	if _, without, err := calibrate(rows, 1); err != nil || with > without-clearGain {
		return nil, err
	}
	return m, nil
}

// vectorLength returns 0 for a vector that is of no use: unnamed, not finite, or built in, which
// holds less than the sparse features do.
func vectorLength(e ad.Embedding) float64 {
	if e.Embedder == "" || e.Embedder == text.EmbedderName || !artifact.Plausible(e.Vector...) {
		return 0
	}
	square := 0.0
	for _, v := range e.Vector {
		square += float64(v) * float64(v)
	}
	return math.Sqrt(square)
}

func (m *embeddedQuality) reads(e ad.Embedding) bool {
	return e.Embedder == m.embedder && len(e.Vector) == len(m.centre) && vectorLength(e) > 0
}

func (m *embeddedQuality) features(e ad.Embedding) []ctr.Feature {
	length := vectorLength(e)
	features := make([]ctr.Feature, len(e.Vector))
	for j, v := range e.Vector {
		features[j] = ctr.Feature{Index: uint32(j), Value: m.scale * (float32(float64(v)/length) - m.centre[j])}
	}
	return features
}

func (m *embeddedQuality) encode(e *encoder) {
	putSlice(e, []byte(m.embedder))
	putSlice(e, m.centre)
	e.put(m.scale)
	putLogistic(e, m.fit)
	putLogistic(e, m.blend)
}

func decodeEmbeddedQuality(d *decoder) *embeddedQuality {
	m := &embeddedQuality{embedder: string(getSlice[byte](d)), centre: getSlice[float32](d)}
	d.get(&m.scale)
	d.require(artifact.Plausible(m.centre...) && artifact.Plausible(m.scale))
	m.fit, m.blend = getLogistic(d, len(m.centre)), getLogistic(d, 2)
	return m
}
