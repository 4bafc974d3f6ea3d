// Package vec stores embeddings compactly and compares them quickly.
package vec

import "math"

// Dims is the length of every embedding.
const Dims = 256

// A Sketch is a unit vector rounded to a byte a dimension, which moves a cosine by about 0.001.
// The zero Sketch stands for no vector and has cosine 0 with everything.
type Sketch struct {
	steps [Dims]int8
	scale float32 // 1 / the length of steps
	space Space
}

// A Space stands for the embedder of a vector. Directions in two spaces have nothing to do with each other.
type Space uint32

// In returns the sketch as one of a space. A new sketch is of space 0.
func (a Sketch) In(space Space) Sketch {
	a.space = space
	return a
}

// Space returns the space that a belongs to.
func (a *Sketch) Space() Space { return a.space }

// NewSketch keeps the direction of v, cut or padded to Dims.
// A vector that is all zeros or not finite has no direction and gives the zero Sketch.
func NewSketch(v []float32) Sketch {
	v = v[:min(len(v), Dims)]
	var peak float64
	for _, x := range v {
		peak = max(peak, math.Abs(float64(x)))
	}
	var s Sketch
	if !(peak > 0) || math.IsInf(peak, 0) {
		return s
	}
	step := math.MaxInt8 / peak
	for i, x := range v {
		s.steps[i] = int8(math.RoundToEven(float64(x) * step))
	}
	s.setScale()
	return s
}

// SketchFromBytes reverses Bytes. It reports false if b has the wrong length.
func SketchFromBytes(b []byte) (Sketch, bool) {
	var s Sketch
	if len(b) != Dims {
		return s, false
	}
	for i, x := range b {
		s.steps[i] = int8(x)
	}
	s.setScale()
	return s, true
}

func (a *Sketch) setScale() {
	if square := dot(&a.steps, &a.steps); square > 0 {
		a.scale = float32(1 / math.Sqrt(float64(square)))
	}
}

// Bytes returns the stored form, which is Dims bytes long.
func (a *Sketch) Bytes() []byte {
	b := make([]byte, Dims)
	for i, x := range &a.steps {
		b[i] = byte(x)
	}
	return b
}

// IsZero reports whether a stands for no vector.
func (a *Sketch) IsZero() bool { return a.scale == 0 }

// Cosine returns the cosine of the angle between a and b, from -1 to 1, or 0 if their spaces differ.
func (a *Sketch) Cosine(b *Sketch) float64 {
	if a.space != b.space {
		return 0
	}
	c := float64(dot(&a.steps, &b.steps)) * (float64(a.scale) * float64(b.scale))
	// The scales are rounded, so parallel vectors miss ±1 by a little to either side.
	const parallel = 1 - 2e-7
	if math.Abs(c) > parallel {
		return math.Copysign(1, c)
	}
	return c
}

// Floats returns the unit vector, or Dims zeros for the zero Sketch.
func (a *Sketch) Floats() []float32 {
	v := make([]float32, Dims)
	for i, x := range &a.steps {
		v[i] = float32(x) * a.scale
	}
	return v
}

func dotPortable(a, b *[Dims]int8) int32 {
	var s0, s1, s2, s3 int32
	for i := 0; i < Dims-3; i += 4 {
		s0 += int32(a[i]) * int32(b[i])
		s1 += int32(a[i+1]) * int32(b[i+1])
		s2 += int32(a[i+2]) * int32(b[i+2])
		s3 += int32(a[i+3]) * int32(b[i+3])
	}
	return s0 + s1 + s2 + s3
}
