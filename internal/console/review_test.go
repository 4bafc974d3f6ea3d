package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"pgregory.net/rapid"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/browsertest"
	"github.com/adloop/adloop/internal/web"
)

func (h *harness) statusOf(id string) (ad.Status, []ad.Feedback) {
	h.t.Helper()
	q, verdicts, err := h.store.Question(h.t.Context(), id)
	h.ok(err)
	return q.Status, verdicts
}

func TestReviewWithoutScript(t *testing.T) {
	h := newHarness(t)
	h.putEditable()
	first, second := h.draft("Shoes for trail running"), h.draft("Shoes for forest paths")
	h.draft("Shoes for free", func(c *ad.Candidate) { c.Status, c.Reason = ad.Blocked, ad.BlockedDraft+"it makes a new claim" })
	h.addPerson("Kim", ad.Reviewer)
	c := h.signInAs("Kim")
	// The second server takes every other request.
	other := *c
	other.h = h.secondServer()

	page := c.get("/console/review").wantIn("del", "every day").wantIn("ins", "trail running").wantIn("#article", safeArticle.Title, "shorter steps").wantIn("#brief", "Plain-spoken.")
	page = other.get(attribute(page.all("#skip")[0], "href")).wantIn("ins", "forest paths")
	form := url.Values{"verdict": {"approve"}, "queue": {"yes"}, "skip": {first}, "brand_fit": {"5"}, "clarity": {"2"}, "note": {"Good."}}
	next := c.post(attribute(page.all("#verdict")[0], "action"), form).want(http.StatusSeeOther).header.Get("Location")
	other.get(next).wantIn("main", "Approved: “Shoes for forest paths”", "Only the ones you skipped are left")
	if status, v := h.statusOf(second); status != ad.Approved || len(v) != 1 || *v[0].BrandFit != 1 || *v[0].Clarity != 0.25 || v[0].Originality != nil || v[0].Note != "Good." {
		t.Errorf("it is %s with %+v", status, v)
	}

	for _, bad := range []string{"", "verdict=no", "verdict=reject&clarity=6", "verdict=reject&clarity=0", "verdict=reject&clarity=x"} {
		c.post("/console/review/"+first, must(url.ParseQuery(bad))).want(http.StatusBadRequest)
	}
	c.post("/console/review/"+first, url.Values{"verdict": {"reject"}, "note": {strings.Repeat("x", 10_001)}}).want(http.StatusUnprocessableEntity, "longer than")
	if status, v := h.statusOf(first); status != ad.Pending || v != nil {
		t.Errorf("faulty forms made it %s with %+v", status, v)
	}

	c.get("/console/review?status=approved").wantIn("#edits", "forest paths", "Approved by Kim", "Brand fit 5, Clarity 2", "Good.")
	c.get("/console/review?status=blocked").wantIn("#edits", "It makes a new claim.")
	c.post("/console/review/"+second, url.Values{"verdict": {"reject"}, "note": {"Off brand."}}).follow().wantIn("#draft", "rejected")
	c.get("/console/review?status=rejected").wantIn("#edits", "forest paths", "Rejected by Kim", "Off brand.").wantIn(".tabs", "Waiting 1 Approved 0 Rejected 1 Blocked 1")
	c.post("/console/review/"+second, url.Values{"verdict": {"approve"}}).want(http.StatusConflict, "final")
	h.signIn(ad.Reviewer).post("/console/review/"+second, url.Values{"verdict": {"approve"}}).follow().wantIn(".notice", "that is final")
	c.get("/console/review/c0").want(http.StatusNotFound)
}

// openInBrowser serves the console, with the tag, to a browser that need not sign in.
func openInBrowser(t *testing.T) (*harness, *browsertest.Page, string) {
	p := browsertest.Open(t)
	h := newHarness(t, func(c *Config) { c.OpenAs = &ad.Member{Name: "Kim", Role: ad.Admin, Reviewer: "kim"} })
	server := httptest.NewServer(web.New(web.Config{Engine: h.engine, Store: h.store, SigningKey: []byte("key"), Console: h.console}))
	t.Cleanup(server.Close)
	return h, p, server.URL
}

