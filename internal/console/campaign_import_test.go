package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func (c *client) dryRun(content string, values url.Values) *reply {
	return c.upload("/console/import", values, "file", "plan.csv", []byte(content))
}

func TestTheTemplateImports(t *testing.T) {
	h := newHarness(t)
	c := h.signIn(ad.Admin)
	template := c.get("/console/import/template.csv").body
	plan := c.dryRun(template, nil).want(http.StatusOK, "Import 2 campaigns")
	if stored := must(h.store.Campaigns(t.Context())); len(stored) > 0 || plan.text(".notice") != "" {
		t.Fatalf("the dry run stored %d campaigns, and says %q", len(stored), plan.text(".notice"))
	}
	c.post("/console/import", plan.fields("main form")).follow().want(http.StatusOK, "Imported 2 campaigns", "Example Shoes", "Paused 2")
	c.dryRun(template, nil).want(http.StatusOK, "Nothing to import")
}

func TestASheetTakesEveryDeliverySetting(t *testing.T) {
	h := newHarness(t)
	c := h.signIn(ad.Admin)
	plan := c.dryRun("Campaign;Brand;Destination;Headline;Priority;Weight;House;Placements;Max daily impressions;Pacing;Frequency cap;Frequency hours;"+
		"Sites;Topics;Keywords;Exclude keywords;Segments;Devices;Start\r\n"+
		"sheet;Northwind;https://example.com/shoes;Shoes for every trail;10;2,5;TRUE;Sidebar, footer;5000;ASAP;3;1,5;"+
		"Example.com;travel;trail running | boots;fall;Runners;Mobile, tablet;03/04/2030\r\n", url.Values{"date_order": {"dmy"}})
	c.post("/console/import", plan.want(http.StatusOK).fields("main form")).want(http.StatusSeeOther)

	full := parseCampaign(fullCampaign)
	want := h.put(ad.Campaign{
		ID: "typed", Priority: 10, Weight: full.Weight, House: true, Placements: full.Placements, MaxDailyImpressions: 5000,
		Pacing: "asap", FrequencyCap: full.FrequencyCap, Targeting: full.Targeting, Start: "2030-04-03",
	})
	want.ID = "sheet"
	h.wantCampaign(want)

	c.post("/console/import", c.dryRun(fullCampaign, nil).fields("main form")).want(http.StatusSeeOther)
	want = h.put(parseCampaign(strings.Replace(fullCampaign, `"shoes"`, `"typed"`, 1)))
	want.ID = "shoes"
	h.wantCampaign(want)
}

func TestAnIDMayHaveItsAccentsApart(t *testing.T) {
	c := newHarness(t).signIn(ad.Admin)
	c.dryRun("id,brand,destination,text\ncafe\u0301,A,https://example.com,One\ncaf\u00e9,,,Two\n", nil).want(http.StatusOK, "caf\u00e9 2 ads")
}

func TestAnImportDoesOnlyWhatWasShown(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes", MaxImpressions: 500})
	c := h.signIn(ad.Admin)
	plan := c.dryRun("id,brand,destination,text,priorty,max_impressions,paused\nshoes,Northwind,https://example.com/shoes,New text,5,,\n", nil).
		want(http.StatusOK, `Ad 1, text: "Shoes for every trail" → "New text"`, "Ads in all: 500 → none", "left out: priorty")

	paused := h.put(ad.Campaign{ID: "shoes", MaxImpressions: 500, Paused: true})
	plan = c.post("/console/import", plan.fields("main form")).want(http.StatusUnprocessableEntity, "changed since you looked", "Paused: yes → no")
	h.wantCampaign(paused)
	c.post("/console/import", plan.fields("main form")).follow().want(http.StatusOK, "Imported 1 campaign.")
}

func TestAnImportLeavesAPauseAndACapThatItDoesNotName(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes", MaxImpressions: 500, Paused: true})
	c := h.signIn(ad.Admin)
	plan := c.dryRun("id,brand,destination,text\nshoes,Northwind,https://example.com/shoes,New text\n", nil)
	c.post("/console/import", plan.fields("main form")).follow().want(http.StatusOK, "Imported 1 campaign.")
	if got, err := h.store.Campaign(t.Context(), "shoes"); err != nil || !got.Paused || got.MaxImpressions != 500 || got.Anchors[0].Text != "New text" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadFileIsRefusedInTheConsolesWords(t *testing.T) {
	const header = "id,brand,destination,text,start\n"
	h := newHarness(t)
	c := h.signIn(ad.Admin)
	for content, want := range map[string]string{
		"":               "not empty",
		"PK\x03\x04xlsx": "save the sheet as CSV",
		"name,text\na,b": "as the template does",
		header + "a,A,https://example.com,Fine,\nb,B,nowhere,Text,\n": `Line 3: campaign "b": destination`,
		header + "a,A,https://example.com,Text,03/04/2030\n":          "say below how",
		header + strings.Repeat("a,,,,\n", maxSheetRows+1):            "more rows than the limit",
		strings.Repeat("x", maxSheetBytes+1):                          "larger than 5 MB",
	} {
		if got := c.dryRun(content, nil).want(http.StatusUnprocessableEntity).fault("file"); !strings.Contains(got, want) || strings.Contains(got, "--") {
			t.Errorf("%.40q gives %q, want %q", content, got, want)
		}
	}
	c.dryRun(strings.Repeat("x", maxAdminBody), nil).want(http.StatusRequestEntityTooLarge)
	if stored := must(h.store.Campaigns(t.Context())); len(stored) > 0 {
		t.Errorf("%d campaigns were stored", len(stored))
	}
}
