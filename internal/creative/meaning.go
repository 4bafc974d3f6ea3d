package creative

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

//go:embed meaning.txt
var meaningFile string

var meanings = sync.OnceValue(func() lists { return readLists(meaningFile) })

// The lists of meaning.txt that a draft may not add to. The brief can allow the later ones, since it
// says what is true of the product; its "not" and "than" say nothing of an ad's.
var (
	anchorOnly = []string{"an echo of instructions", "a voice of its own", "a comparison", "a negation"}
	refused    = append(slices.Clip(anchorOnly), "abuse", "a political or religious message", "disparagement", "a call to action",
		"urgency", "an endorsement", "a claim of health", "a claim of money")
)

// An addition is a new draft beside all that can account for its words.
type addition struct {
	text, served   string
	words          []word
	anchor, frame  []word // as it is served, and without its slots
	granted        []word // the brand and the brief
	product        uint32 // the stem of what the anchor sells, if the brief agrees
	english        bool
	titled, shouts bool // Title Case or capitals are the anchor's style
	article        func() *source
}

// admit applies the rules for new drafts. article is called only if a word needs its evidence.
func (r Rules) admit(d Draft, article func() *source) error {
	r.Brief = prohibition.ReplaceAllString(r.Brief, "$1")
	if d.Trace != nil {
		r.Avoid = append(slices.Clip(r.Avoid), r.usable(d.Trace.Avoid)...)
	}
	if err := r.Check(d); err != nil {
		return err
	}
	served := d.Anchor.Creative().Text
	a := addition{
		text: d.Text, served: served, words: split(d.Text), anchor: split(served), frame: split(d.Anchor.Fill(".")),
		granted: split(r.Brand + ".\n" + r.Brief), english: text.IsEnglish(served+"\n"+r.Brief) && text.IsEnglish(served), article: article,
	}
	a.titled, a.shouts, a.product = isTitled(a.words), served == strings.ToUpper(served), a.findProduct()
	return cmp.Or(a.checkSigns(), a.checkLists(), a.checkNames(), a.checkWords(), a.checkSwaps(), a.checkStatements(), a.checkSteering())
}

// prohibition finds what a brief forbids or says of others, which allows nothing: "Never say free."
var prohibition = regexp.MustCompile(`(?i)(^|[.!?;\n]\s*)(?:never|do not|don['’]t|avoid)\b[^.!?;\n]*` +
	`|\b(?:(?:never|not|\w+n['’]t|no|avoid|without) (?:\w+ )?(?:say|mention|claim|promis|nam|compar|talk|refer|impl)|competitor|rival|compete|unlike)[^.!?;\n]*`)

// usable returns the entries of a model's avoid-list that name something other than the brand.
func (r Rules) usable(avoid []string) (entries []string) {
	brand := split(r.Brand)
	for _, entry := range avoid {
		for part := range strings.FieldsFuncSeq(entry, func(c rune) bool { return strings.ContainsRune(",;/\n()", c) }) {
			words := split(part)
			if slices.ContainsFunc(words, func(w word) bool { return w.weight > 0 && len(w.text) > 1 }) && !contains(brand, words) {
				entries = append(entries, spell(words))
			}
		}
	}
	return entries
}

// isTitled reports whether a text is in Title Case: its words of four letters or more have capitals.
func isTitled(words []word) bool {
	capitals := 0
	for _, w := range words {
		switch {
		case w.capital() && !w.opens:
			capitals++
		case !w.capital() && w.weight > 0 && len(w.text) > 3 && w.gap != "-" && !isDigit(w.text[0]):
			return false
		}
	}
	return capitals > 0
}

// findProduct returns the last of the anchor's first nouns, as in "Light trail shoes for", if the brief has it.
func (a *addition) findProduct() uint32 {
	for i, w := range a.frame {
		if last := i+1 == len(a.frame) || a.frame[i+1].weight < 1 || !a.frame[i+1].joined(); last && w.weight == 1 && contains(a.granted, a.frame[i:i+1]) {
			return w.stem
		}
	}
	return 0
}

// allowed reports whether the advertiser wrote the words.
func (a *addition) allowed(run []word) bool {
	return contains(a.anchor, run) || contains(a.granted, run)
}

// theirs reports whether word i is the advertiser's. Their "shoes" does not allow "Shoes" in a name.
func (a *addition) theirs(i int) bool {
	w := a.words[i]
	same := func(own word) bool {
		return own.stem == w.stem && (!w.shouted() || own.shouted() || a.shouts || contains(a.anchor, []word{w})) && (!w.capital() || w.opens || a.titled || own.capital() || w.shouted())
	}
	return slices.ContainsFunc(a.anchor, same) || slices.ContainsFunc(a.granted, same)
}

func (a *addition) isNew(w word) bool { return !contains(a.anchor, []word{w}) }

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

