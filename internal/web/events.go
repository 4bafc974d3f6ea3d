package web

import (
	"cmp"
	"context"
	"slices"

	"github.com/adloop/adloop/internal/ad"
)

const maxEvents = 1000

type postedEvent struct {
	RequestID string  `json:"request_id,omitempty"`
	UserID    string  `json:"user_id,omitempty" doc:"In place of request_id, for a conversion. It goes to the user's last click, or else last impression."`
	Type      string  `json:"type" doc:"impression, viewable, click or conversion."`
	OrderID   string  `json:"order_id,omitempty" doc:"An order counts once in a campaign."`
	Value     float64 `json:"value,omitempty"`
}

type postedEvents struct {
	Events []postedEvent `json:"events" nullable:"false" doc:"At most 1,000."`
}

type eventsReply struct {
	Accepted   int             `json:"accepted"`
	Duplicates int             `json:"duplicates"`
	Rejected   []rejectedEvent `json:"rejected"`
}

type rejectedEvent struct {
	Index     int    `json:"index" doc:"Its place in the request, from 0."`
	RequestID string `json:"request_id,omitempty"`
	Reason    string `json:"reason"`
}

func (s *Server) routeEvents() {
	handle(s, operation("POST /v1/events", ad.Server, "post-events", "Log what readers did"), s.postEvents)
}

// postEvents judges each event alone, so that a bad one does not cost the others.
func (s *Server) postEvents(_ context.Context, in *struct{ Body postedEvents }) (eventsReply, error) {
	posted, reply := in.Body.Events, eventsReply{Rejected: []rejectedEvent{}}
	if posted == nil {
		return reply, ad.Errorf(ad.Invalid, "events is missing")
	}
	if len(posted) > maxEvents {
		return reply, ad.Errorf(ad.TooLarge, "a request takes at most %d events, not %d", maxEvents, len(posted))
	}
	reject := func(i int, reason string) {
		reply.Rejected = append(reply.Rejected, rejectedEvent{i, posted[i].RequestID, reason})
	}
	events, indexes := make([]ad.Event, 0, len(posted)), make([]int, 0, len(posted))
	for i := range posted {
		if event, err := posted[i].parse(); err != nil {
			reject(i, err.Error())
		} else {
			events, indexes = append(events, event), append(indexes, i)
		}
	}
	receipts, err := s.record(events)
	for i, receipt := range receipts {
		switch {
		case receipt.Rejection != "":
			reject(indexes[i], receipt.Rejection)
		case receipt.Duplicate:
			reply.Duplicates++
		default:
			reply.Accepted++
		}
	}
	slices.SortFunc(reply.Rejected, func(a, b rejectedEvent) int { return a.Index - b.Index })
	return reply, err
}

func (p *postedEvent) parse() (ad.Event, error) {
	event := ad.Event{UserID: p.UserID, OrderID: p.OrderID, Value: p.Value}
	var typeErr, idErr error
	event.Type, typeErr = ad.ParseEventType(p.Type)
	if p.RequestID != "" {
		event.RequestID, idErr = ad.ParseRequestID(p.RequestID)
	}
	return event, cmp.Or(typeErr, idErr, event.Check())
}

// record logs events and counts them in the metrics.
func (s *Server) record(events []ad.Event) ([]ad.Receipt, error) {
	receipts, err := s.Engine.Record(events)
	for i := range events {
		became := accepted
		switch {
		case err != nil:
			became = unlogged
		case receipts[i].Rejection != "":
			became = rejected
		case receipts[i].Duplicate:
			became = duplicate
		}
		s.metrics.events[events[i].Type][became].Inc()
	}
	return receipts, err
}
