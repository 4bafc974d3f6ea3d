package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/adloop/adloop/internal/ad"
)

// Limits on the requests that wait, for a core or for their commit.
const (
	usualQueue   = 320  // so many are never refused
	longerQueue  = 1280 // under overload, requests for ads are refused beyond usualQueue, and others only beyond this
	longestQueue = 4096 // that even a short burst may have
)

// One in so many requests for ads is answered however long the queue for a core is. In a flood that even
// refusals cannot keep up with, the queue never shortens, and refusing all would earn nothing.
// A larger share leaves too little time for the refusals at three times the capacity.
const alwaysAnswered = 20

// A shedder refuses what the server cannot do in time, so that the rest stays quick.
type shedder struct {
	queue       queueGauge
	connections connectionCount
	bodyBytes   atomic.Int64 // that large bodies hold
	asked       atomic.Int64 // for ads, under overload
}

// shed admits requests to next. Health checks and clicks are never refused: they are few, and a reader waits behind each click.
func (s *Server) shed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.load.connections.open.Load() > keptConnections {
			w.Header().Set("Connection", "close")
		}
		if refusals := s.refusal(r); refusals != nil {
			refusals.Inc()
			refuse(w)
			return
		}
		if r.ContentLength < 0 || r.ContentLength > smallBody {
			s.serveLarge(next, w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// refusal returns the counter of a request that must be refused, or nil.
func (s *Server) refusal(r *http.Request) prometheus.Counter {
	queued, overloaded := s.load.queue.enter(r)
	committing := s.Engine.Waiting()
	if queued = max(queued, committing); queued <= usualQueue || !overloaded && queued <= longestQueue || isVital(r.URL.Path) {
		return nil
	}
	if r.URL.Path == decisionsPath {
		if committing < longerQueue && s.load.asked.Add(1)%alwaysAnswered == 0 {
			return nil
		}
		return s.metrics.shedDecisions
	}
	if _, isEvent := eventOf(r); isEvent { // only ads that were served have any, and no page sends one again
		queued = committing
	}
	if queued > longerQueue {
		return s.metrics.shedOthers
	}
	return nil
}

func isVital(path string) bool {
	return path == "/healthz" || path == "/livez" || path == "/metrics" || strings.HasPrefix(path, eventPaths[ad.Click])
}

// A refusal must cost far less than an answer, so it is made once.
var (
	refusalHeader  = http.Header{"Content-Type": {problemType}, "Retry-After": {"1"}, "Access-Control-Allow-Origin": {"*"}}
	refusalBody, _ = json.Marshal(newProblem(http.StatusServiceUnavailable, "the server is overloaded; try again shortly"))
)

func refuse(w http.ResponseWriter) {
	maps.Copy(w.Header(), refusalHeader)
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = w.Write(refusalBody) // the client has gone
}
