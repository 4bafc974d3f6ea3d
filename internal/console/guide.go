package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const guidePath = "/console/start"

// A guideView is how far the way from an empty database to a first ad has come. Nothing else records that.
type guideView struct {
	Step       int // the first that is not done, from 1; 5 once an ad has been seen
	Sites      []string
	Campaigns  []*ad.Campaign
	Placements []ad.Placement
	Snippet    snippet
	Seen       ad.Tally
	FirstSeen  time.Time
	Unserved   []unservedRow
}

// State changes whenever the page would.
func (g *guideView) State() string {
	if len(g.Unserved) > 0 && g.Step == 4 {
		return string(g.Unserved[0].Reason)
	}
	return fmt.Sprint(g.Step)
}

func (c *Console) guide(r *request) (*guideView, error) {
	g, ctx := &guideView{Unserved: c.unserved(1)}, r.Context()
	var errs [4]error
	var tallies map[string]ad.Tally
	g.Sites, errs[0] = c.Store.Sites(ctx)
	g.Campaigns, errs[1] = c.Store.Campaigns(ctx)
	g.Placements, errs[2] = c.Store.Placements(ctx)
	tallies, errs[3] = c.Store.CampaignTallies(ctx)
	for _, tally := range tallies {
		g.Seen.Add(tally)
	}
	g.Step = 1 + slices.Index([]bool{len(g.Sites) > 0, len(g.Campaigns) > 0, len(g.Placements) > 0, g.Seen.Impressions > 0, false}, false)
	if len(g.Placements) > 0 {
		g.Snippet = c.snippet(r, g.Placements[0])
	}
	return g, cmp.Or(errs[:]...)
}

func (c *Console) showGuide(r *request) error {
	g, err := c.guide(r)
	if err == nil && g.Seen.Impressions > 0 {
		g.FirstSeen, err = c.Store.FirstImpression(r.Context())
	}
	if err != nil {
		return err
	}
	return r.render(page{
		Template: "guide", Title: "Show your first ad", Section: "overview", Data: g,
		Lead: "Three short steps and a snippet. You can change all of it later.",
	})
}

func (c *Console) showGuideProgress(r *request) error {
	g, err := c.guide(r)
	if err != nil {
		return err
	}
	return r.json(map[string]string{"state": g.State()})
}

func (c *Console) guideSite(r *request) error {
	return r.submit(c.storeSite, c.showGuide, guidePath, "")
}

func (c *Console) guidePlacement(r *request) error {
	return r.submit(c.storeNewPlacement, c.showGuide, guidePath, "")
}

// guideCampaign takes a few of the editor's fields, and leaves the rest as a new campaign has them.
func (c *Console) guideCampaign(r *request) error {
	base, typed := blankCampaign(), r.form
	r.form = newForm(campaignValues(base))
	for _, name := range []string{"brand", "destination", "time_zone", anchorField(0, "text"), anchorField(0, "cta")} {
		r.form.Set(name, typed.Get(name))
	}
	if _, err := time.LoadLocation(r.form.text("time_zone")); err != nil { // the browser gave it, so nobody could put it right
		r.form.Del("time_zone")
	}
	store := func(r *request) error {
		_, _, err := c.storeCampaign(r, base, nil)
		return err
	}
	return r.submit(store, c.showGuide, guidePath, "")
}
