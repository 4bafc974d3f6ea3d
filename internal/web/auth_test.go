package web_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

var keyedRoutes = []struct {
	call, body string
	role       ad.Role
}{
	{"PUT /v1/sites/other.example", "{}", ad.Admin},
	{"DELETE /v1/sites/other.example", "", ad.Admin},
	{"GET /v1/sites", "", ad.Viewer},
	{"PUT /v1/campaigns/other", campaignBody(), ad.Admin},
	{"GET /v1/campaigns/shoes", "", ad.Viewer},
	{"GET /v1/campaigns", "", ad.Viewer},
	{"POST /v1/decisions", decisionBody("shoes"), ad.Server},
	{"POST /v1/events", `{"events":[{"request_id":"REQUEST","type":"click"}]}`, ad.Server},
	{"GET /v1/candidates?campaign=shoes", "", ad.Reviewer},
	{"GET /v1/queue", "", ad.Reviewer},
	{"POST /v1/feedback", `{"candidate_id":"CANDIDATE","approved":true}`, ad.Reviewer},
	{"GET /v1/report", "", ad.Viewer},
	{"GET /v1/campaigns/shoes/report", "", ad.Viewer},
	{"GET /v1/articles?url=https://news.example/run", "", ad.Viewer},
	{"GET /metrics", "", ad.Viewer},
	{"PUT /v1/placements/sidebar", "{}", ad.Admin},
	{"DELETE /v1/placements/sidebar", "", ad.Admin},
	{"GET /v1/placements", "", ad.Viewer},
	{"POST /v1/why", decisionBody("shoes"), ad.Viewer},
	{"GET /v1/changes", "", ad.Admin},
	{"POST /v1/erasures", `{"user_ids":["u1"]}`, ad.Admin},
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.ok("PUT /v1/sites/news.example", "{}")
	d := a.decide("shoes", supplied("https://news.example/run", running))
	a.work()
	fill := strings.NewReplacer("REQUEST", d.text("request_id"), "CANDIDATE", d.text("ad.candidate_id"))
	for _, route := range keyedRoutes {
		body, before := fill.Replace(route.body), a.contents()
		a.send("", route.call, body).wantProblem(http.StatusUnauthorized, "Bearer").wantHeader("WWW-Authenticate", "Bearer")
		for _, header := range []string{"Bearer adloop_WRONG", "Bearer", "Basic " + a.keys[ad.Admin], a.keys[ad.Admin], "Bearer " + ad.KeyID(a.keys[ad.Admin])} {
			a.send("", route.call, body, "Authorization", header, "Origin", "https://news.example").wantProblem(http.StatusUnauthorized, "key")
		}
		if route.call != "POST /v1/decisions" {
			a.send("", route.call, body, "Origin", "https://news.example").wantProblem(http.StatusUnauthorized, "key")
		}
		for _, role := range roles {
			if role != ad.Admin && role != route.role {
				a.send(role, route.call, body).wantProblem(http.StatusForbidden, string(route.role))
			}
		}
		if a.contents() != before {
			t.Errorf("a refused %s changed the database", route.call)
		}
		a.send(route.role, route.call, body).wantStatus(http.StatusOK)
		if route.role != ad.Admin {
			a.ok(route.call, body)
		}
	}
	a.send("", "GET /healthz", "").wantStatus(http.StatusOK)
}

func TestKeysMadeAndRevokedByAnotherProcess(t *testing.T) {
	a := newAPI(t)
	other, err := store.Open(t.Context(), a.path, store.Options{Throwaway: true})
	a.must(err)
	defer other.Close()
	secret, key, err := ad.NewKey(ad.Viewer, "", a.now())
	a.must(err)
	a.must(other.AddKey(t.Context(), key))
	a.send("", "GET /v1/report", "", "Authorization", "bearer "+secret).wantStatus(http.StatusOK)
	a.must(other.RevokeKey(t.Context(), key.ID))
	a.must(a.server.Load().Engine.Sync(t.Context()))
	a.send("", "GET /v1/report", "", "Authorization", "Bearer "+secret).wantProblem(http.StatusUnauthorized, "revoked")
}

const origin = "https://news.example"

func (a *api) fromPage(body string, headers ...string) *response {
	a.Helper()
	return a.send("", "POST /v1/decisions", body, append(headers, "Origin", origin, "Content-Type", "text/plain")...)
}

