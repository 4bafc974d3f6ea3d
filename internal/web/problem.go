package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

var statusOf = map[ad.Code]int{
	ad.Invalid: http.StatusBadRequest, ad.NotFound: http.StatusNotFound, ad.Conflict: http.StatusConflict,
	ad.Unauthorized: http.StatusUnauthorized, ad.Forbidden: http.StatusForbidden, ad.TooLarge: http.StatusRequestEntityTooLarge,
	ad.TooMany: http.StatusTooManyRequests, ad.Unavailable: http.StatusServiceUnavailable,
}

// problem turns an error into an RFC 9457 document. What was not written for users goes to the log alone.
func (s *Server) problem(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	if status, ok := statusOf[ad.CodeOf(err)]; ok {
		return huma.NewError(status, err.Error())
	}
	if !errors.Is(err, context.Canceled) {
		s.Log.Error("a request failed", "error", err)
	}
	return huma.NewError(http.StatusInternalServerError, "something went wrong; the server's log has the cause")
}

func (s *Server) writeError(w http.ResponseWriter, err error) {
	problem := s.problem(err)
	w.Header().Set("Content-Type", "application/problem+json")
	switch problem.GetStatus() {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // the client has gone
}
