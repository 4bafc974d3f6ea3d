package cli

import (
	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/campaignfile"
	"github.com/adloop/adloop/internal/store"
	"github.com/adloop/adloop/internal/table"
)

var campaignImport = importKind{
	name: "campaigns", unit: "campaign", short: "Create or replace campaigns",
	long: "FILE holds campaigns as the API takes them, each with its id. Or it is a sheet with a row for each anchor:\n" +
		"id, text and optionally anchor_id, cta, image_url and layout, with brand, destination and any other\nsetting in at least one row of each campaign. A setting with no column stays as it is.",
	columns: campaignfile.Columns(), read: readCampaigns, strict: true,
}

func readCampaigns(run *importRun, r *table.Reader, yield func(store.ImportRow) bool) (err error) {
	var stored []*ad.Campaign
	if !run.checking() {
		if stored, err = run.db.Campaigns(run.ctx); err != nil {
			return err
		}
	}
	campaigns, err := campaignfile.Read(r, stored, run.id, 0)
	for _, c := range campaigns {
		if !yield(func(im *store.Importer) bool { return im.Campaign(c) }) {
			break
		}
	}
	return err
}
