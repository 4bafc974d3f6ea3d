package console

import (
	"encoding/csv"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

// markup breaks out of text, attributes and a textarea, and starts as a formula does.
const markup = `="'></textarea></title><b id=x onclick=f()>{{.}}<script>`

func wantOnlyText(t *testing.T, r *reply) {
	t.Helper()
	if strings.HasPrefix(r.header.Get("Content-Type"), "text/csv") {
		for _, row := range must(csv.NewReader(strings.NewReader(r.body)).ReadAll()) {
			for _, cell := range row {
				if strings.HasPrefix(cell, "=") {
					t.Errorf("%s has the formula %s", r.asked, cell)
				}
			}
		}
	} else if strings.HasPrefix(r.header.Get("Content-Type"), "text/html") {
		if found := r.all(`#x, [onclick], script:not([src]), style, [style], [href^="javascript"]`); len(found) > 0 || r.status >= 500 {
			t.Errorf("%s, with status %d, has %d elements that typed text made or that the policy forbids", r.asked, r.status, len(found))
		}
		if policy := r.header.Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'self';") {
			t.Errorf("%s has the policy %q", r.asked, policy)
		}
	}
}

func TestWhatIsTypedStaysText(t *testing.T) {
	h := newHarness(t)
	h.addPerson(markup, ad.Admin)
	c := h.signInAs(markup)
	shown := func(r *reply) {
		t.Helper()
		if wantOnlyText(t, r); !strings.Contains(r.text("main"), markup) {
			t.Errorf("%s does not show what was typed: %.600s", r.asked, r.text("main"))
		}
	}

	form := c.get("/console/new-campaign").fields("#editor", "id", "shoes", "destination", "https://example.com/?"+markup, "anchors[0].image_url", "https://example.com/?"+markup)
	for _, name := range strings.Fields("brand brief avoid anchors[0].text anchors[0].cta targeting.topics targeting.keywords targeting.exclude_keywords targeting.segments") {
		form.Set(name, markup)
	}
	saved := c.post("/console/new-campaign", form).follow()
	if shown(saved); saved.fields("#editor").Get("anchors[0].cta") != markup {
		t.Error("the editor does not give back what was typed")
	}
	shown(c.post("/console/campaigns/shoes/pause", url.Values{"paused": {"yes"}, "next": {"/console/sites"}}).follow())
	shown(c.post("/console/placements", url.Values{"name": {markup}}).follow())
	shown(c.post("/console/keys", url.Values{"name": {markup}, "role": {"viewer"}}))
	invited := c.post("/console/people", url.Values{"name": {markup + "2"}, "role": {"viewer"}})
	shown(invited)
	wantOnlyText(t, h.visitor().get(invited.text("#link")).want(http.StatusOK))
	cell := `"` + strings.ReplaceAll(markup, `"`, `""`) + `"`
	shown(c.upload("/console/import", nil, "file", markup, []byte("id,brand,destination,text,"+cell+"\nnew,"+cell+",https://example.com,"+cell+",1\n")))

	c.post("/console/campaigns/shoes/pause", nil)
	for _, segment := range []string{markup, ""} {
		must(h.engine.Decide(t.Context(), &engine.Request{Placement: "top", Site: markup, Topic: markup, Keywords: []string{markup}, User: ad.User{Segment: segment}, Trusted: true}))
	}
	shown(c.get("/console/why"))
	shown(c.get("/console/changes"))

	// Then every page, and every form with markup in all of its fields.
	for path, page := range crawl(c) {
		wantOnlyText(t, page)
		filled := page.fields("main form")
		for name := range filled {
			if name != "base" && name != "csrf" {
				filled.Set(name, markup)
			}
		}
		path, _, _ = strings.Cut(path, "?")
		wantOnlyText(t, c.get(path+"?"+filled.Encode()))
		if filled.Has("csrf") {
			filled.Set("csrf", c.token())
			wantOnlyText(t, c.post(path, filled))
		}
	}
	wantOnlyText(t, h.visitor().post("/console/sign-in", url.Values{"name": {markup}, "next": {markup}}))
	for _, id := range []string{markup, "\x00", "\xff"} {
		wantOnlyText(t, c.get(campaignPath(id)).want(http.StatusNotFound))
	}
}
