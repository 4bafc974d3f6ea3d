package web

import (
	"context"
	"maps"
	"math"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

type health struct {
	Status   string            `json:"status" enum:"ok,degraded" doc:"Degraded while background work waits for another service, a model is damaged, or requests are shed."`
	Problems map[string]string `json:"problems,omitempty" doc:"The cause, by kind of work."`
}

// An outcome is what became of an event.
type outcome int

const (
	accepted outcome = iota
	duplicate
	rejected
	ignored
	forged
	unlogged
)

var outcomeNames = [...]string{"accepted", "duplicate", "rejected", "ignored", "forged", "unlogged"}

type metrics struct {
	decisions, refusals                   *prometheus.CounterVec
	events                                [ad.NumEventTypes][len(outcomeNames)]prometheus.Counter
	unlogged                              prometheus.Counter
	shedDecisions, shedOthers, shedBodies prometheus.Counter
	seconds                               prometheus.Histogram
}

func (m *metrics) decided(a *engine.Answer, took time.Duration) {
	m.seconds.Observe(took.Seconds())
	switch {
	case a.Unlogged:
		m.unlogged.Inc()
	case a.Ad == nil:
		m.refusals.WithLabelValues(string(a.Reason)).Inc()
	default:
		m.decisions.WithLabelValues(string(a.Reason)).Inc()
	}
}

// problems returns why each kind of background work waits, or "" if it does not.
func (s *Server) problems() map[string]string {
	problems := s.Engine.Status().Problems
	if s.load.queue.overloaded.Load() {
		problems["serving"] = "overloaded"
	}
	if s.SlackProblem != nil {
		problems["slack"] = s.SlackProblem()
	}
	return problems
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// fromStore returns a figure, or NaN if the store does not give it soon: a scrape is needed most when the store is down.
func fromStore(read func(context.Context) (int64, error)) float64 {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	n, err := read(ctx)
	if err != nil {
		return math.NaN()
	}
	return float64(n)
}

func (s *Server) routeHealth() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.registerMetrics(promauto.With(prometheus.WrapRegistererWithPrefix("adloop_", registry)))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	s.mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.authorize(r, ad.Viewer); err != nil {
			s.writeError(w, err)
			return
		}
		scrape.ServeHTTP(w, r)
	})
	s.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.Engine.Status().StoreUp {
			s.writeError(w, ad.Errorf(ad.Unavailable, "the store cannot be written; default ads are served without being logged"))
			return
		}
		h := health{"ok", s.problems()}
		if maps.DeleteFunc(h.Problems, func(_, cause string) bool { return cause == "" }); len(h.Problems) > 0 {
			h.Status = "degraded"
		}
		writeJSON(w, h)
	})
	s.mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, health{Status: "ok"}) })

	s.describe(huma.Operation{OperationID: "live", Method: http.MethodGet, Path: "/livez", Summary: "Tell a load balancer that the server answers"},
		"200", "It does, even if only with default ads", contentOf[health](s, "application/json"))
	s.describe(operation("GET /metrics", ad.Viewer, "metrics", "Prometheus metrics"),
		"200", "The text format of Prometheus", map[string]*huma.MediaType{"text/plain": {}})
	s.describe(huma.Operation{OperationID: "health", Method: http.MethodGet, Path: "/healthz", Summary: "Tell whether the server can log"},
		"200", "It can; 503 if the store is down or full", contentOf[health](s, "application/json"))
}

func (s *Server) registerMetrics(factory promauto.Factory) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	shed := counter("shed_total", "Requests refused under overload.", "kind")
	s.metrics = &metrics{
		shedDecisions: shed.WithLabelValues("decision"), shedOthers: shed.WithLabelValues("other"), shedBodies: shed.WithLabelValues("large_body"),
		decisions: counter("decisions_total", "Ads handed out and logged.", "reason"),
		refusals:  counter("no_ad_total", "Requests that got no ad.", "reason"),
		unlogged:  counter("unlogged_total", "Requests answered without being logged.").WithLabelValues(),
		seconds: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "decision_seconds", Help: "Time to answer a request for an ad, its commit included.", Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
		}),
	}
	events := counter("events_total", "Events by what became of them.", "type", "outcome")
	for event := range s.metrics.events {
		for outcome, name := range outcomeNames {
			s.metrics.events[event][outcome] = events.WithLabelValues(ad.EventType(event).String(), name)
		}
	}
	for _, reason := range []ad.Reason{ad.Ranked, ad.Default, ad.Holdout} {
		s.metrics.decisions.WithLabelValues(string(reason))
	}
	gauge := func(name, help string, labels prometheus.Labels, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, value)
	}
	gauge("store_up", "1 while the store can be written.", nil, func() float64 { return oneIf(s.Engine.Status().StoreUp) })
	gauge("servers", "Servers that run on the database.", nil, func() float64 { return float64(s.Engine.Status().Servers) })
	gauge("leading", "1 on the server that does the jobs, the learning and the upkeep.", nil, func() float64 { return oneIf(s.Engine.Status().Leading) })
	gauge("connections", "Open connections.", nil, func() float64 { return float64(s.load.connections.open.Load()) })
	for _, work := range append(engine.Works(), "slack", "serving") {
		gauge("service_up", "0 while /healthz names a problem with a kind of work.", prometheus.Labels{"work": work},
			func() float64 { return oneIf(s.problems()[work] == "") })
	}
	gauge("articles_unembedded", "Articles that wait for the embedder.", nil, func() float64 { return float64(s.Engine.Status().Unembedded) })
	for _, purpose := range []ad.Purpose{ad.ForWriting, ad.ForJudging, ad.ForCompiling, ad.ForEmbedding, ad.ForCommands} {
		gauge("tokens_today", "Tokens that language models have used since midnight UTC.", prometheus.Labels{"purpose": string(purpose)}, func() float64 {
			return fromStore(func(ctx context.Context) (int64, error) {
				tokens, err := s.Store.TokensOn(ctx, time.Now())
				return tokens[purpose], err
			})
		})
	}
	gauge("campaigns", "Campaigns loaded.", nil, func() float64 { return float64(s.Engine.Status().Campaigns) })
	gauge("articles", "Articles in memory.", nil, func() float64 { return float64(s.Engine.Status().Articles) })
	gauge("reviews_left", "Drafts that may still go to review now.", nil, func() float64 { return float64(s.Engine.ReviewsLeft()) })
	gauge("jobs", "Jobs in the queue.", nil, func() float64 { return fromStore(s.Store.CountJobs) })
	for _, loop := range ad.Loops {
		gauge("model_version", "The live version of each loop's model.", prometheus.Labels{"loop": string(loop)},
			func() float64 { return float64(s.Engine.Status().ModelVersions[loop]) })
	}
}
