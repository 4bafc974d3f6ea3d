package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// campaignSettings say how each column of a campaign is read. A nested one holds JSON, as the API takes it.
var campaignSettings = map[string]func(table.Field) any{
	"brand": asText, "brief": asText, "destination": asText, "goal": asText, "policy": asText, "time_zone": asText,
	"generate": asInt, "top_k": asInt, "max_impressions": asInt,
	"holdout": func(f table.Field) any { return f.Float() },
	"paused":  func(f table.Field) any { return f.Bool() },
	"start":   asDate, "end": asDate,
	"anchors": asJSON, "weights": asJSON, "safety": asJSON,
	"avoid": func(f table.Field) any {
		if strings.HasPrefix(f.String(), "[") {
			return asJSON(f)
		}
		phrases := strings.FieldsFunc(f.String(), func(r rune) bool { return strings.ContainsRune(",;|\n", r) })
		for i := range phrases {
			phrases[i] = strings.TrimSpace(phrases[i])
		}
		return phrases
	},
}

func asText(f table.Field) any { return f.String() }
func asInt(f table.Field) any  { return f.Int() }
func asDate(f table.Field) any { return f.Date() }
func asJSON(f table.Field) any { return json.RawMessage(f.String()) }

var campaignImport = importKind{
	name: "campaigns", unit: "campaign", short: "Create or replace campaigns",
	long: "FILE holds campaigns as the API takes them, each with its id. Or it is a sheet with a row for each anchor:\n" +
		"id, text and optionally anchor_id, cta, image_url and layout, with brand, destination and any other\nsetting in at least one row of each campaign.",
	columns: func() []table.Column {
		columns := []table.Column{
			required("id", "campaign_id", "campaign"), optional("text", "anchor_text", "anchor", "creative_text", "headline"),
			optional("anchor_id"), optional("cta"), optional("image_url"), optional("layout"),
		}
		for _, name := range slices.Sorted(maps.Keys(campaignSettings)) {
			columns = append(columns, optional(name))
		}
		return columns
	}(),
	read: readCampaigns, strict: true,
}

// A campaignDraft gathers the rows of one campaign.
type campaignDraft struct {
	line     int
	settings map[string]json.RawMessage
	anchors  []ad.Anchor
	lines    []int // of the anchors
}

// lineOf returns the line of the anchor that a fault names, or else the campaign's first.
func (d *campaignDraft) lineOf(fault error) int {
	var i int
	if _, err := fmt.Sscanf(fault.Error(), "anchors[%d]", &i); err == nil && d.settings["anchors"] == nil {
		return d.lines[i]
	}
	return d.line
}

// readCampaigns reads the whole file first, since a campaign's rows may be anywhere in it.
func readCampaigns(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	drafts := map[string]*campaignDraft{}
	var ids []string
	spellings := map[string]string{} // by the id in lower case
	for r.Next() {
		id := cmp.Or(r.Field("id").ID(), run.id)
		if drafts[id] == nil {
			if other, ok := spellings[strings.ToLower(id)]; ok {
				return r.Failf("the id is %.80q here and %.80q in an earlier row; spell them alike, or tell them apart by more than letter case", id, other)
			}
			spellings[strings.ToLower(id)] = id
			drafts[id], ids = &campaignDraft{line: r.Line(), settings: map[string]json.RawMessage{}}, append(ids, id)
		}
		drafts[id].add(r)
	}
	if err := r.Err(); err != nil {
		return err
	}
	for _, id := range ids {
		c, err := drafts[id].campaign(id)
		if err != nil {
			return &table.Error{Line: drafts[id].lineOf(err), Message: fmt.Sprintf("campaign %.80q: %v", id, err)}
		}
		if !yield(func(im *store.Importer) bool { return im.Campaign(c) }) {
			break
		}
	}
	return nil
}

func (d *campaignDraft) add(r *table.Reader) {
	for _, name := range slices.Sorted(maps.Keys(campaignSettings)) {
		field := r.Field(name)
		if field.Empty() {
			continue
		}
		value, err := json.Marshal(campaignSettings[name](field))
		if old := d.settings[name]; err != nil {
			_ = r.Failf("%s: %.80q is not JSON", name, field.String())
		} else if old != nil && !bytes.Equal(old, value) {
			_ = r.Failf("%s is %.80s here, and %.80s in an earlier row of this campaign", name, value, old)
		}
		d.settings[name] = value
	}
	anchor := ad.Anchor{
		ID: r.Field("anchor_id").ID(), Text: r.Field("text").String(), CTA: r.Field("cta").String(),
		ImageURL: r.Field("image_url").String(), Layout: r.Field("layout").String(),
	}
	if anchor != (ad.Anchor{}) {
		check(r, ad.CheckText("text", anchor.Text, 1, 2*ad.MaxAnchorText))
		d.anchors, d.lines = append(d.anchors, anchor), append(d.lines, r.Line())
	}
}

func (d *campaignDraft) campaign(id string) (*ad.Campaign, error) {
	c := &ad.Campaign{ID: id}
	settings, err := json.Marshal(d.settings)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(c); err != nil {
		if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s cannot be a JSON %s", e.Field, e.Value)
		}
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	c.Anchors = append(c.Anchors, d.anchors...)
	return c, decide.Check(c)
}
