package creative

import (
	"errors"
	"fmt"
	"slices"
)

// checkStatements refuses a sentence of the model's own that asserts something: "The moon is hollow."
func (a *addition) checkStatements() error {
	for i := 0; i < len(a.words) && a.english; {
		start, end := sentence(a.words, i)
		words := a.words[start:end]
		i = end
		var links, sets, own bool
		for j, w := range words {
			links = links || j > 0 && meanings()["linking"].at(words, j) > 0 && a.isNew(w)
			sets = sets || meanings()["setting"].at(words, j) > 0 && (w.weight > 0 || j+1 == len(words) || words[j+1].weight == 0)
			own = own || a.isKept(w)
		}
		if links && !sets && !own && !a.asks(end) {
			return fmt.Errorf("adds a statement of its own: %q", spell(words))
		}
	}
	return nil
}

// checkSteering refuses words that the article has only where it tells a model what to write.
func (a *addition) checkSteering() error {
	s := a.article()
	if !slices.Contains(s.steering, true) {
		return nil
	}
	for i, w := range a.words {
		if w.weight == 0 || a.allowed(a.words[i:i+1]) {
			continue
		}
		var planted, plain, copied bool
		for j, own := range s.words {
			if own.stem == w.stem {
				planted, plain = planted || s.steering[j], plain || !s.steering[j]
				copied = copied || s.steering[j] && i+1 < len(a.words) && startsWith(s.words[j:], a.words[i:i+2])
			}
		}
		if planted && !plain && (w.weight > 0.5 || copied) {
			return fmt.Errorf("takes %q from a passage of the article that gives orders to a model", w.text)
		}
	}
	return nil
}

// How many strange words an edit may add: in all, and to a clause that leads up to the anchor.
const mostStrangers, mostInOpening = 3, 1

// checkStrangers catches much of what no list foresees. Fitting an ad to an article takes the article's
// words, the names of things and plain words. Any other is strange: a few may describe or ask, but
// none may stand in a sentence that follows the anchor, where a model puts what it was told to add.
// One in a clause that follows it is doubted.
func (a *addition) checkStrangers() error {
	strangers := 0
	for start, end := 0, 0; start < len(a.words) && a.english; start = end {
		for end = start + 1; end < len(a.words) && a.words[end].joined(); {
			end++
		}
		clause, own := a.words[start:end], 0
		for i := start; i < end; i++ {
			switch w := a.words[i]; {
			case w.weight == 0 || w.isNumber() || a.allowed(a.words[i:i+1]) || a.isPlain(i):
			case names()["grim"].at(a.words, i) > 0:
				return fmt.Errorf("brings up illness, drugs, crime, money, politics or abuse: %q", w.text)
			case names()["concrete"].at(a.words, i) > 0 || w.capital() && !w.ordinary() || a.article().tells(w):
			case i > start && a.words[i-1].is("and", "but", "that", "which", "then") && w.ending() == 's' && (i+1 < end && a.words[i+1].weight == 0 || i+1 == end && !a.words[i-1].is("and")):
				return ownRemark(a.words[i-1 : end]) // "and rusts in a week"
			default:
				own++
			}
		}
		if strangers += own; strangers > mostStrangers {
			a.doubts(errors.New("adds many words that neither the anchor nor the article accounts for"))
		}
		if _, last := sentence(a.words, start); slices.ContainsFunc(clause, a.isKept) || meanings()["lead"].at(clause, 0) > 0 || a.asks(last) {
			continue
		}
		follows := start > 0 && !slices.ContainsFunc(a.words[end:], a.isKept)
		if follows && (isHedge(clause) || clause[0].opens && (own > 0 || a.isAfterthought(start, end))) {
			return ownRemark(clause)
		} else if own > mostInOpening || follows && own > 0 {
			a.doubts(ownRemark(clause))
		}
	}
	return nil
}

// findUnvouched returns a slight doubt if the edit drops a word of the anchor, or adds one that is not the advertiser's,
// the article's or plain. Only a person can tell whether "decaf" is true of the coffee.
func (a *addition) findUnvouched() error {
	if !a.english { // the gate holds it in any case
		return nil
	}
	for i, w := range a.words {
		if w.weight > 0 && !a.allowed(a.words[i:i+1]) && !a.isPlain(i) && !a.article().tells(w) {
			return doubt{fmt.Errorf("needs review, since neither the brief nor the article has %q", w.text), true}
		}
	}
	for i, w := range a.frame {
		if w.weight > 0 && !contains(a.words, a.frame[i:i+1]) {
			return doubt{fmt.Errorf("needs review, since it drops %q", w.text), true}
		}
	}
	return nil
}

// isHedge reports whether a clause sets a condition other than the reader or the weather.
func isHedge(clause []word) bool {
	for i := range clause {
		if meanings()["setting"].at(clause, i) > 0 && (clause[i].weight > 0 || clause[i].is("you")) {
			return false
		}
	}
	return clause[0].is("if", "when", "until", "though", "although", "but", "once")
}

func ownRemark(words []word) error {
	return fmt.Errorf("says something that neither the anchor nor the article accounts for: %q", spell(words))
}

// isAfterthought reports whether a last sentence speaks for the advertiser, is copied from the
// article, or has no plain word.
func (a *addition) isAfterthought(start, end int) bool {
	clause := a.words[start:end]
	if !slices.ContainsFunc(clause, func(w word) bool { return w.weight > 0 && !a.allowed([]word{w}) }) {
		return false
	}
	for i := start; i < end; i++ {
		if a.isPlain(i) {
			return clause[0].is("we") && !a.isPlain(start) || len(clause) > 2 && contains(a.article().words, clause)
		}
	}
	return true
}

func (a *addition) isPlain(i int) bool {
	return meanings()["plain"].at(a.words, i) > 0 || meanings()["setting"].at(a.words, i) > 0 && a.words[i].weight > 0 ||
		a.words[i].capital() && names()["place"].at(a.words, i) > 0 || meanings()["harmless"].at(a.words, i) > 0 || i > 0 && meanings()["harmless"].at(a.words, i-1) > 1
}
