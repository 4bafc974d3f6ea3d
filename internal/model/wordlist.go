package model

import (
	_ "embed" // for the word lists
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

//go:embed wordlist.txt
var wordlistFile string

// A listing is what the word lists say of a word or a pair of words.
type listing struct {
	category ad.Category
	sure     bool
	innocent bool
}

type wordlist struct {
	index    text.Index
	listings []listing
}

var wordlists = sync.OnceValue(func() *wordlist {
	w := &wordlist{}
	for name, entries := range text.Lists(wordlistFile) {
		l := listing{innocent: name == "innocent"}
		if category, strength, ok := strings.Cut(name, " "); ok {
			l.category, _ = ad.ParseCategory(category)
			l.sure = strength == "sure"
		}
		for entry := range strings.SplitSeq(entries, ",") {
			stems := text.AppendStems(nil, entry)
			hash := stems[0].Hash
			if len(stems) > 1 {
				hash = text.Pair(hash, stems[1].Hash)
			}
			if w.index.Add(hash) == len(w.listings) {
				w.listings = append(w.listings, l)
			}
		}
	}
	return w
})

// A hit is a mention of an entry of the word lists.
type hit struct {
	listing
	entry int
}

// scan appends the entries that the stems mention, and blanks the stems of innocent phrases.
func (w *wordlist) scan(hits []hit, stems []text.Stem) []hit {
	for i := 0; i < len(stems); i++ {
		at := -1
		if i+1 < len(stems) && !stems[i+1].Opens {
			at = w.index.Find(text.Pair(stems[i].Hash, stems[i+1].Hash))
		}
		if at >= 0 {
			i++
		} else if at = w.index.Find(stems[i].Hash); at < 0 {
			continue
		}
		if w.listings[at].innocent {
			stems[i-1].Hash, stems[i].Hash = 0, 0
		} else {
			hits = append(hits, hit{w.listings[at], at})
		}
	}
	return hits
}

// Points for the mentions of entries. A category's risk passes one half at pointsToFlag.
const (
	surePoints   = 3
	hintPoints   = 1 // at most twice for one hint, so that a word with an innocent sense cannot flag a text alone
	pointsToFlag = 2.5
	// A body needs pointsToFlag for each wordsPerFlag words, though never more than longFlags times that.
	wordsPerFlag = 120
	longFlags    = 8
)

// listedRisk turns the hits in a title and in a body of so many words into a risk.
func listedRisk(title, body []hit, bodyWords int) (risk ad.Risk) {
	if len(title)+len(body) == 0 {
		return risk
	}
	var points [ad.NumCategories]float64
	var hints []int
	count := func(hits []hit, scale float64) {
		for _, h := range hits {
			if h.sure {
				points[h.category] += surePoints * scale
			} else if first := slices.Index(hints, h.entry); first < 0 || !slices.Contains(hints[first+1:], h.entry) {
				hints = append(hints, h.entry)
				points[h.category] += hintPoints * scale
			}
		}
	}
	count(title, 1)
	count(body, 1/min(max(float64(bodyWords)/wordsPerFlag, 1), longFlags))
	for c, p := range points {
		odds := math.Pow(p/pointsToFlag, 6)
		risk[c] = float32(odds / (1 + odds))
	}
	return risk
}