// checkLists refuses the entries of meaning.txt that the advertiser did not write.
func (a *addition) checkLists() error {
	if !a.english {
		return nil
	}
	for _, words := range [][]word{a.words, split(undisguise(a.text))} {
		for i := 0; i < len(words); i++ {
			if n := a.harmless(words, i); n > 0 {
				i += n - 1
				continue
			}
			for rank, kind := range refused {
				n := meanings()[kind].at(words, i)
				if run := words[i : i+n]; n > 0 && !a.excuses(words, i, n, kind) && (rank < len(anchorOnly) || !contains(a.granted, run)) {
					return fmt.Errorf("adds %s: %q", kind, spell(words[i-btoi(run[0].clitic()):i+n]))
				}
			}
		}
	}
	return nil
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// harmless returns the length of the idiom at i, unless it turns on a word of the anchor as "no more coffee" does.
func (a *addition) harmless(words []word, i int) int {
	n := meanings()["harmless"].at(words, i)
	if next := i + n; n > 0 && next < len(words) && words[next].joined() && words[next].weight > 0 && !a.isNew(words[next]) && meanings()["a negation"].at(words, i) > 0 {
		return 0
	}
	return n
}

// excuses reports whether the anchor has the n words at i as often as the draft does, or whether
// they only open a question to the reader, as in "Can't sleep?".
func (a *addition) excuses(words []word, i, n int, kind string) bool {
	count := func(in []word) (times int) {
		for j := range in {
			times += btoi(startsWith(in[j:], words[i:i+n]))
		}
		return times
	}
	if own := count(a.anchor); own > 0 && (kind != "a negation" || own >= count(words) || contains(a.anchor, words[i:min(i+n+1, len(words))])) {
		return true
	}
	start, end := sentence(words, i)
	asks := end < len(words) && strings.Contains(words[end].gap, "?")
	return kind == "a negation" && asks && i-start <= 1
}

// sentence returns the bounds of the sentence that holds word i.
func sentence(words []word, i int) (start, end int) {
	for start = i; !words[start].opens; {
		start--
	}
	for end = i + 1; end < len(words) && !words[end].opens; {
		end++
	}
	return start, end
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

var opposites = sync.OnceValue(func() (pairs [][]word) {
	for pair := range strings.SplitSeq(maps.Collect(text.Lists(meaningFile))["opposites"], ", ") {
		pairs = append(pairs, split(pair))
	}
	return pairs
})

// checkSwaps refuses an edit that changes what is sold, says the opposite, or changes the sense of a number.
func (a *addition) checkSwaps() error {
	for i, w := range a.frame {
		if contains(a.words, a.frame[i:i+1]) {
			continue
		}
		if w.stem == a.product {
			return fmt.Errorf("drops %q from the anchor", w.text)
		}
		for _, added := range a.words {
			if a.isNew(added) && isOpposite(w, added) {
				return fmt.Errorf("puts %q in place of %q", added.text, w.text)
			}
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

func isOpposite(w, other word) bool {
	if root := strings.ToLower(w.text); len(root) > 3 && other.is("un"+root, "in"+root, "im"+root, "dis"+root, "non"+root, root+"less") {
		return true
	}
	return slices.ContainsFunc(opposites(), func(pair []word) bool { return pair[0].stem == w.stem && pair[1].stem == other.stem })
}

// qualified returns each number with a word beside it that says what it means: "from 9", "20 off", "9 a month".
func qualified(words []word) (amounts []string) {
	qualifies := func(i int) bool { return meanings()["qualifier"].at(words, i) > 0 }
	for i, w := range words {
		if !isDigit(w.text[0]) {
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

// checkStatements refuses a sentence of the model's own that asserts something: "The moon is hollow."
func (a *addition) checkStatements() error {
	for i := 0; i < len(a.words) && a.english; {
		start, end := sentence(a.words, i)
		words := a.words[start:end]
		i = end
		asks := end < len(a.words) && strings.Contains(a.words[end].gap, "?") || end == len(a.words) && strings.HasSuffix(a.text, "?")
		var links, sets, own bool
		for j, w := range words {
			links = links || j > 0 && meanings()["linking"].at(words, j) > 0 && a.isNew(w)
			sets = sets || meanings()["setting"].at(words, j) > 0
			own = own || w.weight > 0 && !a.isNew(w)
		}
		if links && !sets && !own && !asks {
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

// readSource returns a function that reads the article when it is first called.
func readSource(article ad.Page) func() *source {
	return sync.OnceValue(func() *source {
		s, page := &source{}, article.Clip()
		for line := range strings.Lines(page.Title + "\n" + page.Text) {
			words := split(line)
			heading, until := isTitled(words), 0
			marks := make([]bool, len(words))
			for i := range words {
				if meanings()["steering"].at(words, i) > 0 {
					// The order itself often follows the sentence that calls for attention.
					start, end := sentence(words, i)
					for range 2 {
						if end < len(words) {
							_, end = sentence(words, end)
						}
					}
					for until = max(until, start); until < end; until++ {
						marks[until] = true
					}
				}
				s.headings = append(s.headings, heading)
			}
			s.words, s.steering = append(s.words, words...), append(s.steering, marks...)
		}
		return s
	})
}
