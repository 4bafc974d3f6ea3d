package text

import (
	"hash/crc32"
	"math"

	"github.com/adloop/adloop/internal/vec"
)

// EmbedderName is stored with every vector that Embed makes.
const EmbedderName = "builtin-1"

// Space returns the space of an embedder's vectors. That of the built-in one is 0.
func Space(embedder string) vec.Space {
	if embedder == EmbedderName || embedder == "" {
		return 0
	}
	return vec.Space(crc32.ChecksumIEEE([]byte(embedder)) | 1)
}

// Embed returns a unit vector of vec.Dims dimensions that is close to those of texts on the same
// subject. A text with no content words gives zeros.
func Embed(title, body string) []float32 {
	v := make([]float32, vec.Dims)
	b := newBag(title, body)
	for i, strength := range b.subjects() {
		v[i*vec.Dims/maxSubjects] = strength
	}
	for at, salience := range b.salience {
		project((*[vec.Dims]float32)(v), b.index.hashes[at], salience)
	}
	scaleToUnit(v)
	return v
}

// project adds a pseudo-random direction that the hash decides. It is spread over eight
// dimensions, so that no single collision makes two words alike.
func project(v *[vec.Dims]float32, hash uint32, weight float32) {
	const spread, band = 8, vec.Dims / 8
	bits := uint64(mix(hash+1))<<32 | uint64(hash)
	signed := [2]float32{weight / math.Sqrt2 / 2, -weight / math.Sqrt2 / 2} // eight of these have the length of weight
	for i := range uint64(spread) {
		v[i*band+bits%band] += signed[bits>>7&1]
		bits >>= 8
	}
}
