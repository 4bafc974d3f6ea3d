package model

import (
	_ "embed" // for the word lists
	"iter"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

//go:embed wordlist.txt
var wordlistFile string

// A listing is what the word lists say of a word or a phrase. wordlist.txt explains the marks.
type listing struct {
	figurative uint64 // the subjects in which it has a harmless sense, a bit for each
	subject    uint64 // the bit of the everyday subject that it points to
	category   ad.Category
	marks      mark
}

type mark uint8

const (
	sure mark = 1 << iota
	hint
	innocent
	grim
	literal
	continues // a longer entry starts with it
)

var markNames = map[string]mark{"sure": sure, "hint": hint, "innocent": innocent, "grim": grim, "literal": literal}

type wordlist struct {
	index    text.Index
	listings []listing
}

var wordlists = sync.OnceValue(func() *wordlist {
	w := &wordlist{}
	subjects := map[string]uint64{}
	for i, subject := range text.Subjects() {
		subjects[subject.Name] = 1 << i
		for _, term := range subject.Terms {
			if l := w.listing(term); isEveryday(subject) {
				l.subject = 1 << i
			} else if isHarm(subject) {
				l.marks |= grim | literal
			}
		}
	}
	for heading, entries := range text.Lists(wordlistFile) {
		words := strings.Fields(heading)
		for entry := range strings.SplitSeq(entries, ",") {
			l := w.entry(entry)
			l.marks |= markNames[words[0]]
			for _, name := range words[1:] {
				if category, err := ad.ParseCategory(name); err == nil {
					l.category = category
				}
				l.figurative |= subjects[name]
			}
		}
	}
	return w
})

// isEveryday reports whether a subject is not a category of risk.
func isEveryday(subject text.Subject) bool {
	_, err := ad.ParseCategory(subject.Name)
	return err != nil
}

func isHarm(subject text.Subject) bool {
	return !isEveryday(subject) && subject.Name != ad.CategoryPolitics.String()
}

func (w *wordlist) listing(hash uint32) *listing {
	at := w.index.Add(hash)
	if at == len(w.listings) {
		w.listings = append(w.listings, listing{})
	}
	return &w.listings[at]
}

func (w *wordlist) entry(phrase string) *listing {
	stems := text.AppendStems(nil, phrase)
	hash := stems[0].Hash
	for _, s := range stems[1:] {
		w.listing(hash).marks |= continues
		hash = text.Pair(hash, s.Hash)
	}
	return w.listing(hash)
}

// marked yields the hashes of the entries that have all of some marks.
func (w *wordlist) marked(m mark) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for at, hash := range w.index.Hashes() {
			if w.listings[at].marks&m == m && !yield(hash) {
				return
			}
		}
	}
}

// A mention is an entry's place among the words of a page.
type mention struct {
	*listing
	start, end int
}

// scan appends the entries that the stems mention. Of those that start at one word it takes the longest.
func (w *wordlist) scan(mentions []mention, stems []text.Stem) []mention {
	for start := 0; start < len(stems); {
		found := mention{start: start, end: start + 1}
		for hash, end := stems[start].Hash, start+1; ; end++ {
			at := w.index.Find(hash)
			if at < 0 {
				break
			}
			l := &w.listings[at]
			if *l != (listing{marks: continues}) {
				found.listing, found.end = l, end
			}
			if l.marks&continues == 0 || end == len(stems) || stems[end].Opens {
				break
			}
			hash = text.Pair(hash, stems[end].Hash)
		}
		if found.listing != nil {
			mentions = append(mentions, found)
		}
		start = found.end
	}
	return mentions
}

// Points for the mentions of entries. A category's risk passes one half at pointsToFlag.
const (
	surePoints   = 3
	hintPoints   = 1 // at most twice for one hint, so that a word with an innocent sense cannot flag a text alone
	pointsToFlag = 2.5
	// A body needs pointsToFlag for each wordsPerFlag words, though never more than longFlags times that.
	wordsPerFlag = 120
	longFlags    = 6
)

// listedRisk turns the mentions in a title and a body of so many words into a risk.
func listedRisk(mentions []mention, titleWords, bodyWords int) (risk ad.Risk) {
	for c, p := range listedPoints(mentions, titleWords, bodyWords) {
		if p > 0 {
			risk[c] = float32(riskOfPoints(p))
		}
	}
	return risk
}

func riskOfPoints(points float64) float64 {
	odds := math.Pow(points/pointsToFlag, 6)
	return odds / (1 + odds)
}

func listedPoints(mentions []mention, titleWords, bodyWords int) (points [ad.NumCategories]float64) {
	var hints []*listing
	for _, m := range mentions {
		scale := 1.0
		if m.start >= titleWords {
			scale /= min(max(float64(bodyWords)/wordsPerFlag, 1), longFlags)
		}
		if m.marks&sure != 0 {
			points[m.category] += surePoints * scale
		} else if m.marks&hint != 0 {
			if first := slices.Index(hints, m.listing); first < 0 || !slices.Contains(hints[first+1:], m.listing) {
				hints = append(hints, m.listing)
				points[m.category] += hintPoints * scale
			}
		}
	}
	return points
}
