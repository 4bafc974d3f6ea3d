package web

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	smallBody    = 8 << 10
	allBodyBytes = 64 << 20 // that the larger bodies of all requests under way may hold
)

// serveLarge charges a body as it arrives, so that a client holds no more room than it has sent.
func (s *Server) serveLarge(next http.Handler, w http.ResponseWriter, r *http.Request) {
	body := &chargedBody{ReadCloser: r.Body, all: &s.load.bodyBytes}
	defer func() { body.all.Add(-body.charged) }()
	charged := *r // net/http looks at the original's body once the handler returns
	charged.Body = body
	if next.ServeHTTP(&bodyWriter{w, body}, &charged); body.refused {
		s.metrics.shedBodies.Inc()
		refuse(w)
	}
}

type chargedBody struct {
	io.ReadCloser
	all     *atomic.Int64
	charged int64
	refused bool
}

var errNoRoom = errors.New("too many large requests are under way")

func (b *chargedBody) Read(p []byte) (int, error) {
	if b.refused {
		return 0, errNoRoom
	}
	n, err := b.ReadCloser.Read(p)
	b.charged += int64(n)
	if b.refused = b.all.Add(int64(n)) > allBodyBytes && b.charged > smallBody; b.refused {
		return 0, errNoRoom
	}
	return n, err
}

// A bodyWriter drops the reply of a handler whose body was refused, since that would blame the client.
type bodyWriter struct {
	http.ResponseWriter
	body *chargedBody
}

func (w *bodyWriter) WriteHeader(status int) {
	if !w.body.refused {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *bodyWriter) Write(p []byte) (int, error) {
	if w.body.refused {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

func (w *bodyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
