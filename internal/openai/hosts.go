package openai

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// hostOf returns the host of a base URL in lower case, without its port.
func hostOf(base string) string {
	u, err := url.Parse(strings.TrimSpace(base))
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Hostname())
}

// isOpenAI also knows OpenAI's regional hosts, such as eu.api.openai.com.
func isOpenAI(host string) bool {
	return strings.HasSuffix("."+strings.ToLower(host), ".api.openai.com")
}

func isThisMachine(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

// SharesKey reports whether the endpoint at base may be sent a key that was given for all of some endpoints.
// A key is one provider's, so of the hosts on other machines only its likeliest owner gets it:
// OpenAI, or else the first with TLS, or else the first.
func SharesKey(base string, all []string) bool {
	rank := func(base string) int {
		switch host := hostOf(base); {
		case isOpenAI(host):
			return 0
		case isThisMachine(host):
			return 3
		case strings.HasPrefix(strings.ToLower(strings.TrimSpace(base)), "https:"):
			return 1
		}
		return 2
	}
	owner := slices.MinFunc(all, func(a, b string) int { return rank(a) - rank(b) })
	return isThisMachine(hostOf(base)) || hostOf(base) == hostOf(owner)
}
