// Package model holds the safety, quality and click models, and their files.
// Every model is immutable and safe for concurrent use.
package model

import (
	"encoding/binary"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/artifact"
)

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
func (e *encoder) seal(k artifact.Kind, version uint16) ([]byte, error) {
	file, err := k.Seal(version, e.payload)
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "%v", err)
	}
	return file, nil
}

// A decoder reads a payload in the order that an encoder wrote it.
// After a failure it yields zero values, and finish reports the error.
type decoder struct {
	kind    artifact.Kind
	version uint16
	rest    []byte
	failed  bool
}

// unseal checks the envelope of a file that should hold kind k in a format up to newest.
func unseal(file []byte, k artifact.Kind, newest uint16) (*decoder, error) {
	payload, version, err := k.Open(file, newest)
	if err != nil {
		return nil, ad.Errorf(ad.Invalid, "%v", err)
	}
	return &decoder{kind: k, version: version, rest: payload}, nil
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
