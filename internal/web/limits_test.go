package web_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/web"
)

func TestInputAtALimitIsTakenAndJustPastItRefused(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	x := func(n int) string { return strings.Repeat("x", n) }
	list := func(n int, entry string) string { return "[" + strings.Repeat(entry+",", n-1) + entry + "]" }
	padded := func(body string, n int) string { return body + strings.Repeat(" ", n-len(body)) }
	decision := func(format string, part func(int) string) func(int) string {
		return func(n int) string { return decisionBody("shoes", fmt.Sprintf(format, part(n))) }
	}
	words := func(n int) string { return list(n, `"trail"`) }
	features := func(n int) (members string) {
		for i := range n {
			members += fmt.Sprintf(`,"f%d":1`, i)
		}
		return members[1:]
	}
	const decide, put, site = "POST /v1/decisions", "PUT /v1/campaigns/boots", "https://news.example/"
	for name, c := range map[string]struct {
		call  string
		limit int
		body  func(n int) string
	}{
		"a decision's body": {decide, 4 << 20, func(n int) string { return padded(decisionBody("shoes"), n) }},
		"another body":      {put, 1 << 20, func(n int) string { return padded(campaignBody(), n) }},
		"a canonical URL":   {decide, 4<<10 - len(site), decision(on(site+"%s"), x)},
		"a URL as sent":     {decide, 16<<10 - len(site) - 1, decision(on(site+"#%s"), x)},
		"keywords":          {decide, 100, decision(`"article":{"keywords":%s}`, words)},
		"a keyword":         {decide, 100, decision(`"article":{"keywords":["%s"]}`, x)},
		"a topic":           {decide, 100, decision(`"article":{"topic":"%s"}`, x)},
		"exclude":           {decide, 100, decision(`"exclude":%s`, words)},
		"an excluded id":    {decide, 64, decision(`"exclude":["%s"]`, x)},
		"a placement":       {decide, 64, decision(`"placement":"%s"`, x)},
		"a user id":         {decide, 128, decision(`"user":{"id":"%s"}`, x)},
		"a segment":         {decide, 64, decision(`"user":{"segment":"%s"}`, x)},
		"features":          {decide, 32, decision(`"user":{"features":{%s}}`, features)},
		"a feature":         {decide, 128, decision(`"user":{"features":{"a":"%s"}}`, x)},
		"anchors":           {put, 100, func(n int) string { return campaignBody(`"anchors":` + list(n, `{"text":"Shoes"}`)) }},
		"a targeting list":  {put, 1000, func(n int) string { return campaignBody(`"targeting":{"keywords":` + words(n) + `}`) }},
		"events":            {"POST /v1/events", 1000, func(n int) string { return `{"events":` + list(n, `{"type":"conversion","user_id":"u"}`) + `}` }},
	} {
		at, past := a.send(ad.Admin, c.call, c.body(c.limit)), a.send(ad.Admin, c.call, c.body(c.limit+1))
		if at.status != http.StatusOK || past.status != http.StatusBadRequest && past.status != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: status %d at the limit, and %d past it; %.200s", name, at.status, past.status, at.body)
		}
	}
	a.send(ad.Admin, decide, decision(`"user":{"features":{"a":%s}}`, func(n int) string { return strings.Repeat("[", n) })(1<<20)).
		wantProblem(http.StatusBadRequest, "depth")
}

func TestAnAddressThatHasHadItsDaysDecisionsGetsAdsThatAreNotLogged(t *testing.T) {
	a := newAPIWith(t, func(c *web.Config) {
		c.RateLimit, c.TrustedProxies = 0.5, []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	a.ok("PUT /v1/sites/news.example", "{}")
	a.putCampaign("shoes")
	from := func(address string) *response {
		return a.send("", "POST /v1/decisions", decisionBody("shoes"), "Origin", "https://news.example", "X-Forwarded-For", address)
	}
	for _, address := range []string{"203.0.113.7", "10.0.0.7"} {
		a.server.Load().SpendDay(netip.MustParseAddr(address), 1000)
		from(address).want("reason", "ranked")
	}
	from("203.0.113.7").want("reason", "default", "unlogged", true)
	from("10.0.0.7").want("reason", "ranked")
	from("198.51.100.1, 203.0.113.7").want("reason", "ranked")
	a.server.Load().SpendRelayed(netip.MustParseAddr("203.0.113.7"), 10_001)
	from("198.51.100.1, 203.0.113.7").want("reason", "default", "unlogged", true)
	a.report("shoes").want("decisions", 4)
}

func TestWhySaysThatASiteIsNotRegistered(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	body := decisionBody("shoes", on("https://news.example/a"))
	if summary := a.ok("POST /v1/why", body).text("summary"); !strings.Contains(summary, "news.example is not a registered site") {
		t.Error(summary)
	}
	a.ok("PUT /v1/sites/news.example", "{}")
	a.ok("POST /v1/why", body).want("summary", "shoes would serve.")
}
