package web

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/decide"
)

// InCampaign is exported because huma skips the fields of an unexported embedded struct.
type InCampaign struct {
	ID string `path:"id"`
}

type campaignList struct {
	Campaigns []*ad.Campaign `json:"campaigns"`
}

func (s *Server) routeCampaigns() {
	handle(s, operation("PUT /v1/campaigns/{id}", ad.Admin, "put-campaign", "Create or replace a campaign"), s.putCampaign)
	handle(s, operation("GET /v1/campaigns/{id}", ad.Viewer, "get-campaign", "Get a campaign's settings"),
		func(ctx context.Context, in *InCampaign) (*ad.Campaign, error) { return s.Store.Campaign(ctx, in.ID) })
	handle(s, operation("GET /v1/campaigns", ad.Viewer, "list-campaigns", "List the campaigns"),
		func(ctx context.Context, _ *struct{}) (campaignList, error) {
			campaigns, err := s.Store.Campaigns(ctx)
			return campaignList{campaigns}, err
		})
}

func (s *Server) putCampaign(ctx context.Context, in *struct {
	InCampaign
	Body ad.Campaign
}) (*ad.Campaign, error) {
	c := &in.Body
	if c.ID != "" && c.ID != in.ID {
		return nil, ad.Errorf(ad.Invalid, "id: the body says %.80q and the path %.80q", c.ID, in.ID)
	}
	c.ID = in.ID
	if err := decide.Check(c); err != nil {
		return nil, err
	}
	return c, s.apply(ctx, s.Store.PutCampaign(ctx, c, time.Now()))
}
