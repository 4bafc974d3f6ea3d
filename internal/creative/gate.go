package creative

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
	"github.com/adloop/adloop/internal/text"
)

// An Outcome is what becomes of a draft.
type Outcome uint8

// The outcomes.
const (
	Block Outcome = iota // never shown
	Hold                 // shown once a person approves it
	Pass                 // shown without review
)

func (o Outcome) String() string { return [...]string{"block", "hold", "pass"}[o] }

// A Ruling is the gate's verdict on a draft.
type Ruling struct {
	Outcome Outcome
	Reason  string  // for a reviewer; empty on a Pass
	Quality float64 // Ĉ; 0 on a Block
	Doubted bool    // it is held for wording that a steered model might write
}

// A Gate stands between a campaign's drafts and its readers. It is safe for concurrent use.
type Gate struct {
	Rules   Rules
	Screen  ad.Screen
	Safety  *model.Safety
	Quality *model.Quality

	Overruled bool // people have rejected too much of what Quality passed
}

// Judge applies the hard rules, the safety model and Ĉ, in that order.
// A draft that one of them cannot judge is held.
func (g Gate) Judge(d Draft, articleTitle string) Ruling {
	return g.rule(d, articleTitle, g.Rules.Check(d))
}

// Admit is Judge for a draft that has just been written, with Rules.Admit as the hard rules.
func (g Gate) Admit(d Draft, article ad.Page) Ruling {
	return g.rule(d, article.Title, g.Rules.Admit(d, article))
}

func (g Gate) rule(d Draft, articleTitle string, broken error) Ruling {
	if breaksRule(broken) {
		return Ruling{Outcome: Block, Reason: broken.Error()}
	}
	unsafe, caution := g.screen(d)
	if unsafe {
		return Ruling{Outcome: Block, Reason: caution}
	}
	r := Ruling{Outcome: Hold, Quality: g.Quality.Predict(model.QualityInput{Text: d.Text, Brand: g.Rules.Brand, Article: articleTitle, Judgement: d.Judgement})}
	switch threshold, trusted := g.Quality.Threshold(); {
	case !isSlight(broken):
		r.Reason, r.Doubted = broken.Error(), true
	case caution != "":
		r.Reason = caution
	case g.touchy(d.Text, d.Anchor.Creative().Text):
		r.Reason = "touches on illness or loss, which only a person may approve"
	case g.Overruled:
		r.Reason = "needs review, since reviewers rejected too much of what the quality model passed"
	case g.Quality.Judge() != "" && g.Quality.Judge() != d.Judgement.Judge:
		r.Reason = "needs review, since the judge could not be asked"
	case !trusted:
		r.Reason = "needs review until the quality model has proved itself"
	case broken != nil:
		r.Reason = broken.Error()
	case r.Quality >= threshold:
		r.Outcome = Pass
	default:
		r.Reason = fmt.Sprintf("has a quality of %.3f, and %.3f passes without review", r.Quality, threshold)
	}
	return r
}

// Safe reports whether a phrase may go into an ad. It suits Brief.Safe.
func (g Gate) Safe(phrase string) bool {
	return g.canScreen() && !g.verdict(phrase).Blocked && !g.touchy(phrase, "")
}

// touchyTerms do not make an article unsafe, but an ad must not trade on them unasked.
var touchyTerms = text.Terms(`cancer tumour tumor leukaemia leukemia chemotherapy radiotherapy dementia alzheimer parkinson diabetes
	hiv epilepsy autism disease illness infection disorder diagnosis symptom surgery transplant amputation disability paralysis
	palliative hospice dying death funeral grief bereavement mourning widow orphan miscarriage stillbirth infertility abortion
	depression anxiety trauma suicide addiction overdose anorexia bulimia obesity divorce bankruptcy eviction homelessness poverty`)

// touchy reports whether a text brings up illness or loss that neither the anchor nor the brief does.
func (g Gate) touchy(s, anchor string) bool {
	return slices.ContainsFunc(text.Terms(s), func(term uint32) bool {
		return slices.Contains(touchyTerms, term) && !slices.Contains(text.Terms(anchor+"\n"+g.Rules.Brand+"\n"+g.Rules.Brief), term)
	})
}

func (g Gate) canScreen() bool { return g.Safety != nil && g.Screen != ad.Screen{} }

func (g Gate) verdict(s string) ad.Verdict { return g.Screen.Judge(g.Safety.Risk(ad.Page{Title: s})) }

// screen reports whether the edit makes the ad unsafe, and why it may not pass, if it may not.
// The words that it adds are also judged alone: a harmless anchor would water them down, and one
// that sells burglar alarms would drown them.
func (g Gate) screen(d Draft) (unsafe bool, caution string) {
	if !g.canScreen() {
		return false, "was not screened: the safety model or its settings are missing"
	}
	anchor := d.Anchor.Creative().Text
	if added := g.verdict(addedWords(d.Text, anchor)); added.Blocked {
		return true, fmt.Sprintf("adds words that read as unsafe (%s)", added.Category)
	}
	if after := g.verdict(d.Text); after.Blocked {
		switch before := g.verdict(anchor); {
		case after.Probability-before.Probability > g.Screen.Threshold/2:
			return true, fmt.Sprintf("reads as unsafe (%s)", after.Category)
		case !before.Blocked:
			return false, fmt.Sprintf("may read as unsafe (%s), mostly for what its anchor says", after.Category)
		}
	}
	if !text.IsEnglish(d.Text) {
		return false, "was not screened: the safety model reads only English"
	}
	return false, ""
}

// addedWords returns the words of a draft that its anchor lacks, with a full stop between runs of them.
func addedWords(draft, anchor string) string {
	own, words := text.Words(anchor), text.Words(draft)
	var added strings.Builder
	for i, word := range words {
		switch {
		case !slices.Contains(own, word):
			added.WriteString(" " + word)
		case i > 0 && !slices.Contains(own, words[i-1]):
			added.WriteString(".")
		}
	}
	return added.String()
}
