package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	_ "image/gif" // the formats that an upload may have
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	_ "golang.org/x/image/webp" // and this one

	"github.com/adloop/adloop/internal/ad"
)

// file returns the content of an uploaded file, which is nil if none was chosen.
func (r *request) file(field string) (name string, content []byte, err error) {
	if r.MultipartForm == nil || len(r.MultipartForm.File[field]) == 0 {
		return "", nil, nil
	}
	file, header, err := r.FormFile(field)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = io.ReadAll(file)
	return header.Filename, content, err
}

func (c *Console) uploadImage(r *request) error {
	imageURL, err := c.storeImage(r, "image")
	if err != nil {
		return err
	} else if imageURL == "" {
		return ad.Errorf(ad.Invalid, "choose an image")
	}
	return r.json(map[string]string{"url": imageURL})
}

// storeImage returns the path of the image in a form's field, or "" if it has none.
func (c *Console) storeImage(r *request, field string) (string, error) {
	_, content, err := r.file(field)
	if content == nil || err != nil {
		return "", err
	}
	format, err := checkImage(content)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%.16x.%s", sha256.Sum256(content), format)
	return ad.ImagesPath + name, c.Store.AddImage(r.Context(), name, content)
}

// decoding bounds the memory that checks take together.
var decoding sync.Mutex

// checkImage returns the format that content has, whatever its file was called.
func checkImage(content []byte) (format string, err error) {
	if len(content) > ad.MaxImageBytes {
		return "", ad.Errorf(ad.TooLarge, "the image is larger than %d MB; save a smaller one", ad.MaxImageBytes>>20)
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return "", ad.Errorf(ad.Invalid, "that is not a PNG, JPEG, GIF or WebP image; SVG is not taken, since it can hold scripts")
	}
	if max(size.Width, size.Height) > ad.MaxImageSide {
		return "", ad.Errorf(ad.TooLarge, "the image is %d by %d pixels, and the limit is %d a side", size.Width, size.Height, ad.MaxImageSide)
	}
	if tellsPlace(content) {
		return "", ad.Errorf(ad.Invalid, "the photo records where it was taken, which every reader could see; export it without its location, or upload a screenshot of it")
	}
	decoding.Lock()
	defer decoding.Unlock()
	if _, _, err := image.Decode(bytes.NewReader(content)); err != nil {
		return "", ad.Errorf(ad.Invalid, "the image is damaged, cut short, or an animated WebP; save it again")
	}
	return format, nil
}

// tellsPlace looks for Exif's pointer to its GPS fields (tag 0x8825, one long) in either byte order, and for XMP's latitude.
func tellsPlace(content []byte) bool {
	return slices.ContainsFunc([]string{"\x88\x25\x00\x04\x00\x00\x00\x01", "\x25\x88\x04\x00\x01\x00\x00\x00", ":GPSLatitude"},
		func(mark string) bool { return bytes.Contains(content, []byte(mark)) })
}

// serveImage answers readers of any site.
func (c *Console) serveImage(w http.ResponseWriter, r *http.Request) {
	if !ad.IsUpload(r.URL.Path) {
		http.NotFound(w, r)
		return
	}
	name := r.PathValue("name")
	content, err := c.images.get(r.Context(), name, c.Store.Image)
	if err != nil {
		status := failures[ad.CodeOf(err)].status
		http.Error(w, http.StatusText(status), status)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "image/"+path.Ext(name)[1:])
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("Cross-Origin-Resource-Policy", "cross-origin")
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cache-Control", cacheForever)
	header.Set("ETag", `"`+name+`"`)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
