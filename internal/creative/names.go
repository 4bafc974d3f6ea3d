package creative

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/adloop/adloop/internal/text"
)

var (
	//go:embed names.txt
	namesFile string
	//go:embed names_learned.txt
	learnedFile string
)

// names holds the lists of names.txt, with the learned words and places among them.
var names = sync.OnceValue(func() lists {
	all := readLists(namesFile)
	last := map[string]uint32{}
	for kind, line := range text.Lists(learnedFile) {
		for field := range strings.FieldsSeq(line) {
			step, _ := strconv.ParseUint(field, 36, 32)
			last[kind] += uint32(step)
			if key := last[kind]; kind == "place" {
				all[kind].keys.Add(key)
			} else {
				all[kind].keys.Add(text.Pair(0, key))
			}
		}
	}
	return all
})

var affixes = sync.OnceValue(func() map[string][]string {
	all := map[string][]string{}
	for kind, line := range text.Lists(namesFile) {
		if kind == "prefix" || kind == "suffix" {
			all[kind] = strings.Split(line, ", ")
		}
	}
	return all
})

// ordinary reports whether English has the word in lower case.
func (w word) ordinary() bool {
	known := func(s string) bool { return names()["ordinary"].at(split(s), 0) > 0 }
	lower := strings.ToLower(w.text)
	if w.weight < 1 && isASCII(lower) || known(lower) && (isASCII(lower) || slices.Contains(borrowed, w.stem)) {
		return true
	}
	const shortestRoot = 4
	return isASCII(lower) && (slices.ContainsFunc(affixes()["prefix"], func(prefix string) bool {
		root, ok := strings.CutPrefix(lower, prefix)
		return ok && len(root) >= shortestRoot && known(root)
	}) || slices.ContainsFunc(affixes()["suffix"], func(suffix string) bool {
		root, ok := strings.CutSuffix(lower, suffix)
		if ok && suffix[0] == 'i' && suffix != "ish" {
			root += "y"
		}
		return ok && len(root) >= shortestRoot && (known(root) || suffix[0] == 'e' && known(root+"ed")) // "ed" mends "hott" and "nic"
	}))
}

// borrowed are the words that keep their accents in English.
var borrowed = text.Terms("cafe creme saute soiree decor entree jalapeno brulee naive fiance fiancee pinata apres puree rose pate crepe resume acai")

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(c rune) bool { return c > unicode.MaxASCII })
}

func named(run []word) error {
	return unfounded("name", spell(run))
}

// checkNames refuses the name of a firm, a product or a person that the advertiser did not write.
// A place, a day or an event may be added, and so may an ordinary word.
func (a *addition) checkNames() error {
	for i := range a.words {
		if n := names()["brand"].at(a.words, i); n > 0 && !a.allowed(a.words[i:i+n]) {
			return named(a.words[i : i+n])
		}
		if i > 0 && names()["firm"].at(a.words, i) > 0 && !a.allowed(a.words[i:i+1]) && a.words[i].joined() && a.words[i-1].weight > 0 && a.article().use(a.words[i-1:i+1]).lower == 0 {
			return named(a.words[i-1 : i+1])
		}
	}
	for i := 0; i < len(a.words); {
		n, err := a.checkName(i)
		if err != nil {
			return err
		}
		i += max(n, 1)
	}
	return nil
}

