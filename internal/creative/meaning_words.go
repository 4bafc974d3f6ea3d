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

func (w word) isNumber() bool { return isDigit(w.text[0]) }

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
func (w word) joined() bool {
	return w.gap == " " || w.gap == "' " || w.gap == "’ " || w.gap == "-" || w.gap == "'" || w.gap == "’"
}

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

// sentence returns the bounds of the sentence that holds word i.
func sentence(words []word, i int) (start, end int) {
	for start = i; !words[start].opens; {
		start--
	}
	for end = i + 1; end < len(words) && !words[end].opens; {
		end++
	}
	return start, end
}

// isTitled reports whether a text is in Title Case: its words of four letters or more have capitals.
func isTitled(words []word) bool {
	capitals := 0
	for _, w := range words {
		switch {
		case w.capital() && !w.opens:
			capitals++
		case !w.capital() && w.weight > 0 && len(w.text) > 3 && w.gap != "-" && !isDigit(w.text[0]):
			return false
		}
	}
	return capitals > 0
}
