// Package creative writes small edits of a campaign's anchors and decides which may be shown.
package creative

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// A Brief is what a Writer works from.
type Brief struct {
	Brand, Brief string
	Avoid        []string
	Anchors      []ad.Anchor // nearest to the article first
	Article      ad.Page

	Safe  func(phrase string) bool // whether a phrase of the article may be used; nil allows all
	Known func(text string) bool   // whether the campaign already has a text; nil knows none
}

// Rules returns the hard rules for drafts written from the brief.
func (b Brief) Rules() Rules { return Rules{Brand: b.Brand, Brief: b.Brief, Avoid: b.Avoid} }

// A Draft is an edit of an anchor that no Gate has judged yet.
type Draft struct {
	Anchor ad.Anchor
	ad.Creative
	Trace *ad.Trace // nil unless a language model wrote it
}

// A Writer edits anchors to fit an article.
type Writer interface {
	// Name is stored with each candidate that the writer wrote.
	Name() string
	// CanEdit reports whether the writer can make drafts of the anchor.
	CanEdit(ad.Anchor) bool
	// Write returns up to n drafts with distinct texts that the campaign does not have yet.
	Write(ctx context.Context, b Brief, n int) ([]Draft, error)
}

// slotMark stands for a slot while an anchor's text is taken apart. No anchor holds it.
const slotMark = "\x00"
