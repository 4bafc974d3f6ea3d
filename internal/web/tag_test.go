package web_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/web"
)

func TestTheTagIsSmallAndCacheable(t *testing.T) {
	a := newAPI(t)
	zipped := a.send("", "GET /tag.js?v=2", "", "Accept-Encoding", "br, gzip;q=0.8").wantStatus(http.StatusOK).
		wantHeader("Content-Encoding", "gzip").wantHeader("Vary", "Accept-Encoding").wantHeader("Set-Cookie", "")
	if t.Logf("%d bytes", len(zipped.body)); len(zipped.body) >= 5000 {
		t.Error("the tag must stay under 5 kB")
	}
	r, err := gzip.NewReader(bytes.NewReader(zipped.body))
	a.must(err)
	script, err := io.ReadAll(r)
	a.must(err)
	for _, accepted := range []string{"identity", "gzip;q=0", "br, gzip; q=0.000"} {
		if plain := a.send("", "GET /tag.js", "", "Accept-Encoding", accepted).wantHeader("Content-Encoding", ""); !bytes.Equal(plain.body, script) {
			t.Errorf("with %s the script differs", accepted)
		}
	}
	if control := zipped.header.Get("Cache-Control"); !strings.Contains(control, "max-age=3600") {
		t.Errorf("Cache-Control is %q", control)
	}
	a.send("", "GET /tag.js", "", "If-None-Match", zipped.header.Get("ETag")).wantStatus(http.StatusNotModified)
	a.send("", "GET /tag.js", "", "If-None-Match", `W/"older"`).wantStatus(http.StatusOK)
}

func TestSnippet(t *testing.T) {
	const want = `<div data-adloop-placement="a&#34;&gt;" data-adloop-layout="banner"><canvas width="160" height="90"></canvas></div>
<script async src="https://ads.example/a&amp;b/tag.js"></script>`
	if got := web.Snippet("https://ads.example/a&b/", ad.Placement{ID: `a">`, Layout: "banner"}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOnlyTheTagReadsThatItsSiteIsUnknown(t *testing.T) {
	a := newAPI(t)
	for query, readers := range map[string]string{"": "", "?tag": "*"} {
		a.send("", "POST /v1/decisions"+query, `{"placement":"top"}`, "Origin", "https://stranger.example").
			wantProblem(http.StatusForbidden, "not a registered site").wantHeader("Access-Control-Allow-Origin", readers)
	}
}
