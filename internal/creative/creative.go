// Package creative writes small edits of a campaign's anchors and decides which may be shown.
package creative

import (
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/model"
)

// A Brief is what a writer works from.
type Brief struct {
	Brand, Brief string
	Avoid        []string
	Anchors      []ad.Anchor // nearest to the article first
	Article      ad.Page

	Safe  func(phrase string) bool `json:"-"` // whether a phrase of the article may be used; nil allows all
	Known func(text string) bool   `json:"-"` // whether the campaign already has a text; nil knows none
}

// BriefOf returns a campaign's brief for an article, with no anchors yet.
func BriefOf(c *ad.Campaign, article ad.Page) Brief {
	return Brief{Brand: c.Brand, Brief: c.Brief, Avoid: c.Avoid, Article: article}
}

// GateOf returns the gate of a campaign that has been checked.
func GateOf(c *ad.Campaign, safety *model.Safety, quality *model.Quality) Gate {
	screen, _ := c.Safety.Screen()
	return Gate{Rules: BriefOf(c, ad.Page{}).Rules(), Screen: screen, Safety: safety, Quality: quality}
}

// Rules returns the hard rules for drafts written from the brief.
func (b Brief) Rules() Rules { return Rules{Brand: b.Brand, Brief: b.Brief, Avoid: b.Avoid} }

// A Draft is an edit of an anchor that no Gate has judged yet.
type Draft struct {
	Anchor ad.Anchor
	ad.Creative
	Trace     *ad.Trace // nil unless a language model wrote it
	Judgement ad.Judgement
}

// slotMark stands for a slot while an anchor's text is taken apart. No anchor holds it.
const slotMark = "\x00"
