package store

import (
	"github.com/adloop/adloop/internal/ad"
)

// joinEvent finds an event's decision and counts the event, unless it has been counted.
func (q *session) joinEvent(e *ad.Event, sums *sums, receipt *ad.Receipt) {
	id := e.RequestID
	if id == (ad.RequestID{}) {
		if id = q.creditUser(e, receipt); id == (ad.RequestID{}) {
			return
		}
	}
	d, found := q.countedDecision(id)
	if !found {
		receipt.Rejection = "request_id names no decision"
		return
	}
	if receipt.Duplicate = !q.addEvent(&d, e, sums); receipt.Duplicate {
		q.addFurtherOrder(&d, e)
		return
	}
	receipt.CampaignID, receipt.Article = d.CampaignID, d.Article
	receipt.Shown = e.Type == ad.Impression || e.Type.ImpliesImpression() && q.addEvent(&d, &ad.Event{Type: ad.Impression, At: e.At}, sums)
	cell := sums.cell(&d)
	cell.receipts = append(cell.receipts, receipt)
}

// creditUser returns the decision that a user's conversion goes to: the last one clicked, or else the last one shown.
// If there is none to count it for, it says why in the receipt and returns a zero id.
func (q *session) creditUser(e *ad.Event, receipt *ad.Receipt) (id ad.RequestID) {
	// A repeated order must not go to a later decision, which may be another campaign's.
	receipt.Duplicate = e.OrderID != "" && q.query(`SELECT 1 FROM events e JOIN decisions d ON d.id = e.request_id
		WHERE e.order_id = $1 AND d.user_id = $2`, e.OrderID, e.UserID).first(new(int))
	if receipt.Duplicate {
		return id
	}
	var found []byte
	if !q.query(`SELECT request_id FROM events WHERE user_id = $1 ORDER BY type DESC, request_id DESC LIMIT 1`, e.UserID).first(&found) {
		if q.query(`SELECT 1 FROM touches WHERE user_id = $1`, e.UserID).first(new(int)) { // other channels earned it
			receipt.Duplicate = !q.addOrder(e.UserID, "", e)
		} else {
			receipt.Rejection = "user_id has no impression or click"
		}
	}
	copy(id[:], found)
	return id
}

// addEvent reports whether the event is new.
func (q *session) addEvent(d *ad.Decision, e *ad.Event, sums *sums) bool {
	var user, campaign any
	if e.Type == ad.Impression || e.Type == ad.Click {
		user = orNull(d.User.ID)
	}
	if e.OrderID != "" {
		campaign = d.CampaignID
	}
	if !q.exec(`INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		d.ID[:], int64(e.Type), e.At.UnixMilli(), user, campaign, orNull(e.OrderID), e.Value) {
		return false
	}
	sums.total(d.CampaignID, d.Reason).Count(e.Type, e.Value)
	sums.holdout.count(d, e.Type)
	sums.breakdowns.count(d, e)
	cell := sums.cell(d)
	cell.Count(e.Type, e.Value)
	cell.shownAt = max(cell.shownAt, e.At.Unix())
	return true
}