// checkName judges the name or word that starts at i, and returns its length in words.
func (a *addition) checkName(i int) (int, error) {
	w, rest := a.words[i], a.words[i:]
	if a.theirs(i) || w.clitic() || !strings.ContainsFunc(w.text, isCased) || isDigit(w.text[0]) {
		return 1, nil
	}
	place := names()["place"].at(a.words, i)
	if w.shouted() && !a.shouts || w.humped() {
		if names()["short"].at(a.words, i) > 0 || a.article().short(w) || place > 0 && (len(w.text) <= len("USA") || w.humped()) {
			return 1, nil
		}
		return 0, fmt.Errorf("adds a name, or a word in capitals, that the anchor and brief lack: %q", w.text)
	}
	if n := names()["maybe"].at(a.words, i); n > 0 && n >= place && w.capital() && !a.plainly(i, n) {
		return 0, named(rest[:n])
	}
	switch {
	case place > 0 && (w.capital() || place > 1 || !w.ordinary()) && !a.article().firm(rest[:place]):
		return place, nil
	case !a.english:
		if a.article().firm(rest[:1]) {
			return 0, named(rest[:1])
		}
		return 1, nil
	case !w.capital():
		return 1, a.checkLowerCase(i)
	}
	run := rest[:capitals(a.words, i)]
	if n := a.landmark(i, len(run)); n > 0 {
		return n, nil
	}
	switch use := a.article().use(rest[:1]); {
	case w.text == "I":
	case a.titled && a.isSource(i):
		return 0, named(run)
	case !w.ordinary():
		if (w.opens || a.titled) && use.lower > 0 {
			return 1, a.checkLowerCase(i)
		}
		return 0, named(run)
	case !w.opens && !a.titled, w.weight > 0 && (use.firm || use.capital > 0 && use.lower == 0 && !isHead(a.words, i)):
		return 0, named(run)
	}
	return 1, nil
}

// isSource reports whether two words that the article lacks start at i, after "from", "by" or "at".
func (a *addition) isSource(i int) bool {
	unheard := func(i int) bool {
		return i < len(a.words) && a.words[i].joined() && a.words[i].weight > 0.5 && !contains(a.article().words, a.words[i:i+1])
	}
	return i > 0 && a.words[i-1].is("from", "by", "at") && unheard(i) && unheard(i+1) && (i+2 == len(a.words) || !a.words[i+2].is("to"))
}

// plainly reports whether the n words at i, such as "Apple" or "Patagonia", are surely no brand here.
func (a *addition) plainly(i, n int) bool {
	use := a.article().use(a.words[i : i+n])
	if names()["place"].at(a.words, i) > 0 && !use.firm && !a.sold(i, n) {
		return use.place || names()["at"].before(a.words, i) || isHead(a.words, i+n)
	}
	verb := i+n < len(a.words) && a.words[i+n].joined() && a.words[i+n].is("a", "an", "the", "your", "every", "through", "up")
	return (a.words[i].opens || a.titled) && !use.firm && (use.lower > use.capital || a.words[i].weight < 1 || verb)
}

// landmark returns the length of the place or event, in no list, that starts at i and has at most n
// words; or 0. It has a word such as "Lake" or "Festival", or the article speaks of it as somewhere.
func (a *addition) landmark(i, n int) int {
	for ; n > 0; n-- {
		run := a.words[i : i+n]
		use := a.article().use(run)
		headed := isHead(a.words, i+n-1) || n > 1 && isHead(a.words, i) && !a.titled
		common := !slices.ContainsFunc(run, func(w word) bool { return !w.ordinary() })
		afterPlace := n == 1 && headed && i > 0 && a.words[i].joined() && a.words[i-1].capital()
		switch {
		case use.firm, a.sold(i, n):
		case afterPlace, use.place && (n > 1 || !common), headed && use.capital > 0 && (common || use.the):
			return n
		case common && n > 1 && !a.titled && names()["occasion"].at(a.words, i+n-1) > 0:
			return n
		}
	}
	return 0
}

