package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

const problemType = "application/problem+json"

// A problem is an RFC 9457 document.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The place and the cause."`
}

func newProblem(status int, detail string) *problem {
	return &problem{"about:blank", http.StatusText(status), status, fmt.Sprintf("%.500s", detail)}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

func (p *problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

// The errors that huma finds take the form of all others: the first cause, and no echo of the request.
func init() {
	huma.NewError = func(status int, detail string, causes ...error) huma.StatusError {
		if status == http.StatusUnprocessableEntity {
			status = http.StatusBadRequest
		}
		if cause, ok := errors.AsType[*huma.ErrorDetail](errors.Join(causes...)); ok {
			if detail = cause.Message; cause.Location != "body" { // decodeJSON has named the place
				detail = cause.Location + ": " + detail
			}
		}
		return newProblem(status, detail)
	}
}

var statusOf = map[ad.Code]int{
	ad.Invalid: http.StatusBadRequest, ad.NotFound: http.StatusNotFound, ad.Conflict: http.StatusConflict,
	ad.Unauthorized: http.StatusUnauthorized, ad.Forbidden: http.StatusForbidden, ad.TooLarge: http.StatusRequestEntityTooLarge,
	ad.TooMany: http.StatusTooManyRequests, ad.Unavailable: http.StatusServiceUnavailable,
}

// problem turns an error into a document. What was not written for users goes to the log alone.
func (s *Server) problem(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	if status, ok := statusOf[ad.CodeOf(err)]; ok {
		return newProblem(status, err.Error())
	}
	if !errors.Is(err, context.Canceled) {
		s.Log.Error("a request failed", "error", err)
	}
	return newProblem(http.StatusInternalServerError, "something went wrong; the server's log has the cause")
}

func (s *Server) writeError(w http.ResponseWriter, err error) {
	p := s.problem(err)
	w.Header().Set("Content-Type", problemType)
	maps.Copy(w.Header(), p.GetHeaders())
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}
