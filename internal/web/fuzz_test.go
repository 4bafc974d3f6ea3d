package web

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/engine"
	"github.com/adloop/adloop/internal/store"
)

// No body, proxy header or token may crash the server, get a 5xx, or leave it unable to decide.
func FuzzRequests(f *testing.F) {
	must := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	db, err := store.Open(f.Context(), filepath.Join(f.TempDir(), "adloop.db"), store.Options{Create: true, Throwaway: true})
	must(err)
	f.Cleanup(func() { must(db.Close()) })
	secret, key, err := ad.NewKey(ad.Admin, "", time.Now())
	must(err)
	must(db.AddKey(f.Context(), key))
	must(db.PutSite(f.Context(), "news.example"))
	e, err := engine.New(f.Context(), db, engine.Options{})
	must(err)
	s := New(Config{Engine: e, Store: db, SigningKey: []byte("key"), RateLimit: 1e6, TrustedProxies: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/1"), netip.MustParsePrefix("192.0.2.1/32")}})

	calls := []string{"PUT /v1/campaigns/shoes", "POST /v1/decisions", "POST /v1/why", "POST /v1/events", "PUT /v1/placements/top", "POST /v1/feedback"}
	f.Add(uint8(0), `{"brand":"N","destination":"https://a.example/?b#c","anchors":[{"text":"For {topic|you}"}],"start":"2020-03-01","end":"2099-03-02",
		"time_zone":"Asia/Tehran","max_impressions":5000000,"frequency_cap":{"impressions":1},"targeting":{"exclude_keywords":["run"]},"policy":"softmax:0.1"}`, "")
	f.Add(uint8(1), `{"campaign":"shoes","article":{"url":"https://news.example/a?b=%zz"},"user":{"id":"u","features":{"a":1.5,"b":null}},"explain":true}`, "")
	f.Add(uint8(1), `{"placement":"top","exclude":["shoes"],"article":{"keywords":["a b"]}}`, "[::1]:80, 10.0.0.1")
	f.Add(uint8(2), `{"placement":"top","article":{"title":"A","text":"B"}}`, "")
	f.Add(uint8(3), `{"events":[{"request_id":"01a2e110-89a6-7d42-9031-cfadbdf60cc6","type":"conversion","value":1}]}`, "")
	f.Add(uint8(4), `{"layout":"card"}`, string(s.signer.appendToken(nil, ad.Click, ad.RequestID{1}, "shoes")))
	f.Fuzz(func(t *testing.T, call uint8, body, text string) {
		send := func(call, body string, headers ...string) int {
			method, path, _ := strings.Cut(call, " ")
			r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
			for i := 0; i < len(headers); i += 2 {
				r.Header.Set(headers[i], headers[i+1])
			}
			if s.ServeHTTP(w, r); w.Code >= http.StatusInternalServerError {
				t.Fatalf("%s: %d %s", call, w.Code, w.Body)
			}
			return w.Code
		}
		send(calls[int(call)%len(calls)], body, "Authorization", "Bearer "+secret)
		send(calls[1], body, "Origin", "https://news.example", "X-Forwarded-For", text, "User-Agent", text)
		if status := send(calls[1], `{"placement":"top"}`, "Authorization", "Bearer "+secret); status != http.StatusOK {
			t.Errorf("a plain decision gets %d", status)
		}
		if id, campaign, ok := s.signer.verify(ad.Click, text); ok && (id != ad.RequestID{1} || campaign != "shoes") {
			t.Errorf("%q passes for a token", text)
		}
	})
}
