package text

import (
	_ "embed" // for the word lists
	"strings"
	"unicode"
	"unicode/utf8"
)

//go:embed lists/foreign.txt
var foreignList string

var foreignWords = func() (x Index) {
	for _, list := range Lists(foreignList) {
		for word := range strings.FieldsSeq(list) {
			x.Add(hashWord([]byte(word)))
		}
	}
	return x
}()

// languageWindow is how much of a text IsEnglish reads.
const languageWindow = 8 << 10

// IsEnglish reports whether s could be English. A few words pass unless they show another language
// or script; a longer text must also contain common English words.
func IsEnglish(s string) bool {
	s = s[:min(len(s), languageWindow)]
	var words, english, foreign, otherScript float32
	var buf [32]byte
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		word := s[start:end]
		if isDigit(word[0]) || len(word) == 1 {
			continue
		}
		words++
		lower := appendLower(buf[:0], word)
		first, _ := utf8.DecodeRune(lower)
		_, c := classify(word)
		// Names keep their own language in English text, so a capital halves the evidence.
		evidence := float32(1)
		if isCapitalised(word) {
			evidence = 0.5
		}
		switch {
		case first >= utf8.RuneSelf && !unicode.Is(unicode.Latin, first):
			otherScript++
		case foreignWords.Find(hashWord(lower)) >= 0:
			if c&(stop|verb|adjective|vague|common) == 0 {
				foreign += evidence
			}
		case c != 0:
			english++
		case utf8.RuneCount(lower) < len(lower):
			foreign += evidence / 2
		}
	}
	switch {
	case otherScript > 0.3*words:
		return false
	case foreign >= 1 && foreign > english && foreign > 0.1*words:
		return false
	}
	return words < 25 || english > 0.08*words
}
