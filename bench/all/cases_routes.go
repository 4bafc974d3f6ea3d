package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/adloop/adloop/bench/internal/sitedata"
)

const (
	crowd        = 64 // readers' connections
	decidingTime = 1500 * time.Millisecond
	features     = `{"device":"mobile","country":"DE","topic":"t3","hour":"14","os":"android"}`
	served       = `"impression_url":"http`
	accepted     = `adloop_events_total{outcome="accepted"`
)

var theSite = amount(campaigns, "campaigns")

// route times the traffic that plan makes for the server on a database.
func route(name, database string, limit time.Duration, plan func(*trial, *server) (traffic, error)) *benchmark {
	return timed(name, theSite, func(t *trial) (outcome, error) {
		s, err := t.serving(database)
		if err != nil {
			return outcome{}, err
		}
		tr, err := plan(t, s)
		if err != nil {
			return outcome{}, err
		}
		return t.load(s, tr, limit)
	}).beside(bareHandler)
}

// A target says what a request asks for.
type target func(*world, *rand.Rand) string

// anyArticle has been read, and is safe.
func anyArticle(w *world, rng *rand.Rand) string {
	i := rng.IntN(w.size.of(articles))
	if sitedata.IsUnsafe(i) {
		i--
	}
	return sitedata.ArticleURL(i)
}

// byCampaign leaves out the paced campaigns, which need not serve.
func byCampaign(w *world, rng *rand.Rand) string {
	i := rng.IntN(w.size.of(campaigns))
	if sitedata.IsPaced(i) {
		i--
	}
	return fmt.Sprintf(`"campaign":%q,"article":{"url":%q}`, sitedata.CampaignID(i), anyArticle(w, rng))
}

func byPlacement(w *world, rng *rand.Rand) string {
	return fmt.Sprintf(`"placement":"sidebar","article":{"url":%q}`, anyArticle(w, rng))
}

func withNewText(w *world, rng *rand.Rand) string {
	title, text := sheet{world: w, Rand: rng}.story()
	return fmt.Sprintf(`"campaign":%q,"article":{"title":%q,"text":%q}`, sitedata.CampaignID(0), title, text)
}

func (w *world) decisionFor(rng *rand.Rand, asked target) call {
	body := fmt.Sprintf(`{%s,"user":{"id":"u%d","segment":"members","features":%s}}`, asked(w, rng), rng.IntN(1_000_000), features)
	return call{method: "POST", path: "/v1/decisions", body: body}
}

// decisions differ from one round to the next.
func (t *trial) decisions(n int, asked target) (calls []call) {
	rng := t.random(t.dir)
	for range n {
		calls = append(calls, t.decisionFor(rng, asked))
	}
	return calls
}

// each sends calls, untimed, and decodes their replies.
func each[T any](t *trial, s *server, calls []call) ([]T, error) {
	replies := make([]T, len(calls))
	err := inParallel(crowd, len(calls), func(i int) error {
		reply, err := s.send(t.ctx, calls[i], "")
		return cmp.Or(err, json.Unmarshal(reply, &replies[i]))
	})
	return replies, err
}

type decision map[string]any

func (d decision) path(event string) string {
	_, path, _ := strings.Cut(fmt.Sprint(d[event+"_url"]), "/v1/")
	return "/v1/" + path
}

// afterAds plans a call for each of some new decisions.
func afterAds(tr traffic, follow func(*trial, *server, []decision) ([]call, error)) func(*trial, *server) (traffic, error) {
	return func(t *trial, s *server) (traffic, error) {
		ads, err := each[decision](t, s, t.decisions(2000, byCampaign))
		if err == nil {
			tr.calls, err = follow(t, s, ads)
		}
		return tr, err
	}
}

