package console

import (
	"context"
)

type placementResult struct {
	measure
	Placement string
}

func (a *analysis) placementResults(ctx context.Context, campaignID string) (rows []placementResult, err error) {
	results, err := a.Store.PlacementTotals(ctx, campaignID)
	for _, p := range results {
		rows = append(rows, placementResult{measured(p.Tally), p.Placement})
	}
	return rows, err
}

func (a *analysis) showPlacementResults(r *request) error {
	v := struct {
		Scope *scope
		Rows  []placementResult
	}{}
	var err error
	if v.Scope, err = a.scope(r); err != nil {
		return err
	}
	if v.Rows, err = a.placementResults(r.Context(), v.Scope.ID); err != nil {
		return err
	}
	if err := drawWhiskers(v.Rows); err != nil {
		return err
	}
	return r.render(v.Scope.page("results_placements", v))
}
