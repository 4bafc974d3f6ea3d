package web

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

// operation describes a route, such as "GET /v1/report", that needs a role.
func operation(route string, role ad.Role, id, summary string) huma.Operation {
	method, path, _ := strings.Cut(route, " ")
	return huma.Operation{
		OperationID: id, Method: method, Path: path, Summary: summary, Description: fmt.Sprintf("Needs the role `%s`.", role),
		Security: []map[string][]string{{keyScheme: {string(role)}}},
	}
}

type reply[Body any] struct{ Body Body }

// handle registers an operation whose reply is a JSON body.
func handle[In, Out any](s *Server, op huma.Operation, handler func(context.Context, *In) (Out, error)) {
	op.SkipValidateBody = true // decodeJSON and the handler check it, in one pass and with one wording
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, s.problem(err)
		}
		return &reply[Out]{out}, nil
	})
}

// describe adds a route that huma does not serve to /openapi.json.
func (s *Server) describe(op huma.Operation, status, description string, content map[string]*huma.MediaType) {
	op.Responses = map[string]*huma.Response{
		status:    {Description: description, Content: content},
		"default": {Description: "Error", Content: contentOf[problem](s, problemType)},
	}
	s.api.OpenAPI().AddOperation(&op)
}

func contentOf[T any](s *Server, mediaType string) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")}}
}
