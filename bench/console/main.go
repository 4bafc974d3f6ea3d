// Command console times every page of the console on a large database, which it builds once and then reuses.
//
//	go run ./bench/console -db /var/tmp/console.db
//
// It finds the pages by following links, and exits with status 1 if any takes longer than the budget.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/adloop/adloop/bench/internal/sitedata"
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/console"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

var (
	path      = flag.String("db", "console-bench.db", "the database, a file or a Postgres URL; one that this program has built is reused")
	logged    = flag.Int("logged", 10_000_000, "decisions to log")
	campaigns = flag.Int("campaigns", 1000, "campaigns to make")
	articles  = flag.Int("articles", 20_000, "articles to make, one in twenty of them unsafe")
	days      = flag.Int("days", 180, "days that the log covers")
	repeats   = flag.Int("repeats", 9, "times to ask for each page after the first")
	budget    = flag.Duration("budget", 200*time.Millisecond, "the longest that a page may take")
	whatIf    = flag.Bool("what-if", false, "keep a what-if over the whole log running meanwhile")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	db, err := store.Open(ctx, *path, store.Options{Create: true, Throwaway: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	site := sitedata.Config{Seed: 1, Decisions: *logged, Campaigns: *campaigns, Articles: *articles, Readers: 200_000, Anchors: 8, Days: *days, ClickRate: 0.004}
	if err := sitedata.Fill(ctx, db, site); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	config := web.Config{Store: db}
	if config.Engine, err = engine.New(ctx, db, engine.Options{}); err != nil {
		return err
	}
	pages := console.New(console.Config{
		Engine: config.Engine, Store: db, BaseURL: config.BaseURL, ClientAddress: config.ClientAddress,
		Snippet: web.Snippet, OrderSnippet: web.ConversionSnippet, Stopping: ctx,
	})
	server := httptest.NewServer(pages)
	defer server.Close()

	secret, key, keyErr := ad.NewKey(ad.Admin, "benchmark", time.Now())
	totals, err := db.Totals(ctx, "")
	if err := cmp.Or(keyErr, err, db.AddKey(ctx, key), config.Engine.Sync(ctx)); err != nil {
		return err
	}
	report := engine.NewReport("", ad.Results{Totals: totals})
	fmt.Printf("%d decisions, %d impressions, %d clicks, %d campaigns\n\n", report.Decisions, report.Impressions, report.Clicks, len(config.Engine.Campaigns()))
	return newVisitor(server.URL).timeAll(secret)
}
