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

// lineupIDs has the ids, by hash, of the lineups that this process has logged lately.
// Each took the id of its first slate, so that the table is appended to.
type lineupIDs map[uint64]int64

const lineupsRemembered = 100_000

// addSlates writes the slates that may not be in the log yet.
func (q *session) addSlates(decisions []*ad.Decision, known lineupIDs) {
	if len(known) >= lineupsRemembered {
		clear(known)
	}
	var rows slateRows
	written := map[int64]bool{}
	for _, d := range decisions {
		if d.Slate == nil || written[d.SlateID] {
			continue
		}
		written[d.SlateID] = true
		lineup, odds := encodeSlate(d.Slate)
		hash := hashLineup(d.Slate.PolicyVersion, lineup)
		if _, logged := known[hash]; !logged {
			known[hash] = d.SlateID
			rows.addLineup(d.SlateID, d.Slate.PolicyVersion, lineup)
		}
		rows.addSlate(d.SlateID, known[hash], odds)
	}
	rows.save(q)
}
