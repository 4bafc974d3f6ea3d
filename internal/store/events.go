package store

import (
	"bytes"
	"maps"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

// A buyer is a user whose conversion goes to the last decision clicked, or else to the last one shown.
type buyer struct {
	decision ad.RequestID // zero if there is none
	event    ad.EventType
	touched  bool // by another channel
}

// note does nothing for nil.
func (b *buyer) note(id ad.RequestID, event ad.EventType) {
	if b != nil && (event > b.event || event == b.event && bytes.Compare(id[:], b.decision[:]) > 0) {
		b.decision, b.event = id, event
	}
}

var (
	eventsByOrder  = newLookup(`SELECT order_id, request_id FROM events WHERE order_id IN (?)`)
	archivedOrders = newLookup(`SELECT order_id, campaign_id, coalesce(user_id, '') FROM archived_orders WHERE order_id IN (?)`)
)

// recallFor asks for all that joining the batches' events needs. The function that it returns waits for the answers.
func (l *ledger) recallFor(batches []*ad.Batch) (wait func()) {
	var ids []ad.RequestID
	orders := map[string][]ad.RequestID{}
	l.orders, l.buyers = map[string][]*loggedDecision{}, map[string]*buyer{}
	for _, b := range batches {
		for i := range b.Events {
			e := &b.Events[i]
			if e.OrderID != "" {
				orders[e.OrderID] = nil
			}
			if e.RequestID != (ad.RequestID{}) {
				ids = append(ids, e.RequestID)
			} else {
				entry(l.buyers, e.UserID)
			}
		}
	}
	if len(orders)+len(l.buyers) > 0 {
		l.recallBuyers()
		var order string
		var id []byte
		var archived ad.Decision
		orderIDs := slices.Collect(maps.Keys(orders))
		lookUpLater(l.q, archivedOrders, orderIDs, func() {
			l.orders[order] = append(l.orders[order], &loggedDecision{Decision: archived})
		}, &order, &archived.CampaignID, &archived.User.ID)
		lookUp(l.q, eventsByOrder, orderIDs, func() {
			orders[order], ids = append(orders[order], ad.RequestID(id)), append(ids, ad.RequestID(id))
		}, &order, &id)
		for _, b := range l.buyers {
			ids = append(ids, b.decision)
		}
	}
	l.recall(ids)
	return func() {
		l.q.flush()
		for order, ids := range orders {
			for _, id := range ids {
				if d := l.decisions[id]; d != nil {
					l.orders[order] = append(l.orders[order], d)
				}
			}
		}
	}
}

var (
	lastEventOfUser = newLookupOfEach(`SELECT user_id, request_id, type FROM events WHERE user_id = ? ORDER BY type DESC, request_id DESC LIMIT 1`)
	aTouchOfUser    = newLookupOfEach(`SELECT user_id FROM touches WHERE user_id = ? LIMIT 1`)
)

func (l *ledger) recallBuyers() {
	var user string
	var id []byte
	var event int64
	users := slices.Collect(maps.Keys(l.buyers))
	lookUpLater(l.q, lastEventOfUser, users, func() { l.buyers[user].note(ad.RequestID(id), ad.EventType(event)) }, &user, &id, &event)
	lookUpLater(l.q, aTouchOfUser, users, func() { l.buyers[user].touched = true }, &user)
}

// joinEvent finds an event's decision and counts the event, unless it has been counted.
func (l *ledger) joinEvent(e *ad.Event, receipt *ad.Receipt) {
	id := e.RequestID
	if id == (ad.RequestID{}) {
		if id = l.creditUser(e, receipt); id == (ad.RequestID{}) {
			return
		}
	}
	d := l.decisions[id]
	if d == nil {
		receipt.Rejection = "request_id names no decision"
		return
	}
	if receipt.Duplicate = !l.addEvent(d, e); receipt.Duplicate {
		l.q.addFurtherOrder(&d.Decision, e)
		return
	}
	receipt.CampaignID, receipt.Article = d.CampaignID, d.Article
	receipt.Shown = e.Type == ad.Impression || e.Type.ImpliesImpression() && l.addEvent(d, &ad.Event{Type: ad.Impression, At: e.At})
	cell := l.sums.cell(&d.Decision)
	cell.receipts = append(cell.receipts, receipt)
}

// creditUser returns the decision that a user's conversion goes to.
// If there is none to count it for, it says why in the receipt and returns a zero id.
func (l *ledger) creditUser(e *ad.Event, receipt *ad.Receipt) (none ad.RequestID) {
	switch b := l.buyers[e.UserID]; {
	// A repeated order must not go to a later decision, which may be another campaign's.
	case slices.ContainsFunc(l.orders[e.OrderID], func(d *loggedDecision) bool { return d.User.ID == e.UserID }):
		receipt.Duplicate = true
	case b.decision != none:
		return b.decision
	case b.touched: // other channels earned it
		receipt.Duplicate = true
		l.q.addOrder(e.UserID, "", e).later(func() { receipt.Duplicate = false }, new(int))
	default:
		receipt.Rejection = "user_id has no impression or click"
	}
	return none
}
