package web

import (
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
)

const decisionsPath = "/v1/decisions"

// Limits on the body of a request for an ad.
const (
	maxDecisionBytes  = 4 << 20
	maxAnonymousBytes = 64 << 10
)

// routeDecisions describes the route by hand, since its handler is plain net/http for speed.
func (s *Server) routeDecisions() {
	s.mux.HandleFunc("POST "+decisionsPath, s.decide)
	s.mux.HandleFunc("OPTIONS "+decisionsPath, s.preflight)
	op := operation("POST "+decisionsPath, ad.Server, "decide", "Pick an ad")
	op.Description += " A browser needs no key, but the Origin of a registered site."
	op.Security = append(op.Security, map[string][]string{})
	op.RequestBody = &huma.RequestBody{Required: true, Content: contentOf[decisionRequest](s, "application/json")}
	s.describe(op, "200", "An ad, or the reason for none", contentOf[decisionReply](s, "application/json"))
	schemas := s.api.OpenAPI().Components.Schemas.Map()
	reply := schemas["DecisionReply"]
	reply.Properties["ad"] = &huma.Schema{OneOf: []*huma.Schema{reply.Properties["ad"], {Type: "null"}}}
	schemas["RequestUser"].Properties["features"].AdditionalProperties = &huma.Schema{
		OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}, {Type: huma.TypeBoolean}, {Type: "null"}},
	}
}

// An exchange is the room that one request for an ad needs. It is used again, to spare the garbage collector.
type exchange struct {
	body    decisionRequest
	request engine.Request
	reply   decisionReply
	ad      servedAd
	text    []byte
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (x *exchange) release() {
	features := x.body.User.Features
	if clear(features); x.request.User.Features == nil { // it may have had any number
		features = nil
	}
	*x = exchange{text: x.text[:0]}
	x.body.User.Features = features
	exchanges.Put(x)
}

func (s *Server) decide(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	x, _ := exchanges.Get().(*exchange)
	defer x.release()
	if err := s.readDecisionRequest(w, r, x, started); err != nil {
		s.writeError(w, err)
		return
	}
	answer, err := s.Engine.Decide(r.Context(), &x.request)
	if err != nil {
		s.writeError(w, err)
		return
	}
	if s.fillReply(x, r, &answer); x.request.Explain && answer.Ad == nil {
		if why, err := s.Engine.Why(r.Context(), &x.request); err == nil { // the answer stands without it
			x.reply.Why = &why
		}
	}
	writeJSON(w, &x.reply)
	s.metrics.decided(&answer, time.Since(started))
}

func (s *Server) readDecisionRequest(w http.ResponseWriter, r *http.Request, x *exchange, now time.Time) (err error) {
	body, request := &x.body, &x.request
	if request.Trusted = r.Header["Authorization"] != nil; request.Trusted || r.Header["Origin"] == nil {
		if _, err := s.authorize(r, ad.Server); err != nil {
			return err
		}
		if err := decodeBody(http.MaxBytesReader(w, r.Body, maxDecisionBytes), body); err != nil {
			return err
		}
		return body.fillIn(request)
	}
	if request.Site, err = s.allowOrigin(w, r); err != nil {
		return err
	}
	client := s.ClientAddress(r)
	if !s.limiter.allow(client, now) {
		return ad.Errorf(ad.TooMany, "more than %g requests a second have come from this address", s.RateLimit)
	}
	if err := decodeBody(http.MaxBytesReader(w, r.Body, maxAnonymousBytes), body); err != nil {
		return err
	}
	if body.User.Agent == "" {
		body.User.Agent = r.UserAgent()
	} else if isBot(r.UserAgent()) {
		request.NotAReader = ad.Bot
	}
	if isPrefetch(r.Header) {
		request.NotAReader = ad.Prefetch
	}
	if r.Header.Get("Sec-Gpc") == "1" { // Global Privacy Control
		body.User.ID, body.User.Segment = "", ""
	}
	body.Article.dropUnfit()
	if err = body.fillIn(request); err == nil {
		s.chargeForDisk(r, client, request, now)
	}
	return err
}

// chargeForDisk keeps one address from filling the disk. Each kB that a request may add to the log counts as one more,
// and beyond the day's allowance its ads are not logged. A proxy, which may speak for a whole site, has a larger one besides.
func (s *Server) chargeForDisk(r *http.Request, client netip.Addr, request *engine.Request, now time.Time) {
	size := len(request.URL) + len(request.User.ID) + len(request.User.Segment)
	for _, feature := range request.User.Features {
		size += len(feature)
	}
	if s.limiter.charge(client, size>>10); client.IsPrivate() || client.IsLoopback() {
		return
	}
	if s.daily.allow(client, now) {
		s.daily.charge(client, size>>10)
		return
	}
	if request.Unlogged = !relays(r, client) || !s.relayed.allow(client, now); !request.Unlogged {
		s.relayed.charge(client, size>>10)
	}
	s.warnedOfDaily.Do(func() {
		s.Log.Warn("an address has had a day's decisions, and beyond its allowance gets default ads that are not logged; if it is a proxy, name it in --trusted-proxies", "address", client)
	})
}

// allowOrigin lets a page of a registered site read the reply, and returns that site.
func (s *Server) allowOrigin(w http.ResponseWriter, r *http.Request) (string, error) {
	origin := r.Header.Get("Origin")
	address, err := ad.ParseAddress(origin)
	if err != nil || !s.Engine.IsSite(address.Host) {
		s.noteUnknownSite(w, r, address.Host)
		return "", ad.Errorf(ad.Forbidden, "the origin %.80q is not a registered site", origin)
	}
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Vary", "Origin")
	return address.Host, nil
}

func (s *Server) preflight(w http.ResponseWriter, r *http.Request) {
	if _, err := s.allowOrigin(w, r); err != nil {
		s.writeError(w, err)
		return
	}
	w.Header().Set("Access-Control-Allow-Methods", http.MethodPost)
	w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
	w.Header().Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) fillReply(x *exchange, r *http.Request, a *engine.Answer) {
	reply := &x.reply
	reply.RequestID, reply.Reason, reply.Unlogged = a.ID.String(), a.Reason, a.Unlogged
	if a.Reason == ad.UnsafeArticle {
		reply.Category = a.Category.String()
	}
	if a.Ad == nil {
		return
	}
	reply.Propensity, reply.PolicyVersion, reply.Candidates = a.Propensity, a.PolicyVersion, a.Candidates
	x.ad, reply.Ad = servedAd{a.CampaignID, a.Brand(), a.Ad.AnchorID, a.Ad.ID, a.Ad.Creative}, &x.ad
	if ad.IsUpload(x.ad.ImageURL) {
		x.ad.ImageURL = s.BaseURL(r) + x.ad.ImageURL
	}
	for event, url := range [...]*string{ad.Impression: &reply.ImpressionURL, ad.Viewable: &reply.ViewableURL, ad.Click: &reply.ClickURL} {
		x.text = s.signer.appendToken(append(s.appendBaseURL(x.text[:0], r), eventPaths[event]...), ad.EventType(event), a.ID, a.CampaignID)
		*url = string(x.text)
	}
}
