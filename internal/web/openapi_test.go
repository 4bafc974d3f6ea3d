package web_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/web"
)

type specBody struct {
	Content map[string]struct{ Schema map[string]any }
}

type specOperation struct {
	OperationID string
	Security    []map[string][]string
	RequestBody *specBody
	Responses   map[string]specBody
}

// A spec is /openapi.json, with its schemas compiled by a library that the server does not use.
type spec struct {
	operations map[string]specOperation // by route
	routes     *http.ServeMux
	schemas    map[string]*jsonschema.Schema // by reference
}

var loadSpec = sync.OnceValues(func() (*spec, error) {
	dir, err := os.MkdirTemp("", "spec")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(context.Background(), filepath.Join(dir, "adloop.db"), store.Options{Create: true, Throwaway: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	served := httptest.NewRecorder()
	web.New(web.Config{Store: db, Version: "test"}).ServeHTTP(served, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	var whole any
	var document struct {
		Paths      map[string]map[string]specOperation
		Components struct{ Schemas map[string]any }
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	err = errors.Join(json.Unmarshal(served.Body.Bytes(), &whole), json.Unmarshal(served.Body.Bytes(), &document))
	errs := []error{err, compiler.AddResource("urn:openapi", whole)}
	s := &spec{map[string]specOperation{}, http.NewServeMux(), map[string]*jsonschema.Schema{}}
	for name := range document.Components.Schemas {
		reference := "#/components/schemas/" + name
		s.schemas[reference], err = compiler.Compile("urn:openapi" + reference)
		errs = append(errs, err)
	}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			route := strings.ToUpper(method) + " " + path
			s.operations[route] = operation
			s.routes.Handle(route, http.NotFoundHandler())
		}
	}
	return s, errors.Join(errs...)
})

// conforms checks a reply, and the request's body if that was accepted.
func conforms(request *http.Request, body string, r *response) error {
	s, err := loadSpec()
	if err != nil {
		return err
	}
	_, route := s.routes.Handler(request)
	operation, described := s.operations[route]
	switch {
	case request.Method == http.MethodOptions || request.Method == http.MethodHead || request.URL.Path == "/openapi.json":
		return nil
	case !described && (r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed):
		return nil
	}
	reply, ok := operation.Responses[strconv.Itoa(r.status)]
	if !ok {
		if reply, ok = operation.Responses["default"]; !ok || r.status < 400 {
			return fmt.Errorf("status %d is not described", r.status)
		}
	}
	if r.status == http.StatusFound || r.status == http.StatusNotModified {
		return nil
	}
	mediaType, _, _ := mime.ParseMediaType(r.header.Get("Content-Type"))
	errs := []error{s.validate(reply, mediaType, r.json)}
	if r.status == http.StatusOK && body != "" {
		var sent any
		errs = append(errs, json.Unmarshal([]byte(body), &sent))
		if route != "POST /v1/events" || r.at("rejected.0") == nil {
			errs = append(errs, s.validate(*operation.RequestBody, "application/json", sent))
		}
	}
	return errors.Join(errs...)
}

func (s *spec) validate(body specBody, mediaType string, value any) error {
	content, ok := body.Content[mediaType]
	if !ok {
		return fmt.Errorf("the type %q is not described", mediaType)
	}
	if !strings.HasSuffix(mediaType, "json") {
		return nil
	}
	schema := s.schemas[fmt.Sprint(content.Schema["$ref"])]
	if schema == nil {
		return fmt.Errorf("%v names no schema", content.Schema)
	}
	return schema.Validate(value)
}

func TestOpenAPIDescribesEachRouteWithItsRole(t *testing.T) {
	a := newAPI(t)
	if version := a.send("", "GET /openapi.json", "").wantStatus(http.StatusOK).text("openapi"); !strings.HasPrefix(version, "3.1.") {
		t.Errorf("the version is %q", version)
	}
	s, err := loadSpec()
	a.must(err)
	left, ids := maps.Clone(s.operations), map[string]bool{"": true}
	for _, route := range keyedRoutes {
		method, target, _ := strings.Cut(route.call, " ")
		u, _ := url.Parse(target)
		_, pattern := s.routes.Handler(&http.Request{Method: method, URL: u})
		if security := left[pattern].Security; len(security) == 0 || !slices.Equal(security[0]["key"], []string{string(route.role)}) {
			t.Errorf("%s is described with %v; want the role %s", route.call, security, route.role)
		}
		delete(left, pattern)
	}
	delete(left, "GET /tag.js")
	delete(left, "GET /livez")
	delete(left, "POST /v1/conversions") // its key is optional, and convert_test.go tries it
	for route, operation := range s.operations {
		if _, unlisted := left[route]; unlisted && (operation.Security != nil || route != "GET /healthz" && !strings.HasSuffix(route, "{token}")) {
			t.Errorf("%s is missing from keyedRoutes", route)
		}
		if ids[operation.OperationID] {
			t.Errorf("%s has no id of its own", route)
		}
		ids[operation.OperationID] = true
	}
}
