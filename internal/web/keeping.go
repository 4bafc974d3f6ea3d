package web

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

const mostErasedAtOnce = 1000

// An erasure has its ids in the body, since proxies keep logs of URLs.
type erasure struct {
	UserIDs []string `json:"user_ids" minItems:"1" maxItems:"1000"`
}

func (s *Server) routeKeeping() {
	handle(s, operation("POST /v1/erasures", ad.Admin, "erase-users", "Forget some users, in the database and in the archives"),
		func(ctx context.Context, in *struct{ Body erasure }) (store.Erased, error) {
			if n := len(in.Body.UserIDs); n == 0 || n > mostErasedAtOnce {
				return store.Erased{}, ad.Errorf(ad.Invalid, "user_ids must have from 1 to %d ids, not %d", mostErasedAtOnce, n)
			}
			ctx = context.WithoutCancel(ctx) // a long log may outlast the caller's patience
			erased, err := s.Store.Erase(ctx, in.Body.UserIDs)
			return erased, s.apply(ctx, err)
		})
}
