package engine

import (
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func (r *rig) judge(url string, label *ad.SafetyLabel) {
	address := must(ad.ParseAddress(url))
	r.ok(r.db.SetVerdict(r.t.Context(), address.ID, r.Verdict(address, label)))
	r.ok(r.Sync(r.t.Context()))
}

func (r *rig) wantBlocked(want bool, urls ...string) {
	r.t.Helper()
	for _, url := range urls {
		if reason := must(r.Decide(r.t.Context(), &Request{Campaign: "c", URL: url, Trusted: true})).Reason; (reason == ad.UnsafeArticle) != want {
			r.t.Errorf("%s: %s", url, reason)
		}
	}
}

func TestAVerdictCoversAnArticlesOtherAddresses(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, "X")
	breadPage, grimPage := breadPage, grimPage
	breadPage.Text, grimPage.Text = strings.Repeat(breadPage.Text+" ", 8), strings.Repeat(grimPage.Text+" ", 8)
	story, copied, other := r.publish("c", "story", breadPage), r.publish("c", "2027/copy", breadPage), r.publish("c", "story-2", marathonPage)
	variants := []string{story, copied, story + "/", story + "?ref=home", story + "/amp", "http://www.news.example/story"}
	r.judge(story, &ad.SafetyLabel{Unsafe: true, Category: "crime"})
	post := r.publish("c", "?p=7", marathonPage)
	r.judge("https://news.example/", &ad.SafetyLabel{Unsafe: true})
	for range 2 {
		r.wantBlocked(true, variants...)
		r.wantBlocked(false, other, post, "https://other.example/story")
		r.restart()
	}
	r.judge(copied, &ad.SafetyLabel{})
	r.wantBlocked(false, copied)
	r.wantBlocked(true, r.publish("c", "third", breadPage))
	r.judge(story, nil)
	r.wantBlocked(false, variants...)

	grim, twin := r.publish("c", "a", grimPage), r.publish("c", "b", grimPage)
	rewritten := r.publish("c", "a?page=2", ad.Page{Title: grimPage.Title, Text: grimPage.Text + " More died later."})
	r.judge(grim, &ad.SafetyLabel{})
	r.wantBlocked(false, grim, twin)
	r.wantBlocked(true, rewritten)
}

func TestAPaywallDoesNotClearAnUnsafeURL(t *testing.T) {
	r := newRig(t)
	r.put("c", nil, "X")
	stub := ad.Page{Title: "Subscribe to read", Text: "Become a member to read this article and all of the others. It is easy to cancel at any time."}
	grim, bread := r.publish("c", "world/dozens-killed-in-bombing-attack", stub), r.publish("c", "food/sourdough-bread", stub)
	r.wantBlocked(true, grim)
	r.wantBlocked(false, bread)
	r.judge(bread, &ad.SafetyLabel{})
	r.wantBlocked(true, grim)
}

func TestExcludedKeywordsMatchInOtherLanguages(t *testing.T) {
	r := newRig(t)
	r.put("c", func(c *ad.Campaign) { c.Targeting = &ad.Targeting{ExcludeKeywords: []string{"Rückruf"}} }, "X")
	url := r.publish("c", "1", ad.Page{Title: "Rückruf für zwei Modelle", Text: "Der Hersteller hat am Montag einen Rückruf für zwei seiner Modelle angekündigt, weil die Bremsen nicht halten."})
	if reason := r.ask("c", url).Reason; reason != ad.NotTargeted {
		t.Errorf("the reason is %s", reason)
	}
}
