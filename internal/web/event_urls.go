package web

import (
	"bytes"
	"image"
	"image/color"
	"image/gif"
	"maps"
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

var (
	eventHeader = http.Header{"Cache-Control": {"no-store"}, "Access-Control-Allow-Origin": {"*"}, "X-Robots-Tag": {"noindex, nofollow"}}
	gifType     = []string{"image/gif"}
)

// eventOf returns the event that a request reports, if it is a call to an event URL.
func eventOf(r *http.Request) (ad.EventType, bool) {
	for event, path := range eventPaths {
		if token, ok := strings.CutPrefix(r.URL.Path, path); ok && token != "" && !strings.Contains(token, "/") {
			return ad.EventType(event), r.Method == http.MethodGet || r.Method == http.MethodPost
		}
	}
	return 0, false
}

func (s *Server) routeEventURLs() {
	for i, path := range eventPaths {
		event := ad.EventType(i)
		handler := func(w http.ResponseWriter, r *http.Request) { s.eventURL(w, r, event) }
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
func (s *Server) eventURL(w http.ResponseWriter, r *http.Request, event ad.EventType) {
	maps.Copy(w.Header(), eventHeader)
	id, campaignID, err := s.verifyToken(event, r.URL.Path[len(eventPaths[event]):], "URL")
	if err != nil {
		s.writeError(w, err)
		return
	}
	reason := s.notAReader(r)
	if reason != "" {
		s.metrics.events[event][ignored].Inc()
		if s.robots.allow(s.ClientAddress(r), time.Now()) {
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
	w.Header()["Content-Type"] = gifType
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
