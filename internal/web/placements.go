package web

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

// InPlacement is exported because huma skips the fields of an unexported embedded struct.
type InPlacement struct {
	ID string `path:"id"`
}

type placementList struct {
	Placements []ad.Placement `json:"placements"`
}

func (s *Server) routePlacements() {
	handle(s, operation("PUT /v1/placements/{id}", ad.Admin, "put-placement", "Create or replace a placement"), s.putPlacement)
	handle(s, operation("DELETE /v1/placements/{id}", ad.Admin, "delete-placement", "Forget a placement's settings"),
		func(ctx context.Context, in *InPlacement) (ad.Placement, error) {
			id, err := ad.ParsePlacementID(in.ID)
			if err == nil {
				err = s.apply(ctx, s.Store.DeletePlacement(ctx, id))
			}
			return ad.Placement{ID: id}, err
		})
	handle(s, operation("GET /v1/placements", ad.Viewer, "list-placements", "List the registered placements"),
		func(ctx context.Context, _ *struct{}) (placementList, error) {
			placements, err := s.Store.Placements(ctx)
			return placementList{placements}, err
		})
}

func (s *Server) putPlacement(ctx context.Context, in *struct {
	InPlacement
	Body *ad.Placement
}) (p ad.Placement, err error) {
	if in.Body != nil {
		p = *in.Body
	}
	if p.ID != "" && p.ID != in.ID {
		return p, ad.Errorf(ad.Invalid, "id: the body says %.80q and the path %.80q", p.ID, in.ID)
	}
	p.ID = in.ID
	if err := p.Complete(); err != nil {
		return p, err
	}
	return p, s.apply(ctx, s.Store.PutPlacement(ctx, p))
}
