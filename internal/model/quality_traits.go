package model

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/text"
)

// qualityTraits are what an ad's n-grams cannot tell, indexed by hash. Stored models depend on how they are made.
type qualityTraits []ctr.Feature

// The kinds of trait.
const (
	traitLength = iota + 1
	traitShape
	traitBrand
	traitBrandTerm
	traitArticleTerm
	traitTermPair
	traitNearness
	traitBorrowed
)

const (
	// articleOpening is how many bytes of an article are read, so that a label that holds a whole
	// article is like the title that the gate sees.
	articleOpening = 400
	// crossedTerms is how many terms of an ad are paired with its brand, and with as many of its article.
	crossedTerms = 10
)

// readTraits returns an ad's length and shape, and how its terms stand to its brand and article.
func readTraits(in QualityInput) qualityTraits {
	var room [2][64]text.Stem
	stems := text.AppendStems(room[0][:0], in.Text)
	article := text.Weigh(text.AppendStems(room[1][:0], in.Article[:min(len(in.Article), articleOpening)]), nil)
	own := text.Weigh(stems, nil)
	ownTop, articleTop := strongest(own), strongest(article)

	t := make(qualityTraits, 0, (len(ownTop)+1)*(len(articleTop)+1)+32)
	t.addGraded(traitLength, float32(math.Log2(float64(1+len(stems)))), 0.5)
	t.addShape(in.Text)
	if strings.TrimSpace(in.Brand) != "" {
		brand := textKey(in.Brand)
		t.add(traitBrand, brand, 0.5)
		for _, term := range ownTop {
			t.add(traitBrandTerm, text.Pair(brand, term.Index), term.Value)
		}
	}
	if len(articleTop) == 0 {
		return t
	}
	for _, about := range articleTop {
		t.add(traitArticleTerm, about.Index, about.Value/4)
		for _, term := range ownTop {
			t.add(traitTermPair, text.Pair(about.Index, term.Index), about.Value*term.Value)
		}
	}
	var nearness, borrowed float32 // the cosine, and the share of the ad that the article has
	for i, hash := range own.Index {
		if j := slices.Index(article.Index, hash); j >= 0 {
			nearness += own.Value[i] * article.Value[j]
			borrowed += own.Value[i] * own.Value[i]
		}
	}
	t.addGraded(traitNearness, 3*nearness, 1)
	t.addGraded(traitBorrowed, 3*borrowed, 1)
	return t
}

func (t *qualityTraits) add(kind, hash uint32, value float32) {
	*t = append(*t, ctr.Feature{Index: text.Pair(text.Pair(0, kind), hash), Value: value})
}

// addGraded shares a weight between the whole numbers on each side of x, so that both too little
// and too much can count against an ad.
func (t *qualityTraits) addGraded(kind uint32, x, weight float32) {
	step := uint32(x)
	beyond := x - float32(step)
	t.add(kind, step, weight*(1-beyond))
	t.add(kind, step+1, weight*beyond)
}

// addShape adds each run of 2 to 4 signs in the outline of s, which for "Save 20% NOW!" is "Aa 0% A!".
// It shows the capitals, figures and punctuation of an ad whose words are all new.
func (t *qualityTraits) addShape(s string) {
	const edge, longest = 0, 4
	var room [2][256]uint32
	outline, runs := append(room[0][:0], edge), room[1][:0]
	for _, r := range strings.TrimSpace(s) {
		switch {
		case unicode.IsUpper(r):
			r = 'A'
		case unicode.IsLetter(r):
			r = 'a'
		case unicode.IsDigit(r):
			r = '0'
		case unicode.IsSpace(r):
			r = ' '
		}
		if uint32(r) != outline[len(outline)-1] {
			outline = append(outline, uint32(r))
		}
	}
	outline = append(outline, edge)
	for i, hash := range outline {
		for _, next := range outline[i+1 : min(i+longest, len(outline))] {
			hash = text.Pair(hash, next)
			runs = append(runs, hash)
		}
	}
	slices.Sort(runs)
	runs = slices.Compact(runs)
	value := float32(1 / math.Sqrt(float64(len(runs))))
	for _, hash := range runs {
		t.add(traitShape, hash, value)
	}
}

// strongest returns the crossedTerms greatest entries. Of equals it takes the earlier.
func strongest(f text.Features) []ctr.Feature {
	top := make([]ctr.Feature, len(f.Index))
	for i, hash := range f.Index {
		top[i] = ctr.Feature{Index: hash, Value: f.Value[i]}
	}
	if len(top) > crossedTerms {
		slices.SortStableFunc(top, func(a, b ctr.Feature) int { return cmp.Compare(b.Value, a.Value) })
	}
	return top[:min(len(top), crossedTerms)]
}
