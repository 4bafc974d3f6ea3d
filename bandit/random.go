package bandit

import (
	"math"
	"math/bits"
)

// A stream is the wyrand generator. A policy that needs many numbers for one choice seeds a stream
// from its caller's generator, since a stream's steps are inlined and those of a rand.Rand cannot be.
type stream uint64

func (s *stream) Uint64() (random uint64) {
	*s, random = s.step()
	return random
}

// step is Uint64 for loops that keep the stream in a register.
func (s stream) step() (stream, uint64) {
	s += 0xa0761d6478bd642f
	high, low := bits.Mul64(uint64(s), uint64(s)^0xe7037ed1a0b428db)
	return s, high ^ low
}

// float is uniform in [0, 1).
func (s *stream) float() float64 { return unitFloat(s.Uint64()) }

func unitFloat(random uint64) float64 { return float64(int64(random>>11)) / (1 << 53) }

// The ziggurat covers the right half of the normal density with layers of equal area. The lowest
// one includes the tail.
const (
	layerBits  = 10
	layerCount = 1 << layerBits
	tailStart  = 4.038849846109504
	layerArea  = 0.001226324646353088
)

type layer struct{ width, core float64 } // up to core it lies wholly under the density

func bell(z float64) float64 { return math.Exp(-z * z / 2) }

var layers = func() (layers [layerCount]layer) {
	layers[0] = layer{layerArea / bell(tailStart), tailStart}
	for i := 1; i < layerCount; i++ {
		width := layers[i-1].core
		if layers[i].width = width; i < layerCount-1 {
			layers[i].core = math.Sqrt(-2 * math.Log(layerArea/width+bell(width)))
		}
	}
	return layers
}()

// tryNormal turns the top 32 and the lowest bits into a point of the ziggurat. It is a normal draw if it
// is in its layer's core, as 99.6% are.
func tryNormal(random uint64) (z float64, inCore bool) {
	l := &layers[random%layerCount]
	z = float64(int64(random)>>32) / (1 << 31) * l.width
	return z, z*z < l.core*l.core
}

func (s *stream) normal() float64 { return s.normalFrom(s.Uint64()) }

func (s *stream) normalFrom(random uint64) float64 {
	for ; ; random = s.Uint64() {
		z, inCore := tryNormal(random)
		if inCore {
			return z
		} else if random%layerCount == 0 {
			return math.Copysign(s.normalTail(), z)
		}
		l := layers[random%layerCount]
		if bell(l.width)+s.float()*layerArea/l.width < bell(z) {
			return z
		}
	}
}

func (s *stream) normalTail() float64 {
	for {
		if beyond := -math.Log(1-s.float()) / tailStart; -2*math.Log(1-s.float()) >= beyond*beyond {
			return tailStart + beyond
		}
	}
}

// A gammaLaw holds the constants of Marsaglia and Tsang's method: d(1 + cz)³ for a normal z, accepted
// with the chance exp(−3d R), where R is what three terms of its series leave of −ln(1 + cz).
type gammaLaw struct {
	d, c  float64
	power float64 // for a shape below 1, the draw is of shape + 1, times a uniform to this power
	ease  float64 // scales the spare bits for easyGammas; 0 keeps a shape below 1 out of it
}

func newGammaLaw(shape float64) (g gammaLaw) {
	if g.ease = 12.0 / (1 << spareBits); shape < 1 {
		g.power, g.ease = 1/shape, 0
		shape++
	}
	g.d = shape - 1.0/3
	g.c = 1 / math.Sqrt(9*g.d)
	return g
}

// spareBits is the number of bits that tryNormal leaves. They begin the uniform that accepts a gamma draw.
const spareBits = 32 - layerBits

func spare(random uint64) float64 { return float64(uint32(random) >> layerBits) }

// gammas fills dst with a draw from each law.
func (s *stream) gammas(dst []float64, laws []gammaLaw) {
	for i := 0; i < len(laws); i++ {
		var random uint64
		if i, random = s.easyGammas(dst, laws, i); i < len(laws) {
			dst[i] = s.gammaFrom(random, &laws[i])
		}
	}
}

// easyGammas draws from the laws from i on, until one needs more than its first random number. It
// returns that law and number. It calls nothing, so that its variables stay in registers.
func (s *stream) easyGammas(dst []float64, laws []gammaLaw, i int) (stuck int, random uint64) {
	state := *s
	for dst = dst[:len(laws)]; uint(i) < uint(len(laws)); i++ {
		state, random = state.step()
		g := &laws[i]
		z, inCore := tryNormal(random)
		// This is gammaFrom's bound, with 1 + 1/v for 1 / min(1, v). In a core v is above −1.
		w := g.c * z
		v, zw := 1+w, z*w
		if !inCore || spare(random)*g.ease*v <= zw*zw*(1+v) {
			break
		}
		dst[i] = g.d * v * (v * v)
	}
	*s = state
	return i, random
}

func (s *stream) gammaFrom(random uint64, g *gammaLaw) float64 {
	for ; ; random = s.Uint64() {
		z := s.normalFrom(random)
		w, u := g.c*z, (spare(random)+s.float())/(1<<spareBits)
		v := 1 + w
		// 3d R is at most (zw)² / (12 min(1, v)).
		if v <= 0 || 12*u*min(1, v) < z*w*z*w && 1-u > math.Exp(3*g.d*(math.Log(v)-w+w*w/2-w*w*w/3)) {
			continue
		}
		draw := g.d * v * (v * v)
		if g.power != 0 {
			draw = max(draw*math.Pow(s.float(), g.power), 1e-300) // a ratio of two must not be NaN
		}
		return draw
	}
}