func readersRoutes() []*benchmark {
	deciding := func(name, database string, n int, asked target) *benchmark {
		return route("POST /v1/decisions"+name, database, decidingTime, func(t *trial, _ *server) (traffic, error) {
			return traffic{calls: t.decisions(n, asked), connections: crowd, reply: served, counter: "adloop_decisions_total"}, nil
		})
	}
	all := []*benchmark{
		deciding("", "learned.db", 30_000, byCampaign).beside(fastAPI, bareHandler),
		deciding(", for a placement", "learned.db", 10_000, byPlacement).beside(fastAPI),
		deciding(", Postgres", "learned.pg", 30_000, byCampaign).beside(fastAPI),
	}
	for _, event := range [][2]string{{"impression", "GIF"}, {"viewable", "GIF"}, {"click", "adloop_click="}} {
		for _, method := range []string{"GET", "POST"} {
			b := route(method+" /v1/"+event[0]+"/{token}", "learned.db", loadTime, afterAds(traffic{connections: crowd, reply: event[1], counter: accepted},
				func(_ *trial, _ *server, ads []decision) (calls []call, _ error) {
					for _, d := range ads {
						calls = append(calls, call{method: method, path: d.path(event[0]), origin: "http://" + pageHost})
					}
					return calls, nil
				}))
			b.usualOnly = method == "POST" // it has the same handler
			all = append(all, b)
		}
	}
	return append(all,
		route("POST /v1/events, 100 in each", "learned.db", loadTime, afterAds(traffic{connections: 2, reply: `"accepted":100,`, counter: accepted}, postImpressions)),
		route("POST /v1/conversions", "learned.db", loadTime, afterAds(traffic{connections: crowd, reply: `"accepted"`, counter: accepted}, postOrders)),
		repeated("OPTIONS /v1/decisions", crowd, call{origin: "http://" + pageHost}, "", call{method: "PUT", path: "/v1/sites/" + pageHost, body: "{}"}).atUsualSize(),
		repeated("OPTIONS /v1/conversions", crowd, call{origin: "http://" + pageHost}, "").atUsualSize(),
		repeated("GET /tag.js", crowd, call{}, "adloop").atUsualSize(),
		deciding(", with a new article's text", "learned.db", 500, withNewText),
	)
}

func postImpressions(_ *trial, _ *server, ads []decision) (calls []call, _ error) {
	for some := range slices.Chunk(ads, 100) {
		var events []string
		for _, d := range some {
			events = append(events, fmt.Sprintf(`{"request_id":%q,"type":"impression"}`, d["request_id"]))
		}
		calls = append(calls, call{method: "POST", path: "/v1/events", body: `{"events":[` + strings.Join(events, ",") + `]}`})
	}
	return calls, nil
}

func postOrders(t *trial, s *server, ads []decision) ([]call, error) {
	calls := make([]call, len(ads))
	return calls, inParallel(crowd, len(ads), func(i int) error {
		location, err := s.send(t.ctx, call{method: "POST", path: ads[i].path("click")}, "adloop_click=")
		_, token, _ := strings.Cut(string(location), "adloop_click=")
		calls[i] = call{"POST", "/v1/conversions", fmt.Sprintf(`{"adloop_click":%q,"order_id":%q,"value":20}`, token, ads[i]["request_id"]), "https://shop.example"}
		return err
	})
}

// repeated makes one call again and again, after some others. Its method, and its path if it has none, are the pattern's.
func repeated(pattern string, connections int, c call, reply string, before ...call) *benchmark {
	method, path, _ := strings.Cut(pattern, " ")
	c.method, c.path = method, cmp.Or(c.path, path)
	return route(pattern, "learned.db", loadTime, func(t *trial, s *server) (traffic, error) {
		_, err := each[any](t, s, before)
		return traffic{calls: slices.Repeat([]call{c}, 200*min(connections, 15)), connections: connections, reply: reply}, err
	})
}

// changes is how many times a route that changes something is called.
const changes = 20

// numbered makes calls that each name something new.
func (t *trial) numbered(method, path, body string) (calls []call) {
	first := t.random(t.dir).IntN(1e9)
	for i := range changes {
		calls = append(calls, call{method: method, path: fmt.Sprintf(path, first+i), body: body})
	}
	return calls
}

