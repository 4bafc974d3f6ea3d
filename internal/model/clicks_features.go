package model

import (
	"cmp"
	_ "embed" // for the word classes
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/adloop/adloop/ctr"
	"github.com/adloop/adloop/internal/text"
)

//go:embed clicks_words.txt
var clickWords string

// clickClasses gives, for a word's stem, the hashes of its classes.
var clickClasses = sync.OnceValue(func() map[uint32][]uint32 {
	classes := map[uint32][]uint32{}
	for name, list := range text.Lists(clickWords) {
		class := text.Pair(clickClass, uint32(clickKey(name)))
		for _, stem := range text.AppendStems(nil, list) {
			if !slices.Contains(classes[stem.Hash], class) {
				classes[stem.Hash] = append(classes[stem.Hash], class)
			}
		}
	}
	return classes
})

// The kinds of trait. They are part of the stored format.
const (
	clickClass uint32 = iota + 1
	clickLook
	clickNear
	clickOpener
	clickCloser
	clickClassPair
	clickShape
	clickSign
)

// A feature's value sets how large an effect it is expected to have. These were chosen by
// cross-validation on headline tests, but for the look, which those lack.
const (
	gramValue  = 0.95
	termValue  = 0.08
	classValue = 0.2
	lookValue  = 0.6
	nearValue  = 0.14
	edgeValue  = 0.15
	pairValue  = 0.1
	signValue  = 0.15
	shapeValue = 0.06
)

// maxClickText is how many bytes of a creative's text are read.
const maxClickText = 600

// A clickSpace numbers the features of creatives: terms, then traits, then word and character n-grams.
// Terms, which tell what a creative is about and how it looks, are all that the slants read.
type clickSpace struct {
	terms, traits text.Index
	grams         *text.Vocabulary
}

// A clickReading holds a creative's features under their hashes. One that repeats adds up.
type clickReading struct {
	text          string
	terms, traits []ctr.Feature
}

// newClickSpace keeps the features that at least two creatives have, and returns those of each.
func newClickSpace(creatives []*ClickCreative) (s clickSpace, all, terms [][]ctr.Feature) {
	texts, traits := make([]string, len(creatives)), make([][]ctr.Feature, len(creatives))
	all, terms = make([][]ctr.Feature, len(creatives)), make([][]ctr.Feature, len(creatives))
	for i, c := range creatives {
		r := readCreative(c)
		texts[i], terms[i], traits[i] = r.text, r.terms, r.traits
	}
	s = clickSpace{sharedHashes(terms), sharedHashes(traits), text.NewVocabulary(texts, 2)}
	for i := range creatives {
		all[i], terms[i] = s.number(clickReading{texts[i], terms[i], traits[i]})
		traits[i] = nil
	}
	return s, all, terms
}

// maxSharedHashes bounds the size of a model.
const maxSharedHashes = 1 << 17

// sharedHashes returns the hashes that are in at least two of the lists, the commonest first.
func sharedHashes(lists [][]ctr.Feature) (kept text.Index) {
	type tally struct{ hash, lists, last uint32 }
	var seen text.Index
	var tallies []tally
	for i, list := range lists {
		for _, f := range list {
			if at := seen.Add(f.Index); at == len(tallies) {
				tallies = append(tallies, tally{f.Index, 1, uint32(i)})
			} else if t := &tallies[at]; t.last != uint32(i) {
				t.lists, t.last = t.lists+1, uint32(i)
			}
		}
	}
	tallies = slices.DeleteFunc(tallies, func(t tally) bool { return t.lists < 2 })
	slices.SortFunc(tallies, func(a, b tally) int { return cmp.Or(cmp.Compare(b.lists, a.lists), cmp.Compare(a.hash, b.hash)) })
	for _, t := range tallies[:min(len(tallies), maxSharedHashes)] {
		kept.Add(t.hash)
	}
	return kept
}

func (s *clickSpace) size() int { return s.terms.Len() + s.traits.Len() + s.grams.Len() }

// number returns all known features of a reading, and its terms alone, each once with the value 1.
func (s *clickSpace) number(r clickReading) (all, terms []ctr.Feature) {
	grams := s.grams.Features(r.text)
	all = make([]ctr.Feature, 0, len(r.terms)+len(r.traits)+len(grams.Index))
	terms = make([]ctr.Feature, 0, len(r.terms))
	for _, f := range r.terms {
		if at := s.terms.Find(f.Index); at >= 0 {
			all = append(all, ctr.Feature{Index: uint32(at), Value: f.Value})
			if term := (ctr.Feature{Index: uint32(at), Value: 1}); !slices.Contains(terms, term) {
				terms = append(terms, term)
			}
		}
	}
	for _, f := range r.traits {
		if at := s.traits.Find(f.Index); at >= 0 {
			all = append(all, ctr.Feature{Index: uint32(s.terms.Len() + at), Value: f.Value})
		}
	}
	first := uint32(s.terms.Len() + s.traits.Len())
	for i, at := range grams.Index {
		all = append(all, ctr.Feature{Index: first + at, Value: gramValue * grams.Value[i]})
	}
	return all, terms
}

