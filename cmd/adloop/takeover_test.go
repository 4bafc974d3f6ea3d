//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/storetest"
)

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
