package ad

import (
	"regexp"
	"strings"
)

// A Creative is what a reader sees.
type Creative struct {
	Text     string `json:"text"`
	CTA      string `json:"cta"`
	ImageURL string `json:"image_url"`
	Layout   string `json:"layout"`
}

// LayoutLimits gives each layout's room for generated text, in characters.
var LayoutLimits = map[string]int{"text": 140, "card": 120, "banner": 70}

// An Anchor is an ad that the advertiser wrote. Its text may hold {topic|fallback} slots.
type Anchor struct {
	ID       string  `json:"id,omitempty" doc:"Defaults to a1, a2 and so on, by position."`
	Text     string  `json:"text" doc:"May hold {topic|fallback} slots."`
	CTA      string  `json:"cta,omitempty"`
	ImageURL string  `json:"image_url,omitempty"`
	Layout   string  `json:"layout,omitempty" doc:"text, card (the default) or banner."`
	Prior    float64 `json:"prior,omitempty" doc:"Expected click rate relative to the other anchors, if known. Replaces the click model's guess."`
}

var slot = regexp.MustCompile(`(?i)\{\s*topic\s*\|([^{}]*)\}`)

// HasSlot reports whether the anchor's text has a place for a topic.
func (a Anchor) HasSlot() bool { return slot.MatchString(a.Text) }

// Fill returns the anchor's text with topic in each slot.
func (a Anchor) Fill(topic string) string { return slot.ReplaceAllLiteralString(a.Text, topic) }

// Creative returns the anchor as it is served, with each slot's fallback.
func (a Anchor) Creative() Creative {
	text := slot.ReplaceAllStringFunc(a.Text, func(s string) string {
		return strings.TrimSpace(s[strings.IndexByte(s, '|')+1 : len(s)-1])
	})
	return Creative{Text: text, CTA: a.CTA, ImageURL: a.ImageURL, Layout: a.Layout}
}
