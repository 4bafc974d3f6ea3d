package ad

import (
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// An ArticleID is derived from an article's canonical URL. 0 means no article.
type ArticleID int64

// An Address is an article's URL in canonical form.
type Address struct {
	ID   ArticleID
	URL  string
	Host string // as a site is registered
}

// ParseAddress makes a URL canonical, so that one article has one address however a reader came to it:
// no credentials, default port, fragment or tracking parameters, and the other parameters sorted.
func ParseAddress(link string) (Address, error) {
	u, err := parseLink("article url", strings.TrimSpace(link))
	if err != nil {
		return Address{}, err
	}
	host, path := siteHost(u), u.EscapedPath()
	if path == "" {
		path = "/"
	}
	if u.RawQuery != "" {
		if kept := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), isTracking); len(kept) > 0 {
			slices.Sort(kept)
			path += "?" + strings.Join(kept, "&")
		}
	}
	canonical := u.Scheme + "://" + host + path
	return Address{ID: articleID(canonical), URL: canonical, Host: host}, nil
}

// TextAddress stands in for the address of an article that came without a URL.
func TextAddress(p Page) Address { return Address{ID: articleID("\n" + p.Title + "\n" + p.Text)} }

func articleID(name string) ArticleID {
	sum := sha256.Sum256([]byte(name))
	return ArticleID(binary.BigEndian.Uint64(sum[:])>>1 | 1)
}

var trackingParameters = strings.Fields(`fbclid gclid gbraid wbraid dclid msclkid twclid ttclid yclid igshid
	mc_cid mc_eid _ga _gl _hsenc _hsmi mkt_tok srsltid gad_source adloop_click`)

func isTracking(parameter string) bool {
	name, _, _ := strings.Cut(parameter, "=")
	name = strings.ToLower(name)
	return name == "" || strings.HasPrefix(name, "utm_") || slices.Contains(trackingParameters, name)
}

// siteHost is a URL's host in lower case, with its port unless that is the scheme's default.
func siteHost(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":80")
}

var hostPattern = regexp.MustCompile(`^([a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?|\[[0-9a-f:.]+\])(:[1-9][0-9]{0,4})?$`)

// ParseSite checks a host to be registered and returns it as Address.Host spells it.
func ParseSite(host string) (string, error) {
	host = strings.ToLower(strings.TrimSpace(host))
	if !hostPattern.MatchString(host) {
		return "", Errorf(Invalid, "%.80q is not a host such as example.com or 127.0.0.1:9000", host)
	}
	return strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443"), nil
}
