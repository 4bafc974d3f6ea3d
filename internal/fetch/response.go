package fetch

import (
	"io"
	"net/http"
	"strings"

	"github.com/adloop/adloop/internal/ad"
)

const maxBytes = 5 << 20 // after decompression

func read(response *http.Response) (ad.Page, error) {
	// No other success has the whole page. Firewalls answer 202 with a challenge for the browser.
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusNonAuthoritativeInfo {
		code := ad.Invalid
		if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 {
			code = ad.Unavailable
		}
		return ad.Page{}, ad.Errorf(code, "the site answered %d %s", status, http.StatusText(status))
	}
	contentType := response.Header.Get("Content-Type")
	extract := fromHTML
	switch mediaType, _, _ := strings.Cut(contentType, ";"); strings.ToLower(strings.TrimSpace(mediaType)) {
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
