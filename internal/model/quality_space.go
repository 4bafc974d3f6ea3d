package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/text"
)

// A qualitySpace numbers the features of an ad: first its n-grams, then its traits.
type qualitySpace struct {
	grams  *text.Vocabulary
	traits text.Index
}

const (
	// manyLabels is the number from which n-grams that only one text has are not worth their room.
	manyLabels = 5000
	// maxTraits bounds the size of the model.
	maxTraits = 1 << 19
)

// newQualitySpace keeps the traits that two ads or more have, the most frequent first.
func newQualitySpace(texts []string, traits []qualityTraits) qualitySpace {
	s := qualitySpace{grams: text.NewVocabulary(texts, 1+min(len(texts)/manyLabels, 1))}
	var seen text.Index
	var counts []int32
	var repeated []int
	for _, features := range traits {
		for _, f := range features {
			at := seen.Add(f.Index)
			if at == len(counts) {
				counts = append(counts, 0)
			}
			if counts[at]++; counts[at] == 2 {
				repeated = append(repeated, at)
			}
		}
	}
	slices.SortFunc(repeated, func(a, b int) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, at := range repeated[:min(len(repeated), maxTraits)] {
		s.traits.Add(seen.Hashes()[at])
	}
	return s
}

func (s *qualitySpace) size() int { return s.grams.Len() + s.traits.Len() }

// appendFeatures appends the known features of a text and of its traits.
func (s *qualitySpace) appendFeatures(dst []ctr.Feature, adText string, traits qualityTraits) []ctr.Feature {
	// The known n-grams come scaled to full length. Were they left so, one familiar word would speak
	// for a whole text that is otherwise new.
	known := s.grams.Features(adText)
	coverage := float32(math.Sqrt(float64(len(known.Index)) / float64(max(known.Read, 1))))
	dst = slices.Grow(dst, len(known.Index)+len(traits))
	for i, at := range known.Index {
		dst = append(dst, ctr.Feature{Index: at, Value: coverage * known.Value[i]})
	}
	for _, f := range traits {
		if at := s.traits.Find(f.Index); at >= 0 {
			dst = append(dst, ctr.Feature{Index: uint32(s.grams.Len() + at), Value: f.Value})
		}
	}
	return dst
}

func (s *qualitySpace) encode(e *encoder) {
	hashes, rarity := s.grams.Parts()
	putSlice(e, hashes)
	putSlice(e, rarity)
	putSlice(e, s.traits.Hashes())
}

func decodeQualitySpace(d *decoder) qualitySpace {
	grams, ok := text.VocabularyFromParts(getSlice[uint32](d), getSlice[float32](d))
	if d.require(ok); !ok {
		grams = &text.Vocabulary{}
	}
	return qualitySpace{grams, decodeIndex(d)}
}
