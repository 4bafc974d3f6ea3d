package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

type placementRow struct {
	ad.Placement
	ad.Tally
	Registered bool
}

// placements lists those that are registered, and then those that pages have used without that.
func (c *Console) placements(ctx context.Context) (rows []placementRow, err error) {
	registered, err := c.Store.Placements(ctx)
	results, resultsErr := c.Store.PlacementResults(ctx)
	for _, p := range registered {
		rows = append(rows, placementRow{Placement: p, Registered: true})
	}
	for _, result := range results {
		if i := slices.IndexFunc(registered, func(p ad.Placement) bool { return p.ID == result.Placement }); i >= 0 {
			rows[i].Tally = result.Tally
		} else {
			rows = append(rows, placementRow{Placement: ad.Placement{ID: result.Placement}, Tally: result.Tally})
		}
	}
	return rows, cmp.Or(err, resultsErr)
}

func (c *Console) listPlacements(r *request) error {
	rows, err := c.placements(r.Context())
	if err != nil {
		return err
	}
	return r.render(page{
		Template: "placements", Title: "Placements", Section: "placements",
		Lead: "The spots on your pages that show an ad. Each has a snippet to paste.",
		Data: map[string]any{"Rows": rows, "OrderSnippet": c.OrderSnippet(c.BaseURL(r.Request))},
	})
}

func (c *Console) addPlacement(r *request) error {
	path := "/console/placements/" + url.PathEscape(idFrom(r.form.text("name")))
	return r.submit(c.storeNewPlacement, c.listPlacements, path, "The placement is added. Paste its snippet into your pages.")
}

func (c *Console) storeNewPlacement(r *request) error {
	p := ad.Placement{ID: idFrom(r.form.text("name")), Name: r.form.text("name"), Layout: r.form.text("layout")}
	registered, err := c.Store.Placements(r.Context())
	switch {
	case err != nil:
		return err
	case p.ID == "":
		r.form.fail("name", "give it a name, such as Sidebar")
	case slices.ContainsFunc(registered, func(other ad.Placement) bool { return other.ID == p.ID }):
		r.form.fail("name", "there is already a placement "+p.ID)
	default:
		return c.storePlacement(r, p)
	}
	return nil
}

func (c *Console) storePlacement(r *request, p ad.Placement) error {
	err := p.Complete()
	if err == nil {
		err = c.apply(r.Context(), c.Store.PutPlacement(r.Context(), p))
	}
	return r.form.refuse("name", err)
}

func (c *Console) showPlacement(r *request) error {
	rows, err := c.placements(r.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(rows, func(row placementRow) bool { return row.ID == strings.ToLower(r.id()) })
	if i < 0 {
		return ad.Errorf(ad.NotFound, "there is no placement %.80q", r.id())
	}
	row := rows[i]
	if r.reads() {
		r.form = newForm(placementValues(row.Placement))
		r.form.Set("base", r.form.Encode())
	}
	return r.render(page{
		Template: "placement", Title: cmp.Or(row.Name, row.ID), Section: "placements", Back: link{"Placements", "/console/placements"},
		Data: map[string]any{"Row": row, "Snippet": c.snippet(r, row.Placement)},
	})
}

type snippet struct {
	Code  string
	Local bool // its address leads only to the reader's own computer
}

func (c *Console) snippet(r *request, p ad.Placement) snippet {
	base := c.BaseURL(r.Request)
	address, err := url.Parse(base)
	return snippet{c.Snippet(base, p), err == nil && isOwnMachine(address.Hostname())}
}

func placementValues(p ad.Placement) url.Values {
	return url.Values{"name": {p.Name}, "layout": {p.Layout}, "paused": ticked(p.Paused)}
}

// savePlacement changes only the fields that differ from the form's base, so that it undoes nobody's pause.
func (c *Console) savePlacement(r *request) error {
	registered, err := c.Store.Placements(r.Context())
	if err != nil {
		return err
	}
	base, _ := url.ParseQuery(r.form.Get("base")) // without one, all of the form is a change
	if i := slices.IndexFunc(registered, func(p ad.Placement) bool { return p.ID == r.id() }); i >= 0 && len(base) > 0 {
		for name, stored := range placementValues(registered[i]) {
			if sameValues(r.form.Values[name], base[name]) {
				r.form.Values[name] = stored
			}
		}
	}
	store := func(r *request) error {
		return c.storePlacement(r, ad.Placement{ID: r.id(), Name: r.form.text("name"), Layout: r.form.text("layout"), Paused: r.form.checked("paused")})
	}
	return r.submit(store, c.showPlacement, "/console/placements/"+url.PathEscape(r.id()), "Saved.")
}

func (c *Console) removePlacement(r *request) error {
	if err := c.apply(r.Context(), c.Store.DeletePlacement(r.Context(), r.id())); err != nil {
		return err
	}
	return r.done("/console/placements", "The placement is removed.")
}
