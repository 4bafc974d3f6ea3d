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
	// phraseTerms is the number of an article's TopTerms that mark a phrase as central to it.
	phraseTerms = 24
	// shortArticle is the number of words up to which a single mention can name an article's subject.
	shortArticle = 200
	// enoughPhrases is the number of phrases beyond which a word said once is mere padding.
	enoughPhrases = 6
	// phraseWindow is how much of a body is searched for phrases.
	phraseWindow = 32 << 10
)

// A phrase is a candidate key phrase with the evidence for it.
type phrase struct {
	words    []token
	terms    []uint32
	ending   *phrase // the same without its first word
	mentions int
	bare     int     // mentions in the singular without a determiner, less those after "a" or the like
	support  float32 // mentions, weighted by their place and by how cleanly they stand
	score    float32
	titled   bool
	split    bool // mostly the ending of one compound
	filler   bool // one word, said once
	weak     bool // reads badly or says little, and serves only for want of another
}

// KeyPhrases returns up to n noun phrases of an English article, best first, that can fill a slot
// such as "Shoes for {topic}". They have one to three words of letters, hyphens and apostrophes,
// in lower case unless they are names, and no two share a stem. A compound that the article mostly
// uses whole stays whole. A passing mention, or a singular that needs an article, is given only
// when there is nothing better. Names of people and firms are left out where they can be told,
// since an ad must not seem to speak for them. Text in another language gives none.
func KeyPhrases(title, body string, n int) []string {
	if !IsEnglish(title + "\n" + body[:min(len(body), languageWindow)]) {
		return nil
	}
	head, rest := tokenise(title), tokenise(body[:min(len(body), phraseWindow)])
	tag(head, rest)
	found := phraseSet{byKey: map[uint32]*phrase{}}
	found.collect(head, true)
	found.collect(rest, false)
	found.collectTask(head)

	b := newBag(title, body)
	top, strengths := b.top(phraseTerms), b.subjects()
	for _, p := range found.all {
		p.rate(&b, top, strengths[:], len(rest) > shortArticle)
	}
	for _, p := range found.all {
		if e := p.ending; e != nil && 2*p.mentions > e.mentions && (p.mentions > 1 || p.words[0].class&describer == 0) && (!p.weak || e.weak) {
			e.split = true
		}
	}
	slices.SortStableFunc(found.all, func(x, y *phrase) int { return cmp.Compare(y.score, x.score) })
	if phrases := choose(found.all, n, false); len(phrases) > 0 {
		return phrases
	}
	return choose(found.all, min(n, 2), true)
}

// choose returns the first n of the weak or the other phrases that share no stem.
func choose(ranked []*phrase, n int, weak bool) (phrases []string) {
	var used Index
	for _, p := range ranked {
		if len(phrases) >= n {
			break
		}
		if p.split || p.weak != weak || p.filler && len(phrases) >= enoughPhrases ||
			slices.ContainsFunc(p.terms, func(t uint32) bool { return used.Find(t) >= 0 }) {
			continue
		}
		if s := p.String(); len(s) <= maxPhraseBytes {
			for _, t := range p.terms {
				used.Add(t)
			}
			phrases = append(phrases, s)
		}
	}
	return phrases
}

type phraseSet struct {
	byKey map[uint32]*phrase
	all   []*phrase
}

// collect finds the runs of words that can stand in a noun phrase, and counts their endings.
func (s *phraseSet) collect(tokens []token, title bool) {
	for start, end := 0, 0; start < len(tokens); start = end {
		if end = start + 1; tokens[start].role == outsider {
			continue
		}
		for end < len(tokens) && tokens[end].role != outsider && tokens[end].joined && tokens[end].name == tokens[start].name {
			end++
		}
		last := end
		for last > start && (tokens[last-1].role != headword || last-1 > start && actsAsVerb(tokens, last-1)) {
			last--
		}
		if last == start {
			continue
		}
		if tokens[start].name {
			if last-start <= maxPhraseWords && mayName(&tokens[start], last-start) { // part of a name is not a name
				s.count(tokens[start:last], mentionWeight(start, title), title)
			}
			continue
		}
		var ending *phrase
		for first := last - 1; first >= max(start, last-maxPhraseWords); first-- {
			support := mentionWeight(start, title)
			if first > start {
				support *= 0.5
			}
			p := s.count(tokens[first:last], support, title)
			if !tokens[last-1].plural() {
				p.bare += bareness(tokens, start, title)
			}
			p.ending, ending = ending, p
		}
	}
}

// collectTask counts the activity that opens a title such as "Choosing a tent". It lets a count
// noun keep its article.
func (s *phraseSet) collectTask(title []token) {
	if len(title) < 3 || !title[0].activity() || title[0].name || title[0].class&stop != 0 || !title[1].is("a", "an") || !title[1].joined {
		return
	}
	if t := title[2]; t.joined && t.role == headword && !t.name && (len(title) == 3 || !title[3].joined || title[3].class&stop != 0) {
		s.count(title[:3], mentionWeight(0, true), true).bare++
	}
}

