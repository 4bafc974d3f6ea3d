package web

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

type auditList struct {
	Changes []ad.AuditEntry `json:"changes" doc:"Newest first."`
}

func (s *Server) routeWhy() {
	handle(s, operation("POST /v1/why", ad.Viewer, "why", "Tell why each campaign would or would not serve a request, without logging it"),
		func(ctx context.Context, in *struct{ Body decisionRequest }) (engine.Explanation, error) {
			request := engine.Request{Trusted: true}
			if err := in.Body.fillIn(&request); err != nil {
				return engine.Explanation{}, err
			}
			why, err := s.Engine.Why(ctx, &request)
			if why.Site != "" && !s.Engine.IsSite(why.Site) {
				why.Summary += " But " + why.Site + " is not a registered site, so its pages get no ad through the tag."
			}
			return why, err
		})
	handle(s, operation("GET /v1/changes", ad.Admin, "list-changes", "List who changed what"),
		func(ctx context.Context, in *struct {
			Before int64 `query:"before" minimum:"0" doc:"A serial, to go on from."`
			Limit  int   `query:"limit" default:"100" minimum:"1" maximum:"1000"`
		}) (auditList, error) {
			changes, err := s.Store.Audit(ctx, in.Before, in.Limit)
			return auditList{changes}, err
		})
}
