package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/creative"
	"github.com/adloop/adloop/internal/text"
)

// A Verdict is all that people have said of one ad in one context. If any of them rejected it, it is rejected.
type Verdict struct {
	creative.Example // its anchor is zero if it is not known to be an edit of one, and its article has only a title
	Article          ad.ArticleID
	Approved         bool
	Notes            []string
}

// Verdicts returns the labels merged by ad, in the order of their first arrival.
func Verdicts(ctx context.Context, store Store) ([]Verdict, error) {
	labels, labelsErr := store.Feedback(ctx)
	edits, editsErr := store.ReviewedEdits(ctx)
	campaigns, campaignsErr := store.Campaigns(ctx)
	if err := cmp.Or(labelsErr, editsErr, campaignsErr); err != nil {
		return nil, err
	}
	editOf, campaignOf, ofBrand := map[string]ad.ReviewedEdit{}, map[string]*ad.Campaign{}, map[string][]*ad.Campaign{}
	for _, e := range edits {
		editOf[e.ID] = e
	}
	for _, c := range campaigns {
		brand := strings.ToLower(c.Brand)
		campaignOf[c.ID], ofBrand[brand], ofBrand[""] = c, append(ofBrand[brand], c), append(ofBrand[""], c)
	}
	var verdicts []Verdict
	places := map[[3]string]int{}
	for _, f := range labels {
		key := [3]string{cmp.Or(text.Normalise(f.Text), f.Text), f.Brand, f.Article}
		at, known := places[key]
		if !known {
			at, places[key] = len(verdicts), len(verdicts)
			v := Verdict{Approved: true, Example: creative.Example{Text: f.Text, Brief: creative.Brief{Brand: f.Brand, Article: ad.Page{Title: f.Article}}}}
			if e, ok := editOf[f.CandidateID]; ok && campaignOf[e.CampaignID] != nil {
				v.editOf(campaignOf[e.CampaignID], e.Anchor)
				v.Article, v.Trace = e.Article, e.Trace
			} else {
				v.findAnchor(ofBrand[strings.ToLower(f.Brand)])
			}
			verdicts = append(verdicts, v)
		}
		v := &verdicts[at]
		if v.Approved = v.Approved && f.Approved; f.Note != "" && !slices.Contains(v.Notes, f.Note) {
			v.Notes = append(v.Notes, f.Note)
		}
	}
	return verdicts, nil
}

func (v *Verdict) editOf(c *ad.Campaign, anchor ad.Creative) {
	v.Brief.Brief, v.Brief.Avoid, v.Anchor = c.Brief, c.Avoid, creative.Copy{Text: anchor.Text, CTA: anchor.CTA}
}

// campaignsSearched bounds the search for the anchor of an imported label.
const campaignsSearched = 20

// findAnchor looks for an anchor of which an imported label's text is a sound edit.
func (v *Verdict) findAnchor(campaigns []*ad.Campaign) {
	for _, c := range campaigns[:min(len(campaigns), campaignsSearched)] {
		for _, anchor := range c.Anchors {
			draft := creative.Draft{Anchor: anchor, Creative: anchor.Creative()}
			if draft.Text = v.Text; creative.BriefOf(c, ad.Page{}).Rules().Check(draft) == nil {
				v.editOf(c, anchor.Creative())
				return
			}
		}
	}
}
