package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

type whyView struct {
	Placements  []placementRow
	Answer      *engine.Explanation
	UnknownSite string
	Serves      bool
	Verdicts    []whyVerdict
	Pager       pager
	Unserved    []unservedRow
}

type whyVerdict struct {
	engine.CampaignVerdict
	Standing standing
}

type unservedRow struct {
	engine.Unserved
	Standing standing
	Why      string // the form, filled in with it
}

// UnknownSite reports whether the request was turned away for its site. Why then leads to the form that adds it.
func (u unservedRow) UnknownSite() bool { return u.Reason == engine.UnknownSite }

const unservedShown = 30

func (c *Console) showWhy(r *request) (err error) {
	view := whyView{Unserved: c.unserved(unservedShown)}
	if view.Placements, err = c.placements(r.Context()); err != nil {
		return err
	}
	if len(r.form.Values) > 0 {
		if err := c.explain(r, &view); err != nil {
			return err
		}
	} else if len(view.Placements) > 0 {
		r.form.Set("placement", view.Placements[0].ID)
	}
	return r.render(page{
		Template: "why", Title: "Why did this not serve?", Section: "why", Data: view,
		Lead: "See what each campaign would do with a page view now. Nothing is counted.",
	})
}

func (c *Console) explain(r *request, view *whyView) error {
	asked := c.readQuestion(r.form)
	if r.form.failed() {
		return nil
	}
	// The tag would be turned away before any campaign is considered.
	if address, err := ad.ParseAddress(asked.URL); err == nil && !c.Engine.IsSite(address.Host) {
		view.UnknownSite = address.Host
	}
	answer, err := c.Engine.Why(r.Context(), &asked)
	if ad.CodeOf(err) == ad.NotFound {
		return r.form.refuse("campaign", err)
	} else if err != nil {
		return r.form.refuse("", err)
	}
	view.Answer = &answer
	for i, topic := range answer.Topics {
		if strings.Trim(topic, "0123456789") == "" && topic != asked.Topic {
			answer.Topics[i] = "learned topic " + topic
		}
	}
	view.Serves = slices.ContainsFunc(answer.Campaigns, func(v engine.CampaignVerdict) bool { return v.Reason == "" })
	shown, pager := paginate(r, answer.Campaigns, 25)
	for _, verdict := range shown {
		row := whyVerdict{verdict, refusalOf(verdict.Reason)}
		if verdict.Reason == "" {
			row.Standing.Label = "Would serve"
		}
		view.Verdicts = append(view.Verdicts, row)
	}
	view.Pager = pager
	return nil
}

func (c *Console) readQuestion(f *form) (asked engine.Request) {
	asked = engine.Request{Campaign: f.text("campaign"), URL: f.text("url"), Site: f.text("site"), Topic: f.text("topic"), Keywords: f.entries("keywords"), Trusted: true}
	var err error
	if asked.URL != "" {
		if !strings.Contains(asked.URL, "://") {
			asked.URL = "https://" + asked.URL
		}
		if _, err = ad.ParseAddress(asked.URL); err != nil {
			f.fail("url", "that is not the address of a web page")
		}
	}
	if f.text("placement") != "" {
		if asked.Placement, err = ad.ParsePlacementID(f.text("placement")); err != nil {
			f.blame(err)
		}
	} else if asked.Campaign == "" {
		f.fail("placement", "name a placement, or else a campaign")
	}
	if asked.User, err = ad.NewUser(f.text("user"), f.text("segment"), map[string]ad.FeatureValue{"device": ad.FeatureValue(cmp.Or(f.text("device"), ad.Devices[0]))}); err != nil {
		f.fail("", err.Error())
	}
	return asked
}

func (c *Console) unserved(most int) (rows []unservedRow) {
	all := slices.DeleteFunc(c.Engine.Unserved(), func(u engine.Unserved) bool { return u.Reason == engine.UnknownSite && c.Engine.IsSite(u.Request.Site) })
	for _, u := range all[:min(len(all), most)] {
		q := u.Request
		if u.Reason == engine.UnknownSite {
			rows = append(rows, unservedRow{u, refusalOf(u.Reason), linkTo("/console/sites", "host", q.Site)})
			continue
		} else if q.URL != "" {
			q.Site = "" // the page names it
		}
		rows = append(rows, unservedRow{u, refusalOf(u.Reason), linkTo("/console/why", "url", q.URL, "site", q.Site, "placement", q.Placement,
			"campaign", q.Campaign, "topic", q.Topic, "keywords", strings.Join(q.Keywords, ", "), "segment", q.User.Segment, "device", q.User.Device())})
	}
	return rows
}
