// Package text turns text into words, features, embeddings and key phrases.
//
// Its hashes and embeddings are stored in databases and model files, so they never change:
// a change to the word lists that moves an embedding needs a new EmbedderName.
package text

import (
	"net/url"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Words returns the runs of letters and digits in s, in lower case.
// Apostrophes and hyphens end a word, and each Chinese or Japanese character is one.
func Words(s string) []string {
	var words []string
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		words = append(words, string(appendLower(make([]byte, 0, 32), s[start:end])))
	}
	return words
}

// lowerASCII maps ASCII letters and digits to lower case, and every other byte to 0.
var lowerASCII = func() (table [256]byte) {
	for c := range rune(utf8.RuneSelf) {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			table[c] = byte(unicode.ToLower(c))
		}
	}
	return table
}()

const softHyphen = '\u00ad'

// nextWord returns the bounds of the first word at or after from. They are equal if there is none.
func nextWord(s string, from int) (start, end int) {
	start = from
	for end = from; end < len(s); {
		if lowerASCII[s[end]] != 0 {
			end++
			continue
		}
		size := 1
		if s[end] >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRuneInString(s[end:])
			switch {
			case r >= '\u3040' && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
				if start == end {
					end += size
				}
				return start, end
			case unicode.IsLetter(r), unicode.IsDigit(r), start < end && (r == softHyphen || unicode.IsMark(r)):
				end += size
				continue
			}
		}
		if start < end {
			break
		}
		end += size
		start = end
	}
	return start, end
}

// appendLower appends a word in lower case, with one spelling for ligatures, wide letters and accents.
func appendLower(dst []byte, word string) []byte {
	n := len(dst)
	for i := range len(word) {
		c := lowerASCII[word[i]]
		if c == 0 {
			word = strings.ReplaceAll(word, string(softHyphen), "")
			return append(dst[:n], strings.ToLower(norm.NFKC.String(word))...)
		}
		dst = append(dst, c)
	}
	return dst
}

// Normalise returns a form of s that is equal for texts that differ only in letter case, spacing,
// punctuation or Unicode spelling. Signs that carry meaning, such as $ and %, stay.
func Normalise(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		s = strings.ReplaceAll(s, "´", "'") // NFKC would make a space and an accent of it
		s = norm.NFKC.String(cases.Fold().String(norm.NFKC.String(s)))
	}
	var b strings.Builder
	b.Grow(len(s))
	gap := false
	for _, r := range s {
		sign := r == '%' || r == '&' || unicode.IsSymbol(r)
		switch {
		case isApostrophe(r), r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		case sign, unicode.IsLetter(r), unicode.IsNumber(r), unicode.IsMark(r):
			if (gap || sign) && b.Len() > 0 {
				b.WriteByte(' ')
			}
			b.WriteRune(unicode.ToLower(r))
			gap = sign
		default:
			gap = true
		}
	}
	return b.String()
}

func isApostrophe(r rune) bool { return r == '\'' || r == '’' || r == '‘' || r == 'ʼ' || r == '`' }

// URLWords returns the words of a URL's path, joined by spaces, without ids, dates or a file extension.
func URLWords(rawURL string) string {
	rawURL, _, _ = strings.Cut(rawURL, "#")
	p, _, _ := strings.Cut(rawURL, "?")
	if before, after, ok := strings.Cut(p, "//"); ok && !strings.Contains(before, "/") {
		_, p, _ = strings.Cut(after, "/")
	}
	// A stray % must not hide the words, so the path is not left to url.Parse.
	if unescaped, err := url.PathUnescape(p); err == nil {
		p = unescaped
	} else {
		p = strings.ReplaceAll(p, "%20", " ")
	}
	if ext := path.Ext(p); len(ext) <= len(".html") || ext == ".shtml" {
		p = strings.TrimSuffix(p, ext)
	}
	words := make([]byte, 0, 128)
	for start, end := nextWord(p, 0); start < end; start, end = nextWord(p, end) {
		word := p[start:end]
		if strings.ContainsFunc(word, unicode.IsDigit) {
			continue
		}
		for word != "" {
			n := camelHump(word)
			words = append(appendLower(words, word[:n]), ' ')
			word = word[n:]
		}
	}
	return string(words[:max(len(words)-1, 0)])
}

// camelHump returns the length of the first word in a name such as DozensKilled.
func camelHump(s string) int {
	for i := 2; i+1 < len(s); i++ {
		if 'A' <= s[i] && s[i] <= 'Z' && 'a' <= s[i-1] && s[i-1] <= 'z' && 'a' <= s[i+1] && s[i+1] <= 'z' {
			return i
		}
	}
	return len(s)
}
