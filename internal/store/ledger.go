package store

import (
	"github.com/adloop/adloop/internal/ad"
)

// A ledger adds decisions and events to the log, and counts them. It reads what it must know in bulk,
// keeps that up to date in memory, and writes in bulk, so its round trips do not grow with its rows.
type ledger struct {
	q    *session
	sums *sums

	decisions map[ad.RequestID]*loggedDecision // nil for an id that was asked for in vain
	orders    map[string][]*loggedDecision     // by order id, those whose conversion has it
	buyers    map[string]*buyer                // the users that conversions name in place of a decision

	newDecisions, newEvents []any
}

// A loggedDecision has what counting its events needs.
type loggedDecision struct {
	ad.Decision
	events      [ad.NumEventTypes]bool
	laterOrders int64
	closed      bool // its conversion has no order id, so a repeat could not be told from a new order
}

func (q *session) newLedger(sums *sums) *ledger {
	q.lockLog()
	return &ledger{q: q, sums: sums, decisions: map[ad.RequestID]*loggedDecision{}}
}

var (
	decisionsByID = newLookup(`SELECT id, campaign_id, candidate, reason, coalesce(user_id, ''), coalesce(segment, ''), place, article_id,
		holdout_share, coalesce(placement, '') FROM decisions WHERE id IN (?)`)
	eventsByID = newLookup(`SELECT request_id, type, order_id IS NULL FROM events WHERE request_id IN (?)`)
)

// recall reads those of the decisions that are in the log, by the next flush.
func (l *ledger) recall(ids []ad.RequestID) {
	if len(ids) == 0 {
		return
	}
	var keys [][]byte
	for i := range ids {
		if _, asked := l.decisions[ids[i]]; !asked {
			l.decisions[ids[i]], keys = nil, append(keys, ids[i][:])
		}
	}
	var d ad.Decision
	var id []byte
	var candidate, place, event int64
	var unnamed bool
	lookUpLater(l.q, decisionsByID, keys, func() {
		d.ID, d.Candidate, d.Place = ad.RequestID(id), int32(candidate), unpackPlace(place, &d)
		l.decisions[d.ID] = &loggedDecision{Decision: d}
	}, &id, &d.CampaignID, &candidate, (*string)(&d.Reason), &d.User.ID, &d.User.Segment, &place, (*int64)(&d.Article), &d.HoldoutShare, &d.Placement)
	lookUpLater(l.q, eventsByID, keys, func() {
		if d := l.decisions[ad.RequestID(id)]; d != nil {
			d.note(event, unnamed)
		}
	}, &id, &event, &unnamed)
}

// addDecision takes one that is not in the log. Its events can follow if its id has been recalled.
func (l *ledger) addDecision(d *ad.Decision) {
	if _, asked := l.decisions[d.ID]; asked {
		l.decisions[d.ID] = &loggedDecision{Decision: *d}
	}
	l.newDecisions = appendDecision(l.newDecisions, d)
	l.sums.total(d.CampaignID, d.Reason).Requests++
}

var insertEvents = newBulk("events", 7, "DO NOTHING")

// addEvent reports whether the event is new. An order counts once a campaign, in whichever partition it lies.
func (l *ledger) addEvent(d *loggedDecision, e *ad.Event) bool {
	eventType, free := d.rowFor(e)
	if !free {
		return false
	}
	var user, campaign any
	if e.OrderID != "" {
		for _, other := range l.orders[e.OrderID] {
			if other.CampaignID == d.CampaignID {
				return false
			}
		}
		campaign, l.orders[e.OrderID] = d.CampaignID, append(l.orders[e.OrderID], d)
	}
	if e.Type == ad.Impression || e.Type == ad.Click {
		user = orNull(d.User.ID)
		l.buyers[d.User.ID].note(d.ID, e.Type)
	}
	d.note(eventType, e.OrderID == "")
	l.newEvents = append(l.newEvents, d.ID[:], eventType, e.At.UnixMilli(), user, campaign, orNull(e.OrderID), e.Value)
	l.sums.count(&d.Decision, e)
	if eventType == int64(ad.Conversion) {
		l.sums.holdout.convert(&d.Decision)
	}
	return true
}

// count adds an event to every sum that it belongs in.
func (s *sums) count(d *ad.Decision, e *ad.Event) {
	s.total(d.CampaignID, d.Reason).Count(e.Type, e.Value)
	s.holdout.count(d, e.Type)
	s.breakdowns.count(d, e)
	cell := s.cell(d)
	cell.Count(e.Type, e.Value)
	cell.shownAt = max(cell.shownAt, e.At.Unix())
}

// save writes the new rows, but not their sums.
func (l *ledger) save() {
	l.q.load(insertDecisions, l.newDecisions)
	l.q.load(insertEvents, l.newEvents)
}
