// Package web is adloop's HTTP API.
package web

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

// Config is what a Server is made from.
type Config struct {
	Engine         *engine.Engine
	Store          *store.Store
	SigningKey     []byte
	PublicURL      string         // without a final slash; if empty, the address that each request came to
	TrustedProxies []netip.Prefix // whose X-Forwarded-For and X-Forwarded-Proto are believed
	RateLimit      float64        // decisions a second for each client without a key; 0 is no limit
	Slack          http.Handler   // takes Slack's signed requests; nil if there are none
	SlackProblem   func() string  // why reviews do not reach Slack, or ""; nil if they are not sent
	Console        http.Handler   // takes /, /console/ and /images/; nil if there is none
	Version        string
	Log            *slog.Logger
}

// A Server answers the API's requests.
type Server struct {
	Config
	mux             *http.ServeMux
	api             huma.API
	signer          *signer
	limiter, robots *limiter
	daily, relayed  *limiter // logged decisions
	warnedOfDaily   sync.Once
	metrics         *metrics
	load            shedder
}

// New returns a server with all its routes.
func New(c Config) *Server {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	s := &Server{Config: c, mux: http.NewServeMux(), signer: newSigner(&c), limiter: newLimiter(c.RateLimit), robots: newLimiter(c.RateLimit)}
	s.daily, s.relayed = newDailyLimiter(c.RateLimit), newDailyLimiter(relayFactor*c.RateLimit)
	config := huma.DefaultConfig("adloop", c.Version)
	config.CreateHooks, config.DocsPath, config.SchemasPath = nil, "", "" // no $schema in replies, and no page that loads outside scripts
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{keyScheme: {Type: "http", Scheme: "bearer"}}
	config.RejectUnknownQueryParameters = true // a misspelt filter must not list everything
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeJSON}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	s.api = humago.New(s.mux, config)
	s.api.UseMiddleware(s.requireRole)

	s.routeDecisions()
	s.routeEventURLs()
	s.routeEvents()
	s.routeSites()
	s.routeCampaigns()
	s.routeCandidates()
	s.routeReports()
	s.routeHealth()
	s.routePlacements()
	s.routeWhy()
	s.routeTag()
	s.routeKeeping()
	if c.Slack != nil {
		s.mux.Handle("POST /slack/interactions", c.Slack)
	}
	s.mux.HandleFunc("/", s.noRoute)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost && r.URL.Path == decisionsPath { // these two are too hot for the router
		s.decide(w, r)
		return
	} else if event, ok := eventOf(r); ok {
		s.eventURL(w, r, event)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if path := r.URL.Path; s.Console != nil && (path == "/" || path == "/console" || strings.HasPrefix(path, "/console/") || strings.HasPrefix(path, "/images/")) {
		s.Console.ServeHTTP(w, r)
		return
	}
	r.Header.Set("Content-Type", "application/json") // every body is JSON, whatever curl calls it
	s.mux.ServeHTTP(w, r)
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL, Host: r.Host}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		s.writeError(w, ad.Errorf(ad.NotFound, "there is no such route; /openapi.json lists them"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	s.writeError(w, newProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, " or ")))
}
