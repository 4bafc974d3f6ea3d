package web

import (
	"context"

	"github.com/adloop/adloop/internal/ad"
)

type site struct {
	Host string `json:"host"`
}

type siteList struct {
	Sites []site `json:"sites"`
}

type siteSettings struct{}

// InSite is exported because huma skips the fields of an unexported embedded struct.
type InSite struct {
	Host string `path:"host" doc:"Such as example.com or 127.0.0.1:9000."`
}

func (s *Server) routeSites() {
	handle(s, operation("PUT /v1/sites/{host}", ad.Admin, "put-site", "Register a host whose pages may show ads and be fetched"),
		func(ctx context.Context, in *struct {
			InSite
			Body *siteSettings
		}) (site, error) {
			return s.changeSite(ctx, in.Host, s.Store.PutSite)
		})
	handle(s, operation("DELETE /v1/sites/{host}", ad.Admin, "delete-site", "Take a host off the register"),
		func(ctx context.Context, in *InSite) (site, error) {
			return s.changeSite(ctx, in.Host, s.Store.DeleteSite)
		})
	handle(s, operation("GET /v1/sites", ad.Viewer, "list-sites", "List the registered hosts"),
		func(ctx context.Context, _ *struct{}) (siteList, error) {
			hosts, err := s.Store.Sites(ctx)
			list := siteList{Sites: make([]site, len(hosts))}
			for i, host := range hosts {
				list.Sites[i].Host = host
			}
			return list, err
		})
}

func (s *Server) changeSite(ctx context.Context, host string, change func(context.Context, string) error) (site, error) {
	host, err := ad.ParseSite(host)
	if err != nil {
		return site{}, err
	}
	return site{host}, s.apply(ctx, change(ctx, host))
}

// apply makes a write that has succeeded take effect before the caller hears of it.
func (s *Server) apply(ctx context.Context, writeErr error) error {
	if writeErr != nil {
		return writeErr
	}
	return s.Engine.Sync(ctx)
}
