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

// addSlates writes the slates that may not be in the log yet.
func (q *session) addSlates(decisions []*ad.Decision) {
	var rows slateRows
	written := map[int64]bool{}
	for _, d := range decisions {
		if d.Slate != nil && !written[d.SlateID] {
			written[d.SlateID] = true
			lineup, odds := encodeSlate(d.Slate)
			rows.add(d.SlateID, d.Slate.PolicyVersion, lineup, odds)
		}
	}
	rows.save(q)
}
