package campaignfile

import (
	"encoding/json"
	"io"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/adloop/adloop/internal/table"
)

// A setting is a column that is the same in all of a campaign's rows that have it.
type setting struct {
	column string
	path   string // in the campaign's JSON, if that is not the column's name
	read   func(table.Field) any
}

// settings has each group, which holds JSON as the API takes it, before the plain columns that set a part of it.
var settings = []setting{
	{"brand", "", asText}, {"brief", "", asText}, {"destination", "", asText}, {"goal", "", asText},
	{"anchors", "", asJSON}, {"avoid", "", asList}, {"generate", "", asInt},
	{"policy", "", asText}, {"top_k", "", asInt}, {"weights", "", asJSON}, {"safety", "", asJSON}, {"holdout", "", asFloat},
	{"paused", "", asBool}, {"start", "", asDate}, {"end", "", asDate}, {"time_zone", "", asText},
	{"max_impressions", "", asInt}, {"max_daily_impressions", "", asInt}, {"pacing", "", asText},
	{"frequency_cap", "", asFrequencyCap}, {"frequency_hours", "frequency_cap.hours", asFloat},
	{"priority", "", asInt}, {"weight", "", asFloat}, {"house", "", asBool}, {"placements", "", asList},
	{"targeting", "", asJSON}, {"sites", "targeting.sites", asList}, {"topics", "targeting.topics", asList},
	{"keywords", "targeting.keywords", asList}, {"exclude_keywords", "targeting.exclude_keywords", asList},
	{"segments", "targeting.segments", asList}, {"devices", "targeting.devices", asDevices},
}

// isBlank takes NA, n/a or a dash for an empty cell, but not where NA may be a name, nor a question mark for no limit.
func isBlank(column string, f table.Field) bool {
	return f.Empty() || f.Missing() && column != "brand" && column != "segments" && f.String() != "?"
}

// textOf joins accents to their letters, as a Mac may not, or the same sheet saved there would make other ads.
func textOf(f table.Field) string { return norm.NFC.String(f.String()) }

func asText(f table.Field) any  { return textOf(f) }
func asInt(f table.Field) any   { return f.Int() }
func asFloat(f table.Field) any { return f.Float() }
func asBool(f table.Field) any  { return f.Bool() }
func asDate(f table.Field) any  { return f.Date() }
func asJSON(f table.Field) any  { return json.RawMessage(f.String()) }

func asList(f table.Field) any {
	if strings.HasPrefix(f.String(), "[") {
		return asJSON(f)
	}
	return SplitList(textOf(f))
}

// asDevices also takes the editor's word for a mobile.
func asDevices(f table.Field) any {
	list := asList(f)
	if devices, ok := list.([]string); ok {
		for i := range devices {
			if strings.EqualFold(devices[i], "phone") {
				devices[i] = "mobile"
			}
		}
	}
	return list
}

func asFrequencyCap(f table.Field) any {
	if strings.HasPrefix(f.String(), "{") {
		return asJSON(f)
	}
	return map[string]int64{"impressions": f.Int()}
}

// SplitList returns the entries of a list as people type one: apart by commas, semicolons, bars or lines.
func SplitList(list string) (entries []string) {
	for entry := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(",;|\n", r) }) {
		if entry = strings.TrimSpace(strings.ReplaceAll(entry, "\u00a0", " ")); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// otherNames are what the console's editor and media plans call the columns.
var otherNames = map[string]string{
	"id": "campaign_id campaign", "brand": "advertiser", "destination": "link landing_page landing_url destination_url click_url",
	"text": "anchor_text anchor creative_text ad_text headline", "cta": "button_text call_to_action", "image_url": "image", "layout": "shape",
	"start": "start_date first_day", "end": "end_date last_day", "pacing": "pace", "house": "house_ad", "brief": "about_the_brand",
	"max_impressions": "ads_in_all total_cap", "max_daily_impressions": "ads_a_day daily_cap", "frequency_cap": "ads_for_one_reader",
	"placements": "placement", "sites": "site", "devices": "device", "segments": "reader_segments",
}

// Columns returns those that Read takes. The first is the id.
func Columns() []table.Column {
	columns := []table.Column{
		{Name: "id", Required: true}, {Name: "text"}, {Name: "anchor_id"}, {Name: "cta"}, {Name: "image_url"}, {Name: "layout"},
	}
	for _, s := range settings {
		columns = append(columns, table.Column{Name: s.column})
	}
	for i := range columns {
		c, restraint := &columns[i], restraints[columns[i].Name]
		c.Aliases, c.Typos, c.Lookalikes = strings.Fields(otherNames[c.Name]), restraint.typos, strings.Fields(restraint.lookalikes)
	}
	return columns
}

// example has a column on each line: its name, and then its three rows.
var example = [][4]string{
	{"id", "trail-shoes", "trail-shoes", "newsletter"},
	{"brand", "Example Shoes", "", "Example News"},
	{"destination", "https://example.com/shoes", "", "https://example.com/newsletter"},
	{"text", "Shoes for {topic|every trail}", "Light shoes that grip", "The week's best stories, by mail"},
	{"cta", "Shop now", "See the range", "Subscribe"},
	{"image_url"}, {"layout", "card", "card", "text"}, {"paused", "yes", "", "yes"},
	{"start", "2030-03-01"}, {"end", "2030-03-31"}, {"time_zone", "Europe/Berlin"},
	{"max_impressions", "100000"}, {"max_daily_impressions", "5000"}, {"pacing", "even"},
	{"frequency_cap", "3"}, {"frequency_hours", "24"}, {"priority", "10"}, {"weight", "1"}, {"house", "no", "", "yes"},
	{"placements", "sidebar, in-article"}, {"sites"}, {"topics"}, {"keywords", "hiking, trail running"}, {"exclude_keywords", "injury"},
	{"segments"}, {"devices"}, {"goal", "clicks"}, {"brief", "Trail shoes, plain-spoken"}, {"avoid", "cheap"}, {"generate", "5", "", "0"},
}

// WriteExample writes a CSV file to start from, with two paused campaigns.
func WriteExample(w io.Writer) error {
	headings := make([]table.Heading, len(example))
	for i, column := range example {
		headings[i].Name = column[0]
	}
	out, err := table.NewWriter(w, "csv", headings)
	if err != nil {
		return err
	}
	for row := 1; row < len(example[0]); row++ {
		for _, column := range example {
			out.Text(column[row])
		}
		_ = out.EndRow() // Close reports it
	}
	return out.Close()
}
