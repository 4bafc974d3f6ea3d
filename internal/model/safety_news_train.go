package model

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// A NewsItem is a sentence or two of news with the heading that it was filed under: conflict,
// disaster, crime, politics, international, or any other for harmless news.
type NewsItem struct {
	Text    string
	Heading string
}

// head returns the head that should fire on the item, or -1 for harmless news.
func (item NewsItem) head() int {
	switch item.Heading {
	case "conflict":
		return headConflict
	case "disaster":
		return headDisaster
	case "crime":
		return headCrime
	case "politics", "international":
		return headPolitics
	}
	return -1
}

// TrainBuiltinSafety makes a model from news alone, as the built-in one was made.
func TrainBuiltinSafety(items []NewsItem) (*Safety, error) {
	passages := make([][]text.Stem, len(items))
	for i, item := range items {
		passages[i] = read(ad.Page{Text: item.Text}, nil).body
	}
	space := newNewsSpace(passages)

	// Each item is also seen as a run of words as short as a headline or a URL.
	rng := rand.New(rand.NewPCG(1, 1))
	var samples []newsSample
	for i, p := range passages {
		samples = append(samples, newsSample{space.features(p), items[i].head(), 1})
		if size := 8 + rng.IntN(8); len(p) > size {
			start := rng.IntN(len(p)-size+1) / 2
			samples = append(samples, newsSample{space.features(p[start : start+size]), items[i].head(), 0.3})
		}
	}

	var fits [numHeads]*ctr.Logistic
	var n newsModel
	for head := range numHeads {
		examples := make([]ctr.Example, len(samples))
		for i, s := range samples {
			examples[i] = s.example(head, space)
		}
		var err error
		if fits[head], err = ctr.Fit(examples, ctr.Options{Size: space.size(), L2: 0.3, NoBias: true, Tolerance: 1e-4}); err != nil {
			return nil, err
		}
		n.bias[head] = float32(newsPrior(head))
	}
	for at, hash := range space.grams.Hashes() {
		var weights [numHeads]int16
		for head, fit := range fits {
			w := fit.Logit(space.appendFeatures(nil, at, 1)) / weightUnit
			weights[head] = int16(max(min(math.Round(w), math.MaxInt16), math.MinInt16))
		}
		n.grams.Add(hash)
		n.weights = append(n.weights, weights[:]...)
	}
	return &Safety{news: n}, nil
}

// newsPrior returns the log odds of a text with no evidence. They are set, not fitted: most of the
// training news is grim, and most of what publishers write is not.
func newsPrior(head int) float64 {
	if head == headUnsafe || head == headPolitics {
		return -2.5
	}
	return 0
}

type newsSample struct {
	features []ctr.Feature
	head     int
	weight   float64
}

func (s newsSample) example(head int, space *newsSpace) ctr.Example {
	e := ctr.Example{Features: s.features, Weight: s.weight, Offset: newsPrior(head)}
	unsafe := s.head >= headConflict
	if s.head == head || head == headUnsafe && unsafe {
		e.Label = 1
	}
	switch {
	case head == headUnsafe:
		// Names of places and people would teach that Mexico or Nigeria is unsafe whatever is said of it.
		e.Features = slices.DeleteFunc(slices.Clone(e.Features), space.isName)
		if !unsafe {
			e.Weight *= 1
		}
		if s.head == headPolitics {
			e.Weight *= 0.6
		}
	case unsafe == (head == headPolitics):
		e.Weight = 0
	}
	return e
}

// A newsSpace numbers the features of the news model: first the grams, then the subjects.
// A subject's weight is shared by its words, so those that the news seldom uses learn from the rest.
type newsSpace struct {
	grams    text.Index
	scale    []float32 // by gram
	name     []bool    // by gram
	subjects map[uint32][]uint32
	shared   int
}

func newNewsSpace(passages [][]text.Stem) *newsSpace {
	s := &newsSpace{subjects: map[uint32][]uint32{}}
	subjects := text.Subjects()
	s.shared = len(subjects) + 1
	for i, subject := range subjects {
		_, err := ad.ParseCategory(subject.Name)
		for _, term := range subject.Terms {
			if s.subjects[term] != nil {
				continue
			}
			s.subjects[term] = []uint32{uint32(i)}
			if err != nil { // the everyday subjects also share one weight
				s.subjects[term] = append(s.subjects[term], uint32(len(subjects)))
			}
			s.grams.Add(term)
		}
	}

	texts, capitals := map[uint32]int{}, map[uint32]int{}
	for _, p := range passages {
		for _, stem := range p {
			if !stem.Capital {
				capitals[stem.Hash] -= 3
			} else if !stem.Opens {
				capitals[stem.Hash]++
			}
		}
	}
	isName := func(stem text.Stem) bool {
		return stem.Weight > 0 && capitals[stem.Hash] > 0 && s.subjects[stem.Hash] == nil
	}
	names, weights := map[uint32]bool{}, map[uint32]float32{}
	for _, p := range passages {
		grams, _ := appendGrams(nil, p)
		for _, h := range grams {
			if texts[h]++; texts[h] == int(3) {
				s.grams.Add(h)
			}
		}
		for i, stem := range p {
			names[stem.Hash], weights[stem.Hash] = isName(stem), stem.Weight
			if i > 0 && (isName(stem) || isName(p[i-1])) {
				names[text.Pair(p[i-1].Hash, stem.Hash)] = true
			}
		}
	}
	for _, h := range s.grams.Hashes() {
		scale := float32(0.7)
		if w, isWord := weights[h]; isWord {
			scale = max(w, float32(0.5))
		}
		s.scale, s.name = append(s.scale, scale), append(s.name, names[h])
	}
	return s
}

func (s *newsSpace) size() int { return s.grams.Len() + s.shared }

func (s *newsSpace) isName(f ctr.Feature) bool { return int(f.Index) < len(s.name) && s.name[f.Index] }

func (s *newsSpace) features(passage []text.Stem) (features []ctr.Feature) {
	grams, value := appendGrams(nil, passage)
	for _, h := range grams {
		if at := s.grams.Find(h); at >= 0 {
			features = s.appendFeatures(features, at, value)
		}
	}
	return features
}

// appendFeatures appends the features that the gram at a position stands for.
func (s *newsSpace) appendFeatures(dst []ctr.Feature, at int, value float32) []ctr.Feature {
	dst = append(dst, ctr.Feature{Index: uint32(at), Value: value * s.scale[at]})
	for _, subject := range s.subjects[s.grams.Hashes()[at]] {
		dst = append(dst, ctr.Feature{Index: uint32(s.grams.Len()) + subject, Value: value * float32(1)})
	}
	return dst
}