func readCreative(c *ClickCreative) clickReading {
	r := clickReading{text: c.Text[:min(len(c.Text), maxClickText)]}
	stems := text.AppendStems(make([]text.Stem, 0, len(r.text)/4), r.text)
	r.terms, r.traits = make([]ctr.Feature, 0, 2*len(stems)+8), make([]ctr.Feature, 0, 6*len(stems)+32)
	for i, part := range [...]string{c.CTA, c.ImageURL, c.Layout} {
		if part != "" {
			r.term(text.Pair(clickLook, uint32(clickKey(part))+uint32(i)), lookValue)
		}
	}
	if c.Generated {
		r.term(text.Pair(clickLook, 0), lookValue)
	}
	r.addWords(stems)
	r.addShape(stems)
	r.addSigns()
	return r
}

func (r *clickReading) term(hash uint32, value float32) {
	r.terms = append(r.terms, ctr.Feature{Index: hash, Value: value})
}

func (r *clickReading) trait(kind, first, second uint32, value float32) {
	r.traits = append(r.traits, ctr.Feature{Index: text.Pair(text.Pair(kind, first), second), Value: value})
}

// addWords adds each word, its classes, its place in the sentence and the words near it.
func (r *clickReading) addWords(stems []text.Stem) {
	classes := clickClasses()
	for i, stem := range stems {
		var before, after uint32 // 0 at the edge of a sentence
		if !stem.Opens {
			before = stems[i-1].Hash
		}
		if i+1 < len(stems) && !stems[i+1].Opens {
			after = stems[i+1].Hash
		}
		r.term(stem.Hash, termValue)
		for _, class := range classes[stem.Hash] {
			r.term(class, classValue)
			r.trait(clickClassPair, before, class, pairValue)
			r.trait(clickClassPair, class, after, pairValue)
		}
		if before == 0 {
			r.trait(clickOpener, stem.Hash, uint32(min(i, 1)), edgeValue)
			r.trait(clickOpener, stem.Hash, after, edgeValue)
		}
		if after == 0 {
			r.trait(clickCloser, stem.Hash, 0, edgeValue)
			r.trait(clickCloser, stem.Hash, before, edgeValue)
		}
		for _, near := range stems[min(i+2, len(stems)):min(i+5, len(stems))] {
			r.trait(clickNear, stem.Hash, near.Hash, nearValue)
		}
	}
}

// addShape adds lengths and counts as steps, so that each may have an effect of any form.
func (r *clickReading) addShape(stems []text.Stem) {
	var sentences, lastSentence, content, longest, shouted, numbers int
	for _, stem := range stems {
		if stem.Opens {
			sentences, lastSentence = sentences+1, 0
		}
		lastSentence++
		if stem.Weight > 0 {
			content++
		}
	}
	for word := range strings.FieldsSeq(r.text) {
		longest = max(longest, len(word))
		if strings.ContainsFunc(word, unicode.IsDigit) {
			numbers++
		} else if len(word) > 2 && !strings.ContainsFunc(word, unicode.IsLower) {
			shouted++
		}
	}
	words := max(len(stems), 1)
	for measure, steps := range [...]int{
		words / 2, len(r.text) / 10, 2 * len(r.text) / words, 10 * content / words,
		longest, sentences, lastSentence / 3, shouted, numbers,
	} {
		for step := range min(steps, 14) {
			r.trait(clickShape, uint32(measure), uint32(step), shapeValue)
		}
	}
}

// addSigns adds each punctuation mark or symbol once, and what kind of character starts and ends the text.
func (r *clickReading) addSigns() {
	kind := func(c rune) uint32 {
		switch {
		case unicode.IsLetter(c):
			return 'a'
		case unicode.IsDigit(c):
			return '0'
		}
		return uint32(c)
	}
	for i, c := range r.text {
		if (unicode.IsPunct(c) || unicode.IsSymbol(c)) && strings.IndexRune(r.text, c) == i {
			r.trait(clickSign, uint32(c), 0, signValue)
		}
	}
	first, _ := utf8.DecodeRuneInString(r.text)
	last, _ := utf8.DecodeLastRuneInString(r.text)
	r.trait(clickSign, kind(first), 1, signValue)
	r.trait(clickSign, kind(last), 2, signValue)
}
