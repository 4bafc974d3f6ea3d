// Package model holds the safety, quality and click models, and their files.
// Every model is immutable and safe for concurrent use.
package model

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/adloop/adloop/internal/ad"
)

// MaxFileSize is the size of the largest model file that is read.
const MaxFileSize = 64 << 20

// A model file is, in little-endian order: the magic, the kind (1 byte), the kind's format
// version (2), the payload's length (4), the payload, and the CRC-32 of all that (4).
const (
	magic        = "ADLOOPM\n"
	kindAt       = len(magic)
	versionAt    = kindAt + 1
	lengthAt     = versionAt + 2
	payloadAt    = lengthAt + 4
	checksumSize = 4
)

// A kind says which model a file holds. The values are part of the stored format.
type kind uint8

const (
	kindSafety kind = iota + 1
	kindQuality
	kindClicks
	kindCTR
	kindAttribution
)

func (k kind) String() string {
	switch k {
	case kindSafety:
		return "safety"
	case kindQuality:
		return "quality"
	case kindClicks:
		return "clicks"
	case kindCTR:
		return "ctr"
	case kindAttribution:
		return "attribution"
	}
	return "newer kind of"
}

// An encoder builds the payload of a model file.
type encoder struct{ payload []byte }

// put appends fixed-size values: numbers, booleans, or arrays and structs of them.
func (e *encoder) put(values ...any) {
	for _, v := range values {
		var err error
		if e.payload, err = binary.Append(e.payload, binary.LittleEndian, v); err != nil {
			panic(err) // the caller passed a type of no fixed size
		}
	}
}

// A number is an element of a stored slice.
type number interface {
	byte | int16 | uint16 | int32 | uint32 | uint64 | float32 | float64
}

// putSlice appends a slice and its length.
func putSlice[T number](e *encoder, s []T) { e.put(uint32(len(s)), s) }

// seal wraps the payload in the envelope.
func (e *encoder) seal(k kind, version uint16) ([]byte, error) {
	size := payloadAt + len(e.payload) + checksumSize
	if size > MaxFileSize {
		return nil, ad.Errorf(ad.Invalid, "the %s model needs %d MB; the limit is %d MB", k, size>>20, MaxFileSize>>20)
	}
	file := append(append(make([]byte, 0, size), magic...), byte(k))
	file = binary.LittleEndian.AppendUint16(file, version)
	file = binary.LittleEndian.AppendUint32(file, uint32(len(e.payload)))
	file = append(file, e.payload...)
	return binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), nil
}

// A decoder reads a payload in the order that an encoder wrote it.
// After a failure it yields zero values, and finish reports the error.
type decoder struct {
	kind    kind
	version uint16
	rest    []byte
	failed  bool
}

// unseal checks the envelope of a file that should hold kind k in a format up to newest.
func unseal(file []byte, k kind, newest uint16) (*decoder, error) {
	switch {
	case len(file) > MaxFileSize:
		return nil, ad.Errorf(ad.Invalid, "the model file is larger than the limit of %d MB", MaxFileSize>>20)
	case len(file) == 0:
		return nil, ad.Errorf(ad.Invalid, "the model file is empty")
	case !bytes.HasPrefix([]byte(magic), file[:min(len(file), len(magic))]):
		return nil, ad.Errorf(ad.Invalid, "this is not an adloop model file")
	case len(file) < payloadAt:
		return nil, ad.Errorf(ad.Invalid, "the model file is cut short: it has only %d bytes", len(file))
	}
	size := int64(payloadAt+checksumSize) + int64(binary.LittleEndian.Uint32(file[lengthAt:]))
	end := len(file) - checksumSize
	d := &decoder{kind: kind(file[kindAt]), version: binary.LittleEndian.Uint16(file[versionAt:])}
	switch {
	case int64(len(file)) < size:
		return nil, ad.Errorf(ad.Invalid, "the model file is cut short: it has %d of %d bytes", len(file), size)
	case int64(len(file)) > size || crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]):
		return nil, ad.Errorf(ad.Invalid, "the model file is damaged: its checksum does not match")
	case d.kind != k:
		return nil, ad.Errorf(ad.Invalid, "the file holds a %s model, not a %s model", d.kind, k)
	case d.version > newest:
		return nil, ad.Errorf(ad.Invalid, "the %s model has format %d, and this adloop reads up to %d; upgrade adloop", k, d.version, newest)
	}
	d.rest = file[payloadAt:end]
	return d, nil
}

// get fills what the pointers point to. It reverses put.
func (d *decoder) get(pointers ...any) {
	for _, p := range pointers {
		if d.failed {
			return
		}
		n, err := binary.Decode(d.rest, binary.LittleEndian, p)
		d.rest, d.failed = d.rest[n:], err != nil
	}
}

// getSlice reverses putSlice. It allocates no more than the payload could fill.
func getSlice[T number](d *decoder) []T {
	var n uint32
	d.get(&n)
	d.require(int64(n)*int64(binary.Size(T(0))) <= int64(len(d.rest)))
	if d.failed || n == 0 {
		return nil
	}
	s := make([]T, n)
	d.get(s)
	return s
}

// require marks the file as damaged unless what was read makes sense.
func (d *decoder) require(ok bool) { d.failed = d.failed || !ok }

// finish reports whether the whole payload was read and made sense.
func (d *decoder) finish() error {
	if d.failed || len(d.rest) > 0 {
		return ad.Errorf(ad.Invalid, "the %s model file is damaged: its contents do not fit its format", d.kind)
	}
	return nil
}

// plausible reports whether every weight is a number small enough that no sum of them overflows.
func plausible[T float32 | float64](weights ...T) bool {
	for _, w := range weights {
		if !(math.Abs(float64(w)) < 1e9) {
			return false
		}
	}
	return true
}
