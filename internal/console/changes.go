package console

import (
	"cmp"

	"github.com/adloop/adloop/internal/ad"
)

const changesShown = 50

type changesView struct {
	Entries []ad.AuditEntry
	Older   string // the next page, if there is one
}

func (c *Console) listChanges(r *request) error {
	entries, err := c.Store.Audit(r.Context(), *cmp.Or(r.form.whole("before"), new(int64)), changesShown+1)
	if err != nil {
		return err
	}
	view := changesView{Entries: entries}
	if len(entries) > changesShown {
		view = changesView{entries[:changesShown], linkTo("/console/changes", "before", entries[changesShown-1].Serial)}
	}
	return r.render(page{
		Template: "changes", Title: "Changes", Section: "changes", Data: view,
		Lead: "Who changed what, in the console, through the API or from the command line.",
	})
}
