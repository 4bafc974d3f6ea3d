package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/fetch"
	"github.com/adloop/adloop/internal/lm"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

const defaultAddress = "127.0.0.1:8080"

// serverLockWait is short because pages wait for it: after it, they get default ads until the lock is free.
const serverLockWait = 2 * time.Second

type serveFlags struct {
	addr, publicURL string
	rewardWindow    time.Duration
	reviewsPerDay   int
	rateLimit       float64
	trustedProxies  []string
	language        languageFlags
	budget          lm.Budget
	minViews        int
	slack           slackFlags
	openConsole     bool // the demo's: visitors need not sign in
	keeping         keepingFlags
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use: "serve", Short: "Run the API, the console, the jobs and the learning loops", Args: arguments(0, 0),
		Long: "Run the API, the console, the jobs and the learning loops.\n\nEvery flag is also an environment variable: --public-url is ADLOOP_PUBLIC_URL.",
		RunE: func(command *cobra.Command, _ []string) error { return a.serve(command.Context(), &f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.addr, "addr", defaultAddress, "the `host:port` to listen on")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` at which readers reach the server (default the address that each request came to)")
	flags.DurationVar(&f.rewardWindow, "reward-window", store.DefaultRewardWindow, "how long a decision waits for its click before training reads it")
	flags.IntVar(&f.reviewsPerDay, "reviews-per-day", engine.DefaultReviewsPerDay, "the most candidates sent to review in any 24 hours")
	flags.Float64Var(&f.rateLimit, "rate-limit", 50, "requests a second for each client address without a key; 0 is no limit")
	flags.StringSliceVar(&f.trustedProxies, "trusted-proxies", []string{"127.0.0.0/8", "::1"}, "`addresses` or ranges whose X-Forwarded-For and X-Forwarded-Proto are believed")
	f.language.register(command)
	flags.Int64Var(&f.budget.Chat, "daily-tokens", lm.DefaultBudget.Chat, "the most tokens that writing, judging and compiling use in a UTC day")
	flags.Int64Var(&f.budget.Embedding, "daily-embed-tokens", lm.DefaultBudget.Embedding, "the most tokens that embedding uses in a UTC day")
	flags.IntVar(&f.minViews, "min-views", engine.DefaultMinViews, "requests without a key that an article needs before a language model writes for it")
	f.slack.register(flags)
	f.keeping.register(flags)
	return withDB(command)
}

func (f *serveFlags) webConfig() (web.Config, error) {
	c := web.Config{PublicURL: strings.TrimRight(f.publicURL, "/"), RateLimit: f.rateLimit, Version: version()}
	if u, err := url.Parse(c.PublicURL); c.PublicURL != "" &&
		(err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(c.PublicURL, "?# ")) {
		return c, ad.Errorf(ad.Invalid, "--public-url %q is not a URL such as https://ads.example.com", f.publicURL)
	}
	if f.rewardWindow < 0 || f.reviewsPerDay < 0 || !(f.rateLimit >= 0) {
		return c, ad.Errorf(ad.Invalid, "--reward-window, --reviews-per-day and --rate-limit cannot be negative")
	}
	if f.budget.Chat < 0 || f.budget.Embedding < 0 || f.minViews < 0 || f.minViews > 1e9 {
		return c, ad.Errorf(ad.Invalid, "--daily-tokens, --daily-embed-tokens and --min-views cannot be negative, nor --min-views above a billion")
	}
	for _, proxy := range f.trustedProxies {
		prefix, err := netip.ParsePrefix(proxy)
		if address, addressErr := netip.ParseAddr(proxy); addressErr == nil {
			prefix = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return c, ad.Errorf(ad.Invalid, "--trusted-proxies: %q is not an address or a range such as 10.0.0.0/8", proxy)
		}
		c.TrustedProxies = append(c.TrustedProxies, prefix)
	}
	return c, nil
}

func listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if _, malformed := errors.AsType[*net.AddrError](err); malformed {
		return nil, ad.Errorf(ad.Invalid, "--addr %q is not a host and port such as %s", addr, defaultAddress)
	} else if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --addr", err)
	}
	return listener, nil
}

func (a *app) serve(ctx context.Context, f *serveFlags) error {
	config, err := f.webConfig()
	_, languageErr := f.language.services()
	if err = cmp.Or(err, languageErr, f.slack.check()); err != nil {
		return err
	}
	listener, err := listen(ctx, f.addr)
	if err != nil {
		return err
	}
	paceCollector(struct{}{})
	config.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
	return withStore(ctx, a.db, store.Options{Create: true, Server: true, LockWait: serverLockWait}, func(db *store.Store) error {
		config.Store = db
		server, err := a.newServer(ctx, config, f)
		if err != nil {
			return err
		}
		servedCampaigns.Store(new(func() int { return server.Engine.Status().Campaigns }))
		address := "http://" + listener.Addr().String()
		if err := a.print(map[string]string{"url": address, "db": store.Name(a.db)}, func(s sheet) { s.line("adloop serves %s at %s", store.Name(a.db), address) }); err != nil {
			return err
		}
		if err := a.offerSetup(ctx, db, cmp.Or(config.PublicURL, address)); err != nil && ctx.Err() == nil {
			return err
		}
		return runServer(ctx, server, listener)
	})
}

// A server is the API with the work that goes on behind it.
type server struct {
	*web.Server
	background []func(context.Context)
}

func (a *app) newServer(ctx context.Context, config web.Config, f *serveFlags) (s *server, err error) {
	if config.SigningKey, err = config.Store.StartServing(ctx, f.rewardWindow); err != nil {
		return nil, err
	}
	language, err := f.language.services()
	if err != nil {
		return nil, err
	}
	language.Store, language.Budget = config.Store, &f.budget
	if err := f.language.remember(ctx, config.Store, language); err != nil {
		return nil, err
	}
	config.Engine, err = engine.New(ctx, config.Store, engine.Options{
		Language: language, MinViews: f.minViews,
		ReviewsPerDay: f.reviewsPerDay, Seed: a.seed, Log: config.Log,
		NewFetcher: func(allowed func(string) bool) engine.Fetcher { return fetch.New(allowed) },
	})
	if err != nil {
		return nil, err
	}
	s = &server{background: []func(context.Context){config.Engine.Run, maintainStore(config)}}
	if review := f.slack.connect(&config); review != nil {
		s.background = append(s.background, review)
	}
	keep, err := f.keeping.start(&config)
	if keep != nil {
		s.background = append(s.background, keep)
	}
	if err != nil {
		return nil, err
	}
	a.newConsole(ctx, &config, f)
	s.Server = web.New(config)
	return s, nil
}

// runServer serves until the context ends. The engine outlives the last request.
func runServer(ctx context.Context, server *server, listener net.Listener) error {
	background, stop := context.WithCancel(ad.WithActor(context.WithoutCancel(ctx), "adloop"))
	var running sync.WaitGroup
	for _, work := range server.background {
		running.Go(func() { work(background) })
	}
	err := server.Serve(ctx, listener)
	stop()
	running.Wait()
	if stopErr := server.Store.StopServing(context.WithoutCancel(ctx)); stopErr != nil {
		server.Log.Warn("recording the shutdown failed; nothing is lost", "error", stopErr)
	}
	return err
}
