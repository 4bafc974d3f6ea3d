package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/web"
)

// follow clicks an ad, and returns the token that the advertiser gets.
func (a *api) follow(d *response) string {
	a.Helper()
	landing, err := url.Parse(a.send("", "GET "+d.text("click_url"), "").wantStatus(http.StatusFound).header.Get("Location"))
	a.must(err)
	return landing.Query().Get("adloop_click")
}

// wantLanding wants a redirect to a destination with a click's token after it.
func (r *response) wantLanding(destination string) *response {
	r.Helper()
	if got := r.header.Get("Location"); !regexp.MustCompile(`^` + regexp.QuoteMeta(destination) + `[?&]adloop_click=[\w-]+$`).MatchString(got) {
		r.Errorf("%s leads to %q; want %s and a token", r.call, got, destination)
	}
	return r
}

func (a *api) convert(role ad.Role, click, order string, headers ...string) *response {
	a.Helper()
	return a.send(role, "POST /v1/conversions", fmt.Sprintf(`{"adloop_click":%q,"order_id":%q,"value":10}`, click, order), headers...)
}

func TestAClickKeepsTheDestinationsQueryAndFragment(t *testing.T) {
	a := newAPI(t)
	for stored, want := range map[string]string{
		"":                        "?adloop_click=T",
		"/a?":                     "/a?adloop_click=T",
		"/a?z=1&b=%2f+c;d&z":      "/a?z=1&b=%2f+c;d&z&adloop_click=T",
		"/a#/cart?x=1":            "/a?adloop_click=T#/cart?x=1",
		"/a?x=1#":                 "/a?x=1&adloop_click=T#",
		"/a?adloop_click=old&x=1": "/a?x=1&adloop_click=T",
	} {
		a.putCampaign("shoes", `"destination":"https://shop.example`+stored+`"`)
		d := a.decide("shoes")
		a.send("", "GET "+d.text("click_url"), "").wantHeader("Location", "https://shop.example"+strings.Replace(want, "=T", "="+a.follow(d), 1))
	}
}

func TestOnlyAReadersClickCanConvert(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes")
	for _, header := range [][]string{{"User-Agent", crawler}, {"Sec-Purpose", "prefetch"}, {"Sec-GPC", "1"}} {
		a.send("", "GET "+d.text("click_url"), "", header...).wantHeader("Location", destination)
	}
	click, before := a.follow(d), a.contents()
	for _, kind := range []string{"impression_url", "viewable_url", "click_url"} {
		a.convert("", d.text(kind)[strings.LastIndexByte(d.text(kind), '/')+1:], "o-1").wantProblem(http.StatusForbidden, "did not make")
	}
	a.convert("", click[:len(click)-1], "o-1").wantProblem(http.StatusForbidden, "did not make")
	a.convert("", "", "o-1").wantProblem(http.StatusBadRequest, "adloop_click is missing")
	a.convert("", click, strings.Repeat("9", 129)).wantProblem(http.StatusBadRequest, "order_id")
	a.convert("", click, strings.Repeat("9", 5000)).wantProblem(http.StatusRequestEntityTooLarge, "4 kB")
	a.convert(ad.Viewer, click, "o-1").wantProblem(http.StatusForbidden, "role")
	a.send("", "POST /v1/conversions", `{"adloop_click":"`+click+`","value":-1}`).wantProblem(http.StatusBadRequest, "value").wantHeader("Access-Control-Allow-Origin", "*")
	if a.contents() != before {
		t.Error("a refused conversion changed the database")
	}
	a.convert("", click, "o-1", "User-Agent", crawler).want("status", "ignored")
	a.report("shoes").want("clicks", 1, "conversions", 0)
}

func TestAnOrderCountsOnce(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	first, second := a.follow(a.decide("shoes")), a.follow(a.decide("shoes"))
	a.restart()
	a.convert("", first, "o-1", "Origin", "https://shop.example").want("status", "accepted")
	a.convert("", first, "o-1").want("status", "duplicate")
	a.convert(ad.Server, second, " o-1").want("status", "duplicate")
	a.convert(ad.Server, second, "o-2").want("status", "accepted")
	a.convert("", first, "o-3").want("status", "accepted") // the reader came back and bought again
	a.convert("", first, "").want("status", "duplicate")
	a.report("shoes").want("conversions", 3, "conversion_value", 30)
}

func TestRepeatedCallsWithoutAKeyWriteNothing(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes", `"user":{"id":"u1"}`)
	repeat := func(i int) {
		a.send("", "GET "+d.text("impression_url"), "")
		a.send("", "POST "+d.text("viewable_url"), "")
		a.convert("", a.follow(d), fmt.Sprint("o-", i))
	}
	for i := range ad.MaxOrders {
		repeat(i)
	}
	before := a.contents()
	for i := range ad.MaxOrders + 5 {
		repeat(i)
	}
	if a.contents() != before {
		t.Error("the database changed")
	}
	a.report("shoes").want("impressions", 1, "viewable", 1, "clicks", 1, "conversions", ad.MaxOrders)
}

func TestCallsWithoutAKeyAreLimited(t *testing.T) {
	a := newAPIWith(t, func(c *web.Config) { c.RateLimit = 0.001 }) // one call
	a.putCampaign("shoes")
	d := a.decide("shoes")
	for range 5 {
		a.send("", "GET "+d.text("click_url"), "", "User-Agent", crawler).wantStatus(http.StatusFound)
	}
	click := a.follow(d)
	a.convert("", "wrong", "o-1").wantStatus(http.StatusForbidden)
	a.convert("", click, "o-1").wantProblem(http.StatusTooManyRequests, "conversions a second")
	a.convert(ad.Server, click, "o-1").want("status", "accepted")
	a.report("shoes").want("clicks", 1, "conversions", 1, "ignored_events.bot_event", 1)
}
