package text

import (
	"cmp"
	"slices"
)

// titleCount is the number of mentions in the body that one in the title is worth.
const titleCount = 3

// A bag holds the distinct content words of a text, by stem, in order of first mention.
type bag struct {
	index Index
	terms []mentions
}

type mentions struct {
	count float32
	class class
}

func newBag(title, body string) *bag {
	capacity := min((len(title)+len(body))/8+4, 1000)
	b := &bag{index: newIndex(capacity), terms: make([]mentions, 0, capacity)}
	b.add(title, titleCount)
	b.add(body, 1)
	return b
}

func (b *bag) add(s string, count float32) {
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		term, c := classify(s[start:end])
		if c&stop != 0 {
			continue
		}
		at := b.index.Add(term)
		if at == len(b.terms) {
			b.terms = append(b.terms, mentions{class: c})
		}
		b.terms[at].count += count
	}
}

// salience says how characteristic of its text a term is.
func (m mentions) salience() float32 { return damp(m.count) * m.class.weight() }

// top returns the sorted hashes of the n most salient terms. Of equals it takes the earlier.
func (b *bag) top(n int) []uint32 {
	type ranked struct {
		term     uint32
		salience float32
	}
	all := make([]ranked, len(b.terms))
	for at, m := range b.terms {
		all[at] = ranked{b.index.hashes[at], m.salience()}
	}
	slices.SortStableFunc(all, func(x, y ranked) int { return cmp.Compare(y.salience, x.salience) })
	terms := make([]uint32, max(min(n, len(all)), 0))
	for i := range terms {
		terms[i] = all[i].term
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
func TopTerms(title, body string, n int) []uint32 { return newBag(title, body).top(n) }
