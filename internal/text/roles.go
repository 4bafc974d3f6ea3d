package text

import (
	"strings"
	"unicode"
)

// A role is the place that a word can take in a noun phrase.
type role uint8

const (
	outsider role = iota
	modifier
	headword
)

// A clause is what has been seen of a sentence so far.
type clause struct {
	hasVerb    bool
	imperative bool
	inSubject  bool // no preposition has come yet
}

// assignRoles decides each token's role from the word lists, its ending and its neighbours.
// In doubt it leaves a word out: a missed phrase costs less than a wrong one.
func assignRoles(tokens []token) {
	var c clause
	for i := range tokens {
		t := &tokens[i]
		before, after := &token{}, &token{}
		if t.joined {
			before = &tokens[i-1]
		}
		if i+1 < len(tokens) && tokens[i+1].joined {
			after = &tokens[i+1]
		}
		if t.opens {
			c = clause{inSubject: true}
		} else if t.is("while", "because", "when", "if", "as", "that", "which", "but", "so") {
			c = clause{inSubject: true, imperative: c.imperative}
		}
		switch {
		case t.name:
			t.role = nameRole(t, before, after)
		case t.class&(auxiliary|verb|action) != 0 && !isActivity(t, before), c.isVerb(t, before, after, tokens[i+1:]) && !isCounted(tokens, i):
			c.hasVerb, c.imperative = true, c.imperative || t.opens
		default:
			t.role = wordRole(t, before, after)
			c.inSubject = c.inSubject && t.class&preposition == 0
		}
	}
}

// isActivity reports whether a verb is used as a noun, as in "a guide to investing".
func isActivity(t, before *token) bool {
	return t.class&action != 0 && t.listed && t.ends("ing") && before.class&auxiliary == 0
}

// isCounted reports whether a plural must be a noun, since the word before it cannot be what is counted: "five winter walks".
func isCounted(tokens []token, i int) bool {
	return i > 1 && tokens[i].plural() && tokens[i].joined && tokens[i-1].joined && tokens[i-1].role == headword && !tokens[i-1].plural() &&
		tokens[i-2].is("these", "those", "many", "several", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
}

// isVerb reports whether a word that is not listed as a verb is one here.
func (c clause) isVerb(t, before, after *token, rest []token) bool {
	afterNoun := before.role == headword
	switch {
	case t.class&stop != 0:
		return false
	case before.class&subject != 0, afterNoun && before.plural() && !before.name && t.class&adjective == 0:
		return true
	case after.class&(determiner|pronoun) != 0 && !after.is("each", "every", "this") && before.class&(determiner|preposition) == 0:
		return true
	case before.lower == "to":
		return !t.plural() && !t.ends("ing")
	case t.class&command != 0 && !t.plural() && !t.ends("ing", "ed") && (t.opens || c.imperative && (!t.joined || before.is("and", "or", "then"))):
		return !reachesVerb(rest)
	case before.is("that", "which", "now", "also", "still", "often", "always", "just") && t.class&either != 0:
		return true
	case before.is("and", "or") && t.class&either != 0 && !t.ends("ing"):
		return c.hasVerb && after.lower != ""
	case afterNoun && t.class&(either|command|common|vague) != 0 && (t.plural() || before.name && !t.ends("ing")):
		return c.inSubject && !c.hasVerb && after.lower != "" && (before.name || !reachesVerb(rest[:1]) && after.lower != "of")
	}
	return false
}

// reachesVerb reports whether the first words lead straight to a verb, as the rest of a subject does.
func reachesVerb(tokens []token) bool {
	for _, t := range tokens[:min(len(tokens), maxPhraseWords)] {
		switch {
		case !t.joined:
			return false
		case t.class&(auxiliary|verb|action|subject) != 0:
			return true
		case t.class&stop != 0:
			return false
		}
	}
	return false
}

func nameRole(t, before, after *token) role {
	switch {
	case t.class&date != 0, len(t.lower) < 2, strings.ContainsFunc(t.text, unicode.IsNumber):
		return outsider
	case t.class&(vague|verb|adjective) != 0 && !before.name && !after.name:
		return outsider
	}
	return headword
}

func wordRole(t, before, after *token) role {
	switch {
	case t.class&(stop|adjective|date|number) != 0, len(t.lower) < 3, strings.ContainsFunc(t.text, unicode.IsNumber),
		t.ends("ly"), t.ends("iest"), isComparative(t), !t.listed && t.class == 0 && foreignWords.Find(t.key) >= 0:
		return outsider
	case t.class&vague != 0:
		if t.plural() || before.role == headword || t.is("people", "men") {
			return outsider
		}
		return modifier // as in "credit card"
	case t.ends("ed"):
		if before.role == headword || before.class&auxiliary != 0 {
			return outsider
		}
		return modifier
	case t.ends("ing") && !t.listed && (before.class&auxiliary != 0 || after.lower != "" && after.class&(stop|verb|action|either) == 0):
		return outsider // it takes an object
	case t.class&describer != 0, t.ends("ous", "ful", "less", "able", "ible", "ical", "ional", "ic", "ive", "ish") && !t.listed,
		t.ends("ous", "able", "ical"), before.is("very", "too", "so", "quite"), before.class&auxiliary != 0 && !t.listed && !t.plural():
		return modifier
	}
	return headword
}

// isComparative reports whether a word is a listed adjective with -er or -est, as "safer" is.
func isComparative(t *token) bool {
	for _, ending := range []string{"er", "est"} {
		base, ok := strings.CutSuffix(t.lower, ending)
		if !ok || len(base) < 3 || t.listed {
			continue
		}
		short := base[:len(base)-1]
		for _, word := range []string{base, base + "e", short + "y", short} {
			if _, c := classify(word); c&(adjective|describer) != 0 && (word != short || base[len(base)-1] == short[len(short)-1]) {
				return true
			}
		}
	}
	return false
}
