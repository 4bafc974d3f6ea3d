package fetch

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

// site starts a server and returns a Fetcher that may reach only that, with its URL.
func site(t testing.TB, handler http.HandlerFunc) (*Fetcher, string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(func(host string) bool { return "http://"+host == server.URL }), server.URL
}

// get fetches a page that is served with the body and with headers given as names and values.
func get(t testing.TB, body string, headers ...string) (ad.Page, error) {
	f, url := site(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, body)
	})
	return f.Fetch(t.Context(), url)
}

func wantError(t *testing.T, err error, code ad.Code, words string) {
	t.Helper()
	if err == nil || ad.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v (code %d), want code %d and %q", err, ad.CodeOf(err), code, words)
	}
}

func TestStatusSaysWhetherToRetry(t *testing.T) {
	f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	})
	for code, statuses := range map[ad.Code][]string{
		ad.Unavailable: {"408", "429", "500", "503"},
		ad.Invalid:     {"202", "204", "206", "302", "304", "401", "403", "404", "410"},
	} {
		for _, status := range statuses {
			_, err := f.Fetch(t.Context(), url+"/"+status)
			wantError(t, err, code, "answered "+status)
		}
	}
}

func TestRedirectsAreFollowedFiveTimes(t *testing.T) {
	f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.URL.Path[1:]); left > 0 {
			w.Header().Set("Location", fmt.Sprint(left-1, "?q=a b"))
			w.WriteHeader(http.StatusFound)
			return
		}
		fmt.Fprint(w, r.Method, " ", r.FormValue("q"), " ", r.UserAgent())
	})
	if page, err := f.Fetch(t.Context(), url+"/5"); err != nil || !strings.HasPrefix(page.Text, "GET a b adloop/") {
		t.Errorf("got %q, %v", page, err)
	}
	_, err := f.Fetch(t.Context(), url+"/6")
	wantError(t, err, ad.Invalid, "more than 5 times")
}

func TestCookiesComeBackWithinOneFetch(t *testing.T) {
	var bounces atomic.Int32
	f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("seen"); err == nil {
			fmt.Fprint(w, "The story")
		} else if r.URL.Path == "/greet" {
			bounces.Add(1)
			http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
			http.Redirect(w, r, r.FormValue("back"), http.StatusFound)
		} else {
			http.Redirect(w, r, "/greet?back="+r.URL.Path, http.StatusSeeOther)
		}
	})
	for want := range int32(2) {
		if page, err := f.Fetch(t.Context(), url+"/story"); err != nil || page.Text != "The story" || bounces.Load() != want+1 {
			t.Errorf("got %q, %v after %d bounces", page, err, bounces.Load())
		}
	}
}

func TestAPageThatStandsInIsNotTakenForTheArticle(t *testing.T) {
	for to, standIn := range map[string]bool{
		"/": true, "/sign-in?next=/war/dozens-killed": true, "/consent?return=https%3A%2F%2Fnews.example%2Fwar%2Fdozens-killed%2F": true,
		"/war/dozens-killed/": false, "/2027/dozens-killed?from=/war": false, "/?p=17": false,
	} {
		f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/war/dozens-killed" {
				http.Redirect(w, r, to, http.StatusFound)
			} else {
				fmt.Fprint(w, "Welcome")
			}
		})
		if _, err := f.Fetch(t.Context(), url+"/war/dozens-killed"); standIn {
			wantError(t, err, ad.Invalid, "home page")
		} else if err != nil {
			t.Errorf("%s: %v", to, err)
		}
	}
}

func TestASiteGetsThePauseThatItAsksFor(t *testing.T) {
	for pause, want := range map[string]int32{"60": 1, "0": 3} {
		var requests atomic.Int32
		f, url := site(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Retry-After", pause)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		for i := range 3 {
			_, err := f.Fetch(t.Context(), fmt.Sprint(url, "/", i))
			wantError(t, err, ad.Unavailable, "429")
		}
		if requests.Load() != want {
			t.Errorf("with a pause of %s s, the site got %d requests", pause, requests.Load())
		}
	}
}

