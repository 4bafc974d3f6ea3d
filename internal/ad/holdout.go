package ad

import (
	"hash/fnv"
)

// UserGroups is how many groups the known users on one side of a holdout are counted in.
const UserGroups = 64

// UserLot returns 64 bits that depend on the campaign and the user alone. The log depends on them, so they must not change.
func UserLot(campaignID, userID string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(campaignID))
	h.Write([]byte{0})
	h.Write([]byte(userID))
	return h.Sum64()
}

// A HoldoutCell holds the impressions and clicks of one group of users, on one side of a campaign's holdout, while that had one share.
type HoldoutCell struct {
	CampaignID          string
	Share               float64
	HeldOut             bool
	Group               int // from 1 to UserGroups; 0 for readers with no id, who are drawn for each request
	Impressions, Clicks int64
	Converted           int64 // decisions with a conversion; group 0 has those of the whole side
}

// HoldoutCell returns the empty cell that the decision counts in, and whether it counts in any.
func (d *Decision) HoldoutCell() (HoldoutCell, bool) {
	cell := HoldoutCell{CampaignID: d.CampaignID, Share: d.HoldoutShare, HeldOut: d.Reason == Holdout}
	if d.User.ID != "" {
		cell.Group = 1 + int((UserLot(d.CampaignID, d.User.ID)*0x9e3779b97f4a7c15>>32)%UserGroups)
	}
	return cell, d.HoldoutShare > 0 && (d.Reason == Ranked || d.Reason == Holdout) // the others were not drawn at random
}
