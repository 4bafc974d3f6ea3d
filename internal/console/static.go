package console

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"
)

const (
	staticPath   = "/console/static/"
	cacheForever = "public, max-age=31536000, immutable"
)

// staticTypes does not ask the system, since Windows often has wrong ones in its registry.
var staticTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

// staticURLs gives each static file a URL that changes with its content.
var staticURLs = sync.OnceValue(func() map[string]string {
	urls := map[string]string{}
	entries, _ := fs.ReadDir(files, "static") // it is embedded
	for _, entry := range entries {
		content, _ := files.ReadFile("static/" + entry.Name())
		urls[entry.Name()] = fmt.Sprintf("%s%s?v=%.6x", staticPath, entry.Name(), sha256.Sum256(content))
	}
	return urls
})

// assetsOf returns the URLs of those of the named files that exist.
func assetsOf(names []string) (styles, scripts []string) {
	for _, name := range names {
		if url, ok := staticURLs()[name]; ok && path.Ext(name) == ".css" {
			styles = append(styles, url)
		} else if ok {
			scripts = append(scripts, url)
		}
	}
	return styles, scripts
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	url, ok := staticURLs()[r.PathValue("name")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if url == r.URL.RequestURI() { // during an upgrade, a page may ask an older server for a newer file
		w.Header().Set("Cache-Control", cacheForever)
	}
	w.Header().Set("Content-Type", staticTypes[path.Ext(r.PathValue("name"))])
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("name"))
}
