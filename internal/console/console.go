// Package console is the web interface for people: pages rendered on the server, with no outside assets.
package console

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

// Config is what a Console is made from.
type Config struct {
	Engine        *engine.Engine
	Store         *store.Store
	BaseURL       func(*http.Request) string                  // where readers reach the server, without a final slash
	ClientAddress func(*http.Request) netip.Addr              // as seen through trusted proxies
	Snippet       func(baseURL string, p ad.Placement) string // what a page pastes to show a placement's ads
	OrderSnippet  func(baseURL string) string                 // what an advertiser pastes to report conversions
	Stopping      context.Context                             // ends when the server stops
	OpenAs        *ad.Member                                  // if set, visitors on the server's own machine are this member without signing in
	Results       ResultsConfig
	Version       string
	Now           func() time.Time
	Log           *slog.Logger
}

// A Console answers /, /console/ and /images/.
type Console struct {
	Config
	mux    *http.ServeMux
	images imageCache
}

// access says who may use a route. The zero value admits nobody.
type access int

const (
	everyone access = iota + 1
	members         // anyone who is signed in
	viewers
	reviewers
	admins
)

func (a access) admits(who *ad.Member) bool {
	if who == nil {
		return a == everyone
	}
	return a == everyone || a == members || a == viewers && who.May(ad.Viewer) ||
		a == reviewers && who.May(ad.Reviewer) || a == admins && who.May(ad.Admin)
}

// A route is a page or an action, and who may use it.
type route struct {
	pattern string
	access  access
	serve   func(*request) error
}

// New returns a console with all its routes.
func New(config Config) *Console {
	c := &Console{Config: config, mux: http.NewServeMux(), images: imageCache{images: map[string][]byte{}}}
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Stopping = cmp.Or(c.Stopping, context.Background())
	if c.Now == nil {
		c.Now = time.Now
	}
	for _, route := range c.routes() {
		c.mux.Handle(route.pattern, c.guard(route))
	}
	c.mux.Handle("/", c.guard(route{access: everyone, serve: func(*request) error { return errNoPage }}))
	// These two are the same for everyone, so they read no session and set no cookie.
	c.mux.HandleFunc("GET "+staticPath+"{name}", serveStatic)
	c.mux.HandleFunc("GET "+ad.ImagesPath+"{name}", c.serveImage)
	return c
}

var errNoPage = ad.Errorf(ad.NotFound, "there is no such page")

// contentPolicy lets images come from anywhere, because those of ads do.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' https: http:; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	c.mux.ServeHTTP(w, r)
}

// apply makes a write that has succeeded take effect before the next page is shown.
func (c *Console) apply(ctx context.Context, writeErr error) error {
	if writeErr != nil {
		return writeErr
	}
	return c.Engine.Sync(ctx)
}
