package ad

import (
	"crypto/sha256"
	"encoding/binary"
	"net/url"
	"slices"
	"strconv"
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

// Limits on an article's URL, in bytes: as it comes, and without what ParseAddress drops.
const (
	maxRawURL = 16 << 10
	maxURL    = 4 << 10
)

// ParseAddress makes a URL canonical, so that one article has one address however a reader came to it:
// no credentials, default port, fragment or tracking parameters, the other parameters sorted by name,
// and the host, escapes and dot segments in their normal form.
func ParseAddress(link string) (Address, error) {
	const field = "article url"
	link = strings.TrimSpace(link)
	if err := CheckText(field, link, 1, maxRawURL); err != nil {
		return Address{}, err
	}
	// Browsers pass on what url.Parse refuses, such as a bare '%', so it gets only the origin.
	origin, _, _ := strings.Cut(link, "#")
	origin, query, _ := strings.Cut(origin, "?")
	path := "/"
	if _, rest, _ := strings.Cut(origin, "://"); strings.Contains(rest, "/") {
		path = normalEscapes(rest[strings.IndexByte(rest, '/'):])
		origin = origin[:len(origin)-len(rest)+strings.IndexByte(rest, '/')]
	}
	scheme, host, ok := parseOrigin(origin)
	if !ok {
		return Address{}, notALink(field, link)
	}
	if strings.Contains(path, "/.") {
		if u, err := url.Parse("http://host" + path); err == nil {
			path = u.ResolveReference(u).EscapedPath()
		}
	}
	if query != "" {
		if kept := slices.DeleteFunc(strings.Split(normalEscapes(query), "&"), isTracking); len(kept) > 0 {
			// The order of one name's values may matter to the site.
			slices.SortStableFunc(kept, func(a, b string) int { return strings.Compare(parameterName(a), parameterName(b)) })
			path += "?" + strings.Join(kept, "&")
		}
	}
	canonical := scheme + "://" + host + path
	if len(canonical) > maxURL {
		return Address{}, Errorf(Invalid, "%s is longer than %d bytes", field, maxURL)
	}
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
	name := strings.ToLower(parameterName(parameter))
	return name == "" || strings.HasPrefix(name, "utm_") || slices.Contains(trackingParameters, name)
}

func parameterName(parameter string) string {
	name, _, _ := strings.Cut(parameter, "=")
	return name
}

func byteSet(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

const unreserved = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~"

var neverEscaped, allowedBare = byteSet(unreserved), byteSet(unreserved + "!$&'()*+,;=:@/?[]")

// normalEscapes spells a path or a query as RFC 3986, section 6.2.2, asks.
func normalEscapes(s string) string {
	plain := 0
	for plain < len(s) && allowedBare[s[plain]] {
		plain++
	}
	if plain == len(s) {
		return s
	}
	const digits = "0123456789ABCDEF"
	out := append(make([]byte, 0, len(s)+16), s[:plain]...)
	for i := plain; i < len(s); i++ {
		c, bare := s[i], allowedBare[s[i]]
		if c == '%' && i+2 < len(s) {
			if escaped, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				c, bare, i = byte(escaped), neverEscaped[escaped], i+2
			}
		}
		if bare {
			out = append(out, c)
		} else {
			out = append(out, '%', digits[c>>4], digits[c&15])
		}
	}
	return string(out)
}
