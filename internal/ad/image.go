package ad

import (
	"regexp"
	"strings"
)

// Limits of an uploaded image.
const (
	MaxImageBytes = 2 << 20
	MaxImageSide  = 4096 // pixels
)

// ImagesPath is where the server offers uploaded images, each named by its content's hash and its format.
const ImagesPath = "/images/"

var imageName = regexp.MustCompile(`^[0-9a-f]{32}\.(png|jpeg|gif|webp)$`)

// IsUpload reports whether an ad's image is an uploaded one. Those are stored as paths, and get
// the server's address when the ad is served, so that they outlive a change of that address.
func IsUpload(imageURL string) bool {
	name, ok := strings.CutPrefix(imageURL, ImagesPath)
	return ok && imageName.MatchString(name)
}
