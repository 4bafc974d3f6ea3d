package console

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func TestRenamingAPlacementUndoesNobodysPause(t *testing.T) {
	const path = "/console/placements/sidebar"
	h := newHarness(t)
	h.ok(h.store.PutPlacement(t.Context(), ad.Placement{ID: "sidebar", Name: "Side", Layout: "card"}))
	first, second := h.signIn(ad.Admin), h.signIn(ad.Admin)
	renaming := second.get(path).fields("main form", "name", "Right column")
	first.post(path, first.get(path).fields("main form", "paused", "yes")).want(http.StatusSeeOther)
	second.post(path, renaming).want(http.StatusSeeOther)
	if got := must(h.store.Placements(t.Context()))[0]; got != (ad.Placement{ID: "sidebar", Name: "Right column", Layout: "card", Paused: true}) {
		t.Errorf("the placement is %+v", got)
	}
	first.post(path, first.get(path).fields("main form", "paused", "")).want(http.StatusSeeOther)
	if must(h.store.Placements(t.Context()))[0].Paused {
		t.Error("it cannot be resumed")
	}
}

func TestASiteThatWasTurnedAwayIsNamedUntilItIsAdded(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	c := h.signIn(ad.Admin)
	c.post("/console/start/site", url.Values{"host": {"example.com"}})
	c.post("/console/start/placement", url.Values{"name": {"Sidebar"}})
	h.engine.NoteUnknownSite("stranger.example")
	c.get("/console/why").wantIn("tbody", "stranger.example Not one of your sites")
	if advice := c.get("/console/").text(".entries"); advice != "" {
		t.Errorf("a stranger put this on the overview: %s", advice)
	}

	h.engine.NoteUnknownSite("www.example.com")
	c.get("/console/start").wantIn("main", "not one of your sites")
	offer := c.get("/console/").wantIn(".entries", "www.example.com asks for ads").all(".entries a")[0]
	c.post("/console/sites", c.get(attribute(offer, "href")).fields(`form[action="/console/sites"]`)).want(http.StatusSeeOther)
	if advice := c.get("/console/").text(".entries"); advice != "" || !h.engine.IsSite("www.example.com") {
		t.Errorf("after adding the site: %s", advice)
	}
}

func TestTheFirstCampaignHasTheBrowsersZone(t *testing.T) {
	for zone, want := range map[string]string{"Asia/Kolkata": "Asia/Kolkata", "Etc/Unknown": "UTC"} {
		h := newHarness(t)
		form := url.Values{"brand": {"Shoes"}, "destination": {"https://example.com"}, "anchors[0].text": {"Light shoes"}, "time_zone": {zone}}
		h.signIn(ad.Admin).post("/console/start/campaign", form).want(http.StatusSeeOther)
		if got := must(h.store.Campaign(t.Context(), "shoes")).Zone().String(); got != want {
			t.Errorf("%s gave %s", zone, got)
		}
	}
}
