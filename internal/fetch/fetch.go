// Package fetch reads articles from the web, from allowed hosts only.
package fetch

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	userAgent    = "adloop/1 (article reader bot; +https://github.com/adloop/adloop)"
	timeout      = 10 * time.Second // for all hops and the body
	maxRedirects = 5
	longestRest  = 10 * time.Minute // that a site's Retry-After gets
)

// A Fetcher reads articles. It is safe for concurrent use.
type Fetcher struct {
	allowed   func(host string) bool
	forbidden func(netip.Addr) bool
	transport http.RoundTripper
	timeout   time.Duration
	resting   sync.Map // from a host to the time until which it has asked not to be called
}

// New returns a Fetcher that connects only to hosts for which allowed is true. A host is in lower
// case, with its port unless that is the scheme's default.
func New(allowed func(host string) bool) *Fetcher {
	f := &Fetcher{allowed: allowed, forbidden: isInfrastructure, timeout: timeout}
	f.transport = &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: timeout, Control: f.checkAddress}).DialContext,
		ForceAttemptHTTP2:      true,
		MaxIdleConns:           100,
		IdleConnTimeout:        time.Minute,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: 256 << 10,
	}
	return f
}

// checkAddress sees the address that is dialled, whatever a host's name has resolved to.
func (f *Fetcher) checkAddress(_, address string, _ syscall.RawConn) error {
	if at, err := netip.ParseAddrPort(address); err != nil || f.forbidden(at.Addr().Unmap()) {
		return ad.Errorf(ad.Forbidden, "no site is read at this address")
	}
	return nil
}

// isInfrastructure reports whether an address is one at which clouds hand out credentials, or one that no site has.
// Other private addresses pass, since a publisher's own names often lead to them from within its network.
func isInfrastructure(a netip.Addr) bool {
	const awsIPv6, alibaba = "fd00:ec2::254", "100.100.100.200"
	return a.IsLinkLocalUnicast() || a.IsMulticast() || a.String() == awsIPv6 || a.String() == alibaba
}

// Fetch returns the title and text of the HTML or plain-text page at address, one paragraph a line.
// Either may be empty, but not both. The error's code is ad.Unavailable when another try may
// succeed, ad.Forbidden when the page or a redirect is on a host that is not allowed, and otherwise
// ad.Invalid or ad.TooLarge.
func (f *Fetcher) Fetch(ctx context.Context, address string) (ad.Page, error) {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	page, err := f.fetch(ctx, strings.TrimSpace(address))
	if err == nil {
		return page, nil
	}
	code := ad.CodeOf(err)
	if code == ad.Internal { // the network's
		code = ad.Unavailable
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = errors.New("the site took too long to answer")
		}
	}
	return ad.Page{}, ad.Errorf(code, "cannot read %.200q: %v", withoutPassword(address), err)
}

func withoutPassword(address string) string {
	if u, err := url.Parse(strings.TrimSpace(address)); err == nil {
		return u.Redacted()
	}
	return address
}

func (f *Fetcher) fetch(ctx context.Context, address string) (ad.Page, error) {
	asked, err := url.Parse(address)
	if err != nil {
		return ad.Page{}, ad.Errorf(ad.Invalid, "it is not an http or https URL")
	} else if err := f.admit(asked); err != nil {
		return ad.Page{}, err
	}
	// Some sites redirect to set a cookie, and go on doing so until it comes back. None outlives the fetch.
	jar, _ := cookiejar.New(nil) // it never fails
	client := http.Client{Transport: f.transport, Jar: jar, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return ad.Errorf(ad.Invalid, "it redirects more than %d times", maxRedirects)
		}
		return f.admit(next.URL)
	}}
	response, err := client.Do((&http.Request{Method: http.MethodGet, URL: asked, Header: http.Header{
		"User-Agent": {userAgent},
		"Accept":     {"text/html, application/xhtml+xml, text/plain;q=0.5"},
	}}).WithContext(ctx))
	if err != nil {
		return ad.Page{}, errors.Unwrap(err) // without the URL, which the caller gives
	}
	defer response.Body.Close()
	reached := response.Request.URL
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil && response.StatusCode == http.StatusTooManyRequests {
		f.resting.Store(reached.Host, time.Now().Add(min(time.Duration(seconds)*time.Second, longestRest)))
	}
	page, err := read(response)
	if err == nil && standsIn(reached, asked) {
		return ad.Page{}, ad.Errorf(ad.Invalid, "it redirects to %.100q, which is a home page or asks for a sign-in or consent", reached.Path)
	}
	return page, err
}

// admit refuses a URL that may not be fetched now. It gives any other the very host that was
// allowed, so that no other spelling of it is ever dialled.
func (f *Fetcher) admit(u *url.URL) error {
	if u.User != nil {
		return ad.Errorf(ad.Invalid, "a URL may not hold a user name or password")
	}
	canonical, err := ad.ParseAddress(u.String())
	if err != nil {
		return err
	}
	u.Host, u.RawQuery = canonical.Host, strings.ReplaceAll(u.RawQuery, " ", "%20") // as a browser sends it
	if !f.allowed(u.Host) {
		return ad.Errorf(ad.Forbidden, "%.100q is not a registered site", u.Host)
	}
	stored, _ := f.resting.Load(u.Host)
	if until, _ := stored.(time.Time); time.Now().Before(until) {
		return ad.Errorf(ad.Unavailable, "the site has answered 429, and asked for a pause")
	}
	return nil
}

// standsIn reports whether redirects have ended on a page whose words say nothing of the article,
// and would have it judged safe: the home page, or one that is told where to send the reader back to.
func standsIn(reached, asked *url.URL) bool {
	pathOf := func(u *url.URL) string { return strings.TrimRight(u.Path, "/") }
	if pathOf(asked) == "" || pathOf(asked) == pathOf(reached) {
		return false
	}
	for _, values := range reached.Query() {
		if back, err := url.Parse(values[0]); err == nil && pathOf(back) == pathOf(asked) {
			return true
		}
	}
	return pathOf(reached) == "" && reached.RawQuery == ""
}