func TestReviewByKeyboard(t *testing.T) {
	h, p, address := openInBrowser(t)
	h.putEditable()
	ids := []string{h.draft("Shoes for trail running"), h.draft("Shoes for forest paths"), h.draft("Shoes for shorter steps")}
	shows := func(words string) {
		t.Helper()
		p.Wait(fmt.Sprintf(`document.querySelector(".marked") && document.querySelector(".after ins").textContent == %q`, words))
	}
	const sheet = `document.querySelector(":popover-open")?.id ?? ""`
	p.Goto(address + "/console/review")
	shows("trail running")
	p.Wait(`document.querySelector(".ad-preview").shadowRoot?.textContent.includes("Shoes for trail running")`)

	p.Press("?ar") // the help is in the way
	p.Want(sheet, "help")
	p.CheckAccessibility()
	p.Press(kb.Escape + "yr" + kb.Enter + "rra") // no slip rejects it, or approves it in place of that
	p.Want(sheet, "confirm")
	p.CheckAccessibility()
	p.Screenshot("results-review-confirm")
	p.Press(kb.Escape)
	p.Eval(`document.dispatchEvent(new KeyboardEvent("keydown", {key: "a", repeat: true}))`)
	p.Eval(`document.dispatchEvent(new KeyboardEvent("keydown", {key: "a", ctrlKey: true}))`)
	p.Click(`[name="clarity"][value="3"]`)
	p.Press(kb.Enter + "s")
	shows("forest paths")
	if status, verdicts := h.statusOf(ids[0]); status != ad.Pending || verdicts != nil {
		t.Fatalf("the skipped draft is %s with %+v", status, verdicts)
	}

	p.Press("54k0jj1")
	// chromedp sends a key's character apart from its press, so it may arrive though the press was cancelled.
	p.Want(`document.dispatchEvent(new KeyboardEvent("keydown", {key: "n", cancelable: true}))`, false)
	p.Press("Rays are 1 story" + kb.Escape + "a")
	shows("shorter steps")
	if status, v := h.statusOf(ids[1]); status != ad.Approved || *v[0].BrandFit != 1 || v[0].ContextFit != nil || v[0].Originality != nil || *v[0].Clarity != 0 || v[0].Note != "Rays are 1 story" {
		t.Errorf("it is %s with %+v", status, v)
	}
	p.Press("ry")
	p.Wait(`document.querySelector(".empty")`)
	if status, _ := h.statusOf(ids[2]); status != ad.Rejected {
		t.Errorf("it is %s", status)
	}
	p.WantNoErrors()
}

func marked(stretches []stretch) (text string) {
	for _, s := range stretches {
		if s.Changed {
			s.Text = "[" + s.Text + "]"
		}
		text += s.Text
	}
	return text
}

func TestWordsAreMarked(t *testing.T) {
	unmarked := strings.NewReplacer("[", "", "]", "")
	for _, want := range [][2]string{
		{"Shoes for [every day]", "Shoes for [trail running]"},
		{"[Light] shoes that last", "[Warm winter] shoes that last[!]"},
		{"Pack less[,] see more", "Pack less [and] see more"},
		{"[It's] the [run]", "[It’ll] the [running]"},
		{"[每天]的鞋", "[越野]的鞋"},
		{"Same", "Same"}, {"", "[New]"},
	} {
		if d := diffWords(unmarked.Replace(want[0]), unmarked.Replace(want[1])); marked(d.Before) != want[0] || marked(d.After) != want[1] {
			t.Errorf("got %q and %q, want %q", marked(d.Before), marked(d.After), want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("ab  ,\n'é鞋"))), 2, 2).Draw(t, "texts")
		d := diffWords(texts[0], texts[1])
		var kept [2]string
		for i, side := range [][]stretch{d.Before, d.After} {
			if unmarked.Replace(marked(side)) != texts[i] {
				t.Fatalf("%q became %q", texts[i], marked(side))
			}
			for _, s := range side {
				if !s.Changed {
					kept[i] += strings.Join(strings.Fields(s.Text), "")
				}
			}
		}
		if kept[0] != kept[1] {
			t.Fatalf("the unmarked words differ: %q", kept)
		}
	})
}
