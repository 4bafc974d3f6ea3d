package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"
)

// slowModel starts an endpoint that takes *model to answer each call, and counts the calls.
func slowModel(calls *atomic.Int64) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
		select {
		case <-r.Context().Done():
		case <-time.After(*model):
			const content = `{"angle": "a walk", "avoid": [], "text": "For a walk", "cta": ""}`
			_, _ = fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, content)
		}
	}))
}
