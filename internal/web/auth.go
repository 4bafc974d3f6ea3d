package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/adloop/adloop/internal/ad"
)

const keyScheme = "key"

// authorize returns the request's key if it has a role.
func (s *Server) authorize(r *http.Request, role ad.Role) (*ad.Key, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, ad.Errorf(ad.Unauthorized, "send a key in the header Authorization: Bearer KEY; adloop keys create makes one")
	}
	key, err := s.Engine.Authenticate(r.Context(), strings.TrimSpace(secret))
	if err == nil && !key.May(role) {
		err = ad.Errorf(ad.Forbidden, "this needs the role %s, and the key's is %s", role, key.Role)
	}
	return key, err
}

type callerKey struct{}

// requireRole runs before an operation's body is read.
func (s *Server) requireRole(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	key, err := s.authorize(r, ad.Role(ctx.Operation().Security[0][keyScheme][0]))
	if err != nil {
		s.writeError(w, err)
		return
	}
	next(huma.WithContext(ctx, ad.WithActor(context.WithValue(ctx.Context(), callerKey{}, key), key.Actor())))
}

func caller(ctx context.Context) *ad.Key {
	key, _ := ctx.Value(callerKey{}).(*ad.Key)
	return key
}
