package text

import (
	_ "embed" // for the word lists
	"maps"
	"slices"
	"strings"
)

//go:embed lists/phrases.txt
var phraseList string

var massNouns, irregularPlurals, remarks = phraseWords("mass"), phraseWords("plural"), phraseWords("remark")

func phraseWords(name string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(maps.Collect(Lists(phraseList))[name]) {
		words[word] = true
	}
	return words
}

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
	listed   bool // a subject lists it, so it is a known noun unless its class says otherwise
	name     bool
	plain    bool // the text has it in lower case somewhere, so it is surely no name
	place    bool // a name that is somewhere, as in "in Lisbon"
}

func (t *token) plural() bool {
	w := t.lower
	return strings.HasSuffix(w, "s") && !strings.HasSuffix(w, "ss") && !strings.HasSuffix(w, "us") && !strings.HasSuffix(w, "is")
}

// mass reports whether a noun is known to stand without an article, as "bread" and "cycling" do.
func (t *token) mass() bool {
	return massNouns[t.lower] || t.activity() || t.ends("ness", "ism", "ware", "wear", "graphy", "ology", "ility")
}

func (t *token) activity() bool {
	return t.ends("ing") && !t.is("wedding", "evening", "morning", "thing", "king", "ring", "wing")
}

func (t *token) is(words ...string) bool { return slices.Contains(words, t.lower) }

// ends reports whether the word has one of the endings and is not known for a noun in spite of it.
func (t *token) ends(suffixes ...string) bool {
	return t.class&noun == 0 && slices.ContainsFunc(suffixes, func(s string) bool {
		return len(t.lower) > len(s)+1 && strings.HasSuffix(t.lower, s)
	})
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
			case link == "-" && c&(stop|verb|adjective) != 0:
				t.class = describer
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
		_, t.listed = subjectOf()[term]
		tokens, previous = append(tokens, t), end
	}
	return tokens
}

// tag decides the spelling and role of each token, from the word lists, its ending and its neighbours.
func tag(title, body []token) {
	type usage struct {
		lower, capital int
		place, agent   bool
		spelling       string
	}
	usages := make(map[string]usage, len(body)/2)
	note := func(tokens []token) {
		for i, t := range tokens {
			u := usages[t.lower]
			switch {
			case t.text == t.lower:
				u.lower++
			case !t.opens || t.text[1:] != t.lower[1:] && t.text != strings.ToUpper(t.text):
				u.capital++
				u.place = u.place || t.joined && tokens[i-1].is("in", "across", "around", "near", "throughout", "visit", "visiting")
				if u.spelling == "" || u.spelling == strings.ToUpper(u.spelling) {
					u.spelling = t.text
				}
			}
			if t.text != t.lower {
				u.agent = u.agent || isPersonOrFirm(tokens, i)
			}
			usages[t.lower] = u
		}
	}
	// Where capitals are the text's style, they say nothing of names.
	if capitalShare(body) < 0.95 {
		note(body)
	}
	if capitalShare(title) <= 0.75 {
		note(title)
	}
	for _, tokens := range [][]token{title, body} {
		for i := range tokens {
			t := &tokens[i]
			u := usages[t.lower]
			t.spelling, t.plain = t.lower, u.lower > 0
			if u.capital > u.lower && t.text != t.lower && t.class&stop == 0 {
				t.name, t.place, t.spelling = true, u.place && !u.agent, u.spelling
			} else if u.lower == 0 && (t.class&proper != 0 || u.agent && t.class == 0 && !t.listed && !t.plural()) {
				t.name, t.spelling = true, t.text
			}
		}
		for i := len(tokens) - 2; i >= 0; i-- {
			// "New" in "New York" and "Jane" in "Jane Doe said" belong to the name beside them.
			if t, next := &tokens[i], &tokens[i+1]; !t.name && next.name && next.joined && isCapitalised(t.text) && t.class&(stop|verb) == 0 && usages[t.lower].lower == 0 && t.opens {
				t.name, t.spelling = true, t.text
			}
		}
		assignRoles(tokens)
		for i := 2; i < len(tokens); i++ {
			// No verb follows the "to" of "a guide to".
			if t := &tokens[i]; t.joined && !t.name && t.listed && tokens[i-1].is("to") && tokens[i-2].is("guide", "introduction", "approach") {
				t.role = wordRole(t, &tokens[i-1], &token{})
			}
		}
	}
	bindCompounds(title, body)
}

// isPersonOrFirm reports whether the word at i is treated as a person or a firm, as in
// "Lee said" and "at Acme".
func isPersonOrFirm(tokens []token, i int) bool {
	return i > 0 && tokens[i-1].is("mr", "mrs", "ms", "dr", "at") ||
		i+1 < len(tokens) && tokens[i+1].joined && tokens[i+1].is("said", "says", "told", "wrote")
}

// bindCompounds admits the words that are too weak for a phrase alone but are half of a compound
// that the article repeats, as in "long runs", or that joins two nouns, as in "interest rates".
func bindCompounds(title, body []token) {
	pairs := map[uint32]int{}
	each := func(visit func(first, second *token, pair uint32)) {
		for _, tokens := range [][]token{title, body} {
			for i := 1; i < len(tokens); i++ {
				if first, second := &tokens[i-1], &tokens[i]; mayBind(first, second) {
					visit(first, second, Pair(first.key, second.key))
				}
			}
		}
	}
	each(func(_, _ *token, pair uint32) { pairs[pair]++ })
	each(func(first, second *token, pair uint32) {
		if pairs[pair] > 1 || first.class&vague != 0 || first.role == headword && first.listed && !first.plural() {
			first.role, second.role = max(first.role, modifier), headword
		}
	})
}

func mayBind(first, second *token) bool {
	switch {
	case !second.joined, first.name, second.name, (first.class|second.class)&(stop|number) != 0:
		return false
	case first.role == outsider:
		return second.role == headword && first.class&adjective != 0 && !remarks[first.lower] && !isComparative(first) && !first.ends("ly", "iest")
	}
	return second.role != headword && second.class&vague != 0 && second.class&date == 0 && second.mass() && first.class&vague == 0
}

// capitalShare returns the share of the content words that start with a capital.
func capitalShare(tokens []token) float64 {
	var content, capitals int
	for _, t := range tokens {
		if t.class&stop == 0 && !isDigit(t.text[0]) {
			content++
			if isCapitalised(t.text) {
				capitals++
			}
		}
	}
	return float64(capitals) / float64(max(content, 1))
}
