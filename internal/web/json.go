package web

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/adloop/adloop/internal/ad"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

var decoding = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// decodeBody reads a request for a route that huma does not serve.
func decodeBody(body io.Reader, into any) error {
	buffer, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	_, err := buffer.ReadFrom(body)
	if err == nil {
		if err = json.Unmarshal(buffer.Bytes(), into, decoding); err == nil {
			return nil
		}
	}
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return ad.Errorf(ad.TooLarge, "the body is larger than %d kB", e.Limit>>10)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return ad.Errorf(ad.Invalid, "the body is not JSON: %.200s", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	field := "body" + strings.ReplaceAll(string(e.JSONPointer), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return ad.Errorf(ad.Invalid, "%.200s is not a field of a request", field)
	case e.Err != nil:
		return ad.Errorf(ad.Invalid, "%.200s: %.200v", field, e.Err)
	}
	return ad.Errorf(ad.Invalid, "%.200s has the wrong type; /openapi.json gives the right one", field)
}

var jsonType = []string{"application/json"}

// writeJSON uses the standard encoder, which is the faster of the two, as the other is at decoding.
func writeJSON(w http.ResponseWriter, body any) {
	w.Header()["Content-Type"] = jsonType
	_ = stdjson.NewEncoder(w).Encode(body) // the client has gone
}
