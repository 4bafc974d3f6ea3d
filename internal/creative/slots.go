package creative

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// A SlotWriter fills anchors' {topic|fallback} slots with key phrases of an English article.
type SlotWriter struct{}

// Name returns "slots".
func (SlotWriter) Name() string { return "slots" }

// CanEdit reports whether the anchor has a slot.
func (SlotWriter) CanEdit(a ad.Anchor) bool { return a.HasSlot() }

// sparePhrases are asked for beyond the number of drafts, since some will not do. Phrases further
// down say too little about the article.
const sparePhrases = 12

// Write deals the phrases, best first, to the anchors in turn, and uses a phrase twice only when
// they run out. Every draft passes Rules.Admit.
func (w SlotWriter) Write(ctx context.Context, b Brief, n int) ([]Draft, error) {
	anchors := slices.DeleteFunc(slices.Clone(b.Anchors), func(a ad.Anchor) bool { return !w.CanEdit(a) })
	if n <= 0 || len(anchors) == 0 || !text.IsEnglish(b.Article.Title+"\n"+b.Article.Text) {
		return nil, nil
	}
	rules, article := b.Rules(), readSource(b.Article)
	phrases := slices.DeleteFunc(text.KeyPhrases(b.Article.Title, b.Article.Text, n+sparePhrases), func(phrase string) bool {
		return rules.avoided(read(nil, phrase), wording{}) != nil || b.Safe != nil && !b.Safe(phrase)
	})
	var drafts []Draft
	written := map[string]bool{}
	tried := make([]bool, len(phrases)*len(anchors))
	for turn := 0; slices.Contains(tried, false); {
		for p, phrase := range phrases {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			for step := range anchors {
				a := (turn + step) % len(anchors)
				if tried[p*len(anchors)+a] {
					continue
				}
				tried[p*len(anchors)+a] = true
				d, ok := fill(anchors[a], phrase)
				key := text.Normalise(d.Text)
				if !ok || written[key] || b.Known != nil && b.Known(d.Text) || !isSlight(rules.admit(d, article)) {
					continue
				}
				if drafts = append(drafts, d); len(drafts) == n {
					return drafts, nil
				}
				written[key], turn = true, a+1
				break
			}
		}
	}
	return drafts, nil
}

var (
	sentenceStart = regexp.MustCompile(`(^|[.!?]["”’)]?\s|\n)[\s"“‘'(¿¡\pS]*$`)
	lastArticle   = regexp.MustCompile(`(?:^|[\s"“‘(])([Aa][Nn]?)\s+["“‘']?$`)
	clauseEnd     = regexp.MustCompile(`^\s*($|[.,;:!?–—]|(for|in|on|at|to|with|of|that|and|or|is|you)\b)`)
	pluralNoun    = regexp.MustCompile(`(^| )\p{Ll}\S*[^sui'’]s$`)
)

// fill puts a phrase in each of the anchor's slots. It reports false if the phrase repeats the
// anchor's words, says no more than the fallback, or is a plural after "a".
func fill(a ad.Anchor, phrase string) (Draft, bool) {
	d := Draft{Anchor: a, Creative: a.Creative()}
	frame := a.Fill(slotMark)
	own := text.Terms(frame)
	if slices.ContainsFunc(text.Terms(phrase), func(term uint32) bool { return slices.Contains(own, term) }) {
		return Draft{}, false
	}
	parts := strings.Split(frame, slotMark)
	filled := parts[0]
	for _, after := range parts[1:] {
		topic := phrase
		if sentenceStart.MatchString(filled) {
			topic = capitalise(phrase)
		} else if start, end, ok := articleAtEnd(filled); ok {
			if pluralNoun.MatchString(phrase) && clauseEnd.MatchString(after) {
				return Draft{}, false
			}
			filled = filled[:start+1] + articleEnding(phrase) + filled[end:]
		}
		filled += topic + after
	}
	if slices.Equal(text.Terms(filled), text.Terms(d.Text)) {
		return Draft{}, false
	}
	d.Text = filled
	return d, true
}

// articleAtEnd finds a last word "a" or "an". Within a sentence, "A" is a name, as in "Plan A".
func articleAtEnd(s string) (start, end int, ok bool) {
	at := lastArticle.FindStringSubmatchIndex(s)
	if at == nil {
		return 0, 0, false
	}
	start, end = at[2], at[3]
	return start, end, s[start:end] != "A" || sentenceStart.MatchString(s[:start])
}

var (
	initials       = regexp.MustCompile(`^([A-Z]{1,3}s?|[A-Z][B-DF-HJ-NP-TV-Z]{2}[A-Z]*|[a-z])([ '’-]|$)`)
	vowelSound     = regexp.MustCompile(`^([aeiouàáâäåèéêíîóôöúü]|hour|honest|honou?r|heir)`)
	consonantSound = regexp.MustCompile(`^(eu|ewe|one\b|once|uk|uga|unani|uni[^nmd]|u[bfrstv][aeiou])`)
)

// articleEnding returns what follows the "a" of the article before a phrase: "n" or nothing.
func articleEnding(phrase string) string {
	lower := strings.ToLower(phrase)
	vowel := vowelSound.MatchString(lower) && !consonantSound.MatchString(lower)
	if initials.MatchString(phrase) { // said letter by letter
		vowel = strings.IndexByte("aefhilmnorsx", lower[0]) >= 0
	}
	if vowel {
		return "n"
	}
	return ""
}

// capitalise raises the first letter, except in a name such as iPhone.
func capitalise(phrase string) string {
	if word, _, _ := strings.Cut(phrase, " "); word != strings.ToLower(word) {
		return phrase
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToTitle(first)) + phrase[size:]
}
