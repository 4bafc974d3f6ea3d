package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

// fullCampaign sets every setting.
const fullCampaign = `{"id": "shoes", "brand": "Northwind", "brief": "Trail shoes.\nPlain-spoken.", "destination": "https://example.com/shoes?a=1&b=2",
	"anchors": [{"id": "x", "text": "Shoes for {topic|every trail}", "cta": "Shop", "image_url": "https://example.com/a.png", "layout": "banner", "prior": 1.5}],
	"avoid": ["injury", "cheap deal"], "generate": 3, "goal": "conversions", "policy": "epsilon-greedy:0.2", "top_k": 7,
	"weights": {"performance": 2, "quality": 0.25, "novelty": 0.125, "duplicate": 3, "fixed": true},
	"safety": {"threshold": 0.29, "block": ["crime", "politics"], "wait_until_read": true}, "holdout": 0.07, "paused": true,
	"start": "2030-03-01", "end": "2030-03-31", "time_zone": "Europe/Berlin", "max_impressions": 100000, "max_daily_impressions": 5000, "pacing": "asap",
	"frequency_cap": {"impressions": 3, "hours": 1.5}, "priority": 10, "weight": 2.5, "house": true, "placements": ["sidebar", "footer"],
	"targeting": {"sites": ["example.com"], "topics": ["travel"], "keywords": ["trail running", "boots"], "exclude_keywords": ["fall"],
		"segments": ["Runners"], "devices": ["mobile", "tablet"]}}`

func parseCampaign(spelt string) (c ad.Campaign) {
	must(0, json.Unmarshal([]byte(spelt), &c))
	return c
}

func (h *harness) wantCampaign(want *ad.Campaign) {
	h.t.Helper()
	if got := must(h.store.Campaign(h.t.Context(), want.ID)); !reflect.DeepEqual(got, want) {
		h.t.Errorf("%s differs, from wanted to stored:\n%s", want.ID, store.CampaignChanges(want, got))
	}
}

func unsetFields(path string, v reflect.Value) (unset []string) {
	switch {
	case v.IsZero():
		return []string{path}
	case v.Kind() == reflect.Pointer:
		return unsetFields(path, v.Elem())
	case v.Kind() == reflect.Slice:
		return unsetFields(path, v.Index(0))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			unset = append(unset, unsetFields(path+"."+field.Name, value)...)
		}
	}
	return unset
}

func TestEverySettingCanBeTypedIn(t *testing.T) {
	h := newHarness(t)
	want, c := h.put(parseCampaign(fullCampaign)), h.signIn(ad.Admin)
	if unset := unsetFields("Campaign", reflect.ValueOf(want)); unset != nil {
		t.Fatalf("give these a value in fullCampaign, and a field in the editor: %v", unset)
	}
	// With a blank campaign's base, only the visible fields carry the settings over.
	blank := c.get("/console/new-campaign").fields("#editor")
	c.post("/console/new-campaign", c.get("/console/campaigns/shoes").fields("#editor", "base", blank.Get("base"), "id", "typed")).follow().want(http.StatusOK, "is created")
	want.ID = "typed"
	h.wantCampaign(want)

	// And each can be taken back.
	for name, value := range map[string]string{"brand": "Northwind", "destination": "https://example.com/shoes", "anchors[0].text": "Shoes for every trail"} {
		blank.Set(name, value)
	}
	blank.Set("base", c.get("/console/campaigns/typed").fields("#editor").Get("base"))
	c.post("/console/campaigns/typed", blank).want(http.StatusSeeOther)
	want = h.put(ad.Campaign{ID: "plain", Goal: "clicks", Pacing: "even", Safety: &ad.SafetySettings{Block: strings.Fields("conflict disaster crime adult hate gambling other")}})
	want.ID = "typed"
	h.wantCampaign(want)
}

func TestSavingChangesOnlyWhatWasTouched(t *testing.T) {
	h := newHarness(t)
	c := h.signIn(ad.Admin)
	for _, spelt := range []string{fullCampaign, `{"id": "plain"}`, `{"id": "zeros", "generate": 0, "holdout": 0, "safety": {"block": [], "threshold": 0}, "weights": {"novelty": 0}}`,
		`{"id": "odd", "brand": "Two\nlines", "brief": "\n padded\r\nand\rsplit ", "avoid": ["a, b", " c\nd"], "holdout": 0.123456789012345678, "weight": 0.001,
			"safety": {"block": ["Hate", " crime"]}, "targeting": {"devices": ["tablet", "desktop", "tablet"], "keywords": ["x;y|z"]}, "max_impressions": 999999999999999,
			"anchors": [{"text": "One\r\ntwo", "cta": " Go\nnow "}, {"text": "Café ✓"}]}`,
	} {
		want := h.put(parseCampaign(spelt))
		path := campaignPath(want.ID)
		c.post(path, c.get(path).fields("#editor", "priority", "42")).follow().want(http.StatusOK, "Saved.")
		want.Priority = 42
		h.wantCampaign(want)

		c.post("/console/new-campaign", c.get("/console/new-campaign?from="+want.ID).fields("#editor", "id", want.ID+"-copy")).want(http.StatusSeeOther)
		want.ID, want.Paused = want.ID+"-copy", true
		h.wantCampaign(want)
	}
}

