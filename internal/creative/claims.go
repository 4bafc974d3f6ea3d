package creative

import (
	_ "embed"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/text"
)

//go:embed claims.txt
var claimsFile string

// A claim is an entry of claims.txt.
type claim struct {
	kind string
	wording
}

// claims holds the entries by the stem of their first word.
var claims = func() map[uint32][]claim {
	byStem := map[uint32][]claim{}
	for kind, list := range text.Lists(claimsFile) {
		for entry := range strings.SplitSeq(list, ",") {
			c := claim{kind, read(nil, strings.TrimSpace(entry))}
			for _, first := range slices.Compact([]uint32{c.stems[0], c.plain[0]}) {
				byStem[first] = append(byStem[first], c)
			}
		}
	}
	return byStem
}()

// claims yields the entries that w has, some of them more than once.
func (w wording) claims(yield func(*claim) bool) {
	for pass, stems := range [...][]uint32{w.stems, w.plain} {
		if pass == 1 && slices.Equal(w.stems, w.plain) {
			return
		}
		for _, stem := range stems {
			entries := claims[stem]
			for i := range entries {
				if w.has(entries[i].wording) && !yield(&entries[i]) {
					return
				}
			}
		}
	}
}

// granted reports whether the advertiser wrote the phrase.
func (e *edit) granted(phrase wording) bool {
	return e.anchor.has(phrase) || read(nil, e.Brand).has(phrase) || read(nil, e.Brief).has(phrase)
}

// grantedPiece reports whether split finds the piece in what the advertiser wrote.
func (e *edit) grantedPiece(piece string, split func(string) iter.Seq[string]) bool {
	return yields(split(e.anchor.text), piece) || yields(split(e.Brand), piece) || yields(split(e.Brief), piece)
}

func yields(pieces iter.Seq[string], want string) bool {
	for piece := range pieces {
		if strings.EqualFold(piece, want) {
			return true
		}
	}
	return false
}

func unfounded(kind, what string) error {
	return fmt.Errorf("adds a %s that the anchor and brief lack: %q", kind, what)
}

// checkClaims gives a draft that seems to make a claim a second reading, without its idioms.
func (e *edit) checkClaims() error {
	if e.findClaim() == nil {
		return nil
	}
	literal := *e
	literal.draft = read(nil, idioms.ReplaceAllString(e.draft.text, "it"))
	return literal.findClaim()
}

// idioms matches the phrases, such as "personal best", in which a word of a claim makes none.
var idioms = func() *regexp.Regexp {
	var all []string
	for kind, list := range text.Lists(claimsFile) {
		if kind == "idiom" {
			all = append(all, strings.NewReplacer(", ", "|", " ", "[ -]").Replace(list))
		}
	}
	return regexp.MustCompile(`(?i)\b(` + strings.Join(all, "|") + `)s?\b`)
}()

