package web_test

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

func (a *api) review(candidateID string, approved bool) *response {
	a.Helper()
	return a.send(ad.Reviewer, "POST /v1/feedback", fmt.Sprintf(`{"candidate_id":%q,"approved":%t,"clarity":0.9,"note":"seen"}`, candidateID, approved))
}

func (a *api) candidates(status string) []string {
	a.Helper()
	return a.ok("GET /v1/candidates?campaign=shoes&status="+status, "").column("candidates", "candidate_id")
}

// competing returns the candidates that an article's ad is drawn from.
func (a *api) competing(url string) []string {
	a.Helper()
	return a.decide("shoes", on(url), `"explain":true`).column("candidates", "candidate_id")
}

// withEdit returns a site with a read article, and a pending candidate that was written for it.
func withEdit(a *api) (s *site, url, edit string) {
	a.Helper()
	a.putCampaign("shoes")
	s = a.registeredSite()
	url = s.publish("/run", running)
	a.decide("shoes", on(url)).want("reason", "default", "propensity", 1, "ad.text", defaultText, "ad.anchor_id", "a", "ad.cta", "Shop now")
	a.decide("shoes", on(url+"?utm_source=mail#top")).want("reason", "default")
	a.work()
	s.wantVisits(a.T, 1)
	pending := a.candidates("pending")
	if len(pending) == 0 {
		a.Fatal("no candidate waits for review")
	}
	return s, url, pending[0]
}

func TestTheLoop(t *testing.T) {
	a := newAPI(t)
	_, url, edit := withEdit(a)
	a.ok("GET /v1/articles?url="+url, "").want("state", "read", "title", running.Title)
	if ids := a.competing(url); len(ids) != 2 || slices.Contains(ids, edit) {
		t.Fatalf("before any approval, %v compete", ids)
	}

	text := a.review(edit, true).want("status", "approved", "generated", true, "article_url", url).text("text")
	if !strings.HasPrefix(text, "Shoes made for ") || text == defaultText {
		t.Errorf("the edit is %q", text)
	}
	served := 0
	for range 60 {
		d := a.decide("shoes", on(url)).want("reason", "ranked", "propensity", 1.0/3)
		if d.text("ad.candidate_id") == edit {
			served++
			d.want("ad.text", text, "ad.cta", "Shop now")
			a.send("", "GET "+d.text("click_url"), "").wantStatus(http.StatusFound)
		}
	}
	report := a.report("shoes").want("clicks", served, "candidates.2.candidate_id", edit, "candidates.2.clicks", served)
	if served < 8 || served > 32 {
		t.Errorf("a third of 60 came to %d: %s", served, report.body)
	}

	a.review(edit, false).want("status", "rejected")
	stillOut := func(when string) {
		if slices.Contains(a.competing(url), edit) || !slices.Equal(a.candidates("rejected"), []string{edit}) {
			t.Errorf("the rejected candidate is back %s", when)
		}
	}
	stillOut("at once")
	a.review(edit, true).wantProblem(http.StatusConflict, "final")
	a.pass(48 * time.Hour)
	a.restart()
	a.decide("shoes", on(url))
	a.work()
	stillOut("after a restart and more writing")
	a.putCampaign("shoes", `"anchors":[{"text":"Light shoes that last"},{"text":"`+text+`","cta":"Shop now"}]`)
	stillOut("as an anchor")
}

func TestARejectedAnchorTakesItsEditsWithIt(t *testing.T) {
	a := newAPI(t)
	s, url, edit := withEdit(a)
	a.review(edit, true)
	anchors := a.candidates("approved")[:2]
	a.review(anchors[0], false)
	if competing, pending := a.competing(url), a.candidates("pending"); !slices.Equal(competing, anchors[1:]) || pending != nil {
		t.Errorf("%v compete and %v are pending", competing, pending)
	}
	a.decide("shoes", on(s.URL+"/new")).want("reason", "default", "ad.anchor_id", "b")
	a.review(anchors[1], false)
	a.decide("shoes").want("reason", "no_candidates", "ad", nil)
}

func TestAvoidListWithdrawsAnApprovedEdit(t *testing.T) {
	a := newAPI(t)
	_, url, edit := withEdit(a)
	topic := strings.TrimPrefix(a.review(edit, true).text("text"), "Shoes made for ")
	a.putCampaign("shoes", `"avoid":["`+topic+`"]`)
	if slices.Contains(a.competing(url), edit) || !slices.Contains(a.candidates("blocked"), edit) {
		t.Errorf("the edit with %q is still in service", topic)
	}
	a.review(edit, true).wantProblem(http.StatusConflict, "blocked")
}

