package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

const (
	conversionsPath    = "/v1/conversions"
	clickParameter     = "adloop_click"
	maxConversionBytes = 4 << 10
)

type conversionRequest struct {
	Click   string  `json:"adloop_click" doc:"The parameter that the click's redirect added to the destination."`
	OrderID string  `json:"order_id,omitempty" doc:"An order counts once in a campaign."`
	Value   float64 `json:"value,omitempty"`
}

type conversionReply struct {
	Status string `json:"status" enum:"accepted,duplicate,ignored" doc:"A duplicate's order has been counted, or its click has had its 20 orders. Bots are ignored."`
}

// withClick adds a click's token to a destination, whose other parameters and fragment stay as they were written.
func withClick(destination, token string) string {
	rest, fragment, hasFragment := strings.Cut(destination, "#")
	page, query, _ := strings.Cut(rest, "?")
	var parameters []string
	if query != "" {
		parameters = slices.DeleteFunc(strings.Split(query, "&"), func(p string) bool { return strings.HasPrefix(p, clickParameter+"=") })
	}
	link := page + "?" + strings.Join(append(parameters, clickParameter+"="+token), "&")
	if hasFragment {
		link += "#" + fragment
	}
	return link
}

func (s *Server) routeConversions() {
	limit := newLimiter(s.RateLimit)
	s.mux.HandleFunc("POST "+conversionsPath, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*") // the signature admits a caller, whatever its site
		if status, err := s.convert(w, r, limit); err != nil {
			s.writeError(w, err)
		} else {
			writeJSON(w, conversionReply{status})
		}
	})
	s.mux.HandleFunc("OPTIONS "+conversionsPath, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
		w.WriteHeader(http.StatusNoContent)
	})
	op := operation("POST "+conversionsPath, ad.Server, "convert", "Log the order that followed a click")
	op.Description = "Needs no key. With one of the role `server` there is no rate limit."
	op.Security = append(op.Security, map[string][]string{})
	op.RequestBody = &huma.RequestBody{Required: true, Content: contentOf[conversionRequest](s, "application/json")}
	s.describe(op, "200", "What became of it", contentOf[conversionReply](s, "application/json"))
}

func (s *Server) convert(w http.ResponseWriter, r *http.Request, limit *limiter) (status string, err error) {
	keyless := r.Header["Authorization"] == nil
	if !keyless {
		if _, err := s.authorize(r, ad.Server); err != nil {
			return "", err
		}
	} else if !limit.allow(s.ClientAddress(r), time.Now()) {
		return "", ad.Errorf(ad.TooMany, "more than %g conversions a second have come from this address", s.RateLimit)
	}
	var body conversionRequest
	if err := decodeBody(http.MaxBytesReader(w, r.Body, maxConversionBytes), &body); err != nil {
		return "", err
	}
	if body.Click == "" {
		return "", ad.Errorf(ad.Invalid, "%s is missing", clickParameter)
	}
	id, campaignID, err := s.verifyToken(ad.Conversion, body.Click, clickParameter)
	if err != nil {
		return "", err
	}
	event := ad.Event{RequestID: id, Type: ad.Conversion, OrderID: strings.TrimSpace(body.OrderID), Value: body.Value, Keyless: keyless}
	if err := event.Check(); err != nil {
		return "", err
	}
	if reason := s.notAReader(r); reason != "" {
		s.metrics.events[event.Type][ignored].Inc()
		return "ignored", s.Engine.Ignore(campaignID, reason)
	}
	switch receipts, err := s.record([]ad.Event{event}); {
	case err != nil:
		return "", err
	case receipts[0].Rejection != "":
		return "", ad.Errorf(ad.NotFound, "the decision behind this %s is not in the log", clickParameter)
	case receipts[0].Duplicate:
		return "duplicate", nil
	}
	return "accepted", nil
}
