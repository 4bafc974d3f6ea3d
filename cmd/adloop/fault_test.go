package main

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/adloop/adloop/internal/storetest"
)

func (s *site) want(status int, method, url, key, body string, conditions ...string) {
	s.t.Helper()
	got, reply, err := call(method, url, key, body)
	if err == nil && conditions != nil {
		err = holds(string(reply), conditions)
	}
	if got != status || err != nil {
		s.t.Errorf("%s %.60s %s: status %d, want %d; %v", method, url, body, got, status, err)
	}
}

func (s *site) awaitHealth(status int) {
	s.t.Helper()
	s.await("/livez", func(string) bool {
		got, _, _ := call("GET", s.url+"/healthz", "", "")
		return got == status
	})
}

// The way to Postgres hangs until the test ends it, so a call that waited for the database would fail by the client's timeout.
func TestPostgresHangsAndPagesGetTheirAnswer(t *testing.T) {
	t.Parallel()
	proxy := storetest.NewProxy(t, storetest.Postgres(t))
	s := newCluster(t, proxy.URL, 1)[0]
	s.api("PUT", "/v1/campaigns/shoes", "{"+twoAnchors+"}")
	s.api("PUT", "/v1/campaigns/capped", `{"max_impressions": 100, `+twoAnchors+"}")
	earlier, decisions := s.api("POST", "/v1/decisions", `{"campaign": "shoes"}`), s.url+"/v1/decisions"
	click := fmt.Sprintf(`{"events": [{"request_id": %q, "type": "click"}]}`, member(t, earlier, "request_id"))

	proxy.Freeze()
	for range 2 { // while it finds out, and once it knows
		var pages sync.WaitGroup
		for range 8 {
			pages.Go(func() {
				s.want(200, "POST", decisions, s.key, `{"campaign": "shoes"}`, "reason=default", "unlogged=true")
			})
		}
		pages.Go(func() { s.want(200, "POST", decisions, s.key, `{"campaign": "capped"}`, "ad=null") })
		pages.Go(func() { s.want(404, "POST", decisions, s.key, `{"campaign": "unknown"}`) })
		pages.Go(func() { s.want(401, "POST", decisions, "adloop_unknown", `{"campaign": "shoes"}`) })
		pages.Go(func() { s.want(302, "GET", member(t, earlier, "click_url"), "", "") })
		pages.Go(func() { s.want(503, "GET", member(t, earlier, "impression_url"), "", "") })
		pages.Go(func() { s.want(503, "POST", s.url+"/v1/events", s.key, click) })
		pages.Wait()
	}
	s.want(503, "GET", s.url+"/healthz", "", "")
	s.await("/metrics", showing("adloop_store_up 0", "adloop_unlogged_total 18", "adloop_jobs NaN"))

	proxy.Cut() // as after a failover, the old connections never answer
	proxy.Thaw()
	s.awaitHealth(http.StatusOK)
	s.await("/v1/report", holding("clicks=1")) // the redirected one was held
	s.want(200, "POST", s.url+"/v1/events", s.key, click, "duplicates=1")
	s.want(200, "POST", decisions, s.key, `{"campaign": "capped"}`, "reason=ranked")

	proxy.Freeze()
	s.awaitHealth(http.StatusServiceUnavailable) // without any traffic
	if err := s.shutDown(); err != nil {
		t.Error(err)
	}
}

func TestADamagedModelGivesWayToTheBuiltInOneAndIsTrainedAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "adloop.db")
	labels := "url,title,text,unsafe\n"
	for i := range 300 {
		labels += fmt.Sprintf("https://news.example/%d,The %s of the week %[1]d,,%[3]d\n", i, []string{"kettle", "walrus"}[i%2], i%2)
	}
	if err := os.WriteFile(filepath.Join(dir, "articles.csv"), []byte(labels), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, dir, "import", "articles", "articles.csv")
	expect(t, dir, []string{"learn", "safety"}, "runs.0.version=1", "runs.0.promoted=true")
	run(t, dir, "models", "pin", "safety", "1")
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(`UPDATE models SET artifact = substr(artifact, 1, length(artifact) / 2) WHERE version = 1`)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}

	// While it is pinned, no other version may take its place.
	s := newCluster(t, path, 1)[0]
	s.api("PUT", "/v1/campaigns/shoes", "{"+twoAnchors+"}")
	if health := s.api("GET", "/healthz", ""); !holding("status=degraded")(health) || !strings.Contains(health, "safety_model_v1.bin") {
		t.Errorf("health is %s", health)
	}
	if grim, calm := s.decide("shoes", "Bomb kills 30 at a market", ""), s.decide("shoes", "The walrus of the week", ""); !holding("reason=unsafe_article")(grim) || !holding("ad!=null")(calm) {
		t.Errorf("the built-in model does not screen: %s %s", grim, calm)
	}
	s.await("/metrics", showing(`adloop_service_up{work="models"} 0`, `adloop_model_version{loop="safety"} 0`))
	if err := s.shutDown(); err != nil {
		t.Fatal(err)
	}

	run(t, dir, "models", "unpin", "safety")
	s = newCluster(t, path, 1)[0]
	s.await("/healthz", holding("status=ok"))
	if reply := s.decide("shoes", "The walrus of the year", ""); !holding("reason=unsafe_article")(reply) {
		t.Errorf("what the damaged model knew is lost: %s", reply)
	}
}
