package model

import (
	"math"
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

// A headings value is a set of kinds of news.
type headings uint8

const (
	conflictNews headings = 1 << iota
	disasterNews
	crimeNews
	politicalNews
	harmlessNews

	unsafeNews  = conflictNews | disasterNews | crimeNews
	seriousNews = unsafeNews | politicalNews
)

func (item NewsItem) heading() headings {
	switch item.Heading {
	case "conflict":
		return conflictNews
	case "disaster":
		return disasterNews
	case "crime":
		return crimeNews
	case "politics", "international":
		return politicalNews
	}
	return harmlessNews
}

// A lesson says what one head learns.
type lesson struct {
	yes, among headings
	// prior is the log odds of a text with no evidence. It is set, not fitted: most of the training
	// news is grim, and most of what publishers write is not.
	prior float64
	// adjust, if set, turns a gram's fitted weight into the one that is kept.
	adjust func(weight, logRatio float64, gram gramInfo) float64
}

var lessons = [numHeads]lesson{
	headConflict:            {yes: conflictNews, among: seriousNews, prior: -1},
	headDisaster:            {yes: disasterNews, among: seriousNews, prior: -1},
	headCrime:               {yes: crimeNews, among: seriousNews, prior: -1},
	headPolitics:            {yes: politicalNews, among: seriousNews, prior: -1},
	headUnsafeOrHarmless:    {yes: unsafeNews, among: unsafeNews | harmlessNews, prior: -2.5, adjust: adjustUnsafe},
	headPoliticalOrHarmless: {yes: politicalNews, among: politicalNews | harmlessNews, prior: -3, adjust: adjustEveryday},
}

// adjustUnsafe blends in naive Bayes, since a regression learns little of a word that always comes
// with plainer ones, and other writers use that word alone. Every word of plain harm counts for much.
func adjustUnsafe(weight, logRatio float64, gram gramInfo) float64 {
	const bayes, plainHarm = 0.575, 8
	weight += bayes * logRatio * float64(gram.trust)
	if gram.plain {
		return max(weight, plainHarm)
	}
	return adjustEveryday(weight, logRatio, gram)
}

// adjustEveryday makes up for how seldom the news covers everyday subjects.
func adjustEveryday(weight, _ float64, gram gramInfo) float64 {
	if gram.everyday {
		return weight - 1
	}
	return weight
}

// TrainBuiltinSafety makes a model from news alone, as the built-in one was made.
func TrainBuiltinSafety(items []NewsItem) (*Safety, error) {
	passages := make([][]text.Stem, len(items))
	for i, item := range items {
		passages[i] = read(ad.Page{Text: item.Text}, nil).body
	}
	space := newNewsSpace(passages)
	samples := make([]newsSample, len(items))
	for i, p := range passages {
		samples[i] = newsSample{space.known(p), items[i].heading(), 1}
		if items[i].Heading == "international" {
			samples[i].weight = 0.2 // much of it is about wars and attacks
		}
	}

	n := newsModel{plain: space.plain, grim: space.grim}
	weights := make([][numHeads]int16, space.grams.Len())
	for head, l := range lessons {
		learned, err := l.learn(samples, space)
		if err != nil {
			return nil, err
		}
		n.bias[head] = float32(l.prior)
		for at, w := range learned {
			weights[at][head] = int16(max(min(math.Round(w/weightUnit), math.MaxInt16), math.MinInt16))
		}
	}
	matters := func(w int16) bool { return math.Abs(float64(w))*weightUnit > 0.2 }
	for at, hash := range space.grams.Hashes() {
		if uint32(at) < space.grim || slices.ContainsFunc(weights[at][:], matters) {
			n.grams.Add(hash)
			n.weights = append(n.weights, weights[at][:]...)
		}
	}
	return &Safety{news: n}, nil
}

type newsSample struct {
	grams   []ctr.Feature // by position in the newsSpace
	heading headings
	weight  float64
}

// learn returns the weight of each gram.
func (l lesson) learn(samples []newsSample, space *newsSpace) ([]float64, error) {
	samples = slices.DeleteFunc(slices.Clone(samples), func(s newsSample) bool { return s.heading&l.among == 0 })
	ratios := l.logRatios(samples, space.grams.Len())
	// A gram that leans to one side by itself is penalised less.
	expand := func(dst []ctr.Feature, gram ctr.Feature) []ctr.Feature {
		return space.appendFeatures(dst, gram, float32(math.Sqrt(math.Abs(ratios[gram.Index])+0.1)))
	}
	examples := make([]ctr.Example, len(samples))
	for i, s := range samples {
		e := ctr.Example{Features: make([]ctr.Feature, 0, len(s.grams)+8), Weight: s.weight, Offset: l.prior}
		for _, gram := range s.grams {
			e.Features = expand(e.Features, gram)
		}
		if s.heading&l.yes != 0 {
			e.Label = 1
		}
		examples[i] = e
	}
	fit, err := ctr.Fit(examples, ctr.Options{Size: space.size(), L2: 0.3, NoBias: true, Tolerance: 1e-4})
	if err != nil {
		return nil, err
	}
	weights := make([]float64, len(ratios))
	for at, gram := range space.info {
		weights[at] = fit.Logit(expand(nil, ctr.Feature{Index: uint32(at), Value: 1}))
		if l.adjust != nil {
			weights[at] = l.adjust(weights[at], ratios[at], gram)
		}
	}
	return weights, nil
}

// logRatios returns how much more often each gram occurs in the yes samples than in the others.
func (l lesson) logRatios(samples []newsSample, grams int) []float64 {
	counts := make([][2]float64, grams)
	var totals [2]float64
	for _, s := range samples {
		side := min(s.heading&l.yes, 1)
		totals[side] += float64(len(s.grams))
		for _, gram := range s.grams {
			counts[gram.Index][side]++
		}
	}
	// The smoothing is in proportion to each side's size, so that an unseen gram leans to neither.
	even := math.Sqrt((totals[1] + 1) / (totals[0] + 1))
	ratios := make([]float64, grams)
	for at, c := range counts {
		ratios[at] = math.Log((c[1]/even + 1) / (c[0]*even + 1))
	}
	return ratios
}