func mentionWeight(position int, title bool) float32 {
	if title {
		return 3
	}
	return 1 + 0.5/(1+float32(position)/50)
}

// actsAsVerb reports whether what looks like a plural is a verb, as in "storm closes schools"
// and "the kitchen smells good".
func actsAsVerb(tokens []token, i int) bool {
	if !tokens[i].plural() || tokens[i].name || i+1 == len(tokens) || !tokens[i+1].joined {
		return false
	}
	next := &tokens[i+1]
	return next.plural() && next.class&(stop|verb|action|either) == 0 ||
		tokens[i].class&either != 0 && i > 1 && tokens[i-2].is("a", "an", "the") && next.class&(auxiliary|verb|action) == 0 && !next.is("of")
}

// mayName reports whether a name that starts with t is a place, or an abbreviation such as SUV.
func mayName(t *token, words int) bool {
	short := strings.TrimSuffix(t.spelling, "s")
	return t.place || words == 1 && t.listed && len(short) <= 3 && short == strings.ToUpper(short)
}

// bareness is what the words before the singular phrase at i say of it: 1 that it needs no article,
// -1 that it does, or 0. Titles drop articles, so only a preposition speaks for it there.
func bareness(tokens []token, i int, title bool) int {
	for tokens[i].joined && tokens[i-1].class&stop == 0 && (tokens[i-1].class&(adjective|describer|vague) != 0 || tokens[i-1].name) {
		i--
	}
	if !tokens[i].joined {
		if title || !tokens[i].opens && i > 0 && tokens[i-1].role != headword {
			return 0 // an article may stand further back, as in "a dark, cold room"
		}
		return 1
	}
	switch before := &tokens[i-1]; {
	case before.is("a", "an", "each", "every", "another", "one", "per"):
		return -1
	case before.class&preposition != 0, !title && before.class&(verb|action|command|either) != 0:
		return 1
	}
	return 0
}

func (s *phraseSet) count(words []token, support float32, title bool) *phrase {
	var key uint32
	head := &words[len(words)-1]
	if head.activity() {
		key++ // "training" is not "trains"
	}
	for _, w := range words {
		key = Pair(key, w.key)
	}
	p := s.byKey[key]
	if p == nil {
		p = &phrase{words: words}
		s.byKey[key], s.all = p, append(s.all, p)
	}
	if head.plural() && !p.head().plural() && !massNouns[p.head().lower] {
		p.words = words // a plural needs no article
	}
	p.mentions++
	p.support += support
	p.titled = p.titled || title
	return p
}

func (p *phrase) head() *token { return &p.words[len(p.words)-1] }

// standsAlone reports whether the phrase reads well without an article.
func (p *phrase) standsAlone() bool {
	switch head := p.head(); {
	case head.plural(), irregularPlurals[head.lower], head.place:
		return true
	case head.mass():
		return p.bare >= 0 || p.titled && massNouns[head.lower]
	case head.name:
		return p.mentions > 2
	default:
		// One bare use of an unknown word is little proof: it may be no noun at all.
		return p.bare > 0 && 3*p.bare >= p.mentions && (p.mentions > 1 || len(p.words) > 1 && (head.listed || p.titled))
	}
}

func (p *phrase) rate(b *bag, top []uint32, subjects []float32, long bool) {
	var salience float32
	var central, known bool
	for _, w := range p.words {
		known = known || w.plain || w.listed || w.name || w.class != 0
		for start, end := nextWord(w.text, 0); start < end; start, end = nextWord(w.text, end) {
			term, c := classify(w.text[start:end])
			if at := b.index.Find(term); at >= 0 && c&stop == 0 {
				p.terms = append(p.terms, term)
				salience += b.salience[at]
				_, isTop := slices.BinarySearch(top, term)
				central = central || isTop
			}
		}
	}
	// Two words usually name a subject best: one is too broad, and three are often a fragment.
	length := [maxPhraseWords]float32{1, 2, 1.6}[len(p.words)-1]
	p.score = length * damp(p.support) * salience / float32(max(len(p.terms), 1))
	head, single, once := p.head(), len(p.words) == 1, p.mentions == 1 && !p.titled
	if i, ok := subjectOf()[head.key]; ok {
		p.score *= 1 + subjects[i]/2
	}
	if once {
		p.score *= 0.7
	}
	// Alone, "runs" and "rates" are half of a thought, and an unknown capitalised word may be a name.
	unclear := single && !head.mass() && head.class&(either|common) != 0 || !known && !head.mass() && (once || !head.plural())
	passing := long && !p.titled && (once && single || !central && p.mentions < 3)
	p.filler = once && single
	p.weak = unclear || passing || !p.standsAlone()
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