// staffRoutes are called over one connection. Those that read come before those that add.
func staffRoutes() []*benchmark {
	get := func(pattern, path, reply string) *benchmark {
		return repeated("GET "+pattern, 1, call{path: path}, reply)
	}
	put := func(pattern, path, body, reply string) *benchmark {
		return route("PUT "+pattern, "learned.db", loadTime, func(t *trial, _ *server) (traffic, error) {
			return traffic{calls: t.numbered("PUT", path, body), connections: 1, reply: reply}, nil
		})
	}
	remove := func(pattern, path string) *benchmark {
		return route("DELETE "+pattern, "learned.db", loadTime, func(t *trial, s *server) (traffic, error) {
			_, err := each[any](t, s, t.numbered("PUT", path, "{}"))
			return traffic{calls: t.numbered("DELETE", path, ""), connections: 1}, err
		})
	}
	first, article := sitedata.CampaignID(0), sitedata.ArticleURL(0)
	return []*benchmark{
		get("/v1/report", "", `"holdout"`),
		get("/v1/campaigns/{id}/report", "/v1/campaigns/"+first+"/report", `"holdout"`),
		get("/v1/campaigns", "", first),
		get("/v1/campaigns/{id}", "/v1/campaigns/"+first, `"anchors"`),
		get("/v1/candidates", "", `"candidate_id"`),
		get("/v1/queue", "", `"priority"`),
		get("/v1/articles", "/v1/articles?url="+url.QueryEscape(article), `"read"`),
		get("/v1/changes", "", `"actor"`),
		get("/v1/sites", "", `"host"`),
		get("/v1/placements", "", `"placements"`),
		get("/metrics", "", "adloop_store_up 1"),
		get("/healthz", "", `"ok"`).atUsualSize(),
		get("/livez", "", `"ok"`).atUsualSize(),
		get("/openapi.json", "", `"paths"`).atUsualSize(),
		repeated("POST /v1/why", 1, call{body: `{"placement":"sidebar","article":{"url":"` + article + `"}}`}, first),
		put("/v1/sites/{host}", "/v1/sites/s%d.example", "{}", `"host"`),
		remove("/v1/sites/{host}", "/v1/sites/s%d.example"),
		put("/v1/placements/{id}", "/v1/placements/p%d", "{}", `"id"`),
		remove("/v1/placements/{id}", "/v1/placements/p%d"),
		put("/v1/campaigns/{id}", "/v1/campaigns/c%d", `{"brand":"Northwind","destination":"https://example.com/","anchors":[{"text":"`+shoesAnchor+`"}]}`, `"anchors"`),
		route("POST /v1/feedback", "learned.db", loadTime, approve),
		route("POST /v1/erasures", "learned.db", loadTime, func(*trial, *server) (traffic, error) {
			c := call{method: "POST", path: "/v1/erasures", body: `{"user_ids":[` + erased(`"%s",`) + `"nobody"]}`}
			return traffic{calls: slices.Repeat([]call{c}, changes), connections: 1, reply: `"decisions"`}, nil
		}),
		timed("GET /console/, the mean of its pages", theSite, visitConsole, atLeast("", 20)).beside(bareHandler),
	}
}

// approve gives a verdict on ads that the key's owner is unlikely to have judged.
func approve(t *trial, s *server) (traffic, error) {
	type page struct {
		Candidates []struct {
			ID string `json:"candidate_id"`
		}
	}
	pages, err := each[page](t, s, []call{{method: "GET", path: "/v1/candidates?status=approved"}})
	tr, listed := traffic{connections: 1, reply: `"approved"`}, pages[0].Candidates
	for _, i := range t.random(t.dir).Perm(len(listed))[:min(len(listed), changes/2)] {
		tr.calls = append(tr.calls, call{method: "POST", path: "/v1/feedback", body: `{"approved":true,"candidate_id":"` + listed[i].ID + `"}`})
	}
	return tr, err
}