// The rule is checked without a connection, and its enforcement on the test's own server.
func TestForbiddenAddressesAreNeverDialled(t *testing.T) {
	for address, want := range map[string]bool{"169.254.7.7": true, "fe80::1": true, "224.0.0.9": true, "10.0.0.7": false, "127.0.0.1": false, "192.0.2.1": false} {
		if isInfrastructure(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
	f, url := site(t, func(http.ResponseWriter, *http.Request) { t.Error("it was dialled") })
	f.forbidden = netip.Addr.IsLoopback
	_, err := f.Fetch(t.Context(), url)
	wantError(t, err, ad.Forbidden, "this address")
}

func TestOtherHostsAreNeverDialled(t *testing.T) {
	var connections atomic.Int32
	other := httptest.NewUnstartedServer(http.NotFoundHandler())
	other.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	other.Start()
	defer other.Close()
	f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.FormValue("to"))
		w.WriteHeader(http.StatusMovedPermanently)
	})
	otherHost, ownHost := other.Listener.Addr().String(), strings.TrimPrefix(url, "http://")
	for address, code := range map[string]ad.Code{
		other.URL:                             ad.Forbidden,
		url + "?to=" + other.URL:              ad.Forbidden,
		url + "?to=//" + otherHost:            ad.Forbidden,
		url + "?to=/?to=" + other.URL:         ad.Forbidden,
		url + "?to=ftp://" + ownHost:          ad.Invalid,
		"http://" + ownHost + "@" + otherHost: ad.Invalid,
		"http://me:secret@" + ownHost:         ad.Invalid,
		"ftp://" + ownHost:                    ad.Invalid,
		ownHost:                               ad.Invalid,
		"":                                    ad.Invalid,
	} {
		_, err := f.Fetch(t.Context(), address)
		if wantError(t, err, code, "cannot read"); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the password shows in %q", err)
		}
	}
	if connections.Load() > 0 {
		t.Error("the other host was dialled")
	}
}

func TestHostsHaveOneSpelling(t *testing.T) {
	for address, want := range map[string]string{
		"HTTP://News.Example:80/a": "news.example", "https://news.example:443": "news.example", "https://news.example:8443": "news.example:8443",
	} {
		var asked string
		f := New(func(host string) bool { asked = host; return false })
		f.transport = nil // nothing may be sent
		if _, err := f.Fetch(t.Context(), address); ad.CodeOf(err) != ad.Forbidden || asked != want {
			t.Errorf("%s: asked about %q, want %q; %v", address, asked, want, err)
		}
	}
}

func TestSlowAndBrokenAnswersAreWorthRetrying(t *testing.T) {
	f, url := site(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "1000")
		if r.URL.Path != "/silent" {
			fmt.Fprint(w, "<p>The start")
			_ = http.NewResponseController(w).Flush()
		}
		if r.URL.Path != "/cut" {
			<-r.Context().Done()
		}
	})
	_, err := f.Fetch(t.Context(), url+"/cut")
	wantError(t, err, ad.Unavailable, "EOF")
	f.timeout = 50 * time.Millisecond
	for _, path := range []string{"/silent", "/stalled"} {
		_, err = f.Fetch(t.Context(), url+path)
		wantError(t, err, ad.Unavailable, "too long")
	}
}

func TestSizeIsLimitedAfterDecompression(t *testing.T) {
	for _, size := range []int{maxBytes, maxBytes + 1} {
		var packed bytes.Buffer
		z := gzip.NewWriter(&packed)
		fmt.Fprint(z, strings.Repeat("a", size))
		z.Close()
		page, err := get(t, packed.String(), "Content-Encoding", "gzip", "Content-Type", "text/plain")
		if size > maxBytes {
			wantError(t, err, ad.TooLarge, "5 MB")
		} else if len(page.Text) != size {
			t.Errorf("got %d bytes, %v", len(page.Text), err)
		}
	}
}

func TestOnlyTextIsRead(t *testing.T) {
	_, err := get(t, "%PDF", "Content-Type", "application/pdf")
	wantError(t, err, ad.Invalid, "application/pdf")
	_, err = get(t, "packed", "Content-Encoding", "br")
	wantError(t, err, ad.Invalid, "compressed")
	_, err = get(t, "<script>draw()</script>")
	wantError(t, err, ad.Invalid, "no title and no text")
}
