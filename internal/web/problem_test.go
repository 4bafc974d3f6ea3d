package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func TestBadInputIsAProblemThatChangesNothing(t *testing.T) {
	a := newAPI(t)
	a.putCampaign("shoes")
	d := a.decide("shoes")
	click := `{"request_id":"` + d.text("request_id") + `","type":"click"}`
	candidate := `{"candidate_id":"` + d.text("ad.candidate_id") + `",`
	long := strings.Repeat("x", 20_000)
	before := a.contents()

	for _, route := range keyedRoutes {
		if route.body == "" {
			continue
		}
		for body, words := range map[string]string{
			`{"a`: "not JSON", `brand=x`: "not JSON", "\xff\xfe{\x00}\x00": "not JSON", route.body + "x": "not JSON", `[]`: "must be an object", `17`: "must be an object",
			`{"surprise":1}`: "surprise is not a known field", `{"` + long + `":1}`: "not a known field",
			strings.Repeat("[", 100_000): "", strings.Repeat(`{"a":`, 50_000) + "1" + strings.Repeat("}", 50_000): "",
		} {
			a.send(ad.Admin, route.call, body).wantProblem(http.StatusBadRequest, words)
		}
		if route.body != "{}" {
			for _, body := range []string{"", "null", "{}"} {
				a.send(ad.Admin, route.call, body).wantProblem(http.StatusBadRequest, "")
			}
		}
		size := 1 << 20
		if route.call == "POST /v1/decisions" {
			size = 4 << 20
		}
		a.send(ad.Admin, route.call, route.body+strings.Repeat(" ", size)).wantProblem(http.StatusRequestEntityTooLarge, "large")
	}

	const put, decide, events, feedback = "PUT /v1/campaigns/shoes", "POST /v1/decisions", "POST /v1/events", "POST /v1/feedback"
	for _, c := range []struct {
		call, body string
		status     int
		words      string
	}{
		{put, campaignBody(`"generate":1.5`), 400, "generate must be a whole number"},
		{put, campaignBody(`"max_impressions":1e19`), 400, "max_impressions is too large"},
		{put, campaignBody(`"holdout":"0.1"`), 400, "holdout must be a number"},
		{put, campaignBody(`"paused":1`), 400, "paused must be true or false"},
		{put, campaignBody(`"avoid":"injury"`), 400, "avoid must be an array"},
		{put, campaignBody(`"safety":true`), 400, "safety must be an object"},
		{put, campaignBody(`"anchors":[{"text":"x"},{"text":7}]`), 400, "anchors[1].text must be a string"},
		{put, campaignBody(`"anchors":[null]`), 400, "anchors[0].text is empty"},
		{put, campaignBody(`"safety":{"treshold":0.1}`), 400, "safety.treshold is not a known field"},
		{put, campaignBody(`"policy":"` + long + `"`), 400, "policy"},
		{put, campaignBody(`"policy":"epsilon-greedy:2"`), 400, "policy"},
		{put, campaignBody(`"destination":"javascript:alert(1)"`), 400, "destination"},
		{put, campaignBody(`"id":"other"`), 400, "id"},
		{"PUT /v1/campaigns/a%2Fb", campaignBody(), 400, "id"},
		{"PUT /v1/campaigns/%3Cscript%3E", campaignBody(), 400, "id"},
		{"PUT /v1/campaigns/%00", campaignBody(), 400, "id"},
		{"PUT /v1/campaigns/%FF", campaignBody(), 400, "id"},
		{"PUT /v1/campaigns/" + long, campaignBody(), 400, "id"},
		{"PUT /v1/campaigns/", campaignBody(), 404, "route"},
		{"GET /v1/campaigns/'%20OR%201=1--", "", 404, "no campaign"},
		{"GET /v1/campaigns/shoes%00/report", "", 404, "no campaign"},
		{"DELETE /v1/campaigns/shoes", "", 405, "GET or PUT"},
		{"GET /v1/decisions", "", 405, "POST"},
		{"GET /v2/report", "", 404, "route"},
		{"PUT /v1/sites/https:%2F%2Fnews.example", "{}", 400, "host"},
		{"PUT /v1/sites/news.example:99999", "{}", 400, "host"},
		{"DELETE /v1/sites/news.example", "", 404, "not a registered site"},
		{decide, decisionBody("boots"), 404, "boots"},
		{decide, decisionBody(long), 404, "no campaign"},
		{decide, decisionBody("shoes", on("news.example/a")), 400, "article url"},
		{decide, decisionBody("shoes", `"article":"https://news.example/a"`), 400, "article must be an object"},
		{decide, decisionBody("shoes", `"user":{"id":17}`), 400, "user.id must be a string"},
		{decide, decisionBody("shoes", `"user":{"id":"`+long+`"}`), 400, "user id"},
		{decide, decisionBody("shoes", `"user":{"segment":"a\u0000"}`), 400, "segment"},
		{decide, decisionBody("shoes", `"user":{"features":{"tags":["a"]}}`), 400, "user.features.tags: a feature's value"},
		{decide, decisionBody("shoes", `"user":{"features":{"a":"b\nc=d"}}`), 400, "feature"},
		{decide, decisionBody("shoes", `"user":{"features":{"a":`+strings.Repeat("[", 100_000)), 400, "depth"},
		{events, `{"events":` + click + `}`, 400, "events must be an array"},
		{events, `{"events":[` + click + `,{"order_id":17}]}`, 400, "events[1].order_id must be a string"},
		{events, `{"events":[` + click + `,{"value":1e999}]}`, 400, "events[1].value is too large"},
		{events, `{"events":[` + strings.Repeat("1,", 400_000) + `1]}`, 400, "events[0] must be an object"},
		{events, `{"events":[` + strings.Repeat(click+",", 1000) + click + `]}`, 413, "at most 1000 events"},
		{feedback, candidate + `"note":"fine"}`, 400, "approved is missing"},
		{feedback, candidate + `"approved":null}`, 400, "approved is missing"},
		{feedback, candidate + `"approved":"no"}`, 400, "approved must be true or false"},
		{feedback, candidate + `"approved":false,"clarity":5}`, 400, "clarity"},
		{feedback, `{"candidate_id":"c0","approved":true}`, 404, "no candidate"},
		{"GET /v1/candidates?campaign=boots", "", 404, "boots"},
		{"GET /v1/candidates?campagin=shoes", "", 400, "campagin"},
		{"GET /v1/candidates?status=waiting", "", 400, "status"},
		{"GET /v1/candidates?limit=0", "", 400, "limit"},
		{"GET /v1/candidates?offset=x", "", 400, "offset"},
		{"GET /v1/articles", "", 400, "url"},
		{"GET /v1/articles?url=https://news.example/a", "", 404, "not been read"},
	} {
		a.send(ad.Admin, c.call, c.body).wantProblem(c.status, c.words)
	}
	if a.contents() != before {
		t.Error("bad input changed the database")
	}
}
