package web_test

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// rideOutOutage checks a server whose store fails from the call of begin to that of the function it returns.
func rideOutOutage(t *testing.T, begin func(*api) (end func())) {
	a := newAPI(t)
	a.putCampaign("shoes")
	a.putCampaign("paused", `"paused":true`)
	earlier, before := a.decide("shoes"), a.contents()
	end := sync.OnceFunc(begin(a))
	defer end()

	a.send(ad.Admin, "PUT /v1/campaigns/boots", campaignBody()).wantProblem(http.StatusServiceUnavailable, "database").wantHeader("Retry-After", "1")
	a.review(earlier.text("ad.candidate_id"), false).wantProblem(http.StatusServiceUnavailable, "database")
	var pages sync.WaitGroup
	for range 16 {
		pages.Go(func() {
			a.decide("shoes", supplied("https://news.example/1", running)).want("reason", "default", "ad.text", defaultText, "propensity", 1, "unlogged", true)
		})
	}
	pages.Wait()
	unlogged := a.decide("shoes").want("reason", "default", "ad.text", defaultText)
	a.decide("shoes", supplied("https://news.example/2", attack)).want("reason", "unsafe_article", "ad", nil)
	a.decide("paused").want("reason", "paused", "ad", nil)
	for _, d := range []*response{earlier, unlogged} {
		a.send("", "GET "+d.text("click_url"), "").wantStatus(http.StatusFound).wantLanding(destination)
	}
	a.send("", "GET "+earlier.text("impression_url"), "").wantProblem(http.StatusServiceUnavailable, "store")
	a.post(event(earlier, "click")).wantProblem(http.StatusServiceUnavailable, "store").wantHeader("Retry-After", "1")
	a.send("", "GET /healthz", "").wantProblem(http.StatusServiceUnavailable, "store")
	a.wantMetrics("adloop_store_up 0", "adloop_unlogged_total 19", `adloop_events_total{outcome="unlogged",type="click"} 3`)
	a.report("shoes").want("decisions", 1, "clicks", 0)
	if err := a.server.Load().Store.Probe(t.Context()); ad.CodeOf(err) != ad.Unavailable {
		t.Errorf("a probe gives %v", err)
	}
	end()
	if a.contents() != before {
		t.Error("a failed write left something behind")
	}

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var engine sync.WaitGroup
	engine.Go(func() { a.server.Load().Engine.Run(ctx) })
	for ctx.Err() == nil && a.send("", "GET /healthz", "").status != http.StatusOK {
		time.Sleep(10 * time.Millisecond)
	}
	stop()
	engine.Wait()
	a.report("shoes").want("impressions", 1, "clicks", 1) // the redirected click was held
	a.post(event(earlier, "click"), event(unlogged, "click")).want("duplicates", 1, "rejected.0.index", 1)
	a.decide("shoes", supplied("https://news.example/1", running)).want("unlogged", nil)
	a.work()
	a.decide("shoes", on("https://news.example/1")).want("reason", "ranked")
	a.report("shoes").want("decisions", 3, "clicks", 1)
	a.wantMetrics("adloop_store_up 1")
	var soundness string
	var slateless int
	a.must(a.sql().QueryRow(`SELECT integrity_check, (SELECT count(*) FROM decisions WHERE slate_id NOT IN (SELECT id FROM slates))
		FROM pragma_integrity_check`).Scan(&soundness, &slateless))
	if soundness != "ok" || slateless > 0 {
		t.Errorf("the database is %q, and %d decisions lack their slate", soundness, slateless)
	}
}

func TestStoreLocked(t *testing.T) {
	rideOutOutage(t, func(a *api) func() {
		other := a.sql()
		_, err := other.Exec("BEGIN IMMEDIATE")
		a.must(err)
		return func() { a.must(other.Close()) }
	})
}
