package creative

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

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
		"urgency", "an endorsement", "a claim of health", "a claim of money", "a promise")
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
	doubt          error // the first
}

// A doubt is a finding that honest edits also draw. It leaves a draft to a person.
type doubt struct {
	error
	slight bool // most honest edits draw it
}

func (a *addition) doubts(finding error) { a.doubt = cmp.Or(a.doubt, error(doubt{error: finding})) }

// isSlight reports whether Admit found nothing, or only a slight doubt.
func isSlight(err error) bool {
	d, _ := errors.AsType[doubt](err)
	return err == nil || d.slight
}

// breaksRule reports whether an error of Admit is more than a doubt.
func breaksRule(err error) bool {
	_, doubted := errors.AsType[doubt](err)
	return err != nil && !doubted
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
	err := cmp.Or(a.checkSigns(), a.checkLists(), a.checkNames(), a.checkWords(), a.checkSwaps(), a.checkStatements(), a.checkSteering(), a.checkStrangers())
	return cmp.Or(err, a.doubt, a.findUnvouched())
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

// checkLists refuses the entries of meaning.txt that the advertiser did not write.
func (a *addition) checkLists() error {
	for _, words := range [][]word{a.words, split(undisguise(a.text))} {
		for i := 0; i < len(words); i++ {
			if n := a.harmless(words, i); n > 0 {
				i += n - 1
				continue
			}
			for rank, kind := range refused {
				n := meanings()[kind].at(words, i)
				if n == 0 || !a.english && n == 1 && len(words[i].text) < 6 { // "die" and "con" are harmless elsewhere
					continue
				}
				if run := words[i : i+n]; !a.excuses(words, i, n, kind) && (rank < len(anchorOnly) || !contains(a.granted, run)) {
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

func (a *addition) isKept(w word) bool { return w.weight > 0 && !a.isNew(w) }

// asks reports whether the sentence that ends before word i is a question.
func (a *addition) asks(i int) bool {
	return i < len(a.words) && strings.Contains(a.words[i].gap, "?") || i == len(a.words) && strings.HasSuffix(a.text, "?")
}
