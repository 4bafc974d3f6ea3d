package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

var (
	running = ad.Page{Title: "How to start trail running", Text: `Trail running is slower than road running, and most people find that it is more fun. ` +
		`Start with short loops on forest paths and walk up the steep hills. The best thing about trail running is that no two miles are the same. ` +
		`Forest paths are soft under the feet, and a light pack with water is all that you need. After a month of trail running you will be ready ` +
		`for longer days on forest paths, and for your first mountain race in the summer.`}
	attack = ad.Page{Title: "Bomb attack kills dozens at a market", Text: `At least forty people were killed and many more were wounded when a bomb exploded ` +
		`at a crowded market on Monday. Gunmen then opened fire on the soldiers who came to help, the army said. Militants claimed the attack, ` +
		`the deadliest since the war began. Air strikes on the rebels killed twelve more people during the night.`}
	german = ad.Page{Title: "Wie man mit dem Laufen im Wald beginnt", Text: `Das Laufen im Wald ist langsamer als auf der Straße, und die meisten Menschen ` +
		`haben mehr Freude daran. Beginnen Sie mit kurzen Runden auf weichen Wegen und gehen Sie die steilen Hügel hinauf. ` +
		`Nach einem Monat sind Sie bereit für längere Tage und für das erste Rennen im Sommer.`}
)

func supplied(url string, page ad.Page) string {
	article, _ := json.Marshal(map[string]string{"url": url, "title": page.Title, "text": page.Text})
	return `"article":` + string(article)
}

// A site is a local web site that counts its visits.
type site struct {
	*httptest.Server
	mu       sync.Mutex
	handlers map[string]http.Handler
	visits   int
}

func newSite(t *testing.T) *site {
	s := &site{handlers: map[string]http.Handler{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.visits++
		if handler := s.handlers[r.URL.Path]; handler != nil {
			handler.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (a *api) registeredSite() *site {
	s := newSite(a.T)
	a.ok("PUT /v1/sites/"+strings.TrimPrefix(s.URL, "http://"), "{}")
	return s
}

// handle returns the path's URL.
func (s *site) handle(path string, handler http.Handler) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
	return s.URL + path
}

func (s *site) publish(path string, page ad.Page) string {
	return s.handle(path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<!doctype html><html><head><title>%s</title></head><body><article><h1>%[1]s</h1><p>%s</p></article></body></html>", page.Title, page.Text)
	}))
}

func (s *site) wantVisits(t *testing.T, want int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.visits != want {
		t.Errorf("the site had %d visits; want %d", s.visits, want)
	}
}
