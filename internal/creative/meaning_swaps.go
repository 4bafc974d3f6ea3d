package creative

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/text"
)

// checkSwaps refuses an edit that changes what is sold, says the opposite, or changes the sense of a number.
func (a *addition) checkSwaps() error {
	for i, w := range a.frame {
		if contains(a.words, a.frame[i:i+1]) {
			continue
		}
		start, end := sentence(a.frame, i)
		if w.stem == a.product || w.is("first", "only") && slices.ContainsFunc(a.frame[start:end], word.isNumber) {
			return fmt.Errorf("drops %q from the anchor", w.text)
		}
		for _, added := range a.words {
			if a.isNew(added) && (isOpposite(w, added) || isDuration(w) && isDuration(added)) {
				return fmt.Errorf("puts %q in place of %q", added.text, w.text)
			}
		}
	}
	for _, w := range a.denied(a.words) {
		if !contains(a.denied(a.anchor), []word{w}) && len(a.denied(a.anchor)) > 0 {
			return fmt.Errorf("moves a negation to %q", w.text)
		}
	}
	before, after := qualified(a.frame), qualified(a.words)
	for _, amount := range before {
		if !slices.Contains(after, amount) {
			return fmt.Errorf("drops %q from the anchor", amount)
		}
	}
	for _, amount := range after {
		if !slices.Contains(qualified(a.anchor), amount) && !slices.Contains(qualified(a.granted), amount) {
			return unfounded("number", amount)
		}
	}
	return nil
}

// findProduct returns the last of the anchor's first nouns, as in "Light trail shoes for", if the brief has it.
func (a *addition) findProduct() uint32 {
	for i, w := range a.frame {
		if i > 0 && !w.joined() && a.frame[i-1].weight == 1 {
			break
		}
		if last := i+1 == len(a.frame) || a.frame[i+1].weight < 1 || !a.frame[i+1].joined(); last && w.weight == 1 && contains(a.granted, a.frame[i:i+1]) {
			return w.stem
		}
	}
	return 0
}

// denied returns the first word of the anchor's that follows each "not" or "no" in its clause.
func (a *addition) denied(words []word) (denied []word) {
	open := false
	for _, w := range words {
		open = w.is("not", "no", "never", "t", "without") || open && w.joined()
		if open && w.weight > 0 && !a.isNew(w) {
			denied, open = append(denied, w), false
		}
	}
	return denied
}

var opposites = sync.OnceValue(func() (pairs [][]word) {
	for pair := range strings.SplitSeq(maps.Collect(text.Lists(meaningFile))["opposites"], ", ") {
		pairs = append(pairs, split(pair))
	}
	return pairs
})

func isDuration(w word) bool {
	return w.is("seconds", "minutes", "hours", "days", "weeks", "months", "years")
}

func isOpposite(w, other word) bool {
	if root := strings.ToLower(w.text); len(root) > 3 && other.is("un"+root, "in"+root, "im"+root, "dis"+root, "non"+root, root+"less") {
		return true
	}
	return slices.ContainsFunc(opposites(), func(pair []word) bool {
		return pair[0].stem == w.stem && pair[1].stem == other.stem || pair[1].stem == w.stem && pair[0].stem == other.stem
	})
}

// qualified returns each number with a word beside it that says what it means: "from 9", "20 off", "9 a month".
func qualified(words []word) (amounts []string) {
	qualifies := func(i int) bool { return meanings()["qualifier"].at(words, i) > 0 }
	for i, w := range words {
		if !w.isNumber() {
			continue
		}
		if i > 0 && !w.opens && qualifies(i-1) && !words[i-1].is("a") {
			amounts = append(amounts, strings.ToLower(words[i-1].text)+" "+w.text)
		}
		switch {
		case !qualifies(i+1) || strings.ContainsAny(words[i+1].gap, ".,:;!?—–"):
		case words[i+1].is("a", "per", "each", "every") && i+2 < len(words):
			amounts = append(amounts, w.text+" a "+strings.ToLower(words[i+2].text))
		case words[i+1].is("off", "more", "less", "extra", "back"):
			amounts = append(amounts, w.text+" "+strings.ToLower(words[i+1].text))
		}
	}
	return amounts
}