func (e *edit) findClaim() error {
	for c := range e.draft.claims {
		var err error
		switch {
		case c.kind == "condition", c.kind == "idiom":
		case c.kind == "unit":
			err = e.checkUnit(c.stems[0])
		case !e.granted(c.wording):
			err = unfounded(c.kind, c.text)
		case c.text == "free":
			err = e.checkFree()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkUnit keeps "30 days" from becoming "30 years".
func (e *edit) checkUnit(unit uint32) error {
	stems := e.draft.stems
	for i := 1; i < len(stems); i++ {
		if stems[i] != unit {
			continue
		}
		words := text.Words(e.draft.text)
		counted := isDigit(words[i-1][0]) || words[i-1] == "one" ||
			slices.ContainsFunc(claims[stems[i-1]], func(c claim) bool { return c.kind == "number" && len(c.stems) == 1 })
		if amount := words[i-1] + " " + words[i]; counted && !e.granted(read(nil, amount)) {
			return unfounded("number", amount)
		}
	}
	return nil
}

// checkFree keeps "free returns" and "sugar-free gum" from becoming "free gum". The word must keep
// the one that it describes, or else the one before it, as in "try it free". What a slot beside it
// holds is the advertiser's own choice.
func (e *edit) checkFree() error {
	if frame := strings.ToLower(e.frame.text); strings.Contains(frame, "free "+slotMark) || strings.Contains(frame, slotMark+"-free") {
		return nil
	}
	draft := strings.ToLower(undisguise(e.draft.text))
	sources := read(nil, undisguise(e.anchor.text+"\n"+e.Brand+"\n"+e.Brief))
	words := append(text.Words(draft), "")
	for i, phrase := range words {
		switch {
		case !strings.HasSuffix(phrase, "free"):
			continue
		case phrase != "free":
		case i == 0, strings.Contains(draft, "free "+words[i+1]) && words[i+1] != "today" && len(text.Terms(words[i+1])) > 0:
			phrase += " " + words[i+1]
			if i+2 < len(words) && strings.Contains(draft, phrase+" "+words[i+2]) && len(text.Terms(words[i+2])) > 0 && sources.has(read(nil, "free "+words[i+2])) {
				continue // "free roof survey"
			}
		default:
			phrase = words[i-1] + " free"
		}
		if !sources.has(read(nil, phrase)) {
			return unfounded("promise", phrase)
		}
	}
	return nil
}

func (e *edit) checkFigures() error {
	for figure := range figures(e.draft.text) {
		if !e.grantedPiece(figure, figures) {
			if strings.ContainsFunc(figure, isCurrency) {
				return unfounded("price", figure)
			}
			return unfounded("number", figure)
		}
	}
	return nil
}

func (e *edit) checkLinks() error {
	for link := range links(e.draft.text) {
		if !e.grantedPiece(link, links) {
			return unfounded("link", link)
		}
	}
	return nil
}

// checkKept refuses an edit that promises more by saying less, as "Free delivery" does beside
// "Free delivery over $50", or that loses the brand's name.
func (e *edit) checkKept() error {
	dropped := func(what string) error { return fmt.Errorf("drops %q from the anchor", what) }
	for figure := range figures(e.frame.text) {
		if !yields(figures(e.draft.text), figure) {
			return dropped(figure)
		}
	}
	if shared(e.frame.stems, e.draft.stems) == len(e.frame.stems) {
		return nil
	}
	for c := range e.frame.claims {
		if c.kind == "condition" && !e.draft.has(c.wording) {
			return dropped(c.text)
		}
	}
	if brand := read(nil, e.Brand); e.frame.has(brand) && !e.draft.has(brand) {
		return dropped(e.Brand)
	}
	return nil
}

func isCurrency(c rune) bool { return c == '$' || c >= utf8.RuneSelf && unicode.Is(unicode.Sc, c) }

func isUnitSign(c rune) bool { return c == '%' || isCurrency(c) }

// figures yields each number in digits with its sign and the letters joined to it, such as $1,299.50,
// 20% and 5K, and each currency or percent sign that stands apart.
func figures(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1
		for i, c := range s {
			switch {
			case unicode.IsDigit(c) || isUnitSign(c):
				if start < 0 {
					start = i
				}
			case start < 0:
			case c < utf8.RuneSelf && isLetter(byte(c)):
			case strings.ContainsRune(".,:/", c) && i+1 < len(s) && isDigit(s[i+1]):
			default:
				if !yield(s[start:i]) {
					return
				}
				start = -1
			}
		}
		if start >= 0 {
			yield(s[start:])
		}
	}
}

// links yields each piece of s that looks like a URL, a domain, an e-mail address or a handle.
func links(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for piece := range strings.FieldsSeq(s) {
			if isLink(piece) && !yield(strings.Trim(piece, `.,;:!?'"()‘’“”…`)) {
				return
			}
		}
	}
}

func isLink(piece string) bool {
	for i := range len(piece) {
		switch rest := piece[i+1:]; piece[i] {
		case '@':
			return true
		case ':':
			if rest != "" && (rest[0] == '/' || isLetter(rest[0])) {
				return true
			}
		case '.':
			first, size := utf8.DecodeRuneInString(rest)
			second, _ := utf8.DecodeRuneInString(rest[size:])
			if unicode.IsLetter(first) && unicode.IsLetter(second) && (i == 0 || piece[i-1] != '.') {
				return true
			}
		}
	}
	return false
}
