package store

import (
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

// A decision's place column holds its topic, and these flags for the other parts that it is counted under.
const (
	topicBits      = 0xff
	countBySegment = 1 << 8
	countByArticle = 1 << 9
)

func packPlace(p ad.Place) int64 {
	packed := int64(p.Topic)
	if p.Segment != "" {
		packed |= countBySegment
	}
	if p.Article != 0 {
		packed |= countByArticle
	}
	return packed
}

func unpackPlace(packed int64, d *ad.Decision) ad.Place {
	p := ad.Place{Topic: ad.Topic(packed & topicBits)}
	if packed&countBySegment != 0 {
		p.Segment = d.User.Segment
	}
	if packed&countByArticle != 0 {
		p.Article = d.Article
	}
	return p
}

var insertDecisions = newBulk("decisions", 16, "DO NOTHING")

func appendDecision(args []any, d *ad.Decision) []any {
	return append(args, d.ID[:], d.CampaignID, int64(d.Candidate), string(d.Reason), d.Propensity, d.SlateID,
		orNull(d.User.ID), orNull(d.User.Segment), orNull(strings.Join(d.User.Features, "\n")), packPlace(d.Place),
		int64(d.Article), orNull(d.ArticleURL), d.HoldoutShare, orNull(d.HoldoutOdds), orNull(d.ForeignID), orNull(d.Placement))
}

// addDecisions reports whether any of them is new.
func (q *session) addDecisions(decisions []*ad.Decision) bool {
	cells := make([]any, 0, len(decisions)*insertDecisions.columns)
	for _, d := range decisions {
		cells = appendDecision(cells, d)
	}
	return q.insert(insertDecisions, cells)
}

// addSlates writes the slates that may not be in the log yet.
func (q *session) addSlates(decisions []*ad.Decision) {
	written := map[int64]bool{}
	for _, d := range decisions {
		if d.Slate != nil && !written[d.SlateID] {
			written[d.SlateID] = true
			lineup, odds := encodeSlate(d.Slate)
			q.addSlate(d.SlateID, d.Slate.PolicyVersion, lineup, odds)
		}
	}
}

// countedDecision reads what counting a decision's events needs, and reports whether the decision exists.
func (q *session) countedDecision(id ad.RequestID) (d ad.Decision, found bool) {
	var place int64
	found = q.query(`SELECT campaign_id, candidate, reason, coalesce(user_id, ''), coalesce(segment, ''), place, article_id, holdout_share, coalesce(placement, '')
		FROM decisions WHERE id = $1`, id[:]).
		first(&d.CampaignID, &d.Candidate, (*string)(&d.Reason), &d.User.ID, &d.User.Segment, &place, (*int64)(&d.Article), &d.HoldoutShare, &d.Placement)
	d.ID, d.Place = id, unpackPlace(place, &d)
	return d, found
}
