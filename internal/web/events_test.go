package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/web"
)

const crawler = "Mozilla/5.0 (compatible; Googlebot/2.1)"

func event(d *response, kind string, members ...string) string {
	return "{" + strings.Join(append(members, fmt.Sprintf(`"request_id":%q,"type":%q`, d.text("request_id"), kind)), ",") + "}"
}

func (a *api) post(events ...string) *response {
	a.Helper()
	return a.send(ad.Server, "POST /v1/events", `{"events":[`+strings.Join(events, ",")+"]}")
}

func TestEachEventCountsOnce(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes")
	a.post(event(d, "click"), event(d, "click")).want("accepted", 1, "duplicates", 1, "rejected", []any{})
	a.report("shoes").want("impressions", 1, "viewable", 0, "clicks", 1)
	a.restart()
	a.post(event(d, "impression"), event(d, "click"), event(d, "viewable")).want("accepted", 1, "duplicates", 2)
	for _, url := range []string{"impression_url", "viewable_url", "click_url"} {
		a.send("", "GET "+d.text(url), "")
	}
	a.report("shoes").want("decisions", 1, "impressions", 1, "viewable", 1, "clicks", 1, "click_rate", 1)
	a.wantMetrics(`adloop_events_total{outcome="duplicate",type="click"} 2`)
}

func TestABadEventDoesNotCostTheOthers(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes")
	r := a.post(
		`{"request_id":"01a2e102-12b4-7a47-bfc5-8cbc49e48e52","type":"click"}`, event(d, "impression"), `{"request_id":"17","type":"click"}`,
		event(d, "hover"), `{"user_id":"u1","type":"click"}`, event(d, "click", `"value":3`), event(d, "conversion", `"value":-1`),
		`{"user_id":"nobody","type":"conversion"}`, `{}`,
	).want("accepted", 1, "duplicates", 0)
	if got := strings.Join(r.column("rejected", "index"), ""); got != "02345678" {
		t.Errorf("rejected: %s", r.body)
	}
	a.report("shoes").want("impressions", 1, "clicks", 0, "conversions", 0)
}

func TestAThousandEventsAtOnce(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	var events []string
	for range 250 {
		d := a.decide("shoes")
		events = append(events, event(d, "impression"), event(d, "viewable"), event(d, "click"), event(d, "conversion", `"value":0.5`))
	}
	a.post(events...).want("accepted", 1000)
	a.post().want("accepted", 0)
	a.report("shoes").want("impressions", 250, "viewable", 250, "clicks", 250, "conversions", 250, "conversion_value", 125)
}

func TestConversionsByUserAndByOrder(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.putCampaign("boots")
	const user = `"user":{"id":"u1"}`
	order := func(id string) string {
		return `{"user_id":"u1","type":"conversion","order_id":"` + id + `","value":59.9}`
	}
	shown := a.decide("boots", user)
	a.post(order("o-1")).want("accepted", 0, "rejected.0.index", 0)
	a.post(event(shown, "impression"), order("o-1")).want("accepted", 2)

	clicked, shownLater := a.decide("shoes", user), a.decide("boots", user)
	a.post(event(clicked, "click"), event(shownLater, "impression"))
	a.post(order("o-1"), event(shownLater, "conversion", `"order_id":"o-1"`)).want("duplicates", 2)
	a.post(order("o-2")).want("accepted", 1)
	a.post(order("o-3"), order("o-3")).want("accepted", 1, "duplicates", 1)
	a.report("boots").want("conversions", 1, "conversion_value", 59.9)
	a.report("shoes").want("conversions", 2, "conversion_value", 2*59.9)
}

func TestAlteredEventURLsCountNothing(t *testing.T) {
	a, other := newAPI(t), newAPI(t)
	a.putCampaign("shoes")
	other.putCampaign("shoes")
	d, foreign, before := a.decide("shoes"), other.decide("shoes"), a.contents()
	token := func(of *response, kind string) string {
		url := of.text(kind + "_url")
		return url[strings.LastIndexByte(url, '/')+1:]
	}
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	kinds := []string{"impression", "viewable", "click"}
	for k, kind := range kinds {
		own := token(d, kind)
		forged := []string{token(foreign, kind), token(d, kinds[(k+1)%3]), token(d, kinds[(k+2)%3]), own + "A", own + "=", own + "%0A"}
		for i := range len(own) {
			for bit := range 6 {
				forged = append(forged, own[:i]+string(alphabet[strings.IndexByte(alphabet, own[i])^1<<bit])+own[i+1:])
			}
			forged = append(forged, own[:max(i, 1)])
		}
		for _, token := range forged {
			a.send("", "GET /v1/"+kind+"/"+token, "").wantProblem(http.StatusForbidden, "did not make").wantHeader("Location", "")
		}
	}
	if a.contents() != before {
		t.Error("a forged URL changed the database")
	}
}

func TestEventURLsOutliveARestart(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("schuhe-für-alle")
	d := a.decide("schuhe-für-alle")
	a.restart()
	a.send("", "GET "+d.text("impression_url")+"?cachebuster=1", "").wantStatus(http.StatusOK).wantHeader("Content-Type", "image/gif").wantHeader("Cache-Control", "no-store")
	a.send("", "POST "+d.text("viewable_url"), "").wantStatus(http.StatusOK)
	a.send("", "GET "+d.text("click_url"), "").wantStatus(http.StatusFound).wantLanding(destination).wantHeader("Cache-Control", "no-store")
	a.report("schuhe-für-alle").want("impressions", 1, "viewable", 1, "clicks", 1)
}

func TestAClickLeadsOnlyToTheStoredDestination(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	click := "GET " + a.decide("shoes").text("click_url")
	a.send("", click+"?url=https://other.example/&destination=//other.example", "", "X-Forwarded-Host", "other.example", "Referer", "https://other.example/").
		wantLanding(destination)
	a.putCampaign("shoes", `"destination":"https://shop.example/sale","paused":true`)
	a.send("", click, "").wantLanding("https://shop.example/sale")
}

func TestOnlyReadersCount(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes")
	for url, status := range map[string]int{d.text("impression_url"): http.StatusOK, d.text("click_url"): http.StatusFound} {
		a.send("", "HEAD "+url, "").wantStatus(status)
		a.send("", "GET "+url, "", "Sec-Purpose", "prefetch").wantStatus(status)
		a.send("", "GET "+url, "", "X-Purpose", "preview").wantStatus(status)
		a.send("", "GET "+url, "", "User-Agent", crawler).wantStatus(status)
		a.send("", "GET "+url, "", "User-Agent", "facebookexternalhit/1.1").wantStatus(status)
		a.send("", "GET "+url, "", "User-Agent", "Slackbot-LinkExpanding 1.0", "Authorization", "Bearer wrong").wantStatus(status)
	}
	a.report("shoes").want("impressions", 0, "clicks", 0, "no_ad", map[string]any{},
		"ignored_events", map[string]int{"head_event": 2, "prefetch_event": 4, "bot_event": 6})
	a.send(ad.Server, "GET "+d.text("click_url"), "", "User-Agent", crawler)
	a.report("shoes").want("impressions", 1, "clicks", 1)
}

func TestPublicURL(t *testing.T) {
	a := newAPIWith(t, func(c *web.Config) { c.PublicURL = "https://ads.example/base" })
	a.putCampaign("shoes")
	path, ok := strings.CutPrefix(a.decide("shoes").text("click_url"), "https://ads.example/base")
	if !ok {
		t.Fatalf("the click URL is %s", path)
	}
	a.send("", "GET "+path, "").wantStatus(http.StatusFound)
}
