package web

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

// eventPaths are followed by a token.
var eventPaths = [...]string{ad.Impression: "/v1/impression/", ad.Viewable: "/v1/viewable/", ad.Click: "/v1/click/"}

var clearPixel = func() []byte {
	var file bytes.Buffer
	_ = gif.Encode(&file, image.NewPaletted(image.Rect(0, 0, 1, 1), color.Palette{color.Transparent}), nil) // a buffer takes anything
	return file.Bytes()
}()

func (s *Server) routeEventURLs() {
	robots := newLimiter(s.RateLimit)
	for i, path := range eventPaths {
		event := ad.EventType(i)
		handler := func(w http.ResponseWriter, r *http.Request) { s.eventURL(w, r, event, robots) }
		for _, method := range []string{http.MethodGet, http.MethodPost} { // navigator.sendBeacon posts
			s.mux.HandleFunc(method+" "+path+"{token}", handler)
			op := huma.Operation{
				OperationID: strings.ToLower(method) + "-" + event.String(), Method: method, Path: path + "{token}",
				Summary:    "A decision's " + event.String() + "_url",
				Parameters: []*huma.Param{{Name: "token", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}},
			}
			if event == ad.Click {
				s.describe(op, "302", "To the campaign's destination", nil)
			} else {
				s.describe(op, "200", "A clear pixel", map[string]*huma.MediaType{"image/gif": {}})
			}
		}
	}
}

// eventURL needs no limit on readers, whose repeats write nothing. Each call of a robot adds to a count, so those have one.
func (s *Server) eventURL(w http.ResponseWriter, r *http.Request, event ad.EventType, robots *limiter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("X-Robots-Tag", "noindex, nofollow")
	id, campaignID, err := s.verifyToken(event, r.PathValue("token"), "URL")
	if err != nil {
		s.writeError(w, err)
		return
	}
	reason := s.notAReader(r)
	if reason != "" {
		s.metrics.events[event][ignored].Inc()
		if robots.allow(s.ClientAddress(r), time.Now()) {
			err = s.Engine.Ignore(campaignID, reason)
		}
	} else if _, err = s.record([]ad.Event{{RequestID: id, Type: event}}); err != nil && event == ad.Click {
		s.Engine.HoldClick(id)
	}
	if event == ad.Click { // the reader gets there even if the click is not logged
		var destination string
		if destination, err = s.Engine.Destination(r.Context(), campaignID); err == nil {
			if reason == "" && r.Header.Get("Sec-Gpc") != "1" {
				destination = withClick(destination, string(s.signer.appendToken(nil, ad.Conversion, id, campaignID)))
			}
			http.Redirect(w, r, destination, http.StatusFound)
			return
		}
	}
	if err != nil {
		s.writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "image/gif")
	_, _ = w.Write(clearPixel) // the client has gone
}

// verifyToken returns what a token says, or an error that names the thing it came in.
func (s *Server) verifyToken(event ad.EventType, token, thing string) (id ad.RequestID, campaignID string, err error) {
	id, campaignID, signed := s.signer.verify(event, token)
	if !signed {
		s.metrics.events[event][forged].Inc()
		err = ad.Errorf(ad.Forbidden, "this server did not make that %s", thing)
	}
	return id, campaignID, err
}

// notAReader returns why a call to an event URL must not count, or "".
func (s *Server) notAReader(r *http.Request) ad.Reason {
	switch {
	case r.Method == http.MethodHead:
		return ad.HeadEvent
	case isPrefetch(r.Header):
		return ad.PrefetchEvent
	case isBot(r.UserAgent()):
		if _, err := s.authorize(r, ad.Server); err != nil {
			return ad.BotEvent
		}
	}
	return ""
}
