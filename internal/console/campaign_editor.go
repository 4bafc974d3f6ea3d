package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/store"
)

func campaignPath(id string) string { return "/console/campaigns/" + url.PathEscape(id) }

// blankCampaign is what a new one starts from.
func blankCampaign() *ad.Campaign { return &ad.Campaign{Anchors: []ad.Anchor{{Layout: "card"}}} }

func (c *Console) newCampaign(r *request) (err error) {
	base := blankCampaign()
	if from := r.form.text("from"); from != "" {
		if base, err = c.Store.Campaign(r.Context(), from); err != nil {
			return err
		}
		base.Paused = true // or the copy would at once compete with its original
	}
	r.form = newForm(campaignValues(base))
	return c.renderEditor(r, base, 0)
}

func (c *Console) editCampaign(r *request) error {
	stored, err := c.Store.Campaign(r.Context(), r.id())
	if err != nil {
		return err
	}
	r.form = newForm(campaignValues(stored))
	return c.renderEditor(r, stored, 0)
}

type editorView struct {
	Row        *campaignRow // nil for a new campaign
	Base       string
	Blank      bool // nothing has been typed or copied into it
	Unsaved    bool
	Ads        []preview
	Placements string
	Categories []option
	Advanced   bool // one of its fields has failed
}

// Number counts the ads from 1.
func (editorView) Number(i int) int { return i + 1 }

func (c *Console) renderEditor(r *request, base *ad.Campaign, status int) error {
	placements, err := c.Store.Placements(r.Context())
	spelt, jsonErr := json.Marshal(base)
	if err := cmp.Or(err, jsonErr); err != nil {
		return err
	}
	view := editorView{Base: string(spelt), Blank: base.ID == "" && r.reads(), Unsaved: !r.reads()}
	var ids []string
	for _, p := range placements[:min(len(placements), 12)] {
		ids = append(ids, p.ID)
	}
	view.Placements = strings.Join(ids, ", ")
	for category := range ad.NumCategories {
		view.Categories = append(view.Categories, option{category.String(), capital(category.String())})
	}
	if len(r.form.anchorRows()) == 0 {
		putAnchorRow(r.form.Values, 0, rowOf(blankCampaign().Anchors[0]))
	}
	unchecked := newForm(r.form.Values)
	for i := range r.form.anchorRows() {
		view.Ads = append(view.Ads, preview{r.form.text("brand"), unchecked.anchor(i).Creative()})
	}
	for name := range r.form.Errors {
		view.Advanced = view.Advanced || name == "policy" || name == "top_k" || strings.HasPrefix(name, "weights.")
	}
	p := page{Template: "campaign", Title: "New campaign", Section: "campaigns", Back: link{"Campaigns", "/console/campaigns"}, Assets: []string{"preview.js"}, Status: status}
	if r.id() != "" {
		p.Title, view.Row = base.Brand, new(c.campaignRow(r, base))
	} else if base.ID != "" {
		p.Lead = "A copy of " + base.ID + ". It starts paused."
	}
	if r.form.failed() {
		r.form.fail("", "nothing is saved yet. Please look at the marked fields")
	}
	p.Data = view
	return r.render(p)
}

// saveCampaign takes the editor's form, for a campaign that exists or for a new one.
func (c *Console) saveCampaign(r *request) (err error) {
	base := new(ad.Campaign)
	if err := json.Unmarshal([]byte(r.form.Get("base")), base); err != nil {
		return ad.Errorf(ad.Invalid, "the form is incomplete; reload the page")
	}
	for i := range r.form.anchorRows() {
		imageURL, err := c.storeImage(r, anchorField(i, "file"))
		if err == nil && imageURL != "" {
			r.form.Set(anchorField(i, "image_url"), imageURL)
		} else if err := r.form.refuse(anchorField(i, "file"), err); err != nil {
			return err
		}
	}
	var stored *ad.Campaign
	if r.id() != "" {
		if stored, err = c.Store.Campaign(r.Context(), r.id()); err != nil {
			return err
		}
	}
	if r.form.rearrangeAnchors() {
		return c.renderEditor(r, base, 0)
	}
	saved, clash, err := c.storeCampaign(r, base, stored)
	switch {
	case err != nil:
		return err
	case clash:
		return c.renderEditor(r, stored, http.StatusConflict)
	case saved == nil:
		return c.renderEditor(r, cmp.Or(stored, base), 0)
	case stored == nil:
		return r.done(campaignPath(saved.ID), "The campaign is created.")
	case store.CampaignChanges(base, stored) != "":
		return r.done(campaignPath(saved.ID), "Saved. Someone else changed this campaign meanwhile, and their changes are kept too.")
	}
	return r.done(campaignPath(saved.ID), "Saved.")
}

// storeCampaign stores the form's changes to base, as a new campaign if stored is nil. It returns nil if the form has failed.
func (c *Console) storeCampaign(r *request, base, stored *ad.Campaign) (saved *ad.Campaign, clash bool, err error) {
	merged, clash := r.form.merge(base, cmp.Or(stored, base))
	conflicted := ""
	if stored == nil {
		if conflicted, merged.ID = "id", r.form.text("id"); merged.ID == "" {
			merged.ID = c.freeCampaignID(r, merged.Brand)
		}
	}
	if saved = r.form.check(merged); saved == nil {
		return nil, clash, nil
	}
	err = c.apply(r.Context(), c.Store.ReplaceCampaign(r.Context(), stored, saved, c.Now()))
	if ad.CodeOf(err) != ad.Conflict {
		conflicted = ""
	}
	if err = r.form.refuse(conflicted, err); r.form.failed() {
		saved = nil
	}
	return saved, false, err
}

func (c *Console) freeCampaignID(r *request, brand string) string {
	stem := cmp.Or(idFrom(brand), "campaign")
	for n, id := 2, stem; ; n, id = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if _, err := c.Store.Campaign(r.Context(), id); err != nil { // any other error than its absence comes again with the write
			return id
		}
	}
}

// rearrangeAnchors does what a button among the ads asks, and reports whether one was pressed.
func (f *form) rearrangeAnchors() bool {
	verb, number, _ := strings.Cut(f.Get("do"), " ")
	rows := f.anchorRows()
	i, err := strconv.Atoi(number)
	switch exists := err == nil && i >= 0 && i < len(rows); {
	case verb == "add" && len(rows) < ad.MaxAnchors:
		rows = append(rows, rowOf(blankCampaign().Anchors[0]))
	case verb == "remove" && exists:
		rows = slices.Delete(rows, i, i+1)
	case verb == "first" && exists:
		rows = slices.Concat(rows[i:i+1], rows[:i], rows[i+1:])
	}
	f.setAnchorRows(rows)
	return verb != ""
}
