package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/storetest"
)

// newCluster starts servers together, on a database that has a key.
func newCluster(t *testing.T, db string, servers int, flags ...string) []*site {
	dir := t.TempDir()
	key := strings.TrimSpace(string(run(t, dir, "keys", "create", "--role", "admin", "--db", db)))
	sites, errs := make([]*site, servers), make([]error, servers)
	var starting sync.WaitGroup
	for i := range sites {
		sites[i] = &site{t: t, dir: dir, key: key}
		starting.Go(func() {
			sites[i].server, errs[i] = startServer(dir, nil, append([]string{"--db", db, "--addr", "127.0.0.1:0"}, flags...)...)
		})
	}
	starting.Wait()
	for i, s := range sites {
		if errs[i] != nil {
			t.Error(errs[i])
		} else {
			t.Cleanup(s.kill)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return sites
}

func showing(lines ...string) func(string) bool {
	return func(metrics string) bool {
		return !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(metrics, "\n"+line+"\n") })
	}
}

// awaitDecision asks until a decision is right.
func (s *site) awaitDecision(body string, right func(string) bool) {
	s.t.Helper()
	s.await("/livez", func(string) bool { return right(s.api("POST", "/v1/decisions", body)) })
}

func member(t *testing.T, reply, path string) string {
	t.Helper()
	value, err := lookUp(reply, path)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

const twoAnchors = `"brand": "Northwind", "destination": "https://example.com/", "holdout": 0, "anchors": [{"text": "Shoes for every trail"}, {"text": "Boots that last"}]`

func TestPostgresServersShareClicksVerdictsAndChanges(t *testing.T) {
	t.Parallel()
	sites := newCluster(t, storetest.Postgres(t), 3)
	a, b, c := sites[0], sites[1], sites[2]
	const ask = `{"campaign": "shoes", "explain": true}`
	a.api("PUT", "/v1/campaigns/shoes", "{"+twoAnchors+"}")
	first := b.api("POST", "/v1/decisions", ask) // at once
	if status, _, err := call("GET", strings.Replace(member(t, first, "click_url"), b.url, c.url, 1), "", ""); status != http.StatusFound {
		t.Fatalf("a click at another server got %d, %v", status, err)
	}
	clicked := map[bool]string{true: "0", false: "1"}[member(t, first, "ad.text") == "Shoes for every trail"]
	for _, s := range sites {
		s.awaitDecision(ask, holding("candidates."+clicked+".probability>"+member(t, first, "candidates."+clicked+".probability")))
		s.await("/metrics", showing("adloop_servers 3"))
	}
	c.api("POST", "/v1/feedback", fmt.Sprintf(`{"candidate_id": %q, "approved": false}`, member(t, first, "ad.candidate_id")))
	a.awaitDecision(ask, holding("candidates.#=1"))
	b.api("PUT", "/v1/campaigns/shoes", `{"paused": true, `+twoAnchors+"}")
	c.awaitDecision(ask, holding("reason=paused"))
	if err := c.shutDown(); err != nil {
		t.Fatal(err)
	}
	a.await("/metrics", showing("adloop_servers 2"))
}

func TestPostgresMigratedByANewerReleaseIsNoLongerLoggedTo(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	s := newCluster(t, db, 1)[0]
	s.api("PUT", "/v1/campaigns/shoes", "{"+twoAnchors+"}")
	s.await("/metrics", showing("adloop_leading 1"))
	if err := storetest.Exec(db, `INSERT INTO adloop.goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`); err != nil {
		t.Fatal(err)
	}
	s.want(200, "POST", s.url+"/v1/decisions", s.key, `{"campaign": "shoes"}`, "unlogged=true") // at once
	s.want(503, "PUT", s.url+"/v1/campaigns/boots", s.key, "{"+twoAnchors+"}")
	s.await("/metrics", showing("adloop_leading 0", "adloop_store_up 0"))
	time.Sleep(500 * time.Millisecond) // in which a probe would succeed
	s.want(200, "POST", s.url+"/v1/decisions", s.key, `{"campaign": "shoes"}`, "reason=default", "unlogged=true")
}
