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

const decisionColumns = 15

func appendDecision(args []any, d *ad.Decision) []any {
	return append(args, d.ID[:], d.CampaignID, int64(d.Candidate), string(d.Reason), d.Propensity, d.SlateID,
		orNull(d.User.ID), orNull(d.User.Segment), orNull(strings.Join(d.User.Features, "\n")), packPlace(d.Place),
		int64(d.Article), orNull(d.ArticleURL), d.HoldoutShare, orNull(d.HoldoutOdds), orNull(d.ForeignID))
}

// insertDecisions holds the statements for 1, 2, 4, 8 and 16 rows. One for many rows costs less a row.
var insertDecisions = func() (statements [5]string) {
	for power := range statements {
		statements[power] = "INSERT INTO decisions VALUES " + valueRows(1<<power, decisionColumns) + " ON CONFLICT DO NOTHING"
	}
	return statements
}()

// addDecisions reports whether the last statement added a row.
func (q *session) addDecisions(decisions []*ad.Decision) (added bool) {
	args := make([]any, 0, decisionColumns*min(len(decisions), 1<<(len(insertDecisions)-1)))
	for power := len(insertDecisions) - 1; power >= 0; power-- {
		for rows := 1 << power; len(decisions) >= rows; decisions = decisions[rows:] {
			args = args[:0]
			for _, d := range decisions[:rows] {
				args = appendDecision(args, d)
			}
			added = q.exec(insertDecisions[power], args...)
		}
	}
	return added
}

// addSlates writes the slates that may not be in the log yet.
func (q *session) addSlates(decisions []*ad.Decision) {
	written := map[int64]bool{}
	for _, d := range decisions {
		if d.Slate != nil && !written[d.SlateID] {
			written[d.SlateID] = true
			q.addSlate(d.SlateID, d.Slate.PolicyVersion, encodeSlate(d.Slate))
		}
	}
}

func (q *session) addSlate(id int64, policyVersion string, body []byte) {
	q.exec(`INSERT INTO slates VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, id, policyVersion, orNull(body))
}

// countedDecision reads what counting a decision's events needs, and reports whether the decision exists.
func (q *session) countedDecision(id ad.RequestID) (d ad.Decision, found bool) {
	var place int64
	found = q.query(`SELECT campaign_id, candidate, reason, coalesce(user_id, ''), coalesce(segment, ''), place, article_id FROM decisions WHERE id = $1`, id[:]).
		first(&d.CampaignID, &d.Candidate, (*string)(&d.Reason), &d.User.ID, &d.User.Segment, &place, (*int64)(&d.Article))
	d.ID, d.Place = id, unpackPlace(place, &d)
	return d, found
}
