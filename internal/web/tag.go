package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/adloop/adloop/internal/ad"
)

const tagPath = "/tag.js"

var (
	//go:embed tag/tag.min.js
	tagScript []byte
	//go:embed tag/heights.json
	tagHeights []byte
)

var zippedTag = sync.OnceValue(func() []byte {
	var zipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // the level is valid, and a buffer takes anything
	_, _ = w.Write(tagScript)
	_ = w.Close()
	return zipped.Bytes()
})

// tagVersion is weak, since it stands for both encodings.
var tagVersion = fmt.Sprintf(`W/"%.8x"`, sha256.Sum256(tagScript))

var acceptsGzip = regexp.MustCompile(`(?i)\bgzip\s*($|,|;\s*q=[0.]*[1-9])`)

func (s *Server) routeTag() {
	s.mux.HandleFunc("GET "+tagPath, serveTag)
	s.describe(huma.Operation{OperationID: "get-tag", Method: http.MethodGet, Path: tagPath, Summary: "The ad tag"},
		"200", "A script", map[string]*huma.MediaType{"text/javascript": {}})
	s.api.OpenAPI().Paths[tagPath].Get.Responses["304"] = &huma.Response{Description: "The caller's copy is current"}
	s.routeConversions()
}

func serveTag(w http.ResponseWriter, r *http.Request) {
	h, script := w.Header(), tagScript
	h.Set("Content-Type", "text/javascript; charset=utf-8")
	h.Set("Cache-Control", "public, max-age=3600, stale-while-revalidate=86400, stale-if-error=86400")
	h.Set("ETag", tagVersion)
	h.Set("Vary", "Accept-Encoding")
	h.Set("Access-Control-Allow-Origin", "*")
	h.Set("Cross-Origin-Resource-Policy", "cross-origin")
	if acceptsGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		h.Set("Content-Encoding", "gzip")
		script = zippedTag()
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(script))
}

// noteUnknownSite tells the console that the tag was turned away at a site, and lets the tag read that it was.
// Any other caller from there can read no reply at all.
func (s *Server) noteUnknownSite(w http.ResponseWriter, r *http.Request, host string) {
	if r.URL.RawQuery == "tag" && host != "" {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		s.Engine.NoteUnknownSite(host)
	}
}

// narrowestAd is the width, in pixels, that a snippet holds where its div would shrink to its content, as in a flex row.
const narrowestAd = 160

// Snippet returns the HTML that shows a placement's ads from the server at a URL.
// Its canvas holds the ad's space before the script has loaded, as a style attribute cannot under a strict policy.
func Snippet(baseURL string, p ad.Placement) string {
	var heights map[string]int
	_ = json.Unmarshal(tagHeights, &heights) // the tag was built from it
	var layout string
	if p.Layout != "" {
		layout = fmt.Sprintf(` data-adloop-layout="%s"`, html.EscapeString(p.Layout))
	}
	return fmt.Sprintf(`<div data-adloop-placement="%s"%s><canvas width="%d" height="%d"></canvas></div>`+"\n%s",
		html.EscapeString(p.ID), layout, narrowestAd, cmp.Or(heights[p.Layout], heights["card"]), ScriptElement(baseURL))
}

// ScriptElement returns the HTML that loads the tag. An advertiser's landing pages need it, to remember the click.
func ScriptElement(baseURL string) string {
	return fmt.Sprintf(`<script async src="%s"></script>`, html.EscapeString(strings.TrimRight(baseURL, "/")+tagPath))
}

// ConversionSnippet returns the HTML that reports an example order from an advertiser's site.
func ConversionSnippet(baseURL string) string {
	return ScriptElement(baseURL) + `
<script>
  window.adloop = window.adloop || { queue: [], convert(order) { this.queue.push(order) } };
  adloop.convert({ order_id: "o-17", value: 59.9 });
</script>`
}
