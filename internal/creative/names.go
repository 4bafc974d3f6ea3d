package creative

import (
	"fmt"
	"slices"
	"strings"
)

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
	if n := names()["maybe"].at(a.words, i); n > 0 && n >= place && w.capital() && !a.plainly(i, n) && a.landmark(i, capitals(a.words, i)) <= n {
		return 0, named(rest[:n])
	}
	switch {
	case place > 0 && (w.capital() || place > 1 || !w.ordinary() && !a.sold(i, 1)) && !a.article().firm(rest[:place]):
		return place, nil
	case !a.english:
		// Only capitals and the article speak here, and German gives every noun a capital.
		nouns := slices.ContainsFunc(a.anchor, func(w word) bool { return w.capital() && !w.opens })
		if a.article().firm(rest[:1]) || w.capital() && !w.opens && !nouns && !a.article().tells(w) {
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
	case !w.opens && !a.titled, use.firm, w.weight > 0 && use.capital > 0 && use.lower == 0 && !isHead(a.words, i):
		return 0, named(run)
	}
	return 1, nil
}

// isSource reports whether two words that the article lacks start at i, after "from", "by" or "at".
func (a *addition) isSource(i int) bool {
	unheard := func(i int) bool {
		return i < len(a.words) && a.words[i].joined() && a.words[i].weight > 0.5 && !a.article().tells(a.words[i])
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
		case use.firm, a.sold(i, n) && (!use.place || !headed || n == 1):
		case afterPlace, (use.place || use.of && names()["at"].before(a.words, i)) && (n > 1 || !common || use.the && use.lower == 0), headed && use.capital > 0 && (common || use.the):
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
		unheard := use.lower == 0 && !use.place
		if use.capital > 0 && !use.place || use.sold || a.sold(i, 1) && (unheard || !a.words[i-min(i, 1)].is("with", "like")) {
			return named(run)
		} else if unheard {
			a.doubts(fmt.Errorf("adds an unknown word, which may be a name: %q", w.text))
		}
		return nil
	}
	if use.capital > 0 && use.lower == 0 && w.weight == 1 && !isHead(a.words, i) && a.sold(i, 1) && (use.firm || !a.isPlain(i) && names()["concrete"].at(a.words, i) == 0) {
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
