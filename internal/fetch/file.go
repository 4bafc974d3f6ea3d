package fetch

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/adloop/adloop/internal/ad"
)

// longestTitle is the longest first line of a text that is taken for its title.
const longestTitle = 200

// Read returns the title and text of a saved page, which may be gzipped: HTML, or plain text with the title as its first line.
func Read(file io.Reader, isHTML bool) (ad.Page, error) {
	body, err := readAll(file)
	if err != nil {
		return ad.Page{}, err
	}
	kind := http.DetectContentType(body)
	if kind == "application/x-gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = readAll(unzipped)
		}
		if kind = http.DetectContentType(body); err != nil {
			return ad.Page{}, err
		}
	}
	switch {
	case isHTML || strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml"):
		return decode(body, "text/html", fromHTML)
	case !strings.HasPrefix(kind, "text/plain"):
		return ad.Page{}, ad.Errorf(ad.Invalid, "its type is %s, not HTML or plain text", kind)
	case strings.HasSuffix(kind, "utf-8") && !utf8.Valid(body):
		return ad.Page{}, ad.Errorf(ad.Invalid, "its text is not UTF-8; save it as that")
	}
	page, err := decode(body, "text/plain; charset=utf-8", fromText)
	if title, rest, found := strings.Cut(page.Text, "\n"); found && len(title) <= longestTitle {
		page = ad.Page{Title: strings.TrimLeft(title, "# "), Text: rest}
	}
	return page, err
}
