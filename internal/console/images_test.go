package console

import (
	"bytes"
	"context"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/adloop/adloop/internal/ad"
)

func picture(width int, encode func(io.Writer, image.Image) error) string {
	var encoded bytes.Buffer
	must(0, encode(&encoded, image.NewGray(image.Rect(0, 0, width, 40))))
	return encoded.String()
}

func TestAnUploadIsServedAsWhatItIs(t *testing.T) {
	h := newHarness(t)
	h.put(ad.Campaign{ID: "shoes"})
	admin := h.signIn(ad.Admin)
	for kind, content := range map[string]string{
		"image/png":  picture(60, png.Encode) + "<script>alert(1)</script>",
		"image/jpeg": picture(60, func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }),
		"image/gif":  picture(60, func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }),
		// One pixel, lossless: five prefix codes of a single symbol each.
		"image/webp": "RIFF\x14\x00\x00\x00WEBPVP8L\x08\x00\x00\x00\x2f\x00\x00\x00\x00\x88\x88\x08",
	} {
		form := admin.get("/console/campaigns/shoes").fields("#editor")
		admin.upload("/console/campaigns/shoes", form, "anchors[0].file", "page.html", []byte(content)).want(http.StatusSeeOther)
		reader := h.visitor()
		path := must(h.store.Campaign(t.Context(), "shoes")).Anchors[0].ImageURL
		r := reader.get(path).want(http.StatusOK)
		for name, want := range map[string]string{
			"Content-Type": kind, "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "default-src 'none'; sandbox",
			"Cross-Origin-Resource-Policy": "cross-origin", "Cache-Control": "public, max-age=31536000, immutable", "Set-Cookie": "",
		} {
			if got := r.header.Get(name); got != want || r.body != content {
				t.Errorf("%s: %s is %q, want %q", kind, name, got, want)
			}
		}
		reader.header.Set("If-None-Match", r.header.Get("ETag"))
		reader.get(path).want(http.StatusNotModified)
	}
	if r := h.visitor().get("/images/" + strings.Repeat("0", 32) + ".png").want(http.StatusNotFound); r.header.Get("Cache-Control") != "no-store" {
		t.Error("a missing image may be cached")
	}
}

func TestWhatIsNoImageIsRefused(t *testing.T) {
	h := newHarness(t)
	stored, admin := h.put(ad.Campaign{ID: "shoes"}), h.signIn(ad.Admin)
	whole := picture(600, png.Encode)
	photo := picture(60, func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) })
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x88\x25\x00\x04\x00\x00\x00\x01\x00\x00\x00\x1a\x00\x00\x00\x00"
	for content, want := range map[string]string{
		`<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>`: "SVG is not taken",
		"":                           "not a PNG",
		photo[:2] + exif + photo[2:]: "where it was taken",
		whole[:len(whole)-30]:        "damaged",
		picture(4097, png.Encode):    "4097 by 40 pixels",
		whole + strings.Repeat(" ", ad.MaxImageBytes): "larger than 2 MB",
	} {
		form := admin.get("/console/campaigns/shoes").fields("#editor", "brand", "Typed")
		r := admin.upload("/console/campaigns/shoes", form, "anchors[0].file", "a.png", []byte(content)).want(http.StatusUnprocessableEntity)
		if got := r.fault("anchors[0].file"); !strings.Contains(got, want) || r.fields("#editor").Get("brand") != "Typed" {
			t.Errorf("%.30q gives %q, want %q", content, got, want)
		}
	}
	h.wantCampaign(stored)
}

func TestTheCacheOfImagesStaysWithinItsSize(t *testing.T) {
	cache, loads := imageCache{images: map[string][]byte{}}, 0
	content := make([]byte, ad.MaxImageBytes)
	load := func(context.Context, string) ([]byte, error) {
		loads++
		return content, nil
	}
	for range 3 {
		must(cache.get(t.Context(), "first", load))
	}
	for i := range 100 {
		must(cache.get(t.Context(), strings.Repeat("x", i), load))
	}
	if loads != 101 || len(cache.images) != 16 {
		t.Errorf("%d loads left %d images, want 101 and 16", loads, len(cache.images))
	}
}