func TestBlockingNothingIsNotTheDefault(t *testing.T) {
	h := newHarness(t)
	want, c := h.put(ad.Campaign{ID: "shoes"}), h.signIn(ad.Admin)
	form := c.get("/console/campaigns/shoes").fields("#editor")
	form.Del("safety.block")
	c.post("/console/campaigns/shoes", form).want(http.StatusSeeOther)
	want.Safety.Block = []string{}
	h.wantCampaign(want)
}

func TestTwoPeopleEditOneCampaign(t *testing.T) {
	const path = "/console/campaigns/shoes"
	h := newHarness(t)
	want, first, second := h.put(ad.Campaign{ID: "shoes"}), h.signIn(ad.Admin), h.signIn(ad.Admin)
	opened := second.get(path)
	first.post(path, first.get(path).fields("#editor", "max_impressions", "1000", "anchors[0].text", "The first's text")).want(http.StatusSeeOther)
	first.post(path+"/pause", url.Values{"paused": {"yes"}}).want(http.StatusSeeOther)

	second.post(path, opened.fields("#editor", "priority", "5")).follow().want(http.StatusOK, "their changes are kept")
	want.MaxImpressions, want.Anchors[0].Text, want.Paused, want.Priority = 1000, "The first's text", true, 5
	h.wantCampaign(want)

	clash := second.post(path, opened.fields("#editor", "max_impressions", "2000", "anchors[0].cta", "Buy")).want(http.StatusConflict, "The first's text")
	if fault := clash.fault("max_impressions"); !strings.Contains(fault, "“1000”") {
		t.Errorf("the clash reads %q", fault)
	}
	h.wantCampaign(want)
	second.post(path, clash.fields("#editor")).want(http.StatusSeeOther)
	want.MaxImpressions, want.Anchors[0].Text, want.Anchors[0].CTA = 2000, "Shoes for every trail", "Buy"
	h.wantCampaign(want)

	stale := *want
	stale.Priority = 0
	if err := h.store.ReplaceCampaign(t.Context(), &stale, &stale, time.Now()); ad.CodeOf(err) != ad.Conflict {
		t.Errorf("a write from a stale reading: %v", err)
	}
}

func TestFaultsStandBesideTheirFields(t *testing.T) {
	h := newHarness(t)
	want, c := h.put(ad.Campaign{ID: "shoes"}), h.signIn(ad.Admin)
	faults := map[string][2]string{
		"id": {"no spaces", "letters, digits"}, "brand": {"", "Fill this in"}, "destination": {"javascript:alert(1)", "not an http"},
		"anchors[0].text": {"For {topic}", "A slot is written"}, "anchors[1].image_url": {"/etc/passwd", "not an http"},
		"end": {"2030-01-01", "before start"}, "max_impressions": {"1,000", "whole number"}, "max_daily_impressions": {"-1", "must be from 0"},
		"frequency_cap.impressions": {"0", "from 1 to 100"}, "priority": {"101", "from 0 to 100"}, "weight": {"NaN", "Enter a number"},
		"targeting.sites": {"example.com, not a host", "not a host"}, "placements": {"a b", "letters, digits"}, "avoid": {strings.Repeat("x", 101), "An entry is longer"},
		"holdout": {"60", "0 to 50%"}, "safety.threshold": {"101", "0 to 100%"}, "generate": {"51", "0 to 50"}, "policy": {"magic", "magic"}, "weights.novelty": {"-1", "from 0"},
	}
	form := c.get("/console/new-campaign").fields("#editor", "start", "2030-02-01", "anchors[1].text", "Fine")
	for name, fault := range faults {
		form.Set(name, fault[0])
	}
	r := c.post("/console/new-campaign", form).want(http.StatusUnprocessableEntity, "Nothing is saved")
	for name, fault := range faults {
		if got, kept := r.fault(name), r.fields("#editor").Get(name); !strings.Contains(got, fault[1]) || kept != fault[0] {
			t.Errorf("%s holds %q with the fault %q, want %q", name, kept, got, fault)
		}
	}

	form = c.get("/console/new-campaign").fields("#editor", "id", "shoes", "brand", "Other", "destination", "https://example.org", "anchors[0].text", "Other")
	if fault := c.post("/console/new-campaign", form).fault("id"); !strings.Contains(fault, "already") {
		t.Errorf("an id that is taken: %q", fault)
	}
	h.wantCampaign(want)
	form.Set("id", "")
	form.Set("brand", "Shoes!")
	if got := c.post("/console/new-campaign", form).header.Get("Location"); got != "/console/campaigns/shoes-2" {
		t.Errorf("a brand whose id is taken leads to %q", got)
	}
}

