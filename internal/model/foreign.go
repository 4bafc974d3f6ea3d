package model

import (
	_ "embed" // for the word lists
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

//go:embed foreign.txt
var foreignFile string

var foreignLists = sync.OnceValue(func() *wordlist {
	w := &wordlist{}
	for heading, entries := range text.Lists(foreignFile) {
		mark, name, _ := strings.Cut(heading, " ")
		category, _ := ad.ParseCategory(name) // an innocent entry has none
		for entry := range strings.SplitSeq(entries, ",") {
			for _, form := range inflections(entry) {
				for _, spelling := range spellings(form) {
					l := w.entry(spelling)
					l.marks, l.category = l.marks|markNames[mark], category
				}
			}
		}
	}
	return w
})

// inflections returns ab and ac for a(b|c).
func inflections(entry string) (forms []string) {
	before, rest, found := strings.Cut(entry, "(")
	if !found {
		return []string{entry}
	}
	choices, after, _ := strings.Cut(rest, ")")
	for choice := range strings.SplitSeq(choices, "|") {
		forms = append(forms, inflections(before+choice+after)...)
	}
	return forms
}

var umlauts = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ß", "ss")

// spellings adds those of a URL, which has no accents. A short word would too easily become another.
func spellings(form string) []string {
	const shortest = 8 // in bytes
	if len(strings.TrimSpace(form)) < shortest || !strings.ContainsFunc(form, func(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Latin, r) }) {
		return []string{form}
	}
	bare, _, _ := transform.String(transform.Chain(norm.NFD, runes.Remove(runes.In(unicode.Mn))), form) // these never fail
	return []string{form, bare, umlauts.Replace(form)}
}

// screenForeign judges a page that is not in English by the lists of other languages, and hides its innocent words from
// the English model. With no classifier beside them, the mentions of all categories count together, and then share the risk.
func screenForeign(page ad.Page, stems []text.Stem, titleWords int) (risk ad.Risk) {
	var room [32]mention
	mentions := foreignLists().scan(room[:0], stems)
	if len(mentions) == 0 || text.IsEnglish(page.Title+"\n"+page.Text) { // the first is much the quicker test
		return risk
	}
	hideHarmless(stems, mentions)
	// Only the opening counts: a report names its harm there, and a long page gathers stray mentions.
	mentions = slices.DeleteFunc(mentions, func(m mention) bool { return m.start >= titleWords+longFlags*wordsPerFlag })
	points, total := listedPoints(mentions, titleWords, len(stems)-titleWords), 0.0
	for _, p := range points {
		total += p
	}
	for c, p := range points {
		if p > 0 {
			risk[c] = float32(riskOfPoints(total) * p / total)
		}
	}
	return risk
}
