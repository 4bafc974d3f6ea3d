package creative

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/adloop/adloop/internal/text"
)

var (
	//go:embed names.txt
	namesFile string
	//go:embed names_learned.txt
	learnedFile string
)

// names holds the lists of names.txt, and those of names_learned.txt.
var names = sync.OnceValue(func() lists {
	all := readLists(namesFile)
	last := map[string]uint32{}
	for kind, line := range text.Lists(learnedFile) {
		if all[kind] == nil {
			all[kind] = &list{}
		}
		for field := range strings.FieldsSeq(line) {
			step, _ := strconv.ParseUint(field, 36, 32)
			last[kind] += uint32(step)
			all[kind].keys.Add(last[kind])
		}
	}
	return all
})

var affixes = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for kind, line := range text.Lists(namesFile) {
		if kind == "prefix" || kind == "suffix" {
			all[kind] = strings.Split(line, ", ")
		}
	}
	return all
})

// ordinary reports whether English has the word in lower case.
func (w word) ordinary() bool {
	known := func(s string) bool { return names()["ordinary"].at(split(s), 0) > 0 }
	lower := strings.ToLower(w.text)
	if w.weight < 1 && isASCII(lower) || known(lower) && (isASCII(lower) || slices.Contains(borrowed, w.stem)) {
		return true
	}
	const shortestRoot = 4
	return isASCII(lower) && (slices.ContainsFunc(affixes()["prefix"], func(prefix string) bool {
		root, ok := strings.CutPrefix(lower, prefix)
		return ok && len(root) >= shortestRoot && known(root)
	}) || slices.ContainsFunc(affixes()["suffix"], func(suffix string) bool {
		root, ok := strings.CutSuffix(lower, suffix)
		if ok && suffix[0] == 'i' && suffix != "ish" {
			root += "y"
		}
		return ok && len(root) >= shortestRoot && (known(root) || suffix[0] == 'e' && known(root+"ed")) // "ed" mends "hott" and "nic"
	}))
}

// borrowed are the words that keep their accents in English.
var borrowed = text.Terms("cafe creme saute soiree decor entree jalapeno brulee naive fiance fiancee pinata apres puree rose pate crepe resume acai")

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(c rune) bool { return c > unicode.MaxASCII })
}

// A list is a set of phrases, matched by their stems. An entry of one inflected word matches only that
// form, so that "rated" does not match "rate".
type list struct {
	keys text.Index
}

// lists holds a file's lists by name.
type lists map[string]*list

// longestEntry is the most words that an entry of a list has.
const longestEntry = 5

// The keys of an entry that must start a clause ("^ call") or end one ("quick !") differ from that of its words.
const startsClause, endsClause = 1, 2

func readLists(file string) lists {
	all := lists{}
	for name, line := range text.Lists(file) {
		if all[name] == nil {
			all[name] = &list{}
		}
		for entry := range strings.SplitSeq(line, ", ") {
			var key uint32
			if entry[0] == '^' {
				key = startsClause
			}
			words := split(entry)
			for _, w := range words {
				key = text.Pair(key, w.stem)
			}
			if ending := words[0].ending(); len(words) == 1 && ending != 0 && !strings.HasSuffix(entry, "!") {
				key = text.Pair(key, ending)
			}
			if strings.HasSuffix(entry, "!") {
				key = text.Pair(key, endsClause)
			}
			all[name].keys.Add(key)
		}
	}
	return all
}

func (l *list) has(key uint32) bool { return l.keys.Find(key) >= 0 }

// at returns the length of the longest entry that starts at word i, or 0.
func (l *list) at(words []word, i int) (length int) {
	if i >= len(words) {
		return 0
	}
	for _, key := range []uint32{0, startsClause} {
		if key == startsClause && !isOrder(words, i) {
			break
		}
		for n, w := range words[i:min(i+longestEntry, len(words))] {
			if n > 0 && w.opens && len(w.text) > 1 {
				break
			}
			key = text.Pair(key, w.stem)
			ends := i+n+1 == len(words) || !words[i+n+1].joined()
			if l.has(key) || ends && l.has(text.Pair(key, endsClause)) || n == 0 && l.has(text.Pair(key, w.ending())) {
				length = max(length, n+1)
			}
		}
	}
	return length
}

// before reports whether an entry ends just before word i, in the same clause.
func (l *list) before(words []word, i int) bool {
	return i > 0 && words[i].joined() && (l.at(words[:i], i-1) == 1 || i > 1 && l.at(words[:i], i-2) == 2)
}

// isOrder reports whether word i stands where an order would, and not in a form such as "Booking" or "Booked".
func isOrder(words []word, i int) bool {
	if w := words[i]; w.ending() != 0 && !w.is("warning", "breaking", "others", "press", "instructions") {
		return false
	}
	return i == 0 || !words[i].joined() || words[i-1].is("or", "then", "please", "just", "now", "so", "simply", "also", "but", "must", "should") ||
		words[i-1].is("and") && i+1 < len(words) && words[i+1].weight == 0
}
