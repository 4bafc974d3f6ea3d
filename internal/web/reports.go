package web

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

type article struct {
	URL     string             `json:"url" doc:"In canonical form."`
	Title   string             `json:"title"`
	State   string             `json:"state" enum:"read,unjudged,unreadable"`
	Problem string             `json:"problem,omitempty" doc:"Why the last fetch failed."`
	ReadAt  time.Time          `json:"read_at"`
	Topic   int                `json:"topic" doc:"Its cluster of similar articles; 0 if none."`
	Risk    map[string]float32 `json:"risk" doc:"The probability of each category."`
}

func (s *Server) routeReports() {
	handle(s, operation("GET /v1/report", ad.Viewer, "report", "Report on all campaigns"),
		func(ctx context.Context, _ *struct{}) (engine.Report, error) { return s.report(ctx, &InCampaign{}) })
	handle(s, operation("GET /v1/campaigns/{id}/report", ad.Viewer, "campaign-report", "Report on a campaign"), s.report)
	handle(s, operation("GET /v1/articles", ad.Viewer, "get-article", "Tell what is known of an article"), s.getArticle)
}

func (s *Server) report(ctx context.Context, in *InCampaign) (engine.Report, error) {
	results, err := s.Store.Results(ctx, in.ID)
	return engine.NewReport(in.ID, results), err
}

func (s *Server) getArticle(ctx context.Context, in *struct {
	URL string `query:"url" required:"true"`
}) (article, error) {
	address, err := ad.ParseAddress(in.URL)
	if err != nil {
		return article{}, err
	}
	d, err := s.Store.Document(ctx, address.ID)
	if err != nil {
		return article{}, err
	} else if d == nil {
		return article{}, ad.Errorf(ad.NotFound, "that article has not been read")
	}
	shown := article{d.URL, d.Page.Title, d.State.String(), d.Problem, time.UnixMilli(d.ReadAt).UTC(), int(d.Topic), map[string]float32{}}
	for category, p := range d.Risk {
		shown.Risk[ad.Category(category).String()] = p
	}
	return shown, nil
}
