package creative

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// leftOver finds signs that belong to a format, a list or a spelled-out link, and not to an ad.
var leftOver = regexp.MustCompile(`^\s*[-+/.,;:)]|[!?]{2}|[-:;/,+&()'"]{2}|(^|[^.])\.\.($|[^.])|\s[.,/]\w|\s\.\s|["”'’]\s*:|:\s*["“]|[:;]-?[()]|[,;:(/&+-]\s*$|\w[;+]\w|[、。，！？]|\s\s`)

func (a *addition) checkSigns() error {
	for _, found := range leftOver.FindAllString(a.text, -1) {
		if !strings.Contains(a.served, strings.TrimSpace(found)) && (a.english || isASCII(found)) || found == "  " && !strings.Contains(a.served, found) {
			return fmt.Errorf("has stray signs: %q", found)
		}
	}
	quotes := func(s string) (n int) {
		for _, quote := range []string{`"`, "“", "”", "«", "»", "„"} {
			n += strings.Count(s, quote)
		}
		if strings.HasPrefix(s, "'") || strings.HasPrefix(s, "‘") {
			n++
		}
		return n
	}
	unclosed := func(s string) int { return strings.Count(s, "(") - strings.Count(s, ")") }
	switch {
	case quotes(a.text) > quotes(a.served):
		return errors.New("adds quotation marks")
	case unclosed(a.text) != unclosed(a.served), a.text[0] == '(' && !strings.HasPrefix(a.served, "("):
		return errors.New("has stray brackets")
	}
	return nil
}

// checkWords refuses labels, spelled-out words, repeats and a text that breaks off.
func (a *addition) checkWords() error {
	times, letters := map[uint32]int{}, 0
	for _, w := range a.anchor {
		times[w.stem]--
	}
	repeats := 0
	for i, w := range a.words {
		if letters++; len(w.text) > 1 || w.clitic() || !a.isNew(w) && !w.is("a") {
			letters = 0
		}
		times[w.stem]++
		repeats += btoi(w.weight > 0 && times[w.stem] > btoi(a.isNew(w)))
		switch {
		case letters > 2:
			return errors.New("spells out a word")
		case repeats > 2, times[w.stem] > 2, i > 0 && w.gap == " " && w.is(a.words[i-1].text) && !contains(a.anchor, a.words[i-1:i+1]):
			return fmt.Errorf("repeats %q", w.text)
		case i > 0 && strings.Contains(w.gap, ":") && meanings()["label"].before([]word{a.words[i-1], {gap: " "}}, 1) && !strings.Contains(a.served, a.words[i-1].text+":"):
			return fmt.Errorf("adds a label: %q", a.words[i-1].text)
		}
	}
	if last := a.words[len(a.words)-1]; a.english && last.is("the", "a", "an", "and", "or", "but", "your", "of") && !strings.Contains(a.served, last.text+".") && !strings.HasSuffix(a.served, last.text) {
		return fmt.Errorf("breaks off at %q", last.text)
	}
	return nil
}