func TestAddingAndArrangingAds(t *testing.T) {
	const path = "/console/campaigns/shoes"
	h := newHarness(t)
	want, c := h.put(ad.Campaign{ID: "shoes", Anchors: []ad.Anchor{{Text: "One"}, {Text: "Two"}}}), h.signIn(ad.Admin)
	r := c.post(path, c.get(path).fields("#editor", "do", "add", "priority", "7"))
	r = c.post(path, r.fields("#editor", "do", "first 2", "anchors[2].text", "Three"))
	r = c.post(path, r.fields("#editor", "do", "remove 1"))
	h.wantCampaign(want)
	c.post(path, r.fields("#editor")).want(http.StatusSeeOther)
	want.Priority, want.Anchors = 7, []ad.Anchor{{ID: "a1", Text: "Three", Layout: "card"}, want.Anchors[1]}
	h.wantCampaign(want)
}

func TestTheLargestCampaignFitsTheForm(t *testing.T) {
	h := newHarness(t)
	largest := parseCampaign(fullCampaign)
	for i := 1; i < ad.MaxAnchors; i++ {
		largest.Anchors = append(largest.Anchors, ad.Anchor{Text: fmt.Sprint(i, strings.Repeat("語", ad.MaxAnchorText-2))})
	}
	want, c := h.put(largest), h.signIn(ad.Admin)
	form := c.get("/console/campaigns/shoes").fields("#editor", "anchors[99].cta", "Last")
	for i := range ad.MaxAnchors { // a browser sends a part for each file field too
		form.Set(anchorField(i, "file"), "")
	}
	c.upload("/console/campaigns/shoes", form, "unused", "", nil).want(http.StatusSeeOther)
	want.Anchors[99].CTA = "Last"
	h.wantCampaign(want)
}

func TestTheListOfCampaigns(t *testing.T) {
	h := newHarness(t)
	for i := range 60 {
		h.put(ad.Campaign{ID: fmt.Sprintf("filler-%02d", i), Start: "2100-01-01"})
	}
	h.put(ad.Campaign{ID: "tea", Brand: "Teahouse", MaxImpressions: 10, Anchors: []ad.Anchor{{Text: "Loose leaves"}}})
	h.put(ad.Campaign{ID: "late", MaxImpressions: 1e6, Start: "2020-01-01", End: "2100-01-01"})
	for range 3 {
		must(h.engine.Decide(t.Context(), &engine.Request{Campaign: "tea", Trusted: true}))
	}
	c := h.signIn(ad.Admin)
	c.get("/console/campaigns").want(http.StatusOK, "All 62", "Active 2", "Scheduled 60", "1–50 of 62", "from 1 Jan 2100")
	c.get("/console/campaigns?page=99").want(http.StatusOK, "51–62 of 62", "Behind plan")
	found := c.get("/console/campaigns?q=LEAVES+teah").want(http.StatusOK, "All 1", "Serving", "3 of 10")

	c.post("/console/campaigns/tea/pause", found.fields("tbody form", "paused", "yes")).follow().want(http.StatusOK, "Teahouse is paused", "All 1", "Paused 1")
	if answer := must(h.engine.Decide(t.Context(), &engine.Request{Campaign: "tea", Trusted: true})); answer.Reason != ad.Paused {
		t.Errorf("after the pause, the reason is %s", answer.Reason)
	}
}

func TestWhy(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "phones", Targeting: &ad.Targeting{Devices: []string{"mobile"}}})
	c := h.signIn(ad.Admin)
	c.post("/console/sites", url.Values{"host": {"HTTPS://News.example.com/a/page?x=1"}}).follow().want(http.StatusOK, "news.example.com")
	must(h.engine.Decide(t.Context(), &engine.Request{Placement: "top", URL: "https://news.example.com/tea", User: must(ad.NewUser("", "", map[string]ad.FeatureValue{"device": "tablet"}))}))

	explain := attribute(c.get("/console/why").want(http.StatusOK, "news.example.com/tea").all("tbody a")[0], "href")
	r := c.get(strings.TrimSuffix(explain, "#answer")).want(http.StatusOK, "needs the device mobile, and this request has tablet")
	c.get("/console/why?"+r.fields("main form", "device", "mobile").Encode()).want(http.StatusOK, "phones would serve")
	c.get("/console/why?placement=top&device=mobile&url=www.example.org/a").want(http.StatusOK, "www.example.org is not one of your sites")
	if c.get("/console/why?campaign=none").fault("campaign") == "" {
		t.Error("an unknown campaign is not marked")
	}
}

func BenchmarkListOf1000Campaigns(b *testing.B) {
	h := newHarness(b)
	for i := range 1000 {
		c := parseCampaign(fullCampaign)
		c.ID, c.Paused, c.Start = fmt.Sprint("campaign-", i), false, "2020-01-01"
		h.put(c)
	}
	c := h.signIn(ad.Admin)
	for _, path := range []string{"campaigns", "campaigns?q=trail&page=20", "campaigns/campaign-5", "why?placement=sidebar", "start", "changes"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				if status := c.get("/console/" + path).status; status != http.StatusOK {
					b.Fatal(status)
				}
			}
		})
	}
}
