package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/openai/openaitest"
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

// leader waits until one of the servers does the background work, and returns it and the others.
func leader(sites []*site) (leading *site, others []*site) {
	sites[0].await("/livez", func(string) bool {
		others = slices.DeleteFunc(slices.Clone(sites), func(s *site) bool {
			if !showing("adloop_leading 1")(s.api("GET", "/metrics", "")) {
				return false
			}
			leading = s
			return true
		})
		return len(others) == len(sites)-1
	})
	return leading, others
}

func (s *site) signal(signal syscall.Signal) {
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.t.Fatal(err)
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

func TestPostgresServersDoEachJobOnceAndTakeOverFromOneThatStallsOrDies(t *testing.T) {
	t.Parallel()
	var fetches [9]atomic.Int64
	news := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.URL.Path[1:])
		fetches[n].Add(1)
		title, text := openaitest.Article(n)
		_, _ = fmt.Fprintf(w, "<!doctype html><title>%s</title><article>%s</article>", title, strings.Repeat("<p>"+text+"</p>", 5))
	}))
	defer news.Close()
	model := openaitest.New(t)
	model.OnChat(openaitest.Copywriter(true))
	db := storetest.Postgres(t)
	sites := newCluster(t, db, 3, "--llm-url", model.URL, "--llm-model", "writer", "--reviews-per-day", "1000")
	sites[0].api("PUT", "/v1/sites/"+news.Listener.Addr().String(), "{}")

	// work has three articles asked for at every server, each for a campaign of its own, and adds labels to learn from.
	work := func(round int, at []*site) {
		for n := 3 * round; n < 3*round+3; n++ {
			at[0].api("PUT", fmt.Sprint("/v1/campaigns/c", n), "{"+twoAnchors+"}")
			for _, s := range at {
				s.api("POST", "/v1/decisions", fmt.Sprintf(`{"campaign": "c%d", "article": {"url": "%s/%[1]d"}}`, n, news.URL))
			}
		}
		labels, load := "text,approved\n", command(at[0].dir, "import", "labels", "-", "--db", db)
		for i := range 50 {
			labels += fmt.Sprintf("Ad %d of round %d,%d\n", i, round, i%2)
		}
		load.Stdin = strings.NewReader(labels)
		if out, err := load.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		at[0].await("/metrics", showing("adloop_jobs 0", fmt.Sprint("adloop_articles ", 3*round+3)))
	}
	work(0, sites)
	stalled, others := leader(sites)
	stalled.signal(syscall.SIGSTOP)
	work(1, others)
	stalled.signal(syscall.SIGCONT)
	stalled.await("/metrics", showing("adloop_leading 0"))
	dead, others := leader(sites)
	dead.kill()
	work(2, others)

	for n := range fetches {
		title, _ := openaitest.Article(n)
		written := len(slices.DeleteFunc(model.Requests(), func(r openaitest.Request) bool {
			return r.Schema != "strategist" || !strings.Contains(r.Messages[len(r.Messages)-1].Content, title)
		}))
		if fetched := fetches[n].Load(); fetched != 1 || written != 1 {
			t.Errorf("article %d was fetched %d times, and written for %d times", n, fetched, written)
		}
	}
	others[0].await("/livez", func(string) bool {
		return storetest.Exec(db, `SELECT 1 / count(*) FROM adloop.runs WHERE loop = 'quality' AND data_to = 150`) == nil
	})
	if storetest.Exec(db, `SELECT 1 / (count(*) = count(DISTINCT data_to))::int FROM adloop.runs WHERE loop = 'quality'`) != nil {
		t.Error("the quality loop ran twice on the same labels")
	}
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
