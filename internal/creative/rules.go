package creative

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/text"
)

// Rules are a campaign's hard rules: those that need no model. A draft may use any number, price,
// link or promise that its anchor, the brief or the brand's name has.
type Rules struct {
	Brand, Brief string
	Avoid        []string
}

// An edit is a draft beside what it is compared with.
type edit struct {
	Rules
	draft  wording
	anchor wording // as it is served
	frame  wording // the anchor without its slots
	slots  int
}

// Check returns nil if the draft passes, and otherwise a short reason for a reviewer.
func (r Rules) Check(d Draft) error {
	served := d.Anchor.Creative()
	limit := max(ad.LayoutLimits[cmp.Or(d.Layout, "card")], utf8.RuneCountInString(served.Text))
	switch length := utf8.RuneCountInString(d.Text); {
	case d.CTA != served.CTA:
		return errors.New("changes the call to action")
	case d.ImageURL != served.ImageURL:
		return errors.New("changes the image")
	case d.Layout != served.Layout:
		return errors.New("changes the layout")
	case length > limit:
		return fmt.Errorf("has %d characters, and the layout has room for %d", length, limit)
	}
	if err := r.checkCharacters(d.Text, served.Text); err != nil {
		return err
	}
	var room [3][48]uint32
	e := edit{Rules: r, draft: read(room[0][:0], d.Text), anchor: read(room[1][:0], served.Text)}
	e.frame = e.anchor
	if served.Text != d.Anchor.Text {
		frame := d.Anchor.Fill(slotMark)
		e.frame, e.slots = read(room[2][:0], frame), strings.Count(frame, slotMark)
	}
	return cmp.Or(r.avoided(e.draft, e.anchor), e.checkLinks(), e.checkFigures(), e.checkClaims(), e.checkSize(), e.checkKept())
}

// Admit is Check for a draft that has just been written, with the rules that keep out new names and
// changes of meaning. Those need the article and may grow stricter, so stored candidates get Check alone.
// An error may be only a doubt, on which the gate holds the draft for review.
func (r Rules) Admit(d Draft, article ad.Page) error { return r.admit(d, readSource(article)) }

// avoided names the first entry of the avoid-list that the draft has and the anchor lacks.
func (r Rules) avoided(draft, anchor wording) error {
	var room [16]uint32
	for _, entry := range r.Avoid {
		if phrase := read(room[:0], entry); draft.has(phrase) && !anchor.has(phrase) {
			return fmt.Errorf("uses %q, which is on the avoid-list", strings.Clone(strings.TrimSpace(entry)))
		}
	}
	return nil
}

// What an edit may add, in words: a few to any anchor, and more to a long one or one with slots.
const (
	fewWords    = 6
	wordsInSlot = 4
	smallWords  = 2 // beyond those, if enough of them are words such as "for" and "your"
)

// checkSize wants an edit that keeps at least half of the anchor's words, and of those that carry
// its meaning, and adds few. Moving words costs nothing.
func (e *edit) checkSize() error {
	before, after := e.frame.plain, e.draft.plain
	if len(after) == 0 {
		return errors.New("has no words")
	}
	if slices.Equal(after, e.anchor.plain) && text.Normalise(e.draft.text) == text.Normalise(e.anchor.text) {
		return errors.New("is the same as its anchor")
	}
	kept := shared(before, after)
	added, limit := len(after)-kept, max(fewWords, wordsInSlot*e.slots+max(2, len(before)/2))
	if added > limit && (added > limit+smallWords || len(text.Terms(e.draft.text))-shared(text.Terms(e.frame.text), e.draft.stems) >= limit) {
		return fmt.Errorf("is not a small edit: it adds %d words, and may add %d", added, limit)
	}
	if kept < len(before) {
		terms := text.Terms(e.frame.text)
		if 2*kept < len(before) || 2*shared(terms, e.draft.stems) < len(terms) {
			return errors.New("is not a small edit: it keeps less than half of the anchor")
		}
	}
	return nil
}

// shared counts the words that a and b have in common, repeats included.
func shared(a, b []uint32) int {
	var room [48]uint32
	rest := append(room[:0], b...)
	for _, word := range a {
		if i := slices.Index(rest, word); i >= 0 {
			rest[i] = rest[len(rest)-1]
			rest = rest[:len(rest)-1]
		}
	}
	return len(b) - len(rest)
}
