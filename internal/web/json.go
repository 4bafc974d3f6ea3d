package web

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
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
	if _, err := buffer.ReadFrom(body); err != nil {
		if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return ad.Errorf(ad.TooLarge, "the body is larger than %d kB", e.Limit>>10)
		}
		return ad.Errorf(ad.Invalid, "the body did not arrive whole")
	}
	return decodeJSON(buffer.Bytes(), into)
}

// decodeJSON reads the body of any route. Its error names the first field that is wrong.
func decodeJSON(body []byte, into any) error {
	err := json.Unmarshal(body, into, decoding)
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return ad.Errorf(ad.Invalid, "the body is not JSON: %v, after %d bytes", e.Err, e.ByteOffset)
	}
	e, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return ad.Errorf(ad.Invalid, "the body is not JSON: %v", err)
	}
	switch field := fieldName(e.JSONPointer); {
	case errors.Is(err, json.ErrUnknownName):
		return ad.Errorf(ad.Invalid, "%.200s is not a known field; /openapi.json lists them", field)
	case ad.CodeOf(e.Err) == ad.Invalid:
		return ad.Errorf(ad.Invalid, "%.200s: %v", field, e.Err)
	case errors.Is(err, strconv.ErrRange):
		return ad.Errorf(ad.Invalid, "%.200s is too large", field)
	default:
		return ad.Errorf(ad.Invalid, "%.200s must be %s", field, cmp.Or(kindNames[e.GoType.Kind()], "an object"))
	}
}

var kindNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Float64: "a number", reflect.Slice: "an array",
	reflect.Int: "a whole number, in digits alone", reflect.Int64: "a whole number, in digits alone",
}

// fieldName spells a place as the checks of package ad do: anchors[0].text.
func fieldName(pointer jsontext.Pointer) string {
	var name string
	for token := range pointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			name += "[" + token + "]"
		} else {
			name += "." + token
		}
	}
	return cmp.Or(strings.TrimPrefix(name, "."), "the body")
}

var jsonType = []string{"application/json"}

// writeJSON uses the standard encoder, which is the faster of the two, as the other is at decoding.
func writeJSON(w http.ResponseWriter, body any) {
	w.Header()["Content-Type"] = jsonType
	_ = stdjson.NewEncoder(w).Encode(body) // the client has gone
}
