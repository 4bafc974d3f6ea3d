package creative

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/text"
)

// A wording is a text as the stems of its words, which makes matches blind to case and inflection.
type wording struct {
	text  string
	stems []uint32
	plain []uint32 // the stems once disguises are undone; usually the same
}

// read returns the wording of s, using the room that it is given for the stems.
func read(room []uint32, s string) wording {
	stems := appendStems(room, s)
	w := wording{s, stems, stems}
	if plain := undisguise(s); plain != s {
		w.plain = appendStems(stems[len(stems):], plain)
	}
	return w
}

func appendStems(dst []uint32, s string) []uint32 {
	var room [48]text.Stem
	stems := text.AppendStems(room[:0], s)
	dst = slices.Grow(dst, len(stems))
	for _, stem := range stems {
		dst = append(dst, stem.Hash)
	}
	return dst
}

// has reports whether the words of phrase occur in a row. A phrase of signs alone is matched as it is.
func (w wording) has(phrase wording) bool {
	if len(phrase.stems) == 0 {
		signs := strings.TrimSpace(phrase.text)
		return signs != "" && strings.Contains(w.text, signs)
	}
	return hasRun(w.stems, phrase.stems) || hasRun(w.plain, phrase.plain) || hasRun(w.stems, phrase.plain)
}

func hasRun(words, run []uint32) bool {
	for i := 0; i+len(run) <= len(words); i++ {
		if slices.Equal(words[i:i+len(run)], run) {
			return true
		}
	}
	return false
}

// undisguise drops accents and joins what was split, so that "frée", "fr-ee" and "f r e e" read "free".
func undisguise(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Mn) }) {
		s = strings.Map(func(r rune) rune {
			if '\u0300' <= r && r <= '\u036f' {
				return -1
			}
			return r
		}, norm.NFD.String(s))
	}
	letter := func(i int) bool { return 0 <= i && i < len(s) && isLetter(s[i]) }
	alone := func(i int) bool { // and not the end of "it's" or "it’s"
		return letter(i) && !letter(i-1) && !letter(i+1) && (i == 0 || s[i-1] != '\'' && s[i-1] < utf8.RuneSelf)
	}
	var joined []byte
	from := 0
	for i := range len(s) {
		c := s[i]
		if (c == '-' || c == '.') && letter(i-1) && letter(i+1) || c == ' ' && alone(i-1) && alone(i+1) {
			joined, from = append(joined, s[from:i]...), i+1
		}
	}
	if from == 0 {
		return s
	}
	return string(joined) + s[from:]
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
