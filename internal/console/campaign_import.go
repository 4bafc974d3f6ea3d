package console

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/campaignfile"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

// Limits of a file of campaigns, which is held in memory.
const (
	maxSheetBytes = 5 << 20
	maxSheetRows  = 50_000
)

// An importPlan is what a file would change.
type importPlan struct {
	Name, Content           string // the file, which comes back with the confirmation
	Digest                  string // of the changes
	Changes                 []importChange
	New, Changed, Unchanged int
	Unread                  []string // columns
}

type importChange struct {
	*ad.Campaign
	New    bool
	Detail string
}

// Shown returns as many changes as a page has room for, those to existing campaigns first.
func (p *importPlan) Shown() []importChange { return p.Changes[:min(len(p.Changes), 500)] }

func (c *Console) showImport(r *request) error { return c.renderImport(r, nil) }

func (c *Console) renderImport(r *request, plan *importPlan) error {
	return r.render(page{
		Template: "import", Title: "Import campaigns", Section: "campaigns", Back: link{"Campaigns", "/console/campaigns"}, Data: plan,
		Lead: "Create or change many at once. You first see what would change.",
	})
}

func (c *Console) downloadTemplate(r *request) error {
	r.download("campaigns.csv", "text/csv; charset=utf-8")
	return campaignfile.WriteExample(r.w)
}

// importCampaigns shows what a file would change, or makes those changes if they are the ones that were shown.
func (c *Console) importCampaigns(r *request) error {
	plan, err := c.planImport(r)
	if fault, ok := errors.AsType[*table.Error](err); ok {
		err = ad.Errorf(ad.Invalid, "%s", describeFault(fault))
	}
	if err := r.form.refuse("file", err); err != nil {
		return err
	}
	if confirmed := r.form.Get("digest"); plan == nil || confirmed != plan.Digest {
		if plan != nil && confirmed != "" {
			r.form.fail("", "some of these campaigns have changed since you looked, so nothing was imported. This is what the file would change now")
		}
		return c.renderImport(r, plan)
	}
	rows := func(yield func(store.ImportRow, error) bool) {
		for _, change := range plan.Changes {
			if !yield(func(im *store.Importer) bool { return im.Campaign(change.Campaign) }, nil) {
				return
			}
		}
	}
	// A closed tab must not cut the import short.
	ctx := context.WithoutCancel(r.Context())
	imported, err := c.Store.Import(ctx, rows, false, c.Now())
	if err != nil && imported > 0 {
		c.Log.Error("an import was cut short", "error", err)
		return ad.Errorf(ad.Unavailable, "the database failed after %s; import the file again to add the rest", plural(imported, "campaign"))
	}
	if err := c.apply(ctx, err); err != nil {
		return err
	}
	return r.done("/console/campaigns", "Imported "+plural(imported, "campaign")+".")
}

// describeFault puts the form's own remedies in place of the command's flags.
func describeFault(fault *table.Error) string {
	message := fault.Message
	if cause, _, found := strings.Cut(message, "; "); found && strings.Contains(message, "--date-order") {
		message = cause + "; say below how the dates are written"
	} else if found && strings.Contains(message, "--column") {
		message = cause + "; name the columns as the template does"
	}
	if fault.Line > 0 {
		return fmt.Sprintf("line %d: %s", fault.Line, message)
	}
	return message
}

func (c *Console) planImport(r *request) (*importPlan, error) {
	name, content, err := r.file("file")
	if err == nil && content == nil {
		name = r.form.Get("name")
		content, _ = base64.RawURLEncoding.DecodeString(r.form.Get("content")) // a damaged one does not match its digest
	}
	switch {
	case err != nil:
		return nil, err
	case len(content) == 0:
		return nil, ad.Errorf(ad.Invalid, "choose a file that is not empty")
	case len(content) > maxSheetBytes:
		return nil, ad.Errorf(ad.TooLarge, "the file is larger than %d MB; split it", maxSheetBytes>>20)
	}
	reader, err := table.Open("-", table.Options{Columns: campaignfile.Columns(), Stdin: bytes.NewReader(content), MaxUnpacked: 16 * maxSheetBytes, DateOrder: r.form.text("date_order")})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	plan := &importPlan{Name: name, Content: base64.RawURLEncoding.EncodeToString(content), Unread: reader.Unread(campaignfile.Columns())}
	stored, storeErr := c.Store.Campaigns(r.Context())
	campaigns, err := campaignfile.Read(reader, stored, "", maxSheetRows)
	if err := cmp.Or(storeErr, err); err != nil {
		return nil, err
	}
	plan.compare(stored, campaigns)
	return plan, nil
}

func (p *importPlan) compare(stored, wanted []*ad.Campaign) {
	before := map[string]*ad.Campaign{}
	for _, c := range stored {
		before[c.ID] = c
	}
	var added []importChange
	digest := sha256.New()
	fmt.Fprintln(digest, p.Content)
	for _, c := range wanted {
		if before[c.ID] == nil {
			added = append(added, importChange{Campaign: c, New: true})
		} else if detail := store.CampaignChanges(before[c.ID], c); detail != "" {
			p.Changes = append(p.Changes, importChange{Campaign: c, Detail: detail})
			fmt.Fprintln(digest, c.ID, detail)
		}
	}
	p.New, p.Changed, p.Unchanged = len(added), len(p.Changes), len(wanted)-len(added)-len(p.Changes)
	p.Changes, p.Digest = append(p.Changes, added...), fmt.Sprintf("%x", digest.Sum(nil))
}
