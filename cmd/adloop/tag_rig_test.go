package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/browsertest"
	"github.com/adloop/adloop/internal/web"
)

// A tagRig is the program behind a proxy that watches and can misbehave, a publisher's site, an advertiser's shop, and a browser's tab.
type tagRig struct {
	*browsertest.Page
	t               *testing.T
	server, key     string
	ads, site, shop *httptest.Server

	mu       sync.Mutex
	pages    map[string]string
	policy   string // the site's content security policy
	faults   map[string]http.HandlerFunc
	requests []seenRequest
}

type seenRequest struct {
	path, body string
	header     http.Header
}

// runTagTests runs each test with a rig of its own, in one browser. None may leave an error in its page.
func runTagTests(t *testing.T, tests map[string]func(*tagRig)) {
	browser := browsertest.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTagRig(t, browser)
			test(r)
			r.WantNoErrors("Failed to load resource") // the browser's own note of a failed request
		})
	}
}

func newTagRig(t *testing.T, browser *browsertest.Browser) *tagRig {
	r, dir := &tagRig{t: t, pages: map[string]string{}, faults: map[string]http.HandlerFunc{}}, t.TempDir()
	var err error
	r.key, err = lookUp(string(run(t, dir, "keys", "create", "--role", "admin", "--json")), "key")
	r.must(err)
	s, err := startServer(dir, nil, "--addr", "127.0.0.1:0")
	r.must(err)
	t.Cleanup(s.kill)
	r.server = s.url
	target, err := url.Parse(s.url)
	r.must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(reply *http.Response) error { // so that open can hold the tag back each time
		reply.Header.Set("Cache-Control", "no-store")
		return nil
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	r.ads = r.listen(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.requests = append(r.requests, seenRequest{request.URL.Path, string(body), request.Header})
		fault := r.faults[request.URL.Path]
		r.mu.Unlock()
		answer := &watchedReply{ResponseWriter: w}
		if fault != nil {
			fault(answer, request)
		}
		if !answer.written {
			proxy.ServeHTTP(w, request)
		}
	})
	r.site, r.shop = r.listen(r.servePage), r.listen(r.servePage)
	r.api("PUT", "/v1/sites/"+r.site.Listener.Addr().String(), "{}")
	r.Page = browser.NewPage(t)
	r.BeforeEachPage(`window.slots = () => [...document.querySelectorAll("[data-adloop-placement],[data-adloop-campaign]")];
		window.part = selector => slots()[0].shadowRoot?.querySelector(selector);
		window.twoFrames = () => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
	return r
}

type watchedReply struct {
	http.ResponseWriter
	written bool
}

func (w *watchedReply) WriteHeader(status int) {
	w.written = true
	w.ResponseWriter.WriteHeader(status)
}

func (r *tagRig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *tagRig) listen(handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewServer(handler)
	r.t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

var hillsPicture = sync.OnceValue(func() []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 480, 300))
	for y := range 300 {
		for x := range 480 {
			c := color.RGBA{uint8(90 + y*5/10), uint8(150 + y/5), uint8(230 - y/3), 255}
			if y > 130+max(x-170, 170-x)/2 || y > 190+max(x-390, 390-x)/3 {
				c = color.RGBA{30, uint8(170 - y/3), 90, 255}
			}
			picture.Set(x, y, c)
		}
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
})

func (r *tagRig) servePage(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	page, found := r.pages[request.URL.Path]
	policy := r.policy
	r.mu.Unlock()
	switch {
	case request.URL.Path == "/hills.png":
		_, _ = w.Write(hillsPicture())
	case request.URL.Path == "/late.png": // fails after the tag has stopped waiting
		time.Sleep(1500 * time.Millisecond)
		fallthrough
	case !found:
		http.NotFound(w, request)
	default:
		w.Header().Set("Content-Security-Policy", policy)
		_, _ = io.WriteString(w, `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">`+
			`<title>Walks</title><main><h1>Weekend walks</h1>`+page+`<p id="after">The path climbs gently through the beech wood.</p></main>`)
	}
}

func (r *tagRig) api(method, path, body string) string {
	r.t.Helper()
	status, reply, err := call(method, r.server+path, r.key, body)
	if r.must(err); status != http.StatusOK {
		r.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return string(reply)
}

// campaign stores a campaign of one card with a picture. Later members replace earlier ones.
func (r *tagRig) campaign(id string, members ...string) {
	r.t.Helper()
	r.api("PUT", "/v1/campaigns/"+id, fmt.Sprintf(`{"brand":"Northwind","destination":"%s/landing?from=ad#offer","generate":0,"holdout":0,
		"anchors":[{"text":"Shoes for every trail","cta":"Shop now","image_url":"%s/hills.png"}]%s}`,
		r.shop.URL, r.site.URL, strings.Join(append([]string{""}, members...), ",")))
}

func (r *tagRig) script() string { return web.ScriptElement(r.ads.URL) }

func (r *tagRig) snippet(placement string) string {
	return web.Snippet(r.ads.URL, ad.Placement{ID: placement})
}

func (r *tagRig) put(path, page string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pages[path] = page
}

// fault runs a handler before the server's, which is skipped if the handler has written a status.
func (r *tagRig) fault(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[path] = handler
}

// open shows a page whose tag arrives only after the first paint, which is the worst time for it.
func (r *tagRig) open(page string) {
	r.t.Helper()
	painted := make(chan struct{})
	r.fault("/tag.js", func(_ http.ResponseWriter, request *http.Request) {
		select {
		case <-painted:
		case <-request.Context().Done():
		}
	})
	r.put("/walks", page)
	r.Goto("about:blank")
	r.Eval(fmt.Sprintf(`location.href = "%s/walks"`, r.site.URL))
	r.Wait(`window.after && performance.getEntriesByName("first-contentful-paint").length`)
	close(painted)
	r.Wait(`document.readyState == "complete"`)
}

// waitStates waits until the slots' states, with spaces between them, are as given.
func (r *tagRig) waitStates(states string) {
	r.t.Helper()
	r.Wait(fmt.Sprintf(`window.adloop?.why?.().map(slot => slot.state).join(" ") == %q`, states))
}

func (r *tagRig) wantNoShift() {
	r.t.Helper()
	if shift := r.LayoutShift(); shift != 0 {
		r.t.Errorf("the layout shifted by %g", shift)
	}
}

// seen returns the requests to the server whose path starts in some way.
func (r *tagRig) seen(prefix string) (requests []seenRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, request := range r.requests {
		if strings.HasPrefix(request.path, prefix) {
			requests = append(requests, request)
		}
	}
	return requests
}

func (r *tagRig) wantSeen(prefix string, count int) {
	r.t.Helper()
	if got := r.seen(prefix); len(got) != count {
		r.t.Fatalf("%d requests went to %s; want %d: %v", len(got), prefix, count, got)
	}
}

// wantAsked checks conditions on the latest request for an ad.
func (r *tagRig) wantAsked(conditions ...string) {
	r.t.Helper()
	asked := r.seen("/v1/decisions")
	r.must(holds(asked[len(asked)-1].body, conditions))
}

func (r *tagRig) waitReport(conditions ...string) {
	r.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(30 * time.Millisecond) {
		if err := holds(r.api("GET", "/v1/report", ""), conditions); err == nil || time.Now().After(deadline) {
			r.must(err)
			return
		}
	}
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
