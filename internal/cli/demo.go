package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

const anyLocalPort = "127.0.0.1:0"

func (a *app) demoCommand() *cobra.Command {
	var addr string
	var exit bool
	command := &cobra.Command{
		Use: "demo", Short: "Watch the whole loop on a throw-away server, with simulated readers", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return a.demo(command.Context(), addr, exit || a.json) },
	}
	command.Flags().StringVar(&addr, "addr", "", "the `host:port` to listen on (default "+defaultAddress+", or any free port)")
	command.Flags().BoolVar(&exit, "exit", false, "exit after the tour, as with --json, and do not keep serving")
	return command
}

func (a *app) demo(ctx context.Context, addr string, exit bool) error {
	listener, err := listen(ctx, cmp.Or(addr, defaultAddress))
	if err != nil && addr == "" {
		listener, err = listen(ctx, anyLocalPort)
	}
	siteListener, siteErr := listen(ctx, anyLocalPort)
	if err := cmp.Or(err, siteErr); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "adloop-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // the system clears what is left
	a.db = filepath.Join(dir, "demo.db")

	return withStore(ctx, a.db, store.Options{Create: true, Throwaway: true}, func(db *store.Store) error {
		secret, key, err := ad.NewKey(ad.Admin, "demo", time.Now())
		if err = cmp.Or(err, db.AddKey(ctx, key)); err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		server, err := a.newServer(ctx, web.Config{Store: db, Version: version(), Log: log}, &serveFlags{reviewsPerDay: 200})
		if err != nil {
			return err
		}
		t := tour{app: a, APIURL: "http://" + listener.Addr().String(), SiteURL: "http://" + siteListener.Addr().String(), key: secret}
		t.client = sim.NewClient(t.APIURL, secret)
		t.demo = sim.NewDemo(t.client, t.SiteURL, a.seed)
		site := &http.Server{Handler: t.demo, ReadHeaderTimeout: time.Minute}
		go site.Serve(siteListener) //nolint:errcheck // it ends only when closed

		serving, stop := context.WithCancel(context.WithoutCancel(ctx))
		var group errgroup.Group
		group.Go(func() error { return runServer(serving, server, listener) })
		if err = t.run(ctx, exit); ctx.Err() != nil {
			err = nil // Ctrl-C is how it ends
		}
		t.client.Close()
		stop()
		return errors.Join(err, group.Wait(), site.Close())
	})
}

// A tour walks through the loop, and tells what happens as it does.
type tour struct {
	APIURL  string               `json:"api_url"`
	SiteURL string               `json:"site_url"`
	First   []sim.Sighting       `json:"first_requests"`
	Reviews []sim.Review         `json:"simulated_reviews"`
	Rounds  []sim.Round          `json:"simulated_readers"`
	Last    []sim.Sighting       `json:"last_requests"`
	Holdout engine.HoldoutResult `json:"holdout"`

	app    *app
	key    string
	client *sim.Client
	demo   *sim.Demo
}

func (t *tour) run(ctx context.Context, exit bool) error {
	for _, step := range []func(context.Context) error{t.demo.SetUp, t.firstRequests, t.readUnreviewed, t.review, t.read, t.lastRequests} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if t.app.json {
		return t.app.print(t, nil)
	} else if exit {
		return nil
	}
	err := t.tell(func(s sheet) {
		s.row()
		s.line("Still serving, with a few simulated readers. Ctrl-C ends it and deletes its data.")
		s.row("  Site", t.SiteURL)
		s.row("  API", fmt.Sprintf("curl -H 'Authorization: Bearer %s' %s/v1/report", t.key, t.APIURL))
		s.row("  Report", "adloop report --db "+t.app.db)
	})
	for ; err == nil; time.Sleep(200 * time.Millisecond) {
		_, err = t.demo.Read(ctx, 2)
	}
	return err
}

func (t *tour) tell(show func(sheet)) error {
	if t.app.json {
		return nil
	}
	return t.app.print(nil, show)
}

func showSightings(s sheet, sightings []sim.Sighting) {
	for _, x := range sightings {
		if x.Ad == "" {
			s.row("   "+x.Article, "no ad", fmt.Sprintf("%s (%s)", x.Reason, x.Category))
		} else {
			s.row("   "+x.Article, x.Reason, fmt.Sprintf("%q", x.Ad))
		}
	}
}

func (t *tour) firstRequests(ctx context.Context) (err error) {
	if t.First, err = t.demo.Look(ctx, 1); err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.line("adloop demo: a real server at %s, with a made-up site, simulated readers and a simulated reviewer.", t.APIURL)
		s.row()
		s.line("1. An article that is still unread gets the default ad, unless its URL is unsafe.")
		showSightings(s, t.First)
	})
}

// readUnreviewed is the first round of readers, who see anchors alone while the drafts wait.
func (t *tour) readUnreviewed(ctx context.Context) error {
	round, err := t.demo.Read(ctx, 1000)
	t.Rounds = append(t.Rounds, round)
	return err
}

func (t *tour) review(ctx context.Context) (err error) {
	if t.Reviews, err = t.demo.ReviewDrafts(ctx); err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.row()
		s.line("2. adloop fetches and screens each article, and writes contextual edits. The simulated reviewer judges them.")
		for _, review := range t.Reviews {
			s.row(map[bool]string{true: "   approved", false: "   rejected"}[review.Approved], fmt.Sprintf("%q", review.Text))
		}
	})
}

func (t *tour) read(ctx context.Context) error {
	const columns = "   %11v  %14v  %10v  %8v  %8v  %6v"
	err := t.tell(func(s sheet) {
		s.row()
		s.line("3. Simulated readers prefer ads that name the article's subject, which adloop has to find out.")
		s.line("   The first row is from before the review. Expected rates leave out the readers' luck.")
		s.line(columns, "impressions", "contextual ads", "click rate", "expected", "rotation", "lift")
	})
	for views, total := 1000, 0; err == nil; views *= 2 {
		round := t.Rounds[len(t.Rounds)-1]
		total += round.Impressions
		if err = t.tell(func(s sheet) {
			s.line(columns, total, percent(round.Contextual, 0), percent(round.ClickRate, 2), percent(round.Expected, 2),
				percent(round.Rotation, 2), signedPercent(round.Expected/round.Rotation-1))
		}); err != nil || views > 32_000 {
			break
		}
		round, err = t.demo.Read(ctx, views)
		t.Rounds = append(t.Rounds, round)
	}
	return err
}

func (t *tour) lastRequests(ctx context.Context) (err error) {
	if t.Last, err = t.demo.Look(ctx, 50); err != nil {
		return err
	}
	report, err := t.client.Report(ctx)
	if t.Holdout = report.Holdout; err != nil {
		return err
	}
	return t.tell(func(s sheet) {
		s.row()
		s.line("4. What each article now shows most.")
		showSightings(s, t.Last)
		s.row()
		s.line("A tenth of the readers saw anchors alone. The verdict is %s.", describeHoldout(t.Holdout))
	})
}
