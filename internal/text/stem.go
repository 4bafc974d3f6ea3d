package text

import "strings"

// A Stem is a word of a text, reduced to what classifiers need.
type Stem struct {
	Hash    uint32  // as in Terms
	Weight  float32 // how much the word tells of a subject: 0 for a stop word, up to 1
	Opens   bool    // a sentence starts here
	Capital bool
}

// AppendStems appends the Stem of each word of s, in order, stop words included.
func AppendStems(dst []Stem, s string) []Stem {
	previous := 0
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		term, c := classify(s[start:end])
		opens := previous == 0 || s[previous:start] != " " && strings.ContainsAny(s[previous:start], ".!?\n")
		dst = append(dst, Stem{Hash: term, Weight: c.weight(), Opens: opens, Capital: 'A' <= s[start] && s[start] <= 'Z'})
		previous = end
	}
	return dst
}

// stem cuts the plural, -ing or -ed ending from a lower-case word, in place, so that "baking",
// "baked" and "bakes" meet at "bake". It follows the first and last steps of Porter's method.
func stem(w []byte) []byte {
	if len(w) <= 3 {
		return w
	}
	switch string(w) {
	case "news", "wedding", "evening", "series", "species", "united", "mars", "marketing", "booking", "dating", "sentenced",
		"police", "universe", "boxing", "killed", "killing", "shooting", "charged", "fired", "fined", "dies", "died", "dying":
		return w
	case "weddings", "evenings", "killings", "shootings":
		return w[:len(w)-1]
	}
	if n := len(w); w[n-1] == 's' && w[n-2] != 's' && w[n-2] != 'u' && w[n-2] != 'i' {
		w = w[:n-1]
	}
	switch n := len(w); {
	case endsWith(w, "ing") && hasVowel(w[:n-3]) && n > 4:
		w = mend(w[:n-3])
	case endsWith(w, "ed") && hasVowel(w[:n-2]) && n > 3 && w[n-3] != 'e':
		w = mend(w[:n-2])
	}
	switch n := len(w); {
	case n > 3 && w[n-1] == 'e' && w[n-2] != 'e' && !isShort(w[:n-1]):
		w = w[:n-1]
	case n > 2 && w[n-1] == 'y' && !isVowel(w[n-2]):
		w[n-1] = 'i'
	}
	return w
}

// mend undoes what an ending did to its word: runn(ing) becomes run and bak(ing) becomes bake.
func mend(w []byte) []byte {
	n := len(w)
	if last := w[n-1]; n > 3 && last == w[n-2] && !isVowel(last) && last != 'l' && last != 's' && last != 'z' && last != 'f' {
		return w[:n-1]
	}
	if isShort(w) {
		return append(w, 'e')
	}
	return w
}

// isShort reports whether w is one syllable that ends in a single vowel and a consonant.
func isShort(w []byte) bool {
	n := len(w)
	return n >= 2 && !isVowel(w[n-1]) && w[n-1] != 'w' && w[n-1] != 'x' && isVowel(w[n-2]) && !hasVowel(w[:n-2])
}

func endsWith(w []byte, suffix string) bool {
	return len(w) >= len(suffix) && string(w[len(w)-len(suffix):]) == suffix
}

func isVowel(c byte) bool {
	return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' || c == 'y'
}

func hasVowel(w []byte) bool {
	for _, c := range w {
		if isVowel(c) {
			return true
		}
	}
	return false
}