// checkLowerCase judges a word whose spelling says nothing. One that English lacks must be an
// ordinary word of the article.
func (a *addition) checkLowerCase(i int) error {
	w, run := a.words[i], a.words[i:i+1]
	if w.weight == 0 {
		return nil
	}
	use := a.article().use(run)
	if !w.ordinary() {
		if use.capital > 0 && !use.place || use.sold || use.lower == 0 && !use.place || a.sold(i, 1) && !a.words[i-min(i, 1)].is("with", "like") {
			return fmt.Errorf("adds a name or an unknown word that the anchor and brief lack: %q", w.text)
		}
		return nil
	}
	if use.firm && use.lower == 0 && w.weight == 1 && !isHead(a.words, i) && a.sold(i, 1) {
		return named(run)
	}
	if pair := a.words[i:min(i+2, len(a.words))]; len(pair) == 2 && pair[1].weight > 0 {
		if use := a.article().use(pair); use.lower == 0 && (use.firm || use.capital > 0 && !use.place && !isHead(a.words, i) && !isHead(a.words, i+1)) {
			return named(pair)
		}
	}
	return nil
}

// sold reports whether the draft treats the n words at i as a maker: "by Acme", "Acme says", or
// "Acme shoes" in an ad for shoes.
func (a *addition) sold(i, n int) bool {
	next := i + n
	return names()["before"].before(a.words, i) || next < len(a.words) && a.words[next].joined() &&
		(names()["after"].at(a.words, next) > 0 || a.words[next].stem == a.product)
}

func isHead(words []word, i int) bool {
	return names()["head"].at(words, i) > 0 || names()["occasion"].at(words, i) > 0
}

// capitals counts the words of the name that starts at i, as in "Mother's Day" and "Isle of Skye".
func capitals(words []word, i int) (n int) {
	for j := i; j < len(words) && (j == i || words[j].joined()); j++ {
		if words[j].capital() {
			n = j - i + 1
		} else if !words[j].clitic() && !words[j].is("of", "de", "del", "da", "du", "di", "la", "upon") {
			break
		}
	}
	return n
}

// A source is an article, as evidence of what a draft's words are.
type source struct {
	words    []word
	headings []bool // for each word, whether capitals are the style of its line
	steering []bool // for each word, whether its passage speaks to a model
}

// A usage is how an article writes a word or a name.
type usage struct {
	lower, capital int  // mentions in lower case, and with a capital that only a name would have
	the            bool // "the Fjordvik Marathon"
	place          bool // "in Fjordvik"
	sold           bool // "zentrix sells", in any case
	firm           bool // "Zentrix sells"
}

func (s *source) use(run []word) (u usage) {
	for i := range s.words {
		end := i + len(run)
		if s.words[i].stem != run[0].stem || !startsWith(s.words[i:], run) || s.steering[i] {
			continue
		}
		w := s.words[i]
		var next word
		if end < len(s.words) && s.words[end].joined() {
			next = s.words[end]
		}
		acts := next.text != "" && names()["after"].at(s.words, end) > 0
		sold := acts || names()["before"].before(s.words, i)
		switch {
		case !w.capital():
			u.lower++
			u.sold = u.sold || acts || sold && !s.words[i-1].is("with", "like", "use", "try")
		case s.headings[i]:
		case w.opens && len(run) == 1:
			u.firm = u.firm || acts && !w.ordinary()
		case s.words[end-1].capital():
			u.capital++
			u.firm = u.firm || acts && !next.is("offers", "makes") || sold && !acts && !s.words[i-1].is("with", "like", "than") && !next.capital()
			u.the = u.the || i > 0 && s.words[i-1].is("the")
			u.place = u.place || !sold && next.weight < 1 && !next.capital() && names()["at"].before(s.words, i)
		}
	}
	return u
}

// firm reports whether the article treats a name as a firm's or a person's, and never as a place.
func (s *source) firm(run []word) bool {
	use := s.use(run)
	return use.firm && !use.place
}

// short reports whether a word in capitals is the article's short form of a thing, as in "an SLR".
func (s *source) short(w word) bool {
	for i, own := range s.words {
		if own.stem == w.stem && len(w.text) <= len("SLRs") && own.shouted() && !s.steering[i] && i > 0 && s.words[i-1].is("a", "an", "your") && !w.ordinary() {
			return !s.use([]word{w}).firm
		}
	}
	return false
}
