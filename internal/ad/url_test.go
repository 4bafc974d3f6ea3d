package ad_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

var canonicalURLs = map[string]string{
	"https://example.com":                               "https://example.com/",
	" HTTPS://Example.COM:443/Path ":                    "https://example.com/Path",
	"http://example.com:80/a":                           "http://example.com/a",
	"http://example.com:443/a":                          "http://example.com:443/a",
	"http://example.com:/a":                             "http://example.com/a",
	"http://example.com:09000/a":                        "http://example.com:9000/a",
	"https://example.com./a":                            "https://example.com/a",
	"https://name:secret@example.com/a":                 "https://example.com/a",
	"https://Bücher.example/a":                          "https://xn--bcher-kva.example/a",
	"http://[0:0::1]:9000/a":                            "http://[::1]:9000/a",
	"https://example.com?b=2&a=1#top":                   "https://example.com/?a=1&b=2",
	"https://example.com?next=https://example.org/x":    "https://example.com/?next=https://example.org/x",
	"https://example.com/a?UTM_Source=x&fbclid=1&&":     "https://example.com/a",
	"https://example.com/a?page=2&page=1&a":             "https://example.com/a?a&page=2&page=1",
	"https://example.com/a#100%":                        "https://example.com/a",
	"https://example.com/100%-off?q=5%":                 "https://example.com/100%25-off?q=5%25",
	"https://example.com/%c3%bc/ü/%7Ex%2fy?q=a b":       "https://example.com/%C3%BC/%C3%BC/~x%2Fy?q=a%20b",
	"https://example.com/a/./b/%2E%2E/c//d/.well-known": "https://example.com/a/c//d/.well-known",
}

func TestCanonicalURLs(t *testing.T) {
	for link, want := range canonicalURLs {
		if got, err := ad.ParseAddress(link); err != nil || got.URL != want {
			t.Errorf("%q gives %q, %v; want %q", link, got.URL, err, want)
		}
	}
	if got, err := ad.ParseAddress("https://example.com/a?_gl=" + strings.Repeat("x", 5000)); err != nil || got.URL != "https://example.com/a" {
		t.Errorf("a long tracking parameter gives %q, %v", got.URL, err)
	}
}

func TestWhatIsNoArticleURL(t *testing.T) {
	for _, link := range []string{
		"", "example.com/a", "/a", "//example.com/a", "ftp://example.com/", "javascript:alert(1)//://example.com/", "https:///a", "https:example.com",
		"https://exa mple.com/", "https://a..b/", "https://./", "https://<b>/", "https://example.com:0/", "https://example.com:65536/",
		"http://[fe80::1%25eth0]/", "https://example.com/\x00", "https://example.com/" + strings.Repeat("a", 5000),
	} {
		if got, err := ad.ParseAddress(link); ad.CodeOf(err) != ad.Invalid {
			t.Errorf("%.60q gives %q, %v", link, got.URL, err)
		}
	}
}

func TestEverySpellingOfAnArticleHasItsOneAddress(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[rng.IntN(len(from))] }
	respell := func(s string) (out string) {
		for _, c := range []byte(s) {
			out += pick(string([]byte{c}), fmt.Sprintf("%%%02x", c), fmt.Sprintf("%%%02X", c))
		}
		return out
	}
	articles := map[ad.ArticleID]bool{}
	for n := range 500 {
		want, _ := ad.ParseAddress(fmt.Sprintf("https://example.com/news/café-%d?id=7&page=%d", n/2, n%2))
		articles[want.ID] = true
		for range 10 {
			query := []string{"id=7", fmt.Sprintf("page=%d", n%2), pick("", "utm_medium=mail", "gclid=1")}
			rng.Shuffle(len(query), func(i, j int) { query[i], query[j] = query[j], query[i] })
			link := pick("https://", "HTTPS://", "https://u:p@") + pick("example.com", "EXAMPLE.com.") + pick("", ":443") +
				pick("/", "/./", "/x/../") + "news/" + respell(fmt.Sprintf("café-%d", n/2)) + "?" + strings.Join(query, "&") + pick("", "#a?b/c")
			if got, err := ad.ParseAddress(link); got != want {
				t.Fatalf("%q gives %+v, %v; want %+v", link, got, err, want)
			}
		}
	}
	if len(articles) != 500 {
		t.Errorf("500 articles have %d ids", len(articles))
	}
}

func FuzzParseAddress(f *testing.F) {
	for link := range canonicalURLs {
		f.Add(link)
	}
	f.Fuzz(func(t *testing.T, link string) {
		address, err := ad.ParseAddress(link)
		if err != nil {
			if ad.CodeOf(err) != ad.Invalid {
				t.Fatal(err)
			}
			return
		}
		if again, err := ad.ParseAddress(address.URL); again != address || address.ID <= 0 {
			t.Fatalf("%+v becomes %+v, %v", address, again, err)
		}
		// The host that is checked against the register must be the one that a fetch would dial.
		if u, err := url.Parse(address.URL); err != nil || u.Host != address.Host || u.User != nil || u.Fragment != "" {
			t.Fatalf("%+v reads as %#v, %v", address, u, err)
		}
	})
}

func TestParseSite(t *testing.T) {
	for site, want := range map[string]string{
		"Example.com": "example.com", "example.com.": "example.com", "example.com:80": "example.com", "example.com:443": "example.com",
		"127.0.0.1:9000": "127.0.0.1:9000", "[::1]:9000": "[::1]:9000", "bücher.example": "xn--bcher-kva.example", "my_host": "my_host",
		"": "", "https://example.com": "", "example.com/a": "", "a@example.com": "", "*.example.com": "", "example.com:99999": "", "a..b": "", "::1": "",
	} {
		if got, err := ad.ParseSite(site); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v; want %q", site, got, err, want)
		}
	}
}

func BenchmarkParseAddress(b *testing.B) {
	for b.Loop() {
		_, _ = ad.ParseAddress("https://news.example.com/2027/03/a-long-walk-in-the-hills?utm_source=mail")
	}
}
