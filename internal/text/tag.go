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

// A token is a word as a reader sees it: hyphens and apostrophes do not end it.
type token struct {
	text     string
	lower    string
	spelling string // in a phrase: lower, unless the word is a name
	key      uint32 // of the stems of its parts
	class    class
	role     role
	joined   bool // only a space stands between it and the token before
	opens    bool // a sentence starts here, so a capital means nothing
	singular bool // it is "a" or the like
	name     bool
}

func (t *token) plural() bool {
	w := t.lower
	return strings.HasSuffix(w, "s") && !strings.HasSuffix(w, "ss") && !strings.HasSuffix(w, "us") && !strings.HasSuffix(w, "is")
}

func tokenise(s string) []token {
	tokens := make([]token, 0, len(s)/5+1)
	previous := 0
	for start, end := nextWord(s, 0); start < end; start, end = nextWord(s, end) {
		gap := s[previous:start]
		term, c := classify(s[start:end])
		t := token{key: term, class: c}
		for {
			from, to := nextWord(s, end)
			link := s[end:from]
			if from == to || link != "-" && link != "'" && link != "’" {
				break
			}
			term, c = classify(s[from:to])
			t.key, end = Pair(t.key, term), to
			switch {
			case link == "-" && c&(stop|verb) != 0:
				t.class = adjective
			case link == "-":
				t.class = c
			case s[from:to] == "s" && t.class&stop == 0:
				t.class = determiner // a possessive
			case c&stop != 0:
				t.class = subject // a contraction
			}
		}
		t.text, t.lower = s[start:end], strings.ToLower(s[start:end])
		t.joined = len(tokens) > 0 && (gap == " " || gap == "\u00a0")
		t.opens = len(tokens) == 0 || !t.joined && strings.ContainsAny(gap, ".!?:\n\"“|•—–")
		t.singular = t.lower == "a" || t.lower == "an" || t.lower == "each" || t.lower == "every"
		tokens, previous = append(tokens, t), end
	}
	return tokens
}

// tag decides the spelling and role of each token, from the word lists, its ending and its neighbours.
func tag(title, body []token) {
	type usage struct {
		lower, capital int
		spelling       string
	}
	usages := make(map[string]usage, len(body)/2)
	note := func(tokens []token) {
		for _, t := range tokens {
			u := usages[t.lower]
			switch {
			case t.text == t.lower:
				u.lower++
			case !t.opens || t.text[1:] != t.lower[1:] && t.text != strings.ToUpper(t.text):
				u.capital++
				if u.spelling == "" || u.spelling == strings.ToUpper(u.spelling) {
					u.spelling = t.text
				}
			}
			usages[t.lower] = u
		}
	}
	for _, tokens := range [][]token{body, title} {
		if !inTitleCase(tokens) {
			note(tokens)
		}
	}
	for _, tokens := range [][]token{title, body} {
		for i := range tokens {
			t := &tokens[i]
			t.spelling = t.lower
			if u := usages[t.lower]; u.capital > u.lower && t.text != t.lower && t.class&stop == 0 {
				t.name, t.spelling = true, u.spelling
			}
		}
		for i := len(tokens) - 2; i >= 0; i-- {
			// "New" in "New York" and "Jane" in "Jane Doe said" belong to the name beside them.
			if t, next := &tokens[i], &tokens[i+1]; !t.name && next.name && next.joined && isCapitalised(t.text) && t.class&(stop|verb) == 0 && usages[t.lower].lower == 0 && t.opens {
				t.name, t.spelling = true, t.text
			}
		}
		for i := range tokens {
			tokens[i].role = roleOf(tokens, i)
		}
	}
}

// inTitleCase reports whether capitals are the text's style, and so say nothing of names.
func inTitleCase(tokens []token) bool {
	var content, capitals int
	for _, t := range tokens {
		if t.class&stop == 0 && !isDigit(t.text[0]) {
			content++
			if isCapitalised(t.text) {
				capitals++
			}
		}
	}
	return 4*capitals > 3*content
}

func roleOf(tokens []token, i int) role {
	t := &tokens[i]
	var before, after token
	if t.joined {
		before = tokens[i-1]
	}
	if i+1 < len(tokens) && tokens[i+1].joined {
		after = tokens[i+1]
	}
	ends := func(suffixes ...string) bool {
		for _, s := range suffixes {
			if len(t.lower) > len(s)+1 && strings.HasSuffix(t.lower, s) {
				return t.class&noun == 0
			}
		}
		return false
	}
	switch {
	case t.class&stop != 0, len(t.lower) < 2, strings.ContainsFunc(t.text, unicode.IsNumber):
		return outsider
	case t.name && t.class&(vague|verb) == 0:
		return headword
	case t.class&(verb|adjective|vague) != 0, ends("ly"):
		return outsider
	case before.class&subject != 0, after.class&(determiner|pronoun) != 0 && before.class&(determiner|preposition) == 0:
		return outsider // a verb, by its neighbours
	case before.lower == "to" && !t.plural() && !ends("ing"):
		return outsider
	case before.role == headword && before.plural() && !before.name:
		return outsider // a plural ends its phrase
	case ends("ed"):
		if before.role == headword {
			return outsider
		}
		return modifier
	case ends("ous", "ful", "less", "able", "ible", "ical", "ional", "iest"):
		return modifier
	}
	return headword
}