func TestUnsafeArticlesGetNoAd(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.putCampaign("bold", `"safety":{"block":[]},"generate":0`)
	s := a.registeredSite()
	noAd := func(article string) {
		t.Helper()
		a.decide("shoes", article).want("reason", "unsafe_article", "ad", nil, "click_url", nil)
		a.decide("bold", article).want("reason", "ranked")
	}
	noAd(on(s.publish("/bomb-attack-kills-dozens-of-soldiers", attack)))
	noAd(supplied(s.URL+"/1", attack))
	noAd(on(s.URL + "/1")) // before its text has been read
	noAd(supplied("", attack))
	titleAlone := supplied(s.URL+"/behind-a-paywall", ad.Page{Title: attack.Title})
	noAd(titleAlone)
	a.decide("shoes", on(s.publish("/2", attack))).want("reason", "default")
	a.work()
	noAd(titleAlone) // after its fetch has failed
	noAd(on(s.URL + "/2"))
	a.restart()
	noAd(on(s.URL + "/1"))
	noAd(on(s.URL + "/2?fbclid=1"))
	if pending := a.candidates("pending"); pending != nil {
		t.Errorf("%v were written for unsafe articles", pending)
	}

	a.decide("shoes", on(s.publish("/3", running)))
	a.work()
	a.decide("shoes", on(s.publish("/3", attack))).want("reason", "ranked")
	a.pass(7 * time.Hour)
	a.decide("shoes", on(s.URL+"/3"))
	a.work()
	noAd(on(s.URL + "/3"))
}

func TestArticlesThatCannotBeJudgedGetOnlyAnchors(t *testing.T) {
	a := newAPI(t)
	s, _, edit := withEdit(a)
	a.review(edit, true)
	written, stranger := a.candidates(""), newSite(t)
	elsewhere := stranger.publish("/trail-running", running)
	for url, state := range map[string]string{
		s.URL + "/trail-running-on-forest-paths":                              "unreadable",
		s.handle("/moved", http.RedirectHandler(elsewhere, http.StatusFound)): "unreadable",
		elsewhere:                              "unreadable",
		s.publish("/de/trail-running", german): "unjudged",
	} {
		a.decide("shoes", on(url)).want("reason", "default")
		a.work()
		a.ok("GET /v1/articles?url="+url, "").want("state", state)
		if ids := a.competing(url); len(ids) != 2 || slices.Contains(ids, edit) {
			t.Errorf("%v compete on %s", ids, url)
		}
	}
	a.work()
	stranger.wantVisits(t, 0)
	if now := a.candidates(""); !slices.Equal(now, written) {
		t.Errorf("the candidates grew from %v to %v", written, now)
	}
}

func TestWaitUntilRead(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes", `"safety":{"wait_until_read":true}`)
	s := a.registeredSite()
	after := map[string]string{
		s.publish("/1", running): "ranked", s.publish("/2", attack): "unsafe_article", s.publish("/3", german): "unread_article", s.URL + "/4": "unread_article",
	}
	for url := range after {
		a.decide("shoes", on(url)).want("reason", "unread_article", "ad", nil)
	}
	a.restart() // the jobs outlive it
	a.work()
	for url, reason := range after {
		a.decide("shoes", on(url)).want("reason", reason)
	}
}

func TestExplainShowsTheDraw(t *testing.T) {
	a := newAPI(t)
	for _, policy := range []string{"uniform", "epsilon-greedy:0.1", "softmax:0.05", "ucb1", "thompson", "thompson:0.4"} {
		a.putCampaign("shoes", `"holdout":0.3,"generate":0,"policy":"`+policy+`"`)
		reasons := map[string]bool{}
		for range 30 {
			d := a.decide("shoes", on("https://news.example/a"), `"explain":true,"user":{"segment":"runners","features":{"device":"mobile","age":30,"member":true,"city":null}}`)
			reasons[d.text("reason")] = true
			total, probabilities := 0.0, d.column("candidates", "probability")
			for _, text := range probabilities {
				p, _ := strconv.ParseFloat(text, 64)
				total += p
			}
			drawn := slices.Index(d.column("candidates", "candidate_id"), d.text("ad.candidate_id"))
			if drawn < 0 || math.Abs(total-1) > 1e-9 {
				t.Fatalf("%s gives %s", policy, d.body)
			}
			d.want("propensity", probabilities[drawn])
		}
		if len(reasons) != 2 || !reasons["ranked"] || !reasons["holdout"] {
			t.Errorf("%s gives the reasons %v", policy, reasons)
		}
	}
}

func TestClicksMoveEachSegmentToItsWinner(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	winners := map[string]int{`"user":{"segment":"runners"}`: 0, `"user":{"segment":"walkers"}`: 1}
	var events []string
	for user, winner := range winners {
		for i := range 200 {
			d, kind := a.decide("shoes", user), "impression"
			if d.text("ad.anchor_id") == "ab"[winner:winner+1] && i%2 == 0 {
				kind = "click"
			}
			events = append(events, event(d, kind))
		}
	}
	a.putCampaign("shoes", `"policy":"thompson:0.4"`)
	a.post(events...)
	for range 2 {
		for user, winner := range winners {
			d := a.decide("shoes", user, `"explain":true`)
			if p, _ := d.at(fmt.Sprint("candidates.", winner, ".probability")).(float64); p < 0.9 {
				t.Errorf("%s gets its winner with probability %g", user, p)
			}
		}
		a.restart()
	}
}

func TestCandidatesComeInPages(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.putCampaign("boots")
	all := a.ok("GET /v1/candidates", "").want("next_offset", nil).column("candidates", "candidate_id")
	first := a.ok("GET /v1/candidates?limit=3", "").want("next_offset", 3).column("candidates", "candidate_id")
	rest := a.ok("GET /v1/candidates?limit=3&offset=3", "").want("next_offset", nil).column("candidates", "candidate_id")
	if len(all) != 4 || !slices.Equal(append(first, rest...), all) {
		t.Errorf("%v and %v do not make %v", first, rest, all)
	}
}
