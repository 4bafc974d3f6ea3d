package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/adloop/adloop/bench/internal/rig"
	"github.com/adloop/adloop/internal/openai/openaitest"
	"github.com/adloop/adloop/internal/sim"
)

const (
	campaigns    = 20
	publishEvery = 500 * time.Millisecond
	modelDelay   = 200 * time.Millisecond
)

// A world is a server with a news site, a language model and a reviewer.
type world struct {
	*rig.Site
	server          *rig.Server
	db              *sql.DB
	outside         *httptest.Server // the site and the model
	began           time.Time
	calls, verdicts atomic.Int64
}

func newWorld(ctx context.Context, db string) (w *world, err error) {
	w = &world{began: time.Now()}
	mux, model := http.NewServeMux(), openaitest.ChatHandler(openaitest.Copywriter(true))
	mux.HandleFunc("POST /v1/chat/completions", func(out http.ResponseWriter, r *http.Request) {
		w.calls.Add(1)
		time.Sleep(modelDelay)
		model.ServeHTTP(out, r)
	})
	mux.HandleFunc("GET /news/{n}", func(out http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.PathValue("n")) // the load wrote it
		title, text := openaitest.Article(n)
		_, _ = fmt.Fprintf(out, "<!doctype html><title>%s</title><article><h1>%[1]s</h1>%s</article>", title, strings.Repeat("<p>"+text+"</p>", 12))
	})
	w.outside = httptest.NewServer(mux)
	if w.Site, err = rig.NewSite(ctx, *adloop, db); err != nil {
		return w, err
	}
	if w.db, err = w.SQL(); err != nil {
		return w, err
	}
	if w.server, err = w.Serve(ctx, os.Stderr, "--llm-url", w.outside.URL+"/v1", "--llm-model", "stand-in",
		"--reviews-per-day", "1000000", "--daily-tokens", "1000000000", "--reward-window", "10s"); err != nil {
		return w, err
	}
	err = w.Put(ctx, w.server.URL+"/v1/sites/"+w.outside.Listener.Addr().String(), `{}`)
	for i := range campaigns {
		err = cmp.Or(err, w.putCampaign(ctx, i, 0))
	}
	return w, err
}

// putCampaign gives a campaign new anchors with each season, so that there is always something to write.
func (w *world) putCampaign(ctx context.Context, i, season int) error {
	goods := strings.Fields("shoes boots jackets socks hats bags maps tents")
	var anchors []string
	for j, verb := range []string{"Try", "Wear", "Pack", "Bring", "Choose"} {
		anchors = append(anchors, fmt.Sprintf(`{"text": "%s the light and lasting %s that we make for you", "cta": "Shop now"}`, verb, goods[(i+j+season)%len(goods)]))
	}
	return w.Put(ctx, fmt.Sprintf("%s/v1/campaigns/c%d", w.server.URL, i),
		`{"brand": "Northwind", "destination": "https://example.com/", "anchors": [`+strings.Join(anchors, ", ")+`]}`)
}

func (w *world) close() {
	if w.server != nil {
		w.server.Kill()
	}
	if w.db != nil {
		_ = w.db.Close() // it is about to be deleted
	}
	w.outside.Close()
}

// article picks one of the latest hundred.
func (w *world) article() int { return max(int(time.Since(w.began)/publishEvery)-rand.IntN(100), 0) }

// keepBusy reviews, renews a campaign now and then, and ages the record of runs so that the server learns as it would once a day or a month.
func (w *world) keepBusy(ctx context.Context) (err error) {
	reviewer, learned := sim.NewClient(w.server.URL, w.Key), time.Now()
	defer reviewer.Close()
	for second := 1; err == nil && rig.Sleep(ctx, time.Second); second++ {
		var pending []sim.Candidate
		pending, err = reviewer.Pending(ctx)
		for _, c := range pending[:min(len(pending), 2)] {
			err = cmp.Or(err, reviewer.Review(ctx, c.CandidateID, openaitest.Likes(c.Text), ""))
			w.verdicts.Add(1)
		}
		if turn := second / 30; second%30 == 0 {
			err = cmp.Or(err, w.putCampaign(ctx, turn%campaigns, 1+turn/campaigns))
		}
		if time.Since(learned) >= *learn && err == nil {
			_, err = w.db.ExecContext(ctx, `UPDATE runs SET at = at - $1`, (31 * 24 * time.Hour).Milliseconds())
			learned = time.Now()
		}
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the soak is over
	}
	return err
}

// runs counts the learning runs that trained a model.
func (w *world) runs(ctx context.Context) (n int, err error) {
	err = w.db.QueryRowContext(ctx, `SELECT count(*) FROM runs WHERE version > 0`).Scan(&n)
	return n, err
}

// peakMB returns the most memory that the server has had resident.
func (w *world) peakMB() (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.server.Process.Pid)) // without it, the answer is 0
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &mb)
	return mb * 1024 / 1e6
}
