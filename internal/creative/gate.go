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
}

// A Gate stands between a campaign's drafts and its readers. It is safe for concurrent use.
type Gate struct {
	Rules   Rules
	Screen  ad.Screen
	Safety  *model.Safety
	Quality *model.Quality
}

// Judge applies the hard rules, the safety model and Ĉ, in that order.
// A draft that one of them cannot judge is held.
func (g Gate) Judge(d Draft, articleTitle string) Ruling {
	if err := g.Rules.Check(d); err != nil {
		return Ruling{Outcome: Block, Reason: err.Error()}
	}
	if g.Safety != nil {
		if v := g.screen(d); v.Blocked {
			return Ruling{Outcome: Block, Reason: fmt.Sprintf("reads as unsafe (%s)", v.Category)}
		}
	}
	r := Ruling{Outcome: Hold, Quality: g.Quality.Predict(model.QualityInput{Text: d.Text, Brand: g.Rules.Brand, Article: articleTitle})}
	switch threshold, trusted := g.Quality.Threshold(); {
	case g.Safety == nil:
		r.Reason = "was not screened: there is no safety model"
	case !text.IsEnglish(d.Text):
		r.Reason = "was not screened: the safety model reads only English"
	case !trusted:
		r.Reason = "needs review until the quality model has proved itself"
	case r.Quality >= threshold:
		r.Outcome = Pass
	default:
		r.Reason = fmt.Sprintf("has a quality of %.3f, and %.3f passes without review", r.Quality, threshold)
	}
	return r
}

// screen judges the draft or, if its anchor reads as unsafe too, only the words that the draft adds.
func (g Gate) screen(d Draft) ad.Verdict {
	judge := func(s string) ad.Verdict { return g.Screen.Judge(g.Safety.Risk(ad.Page{Title: s})) }
	anchor := d.Anchor.Creative().Text
	if v := judge(d.Text); !v.Blocked || !judge(anchor).Blocked {
		return v
	}
	own := text.Words(anchor)
	return judge(strings.Join(slices.DeleteFunc(text.Words(d.Text), func(w string) bool { return slices.Contains(own, w) }), " "))
}
