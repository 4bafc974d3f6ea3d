package console

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/store"
)

// The editor's form carries the campaign as it was when the page was opened: its base. Saving applies only the fields
// that differ from the base to what is stored now. So what nobody touched stays exactly as it is, and so does another's edit.

// campaignValues returns the editor's fields as they show a campaign.
func campaignValues(c *ad.Campaign) url.Values {
	values, u := url.Values{}, unfold(c)
	for _, s := range settings {
		values[s.name] = s.show(u)
	}
	for i, a := range c.Anchors {
		putAnchorRow(values, i, rowOf(a))
	}
	return values
}

// sameValues ignores space around a value, and takes an empty field for a missing one.
func sameValues(a, b []string) bool {
	return strings.TrimSpace(strings.Join(a, "\n")) == strings.TrimSpace(strings.Join(b, "\n"))
}

// An anchorRow holds an anchor's fields, in the order of anchorFields.
type anchorRow [6]string

var anchorFields = anchorRow{"id", "text", "cta", "image_url", "layout", "prior"}

func anchorField(i int, name string) string { return fmt.Sprintf("anchors[%d].%s", i, name) }

func rowOf(a ad.Anchor) anchorRow {
	prior := strings.Join(spellNumber(unlessZero(a.Prior)), "")
	return anchorRow{a.ID, strings.TrimSpace(manyLines(a.Text)), strings.TrimSpace(oneLine(a.CTA)), strings.TrimSpace(a.ImageURL), a.Layout, prior}
}

func putAnchorRow(values url.Values, i int, row anchorRow) {
	for j, name := range anchorFields {
		values.Set(anchorField(i, name), row[j])
	}
}

func (f *form) anchorRows() (rows []anchorRow) {
	for i := 0; i <= ad.MaxAnchors && f.Has(anchorField(i, "text")); i++ {
		var row anchorRow
		for j, name := range anchorFields {
			row[j] = f.text(anchorField(i, name))
		}
		rows = append(rows, row)
	}
	return rows
}

func (f *form) setAnchorRows(rows []anchorRow) {
	maps.DeleteFunc(f.Values, func(name string, _ []string) bool { return strings.HasPrefix(name, "anchors[") })
	for i, row := range rows {
		putAnchorRow(f.Values, i, row)
	}
}

// anchor reads a row of the form.
func (f *form) anchor(i int) ad.Anchor {
	text := func(name string) string { return f.text(anchorField(i, name)) }
	return ad.Anchor{
		ID: text("id"), Text: text("text"), CTA: text("cta"), ImageURL: text("image_url"), Layout: text("layout"),
		Prior: *cmp.Or(f.number(anchorField(i, "prior")), new(float64)),
	}
}

// merge returns stored with the form's changes to base. Where someone else has changed the same field,
// it fails that field and reports a clash. Their other changes are copied into the form, whose base is then stored.
func (f *form) merge(base, stored *ad.Campaign) (merged *ad.Campaign, clash bool) {
	was, now := newForm(campaignValues(base)), newForm(campaignValues(stored))
	merged = unfold(stored)
	for _, s := range settings {
		mine, theirs := f.Values[s.name], now.Values[s.name]
		if sameValues(mine, was.Values[s.name]) {
			f.Values[s.name] = theirs
			continue
		}
		if !sameValues(theirs, was.Values[s.name]) && !sameValues(theirs, mine) {
			clash = true
			f.fail(s.name, fmt.Sprintf("someone else has changed this to “%s”. Save again to replace that with yours", clip(strings.Join(theirs, ", "), 200)))
		}
		s.read(merged, f)
	}

	mine, theirs := f.anchorRows(), now.anchorRows()
	if slices.Equal(mine, was.anchorRows()) {
		f.setAnchorRows(theirs)
		return merged, clash
	}
	if !slices.Equal(theirs, was.anchorRows()) && !slices.Equal(theirs, mine) {
		clash = true
		f.fail("anchors", "someone else has changed the ads. Save again to replace theirs with yours. What they changed:\n"+
			inWords(store.CampaignChanges(&ad.Campaign{Anchors: base.Anchors}, &ad.Campaign{Anchors: stored.Anchors})))
	}
	merged.Anchors = nil
	for i, row := range mine {
		if kept := slices.Index(theirs, row); kept >= 0 {
			merged.Anchors = append(merged.Anchors, stored.Anchors[kept])
		} else {
			merged.Anchors = append(merged.Anchors, f.anchor(i))
		}
	}
	return merged, clash
}

// soundCampaign lends its values to fields that have failed, so that the check goes on to the others.
var soundCampaign = ad.Campaign{ID: "a", Brand: "a", Destination: "https://example.com", Anchors: []ad.Anchor{{Text: "a"}}}

// check returns the campaign as it is to be stored, or else nil, with every fault noted beside its field.
func (f *form) check(u *ad.Campaign) *ad.Campaign {
	if u.FrequencyCap.Impressions == 0 && f.text("frequency_cap.impressions") != "" {
		f.fail("frequency_cap.impressions", "this must be from 1 to 100, or empty for no limit")
	}
	sound := newForm(campaignValues(&soundCampaign))
	for range len(settings) + ad.MaxAnchors + 2 {
		c := fold(u)
		err := decide.Check(c)
		if err == nil && !f.failed() {
			return c
		} else if err == nil {
			break
		}
		name, anchor := f.blame(err), 0
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name }); i >= 0 {
			settings[i].read(u, sound)
		} else if _, err := fmt.Sscanf(name, "anchors[%d]", &anchor); err == nil {
			u.Anchors[anchor] = soundCampaign.Anchors[0]
		} else if name == "id" {
			u.ID = soundCampaign.ID
		} else {
			break
		}
	}
	return nil
}

// faultParts splits an error of ad into the field, the entry of a list, what joins them to the rest, and the rest.
var faultParts = regexp.MustCompile(`(?s)^([a-z_]+(?:\[\d+\]\.[a-z_]+|\.[a-z_]+)?)(\[\d+\])?(: | \(| )(.*)$`)

// blame notes an error beside the field that it names, in words that do without the name.
func (f *form) blame(err error) (name string) {
	parts := faultParts.FindStringSubmatch(err.Error())
	if parts == nil || !f.Has(parts[1]) && parts[1] != "id" && parts[1] != "anchors" {
		f.fail("", err.Error())
		return ""
	}
	name, entry, joint, rest := parts[1], parts[2], parts[3], parts[4]
	switch {
	case joint == " (":
		rest = err.Error()
	case joint == " " && entry != "":
		rest = "an entry " + rest
	case joint == " " && rest == "is empty":
		rest = "fill this in"
	case joint == " ":
		rest = "this " + rest
	}
	f.fail(name, rest)
	return name
}
