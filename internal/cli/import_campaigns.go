package cli

import (
	"github.com/adloop/adloop/internal/campaignfile"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var campaignImport = importKind{
	name: "campaigns", unit: "campaign", short: "Create or replace campaigns",
	long: "FILE holds campaigns as the API takes them, each with its id. Or it is a sheet with a row for each anchor:\n" +
		"id, text and optionally anchor_id, cta, image_url and layout, with brand, destination and any other\nsetting in at least one row of each campaign.",
	columns: campaignfile.Columns(), read: readCampaigns, strict: true,
}

func readCampaigns(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) error {
	campaigns, err := campaignfile.Read(r, run.id, 0)
	for _, c := range campaigns {
		if !yield(func(im *store.Importer) bool { return im.Campaign(c) }) {
			break
		}
	}
	return err
}
