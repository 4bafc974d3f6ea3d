package console

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func TestAVerdictOnAnArticleActsAtOnceAndCanBeUndone(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	other := h.secondServer()
	const story = "https://news.example/story"
	if h.readArticle(story, unsafeArticle) || !h.readArticle(articleURL, safeArticle) {
		t.Fatal("the model should block the first article alone")
	}
	c := h.signIn(ad.Admin)
	page := c.settled("/console/blocked").wantIn("#articles tbody", "Earthquake kills dozens "+story+" Disaster The model is", " 2 ")
	judge := func(verdict string) {
		t.Helper()
		page = c.post("/console/blocked", page.fields("#articles form", "verdict", verdict)).outcome()
	}

	judge("allow")
	if page.wantIn("#articles", "Gets ads Allowed by a person"); !h.getsAd(story) || !other.getsAd(story) {
		t.Error("an allowed article gets no ad")
	}
	changed := unsafeArticle
	if changed.Text += " The death toll has risen."; len(must(h.store.SafetyLabels(t.Context()))) != 1 || c.export("blocked")[0]["verdict"] != "safe" {
		t.Error("the verdict is no label, or is not exported")
	}
	judge("undo")
	if page.wantIn("#articles", "Disaster"); h.getsAd(story) || len(must(h.store.SafetyLabels(t.Context()))) != 0 {
		t.Error("undoing left the ads or the label")
	}
	if judge("allow"); !h.readArticle(story, changed) {
		t.Error("new text outranked a person's verdict")
	}
	if entry := must(h.store.Audit(t.Context(), 0, 1))[0]; entry.Action != "allowed article" || entry.Subject != story {
		t.Errorf("the last change is %+v", entry)
	}

	for _, address := range []string{articleURL, "https://news.example/never-read"} {
		c.post("/console/blocked", url.Values{"url": {address + "?utm_source=mail"}, "verdict": {"block"}, "category": {"crime"}}).outcome().
			wantIn("#articles", address+" Crime Blocked by a person")
		if h.getsAd(address) {
			t.Errorf("%s still gets an ad", address)
		}
		if c.post("/console/blocked", url.Values{"url": {address}, "verdict": {"undo"}}); !h.getsAd(address) {
			t.Errorf("%s gets no ad after the undoing", address)
		}
	}
	c.post("/console/blocked", url.Values{"url": {"news"}, "verdict": {"block"}}).want(http.StatusUnprocessableEntity, "whole address")
	c.post("/console/blocked", url.Values{"url": {story}}).want(http.StatusBadRequest)
	c.post("/console/blocked", url.Values{"article": {"1"}, "verdict": {"allow"}}).want(http.StatusNotFound)
}