func TestCallsFromAPage(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.fromPage(decisionBody("shoes")).wantProblem(http.StatusForbidden, "registered")
	a.ok("PUT /v1/sites/News.Example", "{}").want("host", "news.example")

	before := a.contents()
	for _, stranger := range []string{"null", "", "https://news.example:8443", "https://www.news.example", "https://news.example.other.example", "https://news.example@other.example"} {
		for _, call := range []string{"POST /v1/decisions", "OPTIONS /v1/decisions"} {
			a.send("", call, decisionBody("shoes"), "Origin", stranger).wantProblem(http.StatusForbidden, "origin").wantHeader("Access-Control-Allow-Origin", "")
		}
	}
	a.send("", "OPTIONS /v1/decisions", "", "Origin", origin).wantStatus(http.StatusNoContent).
		wantHeader("Access-Control-Allow-Origin", origin).wantHeader("Access-Control-Allow-Methods", "POST").wantHeader("Access-Control-Allow-Headers", "Content-Type")
	for _, field := range []string{"title", "text"} {
		a.fromPage(decisionBody("shoes", `"article":{"url":"https://news.example/a","`+field+`":"All is well"}`)).
			wantProblem(http.StatusForbidden, "key").wantHeader("Access-Control-Allow-Origin", origin)
	}
	a.fromPage(decisionBody("shoes", on("https://other.example/a"))).wantProblem(http.StatusForbidden, "other.example")
	a.fromPage(decisionBody("shoes")+strings.Repeat(" ", 64<<10)).wantProblem(http.StatusRequestEntityTooLarge, "64 kB")
	if a.contents() != before {
		t.Error("a refused call changed the database")
	}

	a.fromPage(decisionBody("shoes", on("https://news.example/a"), `"explain":true`)).wantStatus(http.StatusOK).
		wantHeader("Access-Control-Allow-Origin", origin).want("ad.text", defaultText, "candidates", nil)
	a.ok("DELETE /v1/sites/news.example", "")
	a.fromPage(decisionBody("shoes")).wantProblem(http.StatusForbidden, "registered")
}

func TestBotsGetNoAd(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.ok("PUT /v1/sites/news.example", "{}")
	a.fromPage(decisionBody("shoes"), "User-Agent", crawler).want("reason", "bot", "ad", nil)
	a.fromPage(decisionBody("shoes"), "Sec-Purpose", "prefetch;prerender").want("reason", "prefetch")
	a.decide("shoes", `"user":{"agent":"`+crawler+`"}`).want("reason", "bot")
	a.fromPage(decisionBody("shoes"), "User-Agent", "Mozilla/5.0 (Linux; Android 13; CUBOT P80) Chrome/120.0 Mobile").want("reason", "ranked")
	a.send(ad.Server, "POST /v1/decisions", decisionBody("shoes"), "User-Agent", crawler).want("reason", "ranked")
	a.report("shoes").want("decisions", 2, "no_ad.bot", 2, "no_ad.prefetch", 1)
}

// limitedAPI lets each client have one decision, and the next in an hour.
func limitedAPI(t *testing.T, proxies ...string) *api {
	a := newAPIWith(t, func(c *web.Config) {
		c.RateLimit = 1.0 / 3600
		for _, proxy := range proxies {
			c.TrustedProxies = append(c.TrustedProxies, netip.MustParsePrefix(proxy))
		}
	})
	a.putCampaign("shoes")
	a.ok("PUT /v1/sites/news.example", "{}")
	return a
}

func TestRateLimitIgnoresWhatAClientClaims(t *testing.T) {
	a := limitedAPI(t)
	first := a.fromPage(decisionBody("shoes"), "X-Forwarded-Proto", "https").wantStatus(http.StatusOK)
	if url := first.text("click_url"); !strings.HasPrefix(url, a.front.URL+"/") {
		t.Errorf("the click URL is %s", url)
	}
	for i := range 3 {
		a.fromPage(decisionBody("shoes"), "X-Forwarded-For", fmt.Sprint("192.0.2.", i)).
			wantProblem(http.StatusTooManyRequests, "address").wantHeader("Retry-After", "1").wantHeader("Access-Control-Allow-Origin", origin)
		a.decide("shoes")
	}
	a.report("shoes").want("decisions", 4)
}

func TestLargeRequestsUseUpTheRateSooner(t *testing.T) {
	a := newAPIWith(t, func(c *web.Config) { c.RateLimit = 0.2 }) // three at once
	a.putCampaign("shoes")
	a.ok("PUT /v1/sites/news.example", "{}")
	a.fromPage(decisionBody("shoes")).wantStatus(http.StatusOK)
	a.fromPage(decisionBody("shoes", on(origin+"/"+strings.Repeat("a", 4000)))).wantStatus(http.StatusOK)
	a.fromPage(decisionBody("shoes")).wantStatus(http.StatusTooManyRequests)
}

func TestRateLimitBehindTrustedProxies(t *testing.T) {
	for _, c := range []struct{ first, same, other string }{
		{"192.0.2.1", "198.51.100.9, 192.0.2.1", "192.0.2.2"},
		{"192.0.2.1, 10.0.0.5", "192.0.2.1, 10.0.0.6", "192.0.2.2, 10.0.0.5"},
		{"192.0.2.1:50000", "::ffff:192.0.2.1", "192.0.2.2:50000"},
		{"2001:db8::1", "[2001:db8::2]:443", "2001:db8:0:1::1"},
	} {
		a := limitedAPI(t, "127.0.0.0/8", "10.0.0.0/8")
		first := a.fromPage(decisionBody("shoes"), "X-Forwarded-For", c.first, "X-Forwarded-Proto", "https").wantStatus(http.StatusOK)
		if url := first.text("click_url"); !strings.HasPrefix(url, "https://") {
			t.Errorf("the click URL is %s", url)
		}
		a.fromPage(decisionBody("shoes"), "X-Forwarded-For", c.same).wantStatus(http.StatusTooManyRequests)
		if a.fromPage(decisionBody("shoes"), "X-Forwarded-For", c.other).status != http.StatusOK {
			a.restart() // two clients share an allowance under one seed in 65,536
			a.fromPage(decisionBody("shoes"), "X-Forwarded-For", c.first)
			a.fromPage(decisionBody("shoes"), "X-Forwarded-For", c.other).wantStatus(http.StatusOK)
		}
	}
}
