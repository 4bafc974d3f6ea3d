// Package fetch reads articles from the web, from allowed hosts only.
package fetch

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/adloop/adloop/internal/ad"
)

const (
	userAgent    = "adloop/1 (article reader bot; +https://github.com/adloop/adloop)"
	timeout      = 10 * time.Second // for all hops and the body
	maxRedirects = 5
	maxBytes     = 5 << 20 // after decompression
)

// A Fetcher reads articles. It is safe for concurrent use.
type Fetcher struct {
	allowed   func(host string) bool
	transport http.RoundTripper
	timeout   time.Duration
}

// New returns a Fetcher that connects only to hosts for which allowed is true. A host is in lower
// case, with its port unless that is the scheme's default.
func New(allowed func(host string) bool) *Fetcher {
	return &Fetcher{allowed: allowed, timeout: timeout, transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		MaxIdleConns:           100,
		IdleConnTimeout:        time.Minute,
		TLSHandshakeTimeout:    timeout,
		MaxResponseHeaderBytes: 256 << 10,
	}}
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
	at := new(url.URL)
	for range 1 + maxRedirects {
		var err error
		if at, err = f.admit(at, address); err != nil {
			return ad.Page{}, err
		}
		request := (&http.Request{Method: http.MethodGet, URL: at, Header: http.Header{
			"User-Agent": {userAgent},
			"Accept":     {"text/html, application/xhtml+xml, text/plain;q=0.5"},
		}}).WithContext(ctx)
		response, err := f.transport.RoundTrip(request)
		if err != nil {
			return ad.Page{}, err
		}
		address = response.Header.Get("Location")
		if response.StatusCode/100 != 3 || address == "" {
			defer response.Body.Close()
			return read(response)
		}
		response.Body.Close()
	}
	return ad.Page{}, ad.Errorf(ad.Invalid, "it redirects more than %d times", maxRedirects)
}

// admit resolves address against base, and returns it only if it may be fetched. The result holds
// the very host that was allowed, so no other spelling of it is ever dialled.
func (f *Fetcher) admit(base *url.URL, address string) (*url.URL, error) {
	u, err := base.Parse(address)
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "it does not lead to an http or https URL")
	}
	if u.User != nil {
		return nil, ad.Errorf(ad.Invalid, "a URL may not hold a user name or password")
	}
	canonical, err := ad.ParseAddress(u.String())
	if err != nil {
		return nil, err
	}
	u.Host = canonical.Host
	if !f.allowed(u.Host) {
		return nil, ad.Errorf(ad.Forbidden, "%.100q is not a registered site", u.Host)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20") // as a browser sends it
	return u, nil
}

func read(response *http.Response) (ad.Page, error) {
	if status := response.StatusCode; status/100 != 2 {
		code := ad.Invalid
		if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 {
			code = ad.Unavailable
		}
		return ad.Page{}, ad.Errorf(code, "the site answered %d %s", status, http.StatusText(status))
	}
	contentType := response.Header.Get("Content-Type")
	extract := fromHTML
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case "text/html", "application/xhtml+xml":
	case "text/plain":
		extract = fromText
	default:
		return ad.Page{}, ad.Errorf(ad.Invalid, "its type is %.100q, not HTML or plain text", contentType)
	}
	// The transport undoes gzip, the one encoding that it asks for, and then drops this header.
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return ad.Page{}, ad.Errorf(ad.Invalid, "it is compressed with %.100q, which was not asked for", encoding)
	}
	body, err := readAll(response.Body)
	if err != nil {
		return ad.Page{}, err
	}
	return decode(body, contentType, extract)
}

func readAll(r io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err == nil && len(body) > maxBytes {
		err = ad.Errorf(ad.TooLarge, "it is larger than %d MB", maxBytes>>20)
	}
	return body, err
}
