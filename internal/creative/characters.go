package creative

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	punctuation = ` .,;:!?'"-()&/+‘’“”–—…«»„¿¡、。，！？`
	markup      = "<>{}[]|\\`*_~^#="
)

var tagOrEntity = regexp.MustCompile(`<[/!?a-zA-Z]\w*|&#?\w+;`)

// checkCharacters allows Latin letters, digits and plain punctuation, letters of the anchor's own
// scripts, and signs that the advertiser wrote. All else is refused, so no list of look-alikes or
// of invisible characters needs to be complete.
func (r Rules) checkCharacters(draft, anchor string) error {
	if !utf8.ValidString(draft) {
		return errors.New("is not valid UTF-8")
	}
	previous := ' '
	for i, c := range draft {
		switch {
		case isPlainLatin(c), '0' <= c && c <= '9', c == ' ', strings.ContainsRune(punctuation, c):
		case inScriptOf(anchor, c):
		case strings.ContainsRune(markup, c) || isInvisible(c):
			if strings.Count(draft, string(c)) > strings.Count(anchor, string(c)) {
				return refuse(c)
			}
		case !strings.ContainsRune(anchor, c) && !strings.ContainsRune(r.Brand, c) &&
			(unicode.IsLetter(c) || !strings.ContainsRune(r.Brief, c)) && !isUnitSign(c):
			return refuse(c)
		}
		if c|previous >= utf8.RuneSelf && (mixes(previous, c) || mixes(c, previous)) {
			if pair := draft[i-utf8.RuneLen(previous) : i+utf8.RuneLen(c)]; !strings.Contains(anchor, pair) && !strings.Contains(r.Brand, pair) {
				return fmt.Errorf("mixes look-alike letters of two scripts: %+q", pair)
			}
		}
		previous = c
	}
	if strings.ContainsAny(draft, "<&") {
		for _, found := range tagOrEntity.FindAllString(draft, -1) {
			if !strings.Contains(anchor, found) {
				return fmt.Errorf("has markup: %q", found)
			}
		}
	}
	return nil
}

func refuse(c rune) error {
	switch {
	case c == '{' || c == '}':
		return errors.New("has an unfilled slot")
	case strings.ContainsRune(markup, c):
		return fmt.Errorf("has markup: %q", c)
	case isInvisible(c):
		return fmt.Errorf("has a control or invisible character: %U", c)
	case c == '@':
		return errors.New("adds an e-mail address or handle")
	case unicode.IsLetter(c):
		return fmt.Errorf("has a look-alike letter, or one from another script: %#U", c)
	}
	return fmt.Errorf("has a sign that the anchor and brief lack: %#U", c)
}

// isPlainLatin reports whether c is a letter of an alphabet such as the English, Polish or
// Vietnamese one, other than those that pass for an i, k or f.
func isPlainLatin(c rune) bool {
	if c < utf8.RuneSelf {
		return isLetter(byte(c))
	}
	accented := 'À' <= c && c <= 'ž' || 'Ș' <= c && c <= 'ț' || 'Ạ' <= c && c <= 'ỹ' || strings.ContainsRune("ƠơƯư", c)
	return accented && !strings.ContainsRune("×÷ıĸ", c)
}

func isInvisible(c rune) bool {
	const blankBraille = '\u2800'
	return !unicode.IsPrint(c) || c == blankBraille ||
		unicode.In(c, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Inherited)
}

// scripts lists those that are written together.
var scripts = [][]*unicode.RangeTable{
	{unicode.Cyrillic}, {unicode.Greek}, {unicode.Armenian},
	{unicode.Han, unicode.Hiragana, unicode.Katakana}, {unicode.Hangul},
	{unicode.Arabic}, {unicode.Hebrew}, {unicode.Devanagari}, {unicode.Thai},
}

// inScriptOf reports whether c is a visible letter or mark of a script, other than Latin, that s uses.
func inScriptOf(s string, c rune) bool {
	return unicode.In(c, unicode.L, unicode.M) && !isInvisible(c) && slices.ContainsFunc(scripts, func(script []*unicode.RangeTable) bool {
		return unicode.In(c, script...) && strings.ContainsFunc(s, func(own rune) bool { return unicode.In(own, script...) })
	})
}

func mixes(latin, other rune) bool {
	return isPlainLatin(latin) && unicode.In(other, unicode.Cyrillic, unicode.Greek, unicode.Armenian)
}
