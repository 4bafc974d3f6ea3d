package ad

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// ParseSite checks a host to be registered and returns it as Address.Host spells it.
func ParseSite(site string) (string, error) {
	site = strings.TrimSpace(site)
	_, host, ok := parseOrigin("http://" + site)
	if !ok || strings.ContainsAny(site, "/?#@") {
		return "", Errorf(Invalid, "%.80q is not a host such as example.com or 127.0.0.1:9000", site)
	}
	return strings.TrimSuffix(host, ":443"), nil
}

// parseOrigin returns the scheme of an http or https URL, and its host with the port unless that is the scheme's default.
func parseOrigin(link string) (scheme, host string, ok bool) {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", "", false
	}
	if host, ok = normalHost(u); u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		ok = ok && err == nil && port > 0
		if usual := u.Scheme == "http" && port == 80 || u.Scheme == "https" && port == 443; !usual {
			host += ":" + strconv.FormatUint(port, 10)
		}
	}
	return u.Scheme, host, ok
}

// normalHost spells a host as a browser's Origin does, but without a final dot.
func normalHost(u *url.URL) (string, bool) {
	name := strings.ToLower(u.Hostname())
	if strings.HasPrefix(u.Host, "[") {
		address, err := netip.ParseAddr(name)
		return "[" + address.String() + "]", err == nil && address.Is6() && address.Zone() == ""
	}
	if name = strings.TrimSuffix(name, "."); isHostName(name) {
		return name, true
	}
	name, err := idna.Lookup.ToASCII(name)
	return name, err == nil && isHostName(name)
}

var inHostName = byteSet("abcdefghijklmnopqrstuvwxyz0123456789-_.")

func isHostName(name string) bool {
	previous := byte('.')
	for i := range len(name) {
		if !inHostName[name[i]] || name[i] == '.' && previous == '.' {
			return false
		}
		previous = name[i]
	}
	return previous != '.' && len(name) <= 253
}

// checkLink checks a URL that is handed to readers as it is.
func checkLink(field, link string) error {
	if err := CheckText(field, link, 1, 2048); err != nil {
		return err
	}
	if _, _, ok := parseOrigin(link); !ok {
		return notALink(field, link)
	}
	return nil
}

func notALink(field, link string) error {
	return Errorf(Invalid, "%s: %.80q is not an http or https URL", field, link)
}
