package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/console"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/fetch"
	"github.com/adloop/adloop/internal/sim"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

const (
	anyLocalPort      = "127.0.0.1:0"
	demoReviewsPerDay = 200
	demoReaderEvery   = 10 * time.Second
)

type demoFlags struct {
	addr            string
	exit, noBrowser bool
}

func (a *app) demoCommand() *cobra.Command {
	var f demoFlags
	command := &cobra.Command{
		Use: "demo", Short: "Open the console of a throw-away server, with weeks of simulated readers behind it", Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			err := a.demo(ad.WithActor(command.Context(), "the demo"), &f)
			if command.Context().Err() != nil {
				err = nil // Ctrl-C is how it ends
			}
			return err
		},
	}
	command.Flags().StringVar(&f.addr, "addr", "", "the `host:port` to listen on (default "+defaultAddress+", or any free port)")
	command.Flags().BoolVar(&f.exit, "exit", false, "exit after the tour, as with --json, and do not keep serving")
	command.Flags().BoolVar(&f.noBrowser, "no-browser", false, "print the console's address, and do not open it")
	return command
}

// localURL returns where a browser on this machine reaches a listener.
func localURL(listener net.Listener) string {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return "http://" + (&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}).String()
	}
	return "http://" + listener.Addr().String()
}

func (a *app) demo(ctx context.Context, f *demoFlags) error {
	listener, err := listen(ctx, cmp.Or(f.addr, defaultAddress))
	if err != nil && f.addr == "" {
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
	paceCollector(struct{}{})

	return withStore(ctx, a.db, store.Options{Create: true, Throwaway: true}, func(db *store.Store) (err error) {
		t := tour{app: a, db: db, APIURL: localURL(listener), SiteURL: localURL(siteListener)}
		t.demo = sim.NewDemo(sim.DemoConfig{Store: db, SiteURL: t.SiteURL, APIURL: t.APIURL, Snippet: web.Snippet, Seed: a.seed})
		site := &http.Server{Handler: t.demo, ReadHeaderTimeout: time.Minute}
		go site.Serve(siteListener) //nolint:errcheck // it ends only when closed
		defer site.Close()          //nolint:errcheck // the program is ending

		log := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
		if t.demo.Engine, err = engine.New(ctx, db, engine.Options{
			Now: t.demo.Now, Random: t.demo.Random, ReviewsPerDay: demoReviewsPerDay, Seed: a.seed, Log: log,
			NewFetcher: func(allowed func(string) bool) engine.Fetcher { return fetch.New(allowed) },
		}); err != nil {
			return err
		}
		if err := t.run(ctx); err != nil || f.exit || a.json {
			return err
		}
		return t.serve(ctx, listener, log, !f.noBrowser && isTerminal(a.stdout))
	})
}

// serve hands the database to a server on the real clock.
func (t *tour) serve(ctx context.Context, listener net.Listener, log *slog.Logger, open bool) error {
	secret, key, err := ad.NewKey(ad.Admin, "demo", time.Now())
	if err = cmp.Or(err, t.db.AddKey(ctx, key)); err != nil {
		return err
	}
	server, err := t.app.newServer(ctx, web.Config{Store: t.db, Version: version(), Log: log},
		&serveFlags{reviewsPerDay: demoReviewsPerDay, rewardWindow: store.DefaultRewardWindow, openConsole: true})
	if err != nil {
		return err
	}
	if err := server.Console.(*console.Console).WorkOutExamples(ctx, sim.DemoBrand); err != nil {
		return err
	}
	consoleURL := t.APIURL + "/console/"
	if err := t.tell(func(s sheet) {
		s.row()
		s.line("Now serving, with a reader every few seconds. Ctrl-C ends it and deletes its data.")
		s.row("  Console", consoleURL)
		s.row("  Site", t.SiteURL)
		s.row("  API", "curl -H 'Authorization: Bearer "+secret+"' "+t.APIURL+"/v1/report")
		s.row("  Report", "adloop report --db "+t.app.db)
		if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
			s.line("At any address but 127.0.0.1, sign in to the console with that key.")
		}
	}); err != nil {
		return err
	}
	if open {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		go browser.OpenURL(consoleURL) //nolint:errcheck // the address has been printed
	}
	t.demo.Engine = server.Engine
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runServer(ctx, server, listener) })
	group.Go(func() error {
		for readers := time.Tick(demoReaderEvery); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-readers:
			}
			if err := t.demo.Visit(ctx); err != nil && !errors.Is(err, context.Canceled) {
				log.Warn("a simulated reader failed", "error", err) // a visitor may have removed the site
			}
		}
	})
	return group.Wait()
}
