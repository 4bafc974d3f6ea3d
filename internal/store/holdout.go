package store

import "github.com/adloop/adloop/internal/ad"

// holdoutSums gathers what one transaction adds to each cell, by the empty cell.
type holdoutSums map[ad.HoldoutCell]*ad.Tally

func (s holdoutSums) count(d *ad.Decision, event ad.EventType) {
	if cell, counts := d.HoldoutCell(); counts && (event == ad.Impression || event == ad.Click) {
		entry(s, cell).Count(event, 0)
	}
}

// convert counts a decision's first conversion. Its later orders are no independent evidence.
func (s holdoutSums) convert(d *ad.Decision) {
	if cell, counts := d.HoldoutCell(); counts {
		cell.Group = 0
		entry(s, cell).Conversions++
	}
}

var addHoldoutCells = newBulk("holdout_cells", 7, `(campaign_id, share, held_out, user_group) DO UPDATE
	SET impressions = holdout_cells.impressions + excluded.impressions, clicks = holdout_cells.clicks + excluded.clicks,
		converted = holdout_cells.converted + excluded.converted`)

func (s holdoutSums) save(q *session) {
	cells := make([]any, 0, len(s)*addHoldoutCells.columns)
	for c, t := range s {
		cells = append(cells, c.CampaignID, c.Share, c.HeldOut, int64(c.Group), t.Impressions, t.Clicks, t.Conversions)
	}
	q.insert(addHoldoutCells, cells)
	clear(s)
}

// holdoutCells returns the cells of a campaign, or of all if the id is empty, by campaign and share.
func (q *session) holdoutCells(campaignID string) (cells []ad.HoldoutCell) {
	var c ad.HoldoutCell
	for range q.query(`SELECT campaign_id, share, held_out, user_group, impressions, clicks, converted FROM holdout_cells WHERE `+ofCampaign(campaignID)+`
		ORDER BY campaign_id, share, held_out, user_group`, campaignID).each(&c.CampaignID, &c.Share, &c.HeldOut, &c.Group, &c.Impressions, &c.Clicks, &c.Converted) {
		cells = append(cells, c)
	}
	return cells
}
