package text

import (
	"cmp"
	"math"
	"slices"
)

// titleCount is the number of mentions in the body that one in the title is worth.
const titleCount = 3

// A bag holds the distinct content words of a text, by stem, in order of first mention.
type bag struct {
	index    Index
	salience []float32 // how characteristic of the text each is
}

func newBag(title, body string) bag {
	var buf [64]Stem
	stems := buf[:0]
	if likely := (len(title) + len(body)) / 5; likely > len(buf) {
		stems = make([]Stem, 0, likely)
	}
	stems = AppendStems(stems, title)
	return bagOf(stems, AppendStems(stems, body)[len(stems):])
}

func bagOf(title, body []Stem) bag {
	capacity := min(len(title)+len(body), 1000)
	b := bag{index: newIndex(capacity), salience: make([]float32, 0, capacity)}
	counts := make([]float32, 0, capacity)
	add := func(stems []Stem, count float32) {
		for _, s := range stems {
			if s.Weight == 0 {
				continue
			}
			at := b.index.Add(s.Hash)
			if at == len(counts) {
				counts, b.salience = append(counts, 0), append(b.salience, s.Weight)
			}
			counts[at] += count
		}
	}
	if len(body) == 0 {
		add(title, 1)
	} else {
		add(title, titleCount)
		add(body, 1)
	}
	for at, count := range counts {
		b.salience[at] *= damp(count)
	}
	return b
}

// top returns the sorted hashes of the n most salient terms. Of equals it takes the earlier.
func (b *bag) top(n int) []uint32 {
	order := make([]uint32, len(b.salience))
	for at := range order {
		order[at] = uint32(at)
	}
	slices.SortFunc(order, func(x, y uint32) int { return cmp.Or(cmp.Compare(b.salience[y], b.salience[x]), cmp.Compare(x, y)) })
	terms := make([]uint32, max(min(n, len(order)), 0))
	for i := range terms {
		terms[i] = b.index.hashes[order[i]]
	}
	slices.Sort(terms)
	return terms
}

// Terms returns the sorted, distinct hashes of the stems of the words of s, without stop words.
func Terms(s string) []uint32 {
	terms := newBag("", s).index.hashes
	slices.Sort(terms)
	return terms
}

// TopTerms returns the sorted hashes of the n terms that are most characteristic of an article.
func TopTerms(title, body string, n int) []uint32 {
	b := newBag(title, body)
	return b.top(n)
}

// Weigh returns the vector that Embed compresses, of length 1. Its indexes are the hashes of the
// text's terms and of the subjects that those point to.
func Weigh(title, body []Stem) Features {
	b := bagOf(title, body)
	f := Features{Index: b.index.hashes, Value: b.salience}
	for i, strength := range b.subjects() {
		if strength > 0 {
			f.Index, f.Value = append(f.Index, subjects()[i].Hash), append(f.Value, strength)
		}
	}
	scaleToUnit(f.Value)
	return f
}

// subjects scales the saliences to length 1, and returns the strength of each subject on that scale.
func (b *bag) subjects() (strengths [maxSubjects]float32) {
	scaleToUnit(b.salience)
	positions := subjectOf()
	for at, term := range b.index.hashes {
		if i, ok := positions[term]; ok {
			strengths[i] += b.salience[at] * b.salience[at]
		}
	}
	// A passing mention adds next to nothing, and no subject drowns the words.
	const fullShare = 0.2
	for i, share := range strengths {
		if share > 0 {
			strengths[i] = float32(math.Tanh(float64(share / fullShare)))
		}
	}
	return strengths
}
