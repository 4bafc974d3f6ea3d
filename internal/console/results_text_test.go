package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/adloop/adloop/attribution"
	"github.com/adloop/adloop/internal/ad"
)

func TestResultsKeepTextAsText(t *testing.T) {
	h := newHarness(t, func(c *Config) {
		c.Results.Attribute = func(context.Context, AttributionQuery, func()) (Attribution, error) {
			return Attribution{Result: attribution.Result{Channels: []attribution.ChannelCredit{{Channel: markup}}}, Notes: []string{markup}}, nil
		}
	})
	h.put(ad.Campaign{ID: "shoes", Brand: markup, Brief: markup, Avoid: []string{markup + "!"}, Anchors: []ad.Anchor{{Text: markup + " {topic|you}", CTA: markup}}})
	h.readArticle(articleURL, ad.Page{Title: markup, Text: markup + " " + safeArticle.Text})
	h.readArticle("https://news.example/story?"+markup, ad.Page{Title: markup, Text: unsafeArticle.Text})
	fromArticle := func(c *ad.Candidate) { c.Origin.Title, c.Origin.URL = markup, "javascript:f()" }
	pending, rejected := h.draft(markup+" runners", fromArticle), h.draft(markup+" walkers", fromArticle)
	h.draft(markup+" hikers", fromArticle, func(c *ad.Candidate) { c.Status, c.Reason = ad.Blocked, ad.BlockedDraft+markup })
	h.show(showing{segment: markup, placement: markup, shown: 3, clicks: 1}, showing{candidate: 3, segment: markup, shown: 3})
	h.recordRun(false, markup, map[string]float64{markup: 1})
	h.addPerson(markup, ad.Admin)
	c := h.signInAs(markup)

	replies := []*reply{
		c.post("/console/review/"+rejected, url.Values{"verdict": {"reject"}, "note": {markup}}).follow(),
		c.post("/console/what-if", url.Values{"other": {markup}}),
		c.post("/console/attribution", url.Values{"brand": {markup}}).outcome(),
	}
	for _, path := range []string{
		"", "results", "results?campaign=shoes", "results/creatives", "results/segments", "results/placements", "results/delivery", "topics", "blocked",
		"results/creatives?campaign=shoes&segment=" + url.QueryEscape(markup), "review/" + pending, "review?status=rejected", "review?status=blocked",
		"learning", "learning/weights", "learning/weights?show=versions",
		"export/campaigns", "export/creatives", "export/segments", "export/placements", "export/blocked", "export/topics", "export/runs",
		"export/attribution?" + strings.SplitN(replies[2].asked, "?", 2)[1],
	} {
		replies = append(replies, c.settled("/console/"+path).want(http.StatusOK))
	}
	for _, r := range replies {
		shown := r.text("main")
		if strings.Contains(r.asked, "/export/") {
			shown = strings.ReplaceAll(r.body, `""`, `"`)
		}
		if wantOnlyText(t, r); !strings.Contains(shown, markup[3:]) {
			t.Errorf("%s does not show the text: %.600s", r.asked, shown)
		}
	}
	wantOnlyText(t, c.get("/console/review?skip="+url.QueryEscape(markup)))
}
