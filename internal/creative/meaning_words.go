package creative

import (
	"slices"
	"strings"
	"unicode"

	"github.com/adloop/adloop/internal/text"
)

// A word is a run of letters and digits as it was written.
type word struct {
	text   string
	gap    string  // what stands between it and the word before
	stem   uint32  // without accents
	weight float32 // as in text.Stem
	opens  bool    // a sentence or a label's text starts here, so a capital means nothing
}

func split(s string) (words []word) {
	outside := func(c rune) bool { return !unicode.In(c, unicode.L, unicode.N, unicode.M) }
	var room [1]text.Stem
	for run := range strings.FieldsFuncSeq(s, outside) {
		gap, rest, _ := strings.Cut(s, run)
		w := word{text: run, gap: gap, opens: len(words) == 0 || gap != " " && strings.ContainsAny(gap, ".!?:…—–\n")}
		if stems := text.AppendStems(room[:0], undisguise(run)); len(stems) > 0 {
			w.stem, w.weight = stems[0].Hash, stems[0].Weight
		}
		words, s = append(words, w), rest
	}
	return words
}

func spell(words []word) string {
	s := words[0].text
	for _, w := range words[1:] {
		s += w.gap + w.text
	}
	return s
}

func (w word) is(options ...string) bool {
	return slices.ContainsFunc(options, func(s string) bool { return strings.EqualFold(s, w.text) })
}

func (w word) capital() bool { return strings.IndexFunc(w.text, unicode.IsUpper) == 0 }

// shouted reports whether the word is in capitals, as "SUV" and "SUVs" are.
func (w word) shouted() bool {
	s := strings.TrimSuffix(w.text, "s")
	return len([]rune(s)) > 1 && w.capital() && !strings.ContainsFunc(s, unicode.IsLower)
}

// humped reports whether the word has a capital inside it, as "RivalCorp" and "iPhone" do.
func (w word) humped() bool {
	return !w.shouted() && strings.LastIndexFunc(w.text, unicode.IsUpper) > 0
}

// ending returns the last letter of a word in -s, -ed or -ing, and otherwise 0.
func (w word) ending() uint32 {
	for _, ending := range [...]string{"s", "ed", "ing"} {
		if n := len(w.text) - len(ending); n > 2 && strings.EqualFold(w.text[n:], ending) {
			return uint32(ending[len(ending)-1])
		}
	}
	return 0
}

// clitic reports whether the word is the end of "it's" or "won't".
func (w word) clitic() bool {
	return (w.gap == "'" || w.gap == "’") && w.is("s", "t", "d", "m", "re", "ve", "ll")
}

// joined reports whether the word belongs to the same clause as the one before.
func (w word) joined() bool { return w.gap == " " || w.gap == "-" || w.gap == "'" || w.gap == "’" }

func isCased(c rune) bool { return unicode.IsUpper(c) || unicode.IsLower(c) }

func startsWith(words, run []word) bool {
	return len(words) >= len(run) && slices.EqualFunc(words[:len(run)], run, func(a, b word) bool { return a.stem == b.stem })
}

func contains(words, run []word) bool {
	for i := range words {
		if startsWith(words[i:], run) {
			return true
		}
	}
	return false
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
