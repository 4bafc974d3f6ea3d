package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

var (
	addHistory  = newBulk("history", 5, `DO NOTHING`)
	putSegments = newBulk("user_segments", 2, `(user_id) DO UPDATE SET segment = excluded.segment WHERE user_segments.segment <> excluded.segment`)
)

// Segments puts users in their segments. No user may come twice.
func (im *Importer) Segments(users []ad.User) bool {
	cells := make([]any, 0, 2*len(users))
	for _, user := range users {
		cells = append(cells, user.ID, user.Segment)
	}
	var changes int64
	im.putSegments(&changes, cells)
	im.q.flush()
	return im.note(changes > 0, ad.SegmentsChanged, "")
}

func (im *Importer) putSegments(changes *int64, cells []any) {
	for some := range im.q.inserts(putSegments, cells) {
		im.q.countLater(changes, some.statement, some.args...)
	}
}

// History replaces the counts from which a campaign starts. Like those that it serves, they stay with an anchor's creative.
func (im *Importer) History(campaignID string, h ad.History) bool {
	counts := im.q.historyOfAnchors(campaignID, h)
	if im.q.err != nil || slices.Equal(counts, im.q.history(campaignID)) {
		return false
	}
	im.q.exec(`DELETE FROM history WHERE campaign_id = $1`, campaignID)
	cells := make([]any, 0, len(counts)*addHistory.columns)
	for _, c := range counts {
		cells = append(cells, campaignID, int64(c.Candidate), c.Place.Segment, c.Impressions, c.Clicks)
	}
	im.q.insert(addHistory, cells)
	return im.note(true, ad.CampaignChanged, campaignID)
}

// historyOfAnchors adds up the ads that stand for the same anchor.
func (q *session) historyOfAnchors(campaignID string, h ad.History) []ad.Count {
	campaign := q.campaign(campaignID)
	if q.err != nil {
		return nil
	}
	anchors, numbers := campaign.AnchorCandidates(), make([]int32, len(h.Ads))
	for i, name := range h.Ads {
		match, err := campaign.MatchAnchor(name)
		q.fail(err)
		q.query(`SELECT number FROM candidates WHERE campaign_id = $1 AND id = $2`, campaignID, anchors[match].ID).first(&numbers[i])
	}
	sums := map[cellKey]ad.Count{}
	for _, c := range h.Counts {
		key := cellKey{candidate: numbers[c.Ad], Place: ad.Place{Segment: c.Segment}}
		sum := sums[key]
		sums[key] = ad.Count{Place: key.Place, Candidate: key.candidate, Impressions: sum.Impressions + c.Impressions, Clicks: sum.Clicks + c.Clicks, History: true}
	}
	return slices.SortedFunc(maps.Values(sums), inHistoryOrder)
}

func (q *session) history(campaignID string) (counts []ad.Count) {
	c := ad.Count{History: true}
	for range q.query(`SELECT candidate, segment, impressions, clicks FROM history WHERE campaign_id = $1`, campaignID).
		each(&c.Candidate, &c.Place.Segment, &c.Impressions, &c.Clicks) {
		intern(&c.Place.Segment)
		counts = append(counts, c)
	}
	slices.SortFunc(counts, inHistoryOrder)
	return counts
}

func inHistoryOrder(a, b ad.Count) int {
	return cmp.Or(cmp.Compare(a.Candidate, b.Candidate), a.Place.Compare(b.Place))
}
