package text

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPhraseWords = 3
	maxPhraseBytes = 40
	// phraseTerms is the number of an article's TopTerms that its best phrases are made of.
	phraseTerms = 24
	// phraseWindow is how much of a body is searched for phrases.
	phraseWindow = 32 << 10
)

// A phrase is a candidate key phrase with the evidence for it.
type phrase struct {
	words   []token
	terms   []uint32
	support float32 // mentions, weighted by their place and by how cleanly they stand
	score   float32
	central bool // made of the article's top terms
}

// KeyPhrases returns up to n noun phrases of an English article, best first, that can fill a slot
// such as "Shoes for {topic}". They have one to three words of letters, hyphens and apostrophes,
// in lower case unless they are names, and no two share a stem. Those whose words are all among
// TopTerms(title, body, 24) come first. Names of people and firms are left out where they can be
// told, since an ad must not seem to speak for them. Text in another language gives none.
func KeyPhrases(title, body string, n int) []string {
	if !IsEnglish(title + "\n" + body[:min(len(body), languageWindow)]) {
		return nil
	}
	head, rest := tokenise(title), tokenise(body[:min(len(body), phraseWindow)])
	tag(head, rest)
	found := phraseSet{byKey: map[uint32]*phrase{}}
	found.collect(head, 2)
	found.collect(rest, 1)

	b := newBag(title, body)
	top := b.top(phraseTerms)
	for _, p := range found.all {
		p.rate(&b, top)
	}
	slices.SortStableFunc(found.all, func(x, y *phrase) int {
		if x.central != y.central {
			if x.central {
				return -1
			}
			return 1
		}
		return cmp.Compare(y.score, x.score)
	})

	var phrases []string
	var used Index
	for _, p := range found.all {
		if len(phrases) >= n {
			break
		}
		s := p.String()
		if len(s) > maxPhraseBytes || slices.ContainsFunc(p.terms, func(t uint32) bool { return used.Find(t) >= 0 }) {
			continue
		}
		for _, t := range p.terms {
			used.Add(t)
		}
		phrases = append(phrases, s)
	}
	return phrases
}

type phraseSet struct {
	byKey map[uint32]*phrase
	all   []*phrase
}

// collect finds the runs of words that can stand in a noun phrase, and counts their endings.
func (s *phraseSet) collect(tokens []token, weight float32) {
	for start := 0; start < len(tokens); {
		end := start + 1
		if tokens[start].role == outsider {
			start = end
			continue
		}
		for end < len(tokens) && tokens[end].role != outsider && tokens[end].joined && tokens[end].name == tokens[start].name {
			end++
		}
		last := end
		for last > start && tokens[last-1].role != headword {
			last--
		}
		early := 1 + 0.5/(1+float32(start)/50)
		for first := max(start, last-maxPhraseWords); first < last; first++ {
			support := weight * early
			if tokens[first].name && (first > start || !mayName(&tokens[first], last-first)) {
				break // part of a name is not a name
			}
			if first > start {
				support *= 0.5
			}
			if !tokens[last-1].plural() && hasArticle(tokens, start) {
				support *= 0.4 // "a terrarium" reads poorly without its article
			}
			s.count(tokens[first:last], support)
		}
		start = end
	}
}

// mayName reports whether a name that starts with t is a place, or an abbreviation such as SUV.
func mayName(t *token, words int) bool {
	short := strings.TrimSuffix(t.spelling, "s")
	return t.place || words == 1 && t.listed && len(short) <= 3 && short == strings.ToUpper(short)
}

// hasArticle reports whether "a" or the like stands before the word at i and its adjectives.
func hasArticle(tokens []token, i int) bool {
	for tokens[i].joined && tokens[i-1].class&adjective != 0 {
		i--
	}
	return tokens[i].joined && tokens[i-1].is("a", "an", "each", "every")
}

func (s *phraseSet) count(words []token, support float32) {
	var key uint32
	for _, w := range words {
		key = Pair(key, w.key)
	}
	p := s.byKey[key]
	if p == nil {
		p = &phrase{words: words}
		s.byKey[key], s.all = p, append(s.all, p)
	}
	if words[len(words)-1].plural() && !p.words[len(words)-1].plural() {
		p.words = words // a plural needs no article
	}
	p.support += support
}

func (p *phrase) rate(b *bag, top []uint32) {
	var salience float32
	p.central = true
	for _, w := range p.words {
		for start, end := nextWord(w.text, 0); start < end; start, end = nextWord(w.text, end) {
			term, c := classify(w.text[start:end])
			if at := b.index.Find(term); at >= 0 && c&stop == 0 {
				p.terms = append(p.terms, term)
				salience += b.salience[at]
				_, isTop := slices.BinarySearch(top, term)
				p.central = p.central && isTop
			}
		}
	}
	// Two words usually name a subject best: one is too broad, and three are often a fragment.
	length := [maxPhraseWords]float32{1, 2, 1.6}[len(p.words)-1]
	p.score = length * damp(p.support) * salience / float32(max(len(p.terms), 1))
	if head := p.words[len(p.words)-1]; head.listed {
		p.score *= 1.3
	} else if len(p.words) == 1 && !head.plural() && !head.name {
		p.score *= 0.7 // the likeliest to be no noun at all
	}
}

var plainSpelling = strings.NewReplacer("’", "'", string(softHyphen), "")

func (p *phrase) String() string {
	words := make([]string, len(p.words))
	for i, w := range p.words {
		words[i] = plainSpelling.Replace(w.spelling)
	}
	return strings.Join(words, " ")
}

func isCapitalised(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(r)
}
